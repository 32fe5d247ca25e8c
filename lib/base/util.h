/* SPDX-License-Identifier: MIT */
/* Attributes and small macros that every module uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* Goes on the definition of each public function. Everything else is hidden. */
#define PT_EXPORT __attribute__((visibility("default")))
#define PT_PRINTF(fmt, first) __attribute__((format(printf, fmt, first)))
#define PT_COLD __attribute__((cold))

#define pt_likely(x) __builtin_expect(!!(x), 1)
#define pt_unlikely(x) __builtin_expect(!!(x), 0)

#define PT_NS_PER_MS 1000000
#define PT_NS_PER_S 1000000000

#define PT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PT_MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort(). */
#define PT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PT_ROUND_UP(n, unit) (((n) + (unit)-1) / (unit) * (unit))
#define pt_container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))

/* Return from the caller if a call fails. What it holds is released by cleanup attributes. */
#define PT_TRY(call)                      \
	do {                              \
		int rc_ = (call);         \
		if (pt_unlikely(rc_ < 0)) \
			return rc_;       \
	} while (0)

static inline void pt_free_at(void *pointer)
{
	free(*(void **)pointer);
}

static inline void pt_close_at(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

#define PT_CLEANUP(fn) __attribute__((cleanup(fn), unused))
#define PT_AUTOFREE PT_CLEANUP(pt_free_at)
#define PT_AUTOCLOSE PT_CLEANUP(pt_close_at)

/* Move a pointer or a descriptor out of a variable that has a cleanup. */
#define pt_take(pointer)                        \
	({                                      \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL;               \
		taken_;                         \
	})

static inline int pt_take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* Reference counts are atomic, so that handles with one parent can be freed on any thread. */
struct pt_refs {
	unsigned int extra; /* beyond the creator's, so that zeroed memory holds one */
};

static inline void pt_refs_get(struct pt_refs *refs)
{
	__atomic_fetch_add(&refs->extra, 1, __ATOMIC_RELAXED);
}

/* True if that was the last reference. */
static inline bool pt_refs_put(struct pt_refs *refs)
{
	return __atomic_fetch_sub(&refs->extra, 1, __ATOMIC_ACQ_REL) == 0;
}

/* value * multiplier / divisor, rounded down and stopping at UINT64_MAX. divisor is not 0. */
static inline uint64_t pt_mul_div(uint64_t value, uint64_t multiplier, uint64_t divisor)
{
	unsigned __int128 result = (unsigned __int128)value * multiplier / divisor;

	return result > UINT64_MAX ? UINT64_MAX : (uint64_t)result;
}
