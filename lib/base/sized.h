/* SPDX-License-Identifier: MIT */
/* Structs that cross the ABI, whose size is that of the caller's release, not ours. */
#pragma once

#include <string.h>

#include "base/error.h"

/*
 * Copy the caller's options, which may be NULL, into a struct of our own release. Fields that the
 * caller lacks become zero. A non-zero field that we lack is refused, and so is an unknown flag:
 * every options struct starts with a 32-bit size and 32 bits of flags.
 */
int pt_options_copy(void *ours, size_t our_size, const void *callers, uint32_t known_flags,
		    struct pmutrace_error **err);
#define pt_options(ours, callers, known_flags, err) \
	pt_options_copy(ours, sizeof(*(ours)), 1 ? (callers) : (ours), known_flags, err)

/* Refuse a row size that no release's struct can have, such as a count passed by mistake. */
int pt_row_check(size_t row_size, struct pmutrace_error **err);

/* Store a row in the caller's array: cut to an older size, or padded with zeros to a newer one. */
static inline void pt_row_copy(void *rows, size_t row_size, size_t index, const void *ours,
			       size_t our_size)
{
	char *row = (char *)rows + index * row_size;

	if (pt_likely(row_size == our_size)) {
		memcpy(row, ours, our_size);
		return;
	}
	memset(row, 0, row_size);
	memcpy(row, ours, PT_MIN(row_size, our_size));
}
#define pt_row_store(rows, row_size, index, ours) \
	pt_row_copy(1 ? (rows) : (ours), row_size, index, ours, sizeof(*(ours)))

/* Copy a row that the caller wrote. As in options, a field that we lack must be zero. */
int pt_row_read(void *ours, size_t our_size, const void *rows, size_t row_size, size_t index,
		struct pmutrace_error **err);
#define pt_row_load(ours, rows, row_size, index, err) \
	pt_row_read(ours, sizeof(*(ours)), 1 ? (rows) : (ours), row_size, index, err)

/* Tell the caller how many rows there are, unless count is NULL, and fail if they do not fit. */
int pt_rows_fit(size_t needed, size_t capacity, size_t *count, struct pmutrace_error **err);
