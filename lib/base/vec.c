// SPDX-License-Identifier: MIT
#include "base/vec.h"

#include <string.h>

bool pt_vec_grow(void *items, size_t *capacity, size_t count, size_t more, size_t item_size)
{
	size_t wanted, bytes;
	void *memory;

	if (__builtin_add_overflow(count, more, &wanted))
		return false;
	wanted = PT_MAX(wanted, PT_MAX(*capacity * 2, 8));
	if (__builtin_mul_overflow(wanted, item_size, &bytes))
		return false;

	/* The pointer has the item's type, so it is copied rather than aliased. */
	memcpy(&memory, items, sizeof(memory));
	memory = realloc(memory, bytes);
	if (!memory)
		return false;
	memcpy(items, &memory, sizeof(memory));
	*capacity = wanted;
	return true;
}
