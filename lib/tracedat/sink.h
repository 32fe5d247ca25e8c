/* SPDX-License-Identifier: MIT */
/*
 * The bytes of a new trace.dat file. Its data is loaded and packed on a pool, and written in order.
 */
#pragma once

#include "base/output.h"
#include "tracedat/input.h"

struct pt_sink;

/* Whoever has the contents of a trace that is being written. */
struct pt_supplier {
	/*
	 * A section of the trace. It may set *packed, and give a block in the output's compression.
	 */
	int (*section)(struct pt_supplier *supplier, size_t index, struct pt_text *bytes,
		       bool *packed, struct pmutrace_error **err);
	/* All of one CPU's data, through pt_sink_extent() or pt_sink_bytes(). */
	int (*data)(struct pt_supplier *supplier, const struct pt_trace_buffer *buffer,
		    const struct pt_trace_cpu *cpu, struct pmutrace_error **err);
};

struct pt_sink_slot {
	struct pt_task task;
	const struct pt_sink *sink;
	const struct pt_input *input; /* NULL if the bytes are already here */
	struct pt_piece piece;
	struct pt_page_layout layout; /* of the piece's pages; its size is 0 for text */
	bool verbatim; /* its chunks are written as they were read */
	struct pt_text plain, packed;
	uint32_t chunks;
	struct pmutrace_error *fault;
};

/* Starts zeroed, and must not move. */
struct pt_sink {
	struct pt_output *output;
	uint32_t flags; /* PMUTRACE_WRITER_* */
	uint32_t version;
	uint32_t compression;
	bool packs;
	bool swap;
	struct pmutrace_job *job;
	uint64_t done, total; /* progress, which the supplier keeps */
	struct pt_supplier *supplier;
	struct pt_pool pool;

	size_t chunk_size; /* of the data that is being written */
	size_t piece_size; /* what is best to hand over at a time */
	uint64_t chunks;
	uint32_t first, busy; /* of the ring of slots */
	struct pt_sink_slot slots[2 * PT_MAX_THREADS + 2];
};

/* The origin is NULL for an application's own events. */
int pt_sink_open(struct pt_sink *sink, const char *path,
		 const struct pmutrace_writer_options *options, const struct pt_provenance *origin,
		 struct pmutrace_error **err);
void pt_sink_free(struct pt_sink *sink);
/*
 * Write the whole file, for pt_output_finish(). The trace gains offsets, and the options it lacks.
 */
int pt_sink_write(struct pt_sink *sink, struct pt_trace *trace, struct pt_supplier *supplier,
		  struct pmutrace_error **err);

/*
 * For suppliers: a CPU's data as another file has it, in pages of the same size, or text if the
 * layout's size is 0. Chunks in the output's compression are checked, but not packed again.
 */
int pt_sink_extent(struct pt_sink *sink, const struct pt_input *input, struct pt_extent extent,
		   struct pt_page_layout layout, struct pmutrace_error **err);
int pt_sink_bytes(struct pt_sink *sink, const void *bytes, size_t size,
		  struct pmutrace_error **err);

/* For the two layouts. */
int pt_v6_write(struct pt_sink *sink, struct pt_trace *trace, struct pmutrace_error **err);
int pt_v7_write(struct pt_sink *sink, struct pt_trace *trace, struct pmutrace_error **err);
/* These empty the text, and fail if it ran out of memory. */
int pt_sink_append(struct pt_sink *sink, struct pt_text *text, struct pmutrace_error **err);
int pt_sink_patch(struct pt_sink *sink, uint64_t offset, struct pt_text *text,
		  struct pmutrace_error **err);
/* Append one block: its two sizes, and its packed bytes. */
int pt_put_block(struct pt_compressor *compressor, uint32_t method, bool swap, const void *bytes,
		 size_t size, struct pt_text *to, struct pmutrace_error **err);
/* Replace the text with one block. */
int pt_sink_pack(struct pt_sink *sink, struct pt_text *text, struct pmutrace_error **err);
/* Write a CPU's data, from a page boundary unless it is text, and note where it went. */
int pt_sink_cpu(struct pt_sink *sink, const struct pt_trace_buffer *buffer,
		struct pt_trace_cpu *cpu, struct pmutrace_error **err);
