/* SPDX-License-Identifier: MIT */
/* Building perf's records, and the stream that packs them on their way to an output. */
#pragma once

#include "base/output.h"
#include "perfdata/format.h"
#include "record/put.h"

/* The largest record whose size is a multiple of 8. */
#define PT_PERF_RECORD_ROOM ((size_t)PT_PERF_RECORD_MAX / 8 * 8)

/* All that we write is in this machine's byte order. */
static inline void pt_perf_put(struct pt_text *out, uint64_t value)
{
	pt_put64(out, value, false);
}

static inline void pt_perf_put_pair(struct pt_text *out, uint32_t first, uint32_t second)
{
	pt_text_add(out, (uint32_t[]){ first, second }, 8);
}

void pt_perf_put_zeros(struct pt_text *out, size_t count);
/* With its NUL, and cut to at most that many bytes before it. */
void pt_perf_put_string(struct pt_text *out, const char *string, size_t most);

/* Each returns where the record starts. */
static inline size_t pt_perf_begin(struct pt_text *out, uint32_t type, uint16_t misc)
{
	size_t start = out->size;

	pt_text_add(out, &(struct perf_event_header){ type, misc, 0 }, PT_PERF_HEADER_SIZE);
	return start;
}

size_t pt_perf_begin_extra(struct pt_text *out, enum pt_extra kind);

/* Add the zeros that a record needs, before any trailer. */
void pt_perf_pad(struct pt_text *out, size_t start);
/* Pad the record, and fill in its size, which the caller has kept within the limit. */
void pt_perf_end(struct pt_text *out, size_t start);

/* Starts zeroed, but for output and packs. */
struct pt_perf_stream {
	struct pt_output *output;
	bool packs;
	struct pt_text pending; /* whole records are added here */
	void *zstd;
	size_t frame_size; /* the unpacked bytes in the current zstd frame */
	struct pt_text packed;
};

/* No compressed record holds more than this, which also keeps its own size within the limit. */
#define PT_PERF_SLICE ((size_t)63 * 1024)
/* Level 3 takes twice the time, for a file that is a tenth smaller. */
#define PT_PERF_ZSTD_LEVEL 1

enum pt_spill {
	PT_SPILL_SLICES, /* only whole slices */
	PT_SPILL_ALL,
	PT_SPILL_LAST, /* all, and end the frame; something must be pending */
};

/* Pass pending records on to the output. */
int pt_perf_spill(struct pt_perf_stream *stream, enum pt_spill how, struct pmutrace_error **err);
/* Write bytes as they are, once all that was pending has been spilled, and empty the text. */
int pt_perf_write_plain(struct pt_perf_stream *stream, struct pt_text *bytes,
			struct pmutrace_error **err);
void pt_perf_stream_free(struct pt_perf_stream *stream);
