/* SPDX-License-Identifier: MIT */
/* Growing arrays. */
#pragma once

#include "base/util.h"

/* Starts zeroed. Growing moves the items. Release it with pt_vec_free(). */
#define PT_VEC(type)                                                  \
	struct {                                                      \
		type *items; /* NOLINT(bugprone-macro-parentheses) */ \
		size_t count;                                         \
		size_t capacity;                                      \
	}

bool pt_vec_grow(void *items, size_t *capacity, size_t count, size_t more, size_t item_size);

/* Make room for that many more items. False if memory ran out. */
#define pt_vec_reserve(vec, more)                                           \
	(pt_likely((size_t)(more) <= (vec)->capacity - (vec)->count) ||     \
	 pt_vec_grow(&(vec)->items, &(vec)->capacity, (vec)->count, (more), \
		     sizeof(*(vec)->items)))

/* Append a value. False if memory ran out, and the value is then not evaluated. */
#define pt_vec_push(vec, ...) \
	(pt_vec_reserve(vec, 1) && ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))

/* Append a zeroed item and point to it. NULL if memory ran out. */
#define pt_vec_add(vec)                                                                        \
	((__typeof__((vec)->items))(pt_vec_reserve(vec, 1) ?                                   \
					    __builtin_memset(&(vec)->items[(vec)->count++], 0, \
							     sizeof(*(vec)->items)) :          \
					    NULL))

#define pt_vec_for_each(item, vec)                                                             \
	for (__auto_type(item) = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; \
	     (item)++)

#define pt_vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

/* In an array sorted by a member: the index of the first item in which it is above the value. */
#define pt_vec_after(vec, member, value)                            \
	({                                                          \
		size_t low_ = 0, high_ = (vec)->count;              \
		while (low_ < high_) {                              \
			size_t middle_ = low_ + (high_ - low_) / 2; \
			if ((vec)->items[middle_].member > (value)) \
				high_ = middle_;                    \
			else                                        \
				low_ = middle_ + 1;                 \
		}                                                   \
		low_;                                               \
	})

#define pt_vec_free(vec) \
	(free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

/* For a local: PT_AUTO_VEC(int) numbers = { 0 }; */
#define PT_AUTO_VEC(type) PT_AUTOFREE PT_VEC(type)
