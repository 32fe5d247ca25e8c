/* SPDX-License-Identifier: MIT */
/*
 * Putting the records of a file in time order. perf copies each CPU's ring in turn, so a file is
 * made of long runs that are each in order. The records stay where they were read, and only the
 * runs are sorted. A block that can be read again gives up its memory until its turn comes.
 */
#pragma once

#include "base/error.h"
#include "base/merge.h"

#define PT_BLOCK_SIZE ((size_t)256 * 1024)

/* Where some of a recording's records lie. */
struct pt_perf_file {
	const char *name; /* within a directory; NULL for the file with the header */
	int fd;
	bool is_pipe;
	uint64_t start, end;
};

/* Some bytes of a file, or of what its compressed records hold. */
struct pt_block {
	const struct pt_perf_file *file;
	uint8_t *bytes; /* NULL while it is put aside */
	size_t size;
	uint64_t offset; /* in the file; if it was compressed, of the record that began it */
	bool unpacked;
	bool filling;
	size_t users; /* its runs, and whoever is filling it */
	struct pt_block *next;
};

/* Records that follow one another in a block, in time order. */
struct pt_run {
	struct pt_block *block;
	size_t at, end;
};

/* Starts zeroed. */
struct pt_queue {
	pt_merge runs;
	uint64_t runs_added;
	size_t memory; /* of the runs, and the blocks that have their bytes */
	struct pt_block *retired; /* used up, but the last batch may point into them */
	size_t retired_count;
	size_t loaded; /* the bytes read again since all blocks were last put aside */
	void *spare; /* a list of the bytes of old blocks */
};

/* An empty block with one user, or NULL. */
struct pt_block *pt_queue_new_block(struct pt_queue *queue);
/* The block, which may be NULL, loses the user that filled it. Only between batches. */
void pt_queue_close_block(struct pt_queue *queue, struct pt_block *block);
/* An empty run at that place in the block, or NULL. time is that of its first record. */
struct pt_run *pt_queue_new_run(struct pt_queue *queue, struct pt_block *block, size_t at,
				uint64_t time);
/* Drop the earliest run. */
void pt_queue_pop(struct pt_queue *queue);
/* Give a block that was put aside its bytes again. */
int pt_queue_load(struct pt_queue *queue, struct pt_block *block, struct pmutrace_error **err);
/* The batch should end, so that the memory that it pins can be used again. */
bool pt_queue_untidy(const struct pt_queue *queue);
/* Nothing points into the blocks any more. */
void pt_queue_tidy(struct pt_queue *queue);
void pt_queue_free(struct pt_queue *queue);
