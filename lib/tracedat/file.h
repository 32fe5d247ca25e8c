/* SPDX-License-Identifier: MIT */
/* A trace.dat file that is open for reading. */
#pragma once

#include "tracedat/clock.h"
#include "tracedat/input.h"

struct pt_trace_file {
	struct pmutrace_reader reader;
	struct pt_input input;
	struct pt_trace trace;
	struct pt_clock clock;
	uint8_t kernel_long;
	struct pt_pool pool;
	uint64_t block_bytes; /* held by all its streams */
	struct pt_delivery *delivery; /* made by the first read or seek */
};

/* Run a call whose last argument is &fault. Damage fails, or joins the list under salvage. */
#define pt_tolerate(file, err, call)                                              \
	({                                                                        \
		struct pmutrace_error *fault = NULL;                              \
		(call) < 0 ? pt_reader_damaged(&(file)->reader, &fault, err) : 0; \
	})

/* Each goes on from the page size in the file's header. */
int pt_v6_read(struct pt_trace_file *file, struct pt_trace_scan *scan, struct pmutrace_error **err);
int pt_v7_read(struct pt_trace_file *file, struct pt_trace_scan *scan, struct pmutrace_error **err);
/* Add a CPU's data, if it has any. Salvage keeps the part that the file holds. */
int pt_file_add_cpu(struct pt_trace_file *file, struct pt_trace_buffer *buffer, uint32_t id,
		    struct pt_extent data, struct pmutrace_error **err);
/* Append the next piece of latency text: 1, or 0 at its end. */
int pt_file_text(struct pt_trace_file *file, struct pt_place *place, struct pt_text *text,
		 struct pmutrace_error **err);
/* Find the CPUs in a version 7 section whose table is lost. */
int pt_file_recover(struct pt_trace_file *file, const struct pt_trace_section *section,
		    struct pmutrace_error **err);

static inline struct pt_page_layout pt_file_layout(const struct pt_trace_file *file,
						   uint32_t page_size)
{
	return (struct pt_page_layout){ page_size, file->kernel_long, file->trace.big_endian };
}

/* The reader's operations, which merge the streams by time. */
int pt_delivery_read(struct pmutrace_reader *reader, struct pmutrace_record *records,
		     size_t capacity, int32_t timeout_ms, size_t *count,
		     struct pmutrace_error **err);
int pt_delivery_seek(struct pmutrace_reader *reader, uint64_t time, struct pmutrace_error **err);
void pt_delivery_free(struct pt_delivery *delivery);
