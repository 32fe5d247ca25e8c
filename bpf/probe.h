/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* For programs on probes. Those in user space can be preempted, so they keep nothing by CPU. */
#pragma once

#include "kernel.h"

INLINE uint64_t register_at(void *ctx, uint64_t offset)
{
	return peek64((uint64_t)ctx + offset);
}

/* As it was when the function began. */
INLINE uint64_t stack_pointer(void *ctx)
{
	return register_at(ctx, PARAM(REG_SP)) - PARAM(POPPED);
}

INLINE uint64_t user_word(uint64_t address)
{
	uint64_t value;

	read_user(&value, sizeof(value), address);
	return value;
}

/* While tracefs handles a hit, the task points to a record that begins with the site's address. */
INLINE uint64_t site_cookie(void *ctx)
{
	if (!PARAM(COOKIES))
		return PARAM(COOKIE) ?: link_cookie(ctx);

	uint64_t hit = peek64(peek64(current_task() + PARAM(TASK_UPROBES)) + PARAM(UPROBES_HIT));
	uint64_t offset = peek64(peek64(hit) + PARAM(UPROBE_OFFSET));
	const uint64_t *cookie = map_lookup(POINTER(COOKIES), &offset);

	return cookie ? *cookie : 0;
}

/* One key for two numbers. Two keys in a map are the same by chance once in 2^64. */
INLINE uint64_t mix(uint64_t a, uint64_t b)
{
	a *= 0x9e3779b97f4a7c15;
	a = (a ^ a >> 32) * 0x9e3779b97f4a7c15;
	return a ^ b;
}
