// SPDX-License-Identifier: MIT
#include "base/sized.h"

#include "base/cursor.h"

/* No struct of any release will be smaller or larger than these. */
#define SMALLEST 8
#define LARGEST 4096

int pt_options_copy(void *ours, size_t our_size, const void *callers, uint32_t known_flags,
		    struct pmutrace_error **err)
{
	const uint8_t *bytes = callers;

	memset(ours, 0, our_size);
	if (!callers)
		return 0;

	uint32_t size = pt_load32(bytes, false);

	if (size < SMALLEST || size > LARGEST || size % 4) {
		pt_fail(err, PMUTRACE_E_INVALID, "the options give %u as their size", size);
		pt_error_hint(err, "set the size field to the size of the options struct");
		return PMUTRACE_E_INVALID;
	}
	for (size_t i = our_size; i < size; i++)
		if (bytes[i])
			return pt_fail(
				err, PMUTRACE_E_UNSUPPORTED,
				"the option at byte %zu is newer than libpmutrace " PT_VERSION, i);

	uint32_t unknown = pt_load32(bytes + 4, false) & ~known_flags;

	if (unknown)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "option flags %#x are unknown to libpmutrace " PT_VERSION, unknown);
	memcpy(ours, callers, PT_MIN(size, our_size));
	return 0;
}

int pt_row_check(size_t row_size, struct pmutrace_error **err)
{
	if (row_size >= SMALLEST && row_size <= LARGEST && row_size % 4 == 0)
		return 0;
	pt_fail(err, PMUTRACE_E_INVALID, "%zu is not the size of a row", row_size);
	pt_error_hint(err, "pass the size of one struct, not of the array");
	return PMUTRACE_E_INVALID;
}

int pt_row_read(void *ours, size_t our_size, const void *rows, size_t row_size, size_t index,
		struct pmutrace_error **err)
{
	const char *row = (const char *)rows + index * row_size;

	pt_row_copy(ours, our_size, 0, row, row_size);
	for (size_t at = our_size; at < row_size; at++)
		if (row[at])
			return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
				       "row %zu sets a field that this release does not know",
				       index);
	return 0;
}

int pt_rows_fit(size_t needed, size_t capacity, size_t *count, struct pmutrace_error **err)
{
	if (count)
		*count = needed;
	if (needed > capacity)
		return pt_fail(err, PMUTRACE_E_SHORT_BUFFER,
			       "the result needs %zu rows, and there is room for %zu", needed,
			       capacity);
	return 0;
}
