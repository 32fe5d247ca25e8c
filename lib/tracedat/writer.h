/* SPDX-License-Identifier: MIT */
/*
 * Writing a trace.dat file from records that arrive in any order of CPUs. They wait in
 * one nameless file, so that memory stays bounded, and the headers are only needed at the end.
 */
#pragma once

#include <pmutrace/writer.h>

#include "base/access.h"
#include "tracedat/model.h"

struct pt_trace_writer;

/*
 * The options may be NULL, and so is the origin of an application's own events. The tracing headers
 * are borrowed, and may grow until the finish.
 */
int pt_trace_writer_open(const char *path, const struct pmutrace_writer_options *options,
			 const struct pt_provenance *origin, struct pt_tracing *tracing,
			 struct pt_trace_writer **writer, struct pmutrace_error **err);
/* The top buffer, "", always exists as 0; adding it sets its clock and page size. */
int pt_trace_writer_buffer(struct pt_trace_writer *writer, const char *name, const char *clock,
			   uint32_t page_size, uint32_t *buffer, struct pmutrace_error **err);
/* For adding options, and setting the count of CPUs. */
struct pt_trace *pt_trace_writer_trace(struct pt_trace_writer *writer);

/* A record with data, or a loss. One whose time goes back starts a new page. */
int pt_trace_writer_record(struct pt_trace_writer *writer, const struct pmutrace_record *record,
			   struct pmutrace_error **err);
/* Or a latency tracer's text, in pieces. */
int pt_trace_writer_text(struct pt_trace_writer *writer, uint32_t buffer, const void *text,
			 size_t size, struct pmutrace_error **err);

/* The latest time of the records so far, or 0. */
uint64_t pt_trace_writer_time(const struct pt_trace_writer *writer, uint32_t buffer, uint32_t cpu);
/* Fail if it has finished, or if an earlier write has failed. */
int pt_trace_writer_usable(const struct pt_trace_writer *writer, struct pmutrace_error **err);

int pt_trace_writer_finish(struct pt_trace_writer *writer, struct pmutrace_error **err);
void pt_trace_writer_free(struct pt_trace_writer *writer);

static inline void pt_trace_writer_free_at(struct pt_trace_writer **writer)
{
	pt_trace_writer_free(*writer);
}
#define PT_AUTO_TRACE_WRITER PT_CLEANUP(pt_trace_writer_free_at)
