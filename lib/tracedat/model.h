/* SPDX-License-Identifier: MIT */
/*
 * What a trace.dat file holds, whatever its version. Both versions read into it and write from it.
 */
#pragma once

#include <pmutrace/writer.h>

#include "record/ftrace/page.h"
#include "record/ftrace/tracing.h"
#include "tracedat/options.h"

#define PT_MAX_TRACE_CPUS 65536
#define PT_MAX_BUFFERS 4096
#define PT_MAX_NAME 1024
#define PT_MAX_SECTION (256U << 20)
#define PT_MIN_PAGE 256
#define PT_MAX_PAGE (8U << 20)
#define PT_CHUNK_PAGES 10

/*
 * A stretch of a file. A packed section is one block; packed data is a count and that many chunks.
 */
struct pt_extent {
	uint64_t offset;
	uint64_t size;
	bool packed;
};

struct pt_trace_cpu {
	uint32_t id;
	struct pt_extent data;
	void *origin; /* for whoever supplies the data of a file that is being written */
};

struct pt_trace_buffer {
	const char *name;
	const char *clock; /* empty if unknown */
	uint32_t page_size;
	bool text; /* its one "CPU" then holds a latency tracer's text */
	PT_VEC(struct pt_trace_cpu) cpus; /* those that have data, by id */
};

struct pt_trace_section {
	uint16_t id;
	struct pt_extent data;
};

struct pt_trace {
	uint32_t version;
	uint32_t compression;
	bool big_endian;
	bool swap;
	uint8_t long_size;
	uint32_t page_size;
	uint32_t cpu_count;
	PT_VEC(struct pt_trace_buffer) buffers; /* the top one first */
	PT_VEC(struct pmutrace_source_option) options; /* but the structural ones */
	/* One for each enum pt_tracing_section, empty if it is absent; then any others. */
	PT_VEC(struct pt_trace_section) sections;
	struct pt_arena arena;
};

/* Give a zeroed trace the headers' byte order and sizes, an empty top buffer and empty sections. */
int pt_trace_init(struct pt_trace *trace, const struct pt_tracing *tracing,
		  struct pmutrace_error **err);
void pt_trace_free(struct pt_trace *trace);

/* These copy their bytes. The name "" describes the top buffer. */
int pt_trace_add_buffer(struct pt_trace *trace, const char *name, const char *clock,
			uint32_t page_size, struct pt_trace_buffer **buffer,
			struct pmutrace_error **err);
int pt_trace_add_option(struct pt_trace *trace, uint16_t id, const void *data, size_t size,
			struct pmutrace_error **err);
/* The last with that id, or NULL. */
const struct pmutrace_source_option *pt_trace_option(const struct pt_trace *trace, uint16_t id);
/* What the last well-formed option says, or 0. */
uint32_t pt_trace_stated_cpus(const struct pt_trace *trace);
/* Sort each buffer's CPUs, and raise the machine's count to cover them. */
void pt_trace_order_cpus(struct pt_trace *trace);
/* Add the options that state the count of CPUs and the clock, where its version needs them. */
int pt_trace_complete_options(struct pt_trace *trace, struct pmutrace_error **err);
/* The start of a file of either version, up to the page size. */
void pt_put_file_header(struct pt_text *text, const struct pt_trace *trace, const char *version);

static inline bool pt_is_page_size(uint32_t size)
{
	return size >= PT_MIN_PAGE && size <= PT_MAX_PAGE && !(size & (size - 1));
}

/* Whether version 7 gives the option an offset in the file. */
static inline bool pt_option_is_structural(uint32_t id)
{
	return id == PT_OPTION_DONE || id == PT_OPTION_BUFFER || id == PT_OPTION_MODULES ||
	       (id >= PT_OPTION_STRINGS && id <= PT_OPTION_BTF);
}
