/* SPDX-License-Identifier: MIT */
/*
 * Regions: stretches of one file that each stay in one piece as they grow. The file is sparse, so
 * the room that a region has not used costs no disk.
 */
#pragma once

#include "base/text.h"
#include "tracedat/model.h"

/* Starts zeroed, but for the first three members. */
struct pt_region_file {
	int fd;
	uint32_t alignment;
	uint64_t end; /* of all that has been reserved */
	PT_VEC(struct pt_extent) vacated; /* where regions were before they moved */
	struct pt_text moving; /* bytes on their way */
};

/* Starts zeroed. */
struct pt_region {
	uint64_t offset, size, capacity;
	uint64_t next_offset; /* of the place, twice as large, that it is moving to; or 0 */
	uint64_t moved; /* of its bytes, to there */
};

/* Set bytes aside for good, and give their offset. */
uint64_t pt_region_reserve(struct pt_region_file *file, uint64_t size);
/* 0 or an errno, after which the region holds what it did. Its old place keeps its bytes. */
int pt_region_append(struct pt_region_file *file, struct pt_region *region, const void *bytes,
		     size_t size);
/* Give the old places' disk space back, once nothing in the file points to them. */
void pt_region_release_vacated(struct pt_region_file *file);
void pt_region_file_free(struct pt_region_file *file);
