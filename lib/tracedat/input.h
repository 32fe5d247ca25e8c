/* SPDX-License-Identifier: MIT */
/* The bytes of a trace.dat file: its headers in sequence, its sections, and its data in pieces. */
#pragma once

#include "record/reader.h"
#include "tracedat/model.h"
#include "tracedat/pool.h"

/* Never changes after opening, so any thread may use it. */
struct pt_input {
	int fd;
	const char *path;
	uint64_t size;
	bool swap;
	bool salvage;
	bool unfinished; /* its counts of chunks may be ahead of its tables, which are right */
	uint32_t compression;
};

/* PMUTRACE_E_CORRUPT, with the path and the offset around the words. */
#define pt_corrupt(input, offset, err, ...) \
	(pt_set_corrupt(input, offset, err, __VA_ARGS__), PMUTRACE_E_CORRUPT)
PT_COLD PT_PRINTF(4, 5) void pt_set_corrupt(const struct pt_input *input, uint64_t offset,
					    struct pmutrace_error **err, const char *fmt, ...);

static inline bool pt_input_holds(const struct pt_input *input, uint64_t offset, uint64_t size)
{
	return offset <= input->size && size <= input->size - offset;
}

int pt_input_read(const struct pt_input *input, uint64_t offset, void *to, size_t size,
		  struct pmutrace_error **err);
/* Append a section's bytes, unpacking them if the extent is packed. */
int pt_input_section(const struct pt_input *input, const struct pt_extent *extent,
		     struct pt_text *text, struct pmutrace_error **err);
/* Check the headers of packed blocks that were read from that offset, and will not be unpacked. */
int pt_input_framed(const struct pt_input *input, const struct pt_text *blocks, uint64_t offset,
		    size_t count, struct pmutrace_error **err);

/* A cursor over the file. As with struct pt_cursor, one check after several reads is enough. */
struct pt_trace_scan {
	const struct pt_input *input;
	uint64_t at;
	bool failed;
	int errnum;
	uint64_t window_at;
	size_t window_size;
	uint8_t window[8192];
};

/* Zeros on failure. The size is at most PT_MAX_NAME, and the bytes last until the next call. */
const void *pt_trace_scan_bytes(struct pt_trace_scan *scan, size_t size);
uint64_t pt_trace_scan_number(struct pt_trace_scan *scan, size_t size);
const char *pt_trace_scan_string(struct pt_trace_scan *scan);
void pt_trace_scan_skip(struct pt_trace_scan *scan, uint64_t size);
/* Fail if a read has, naming the part of the file. The scan can then be moved and used again. */
int pt_trace_scan_check(struct pt_trace_scan *scan, const char *part, struct pmutrace_error **err);

/* How far the data of one CPU has been divided into pieces. Starts zeroed but for two members. */
struct pt_place {
	struct pt_extent extent;
	uint32_t unit; /* pieces are whole multiples of this, but for the last */
	uint64_t done; /* bytes of the extent */
	uint32_t chunks_left;
	bool count_lost; /* after a fault, chunks go on to the end of the extent */
	bool ended;
};

/* Whole pages, or whole chunks with their headers. */
struct pt_piece {
	uint64_t offset;
	uint32_t stored; /* 0 at the end of the data */
	uint32_t size; /* once unpacked */
	uint32_t chunks; /* 0 if it is not packed */
};

/*
 * The next piece, of about the size wanted. After a fault the data has ended, unless the input is
 * being salvaged and a later chunk can be found.
 */
int pt_place_next(const struct pt_input *input, struct pt_place *place, size_t wanted,
		  struct pt_piece *piece, struct pmutrace_error **err);
/*
 * Read and unpack a piece. good gets the bytes that came before any fault. Its chunks stay in the
 * tools' scratch text.
 */
int pt_piece_load(const struct pt_input *input, const struct pt_piece *piece,
		  struct pt_tools *tools, uint8_t *to, size_t *good, struct pmutrace_error **err);
/* Report a fault at a byte of a loaded piece: at its offset in the file, or at its chunk's. */
int pt_piece_corrupt(const struct pt_input *input, const struct pt_piece *piece, size_t byte,
		     const char *what, struct pmutrace_error **err);
#define PT_BAD_PAGE "a page claims more bytes than it has"
#define PT_BAD_RECORD "a record runs past the end of its page"
