/* SPDX-License-Identifier: MIT */
/* The records and losses of one CPU of one buffer, read ahead a few blocks at a time. */
#pragma once

#include "tracedat/file.h"

#define PT_STREAM_DEPTH 3

struct pt_block {
	struct pt_task task;
	const struct pt_input *input;
	struct pt_piece piece;
	uint8_t *data;
	size_t capacity;
	size_t size;
	struct pmutrace_error *fault; /* comes after its bytes */
};

struct pt_stream {
	/* The current item is the loss if one happened, and otherwise the walk's record. */
	struct pt_page_walk walk;
	struct pt_loss loss;
	uint64_t loss_time;
	uint32_t buffer;
	uint32_t cpu;

	struct pt_trace_file *file;
	struct pt_pool *pool;
	struct pt_page_layout layout;
	struct pt_place place;
	size_t wanted; /* in a block */
	struct pt_block *current;
	size_t next_page; /* in the current block */
	uint32_t depth, first, planned; /* of the ring of blocks */
	struct pt_block blocks[PT_STREAM_DEPTH];
};

enum {
	PT_STREAM_END,
	PT_STREAM_ITEM,
	PT_STREAM_STALLED
};

/* The stream must not move afterwards. peers is how many streams will be open at once. */
void pt_stream_init(struct pt_stream *stream, struct pt_trace_file *file, struct pt_pool *pool,
		    uint32_t buffer, const struct pt_trace_cpu *cpu, size_t peers);
/* Move to the first item at or after an adjusted time. Returns PT_STREAM_END or PT_STREAM_ITEM. */
int pt_stream_seek(struct pt_stream *stream, uint64_t time, struct pmutrace_error **err);
/*
 * Move to the next item. While earlier records are held, it stalls rather than replace their block
 * or report a fault; call it again once they are not.
 */
int pt_stream_step(struct pt_stream *stream, bool held, struct pmutrace_error **err);
/* Accepts a zeroed stream. */
void pt_stream_free(struct pt_stream *stream);

static inline uint64_t pt_stream_raw_time(const struct pt_stream *stream)
{
	return pt_unlikely(stream->loss.happened) ? stream->loss_time : stream->walk.time;
}

static inline uint64_t pt_stream_time(const struct pt_stream *stream)
{
	return pt_clock_adjust(&stream->file->clock, stream->cpu, pt_stream_raw_time(stream));
}

/* The raw time of the first record at a place; UINT64_MAX if that page is empty or damaged. */
int pt_place_time(struct pt_trace_file *file, struct pt_place place, uint64_t *time,
		  struct pmutrace_error **err);
