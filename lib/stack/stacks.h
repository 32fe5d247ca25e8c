/* SPDX-License-Identifier: MIT */
/*
 * Strings, libraries, functions, frames and stacks, each stored once and known by its index. In
 * every table, index 0 means "none".
 *
 * The functions that add do not fail. If memory runs out they set "failed" and give 0, which is
 * safe to pass on, so their callers check once, at the end.
 */
#pragma once

#include <pmutrace/profile.h>

#include "base/intern.h"
#include "base/text.h"

/* Of frames and of markers. The first four are the public origins. */
enum pt_category {
	PT_CATEGORY_USER = PMUTRACE_FRAME_USER,
	PT_CATEGORY_KERNEL = PMUTRACE_FRAME_KERNEL,
	PT_CATEGORY_JIT = PMUTRACE_FRAME_JIT,
	PT_CATEGORY_OTHER = PMUTRACE_FRAME_OTHER,
	PT_CATEGORY_RUNNING,
	PT_CATEGORY_RUNNABLE,
	PT_CATEGORY_SLEEPING,
	PT_CATEGORY_SYSCALL,
	PT_CATEGORY_INTERRUPT,
	PT_CATEGORY_TRACE,
	PT_CATEGORY_MARK,
	PT_CATEGORY_LOST,
	PT_CATEGORY_COUNT
};

/* The next three are interned as bytes, so they have no padding. */
struct pt_stack_library {
	uint32_t name;
	uint32_t path;
	uint32_t build_id; /* in hexadecimal */
};

struct pt_stack_function {
	uint32_t name;
	uint32_t library;
	uint32_t file;
};

struct pt_stack_frame {
	uint64_t address; /* in the library, or 0 */
	uint32_t function;
	uint32_t line;
	uint32_t inlined_in; /* the frame that comes before it, if inline_depth is not 0 */
	uint16_t inline_depth;
	uint8_t category;
	uint8_t unnamed; /* enum pmutrace_unnamed: why its name is made of library and offset */
};

/* A stack: a frame, and the stack of its callers, which has a lower index. */
struct pt_node {
	uint32_t frame;
	uint32_t prefix;
	uint32_t recent; /* the child that was last looked up, which spares most hashing */
};

struct pt_stacks {
	/* The stacks themselves, laid out as a PT_VEC. */
	struct pt_node *items;
	size_t count, capacity;
	uint32_t *slots; /* a hash table of the stacks, 0 where empty */
	size_t slot_count;
	struct pt_intern strings, libraries, functions, frames;
	bool failed;
};

/* The tables must be zeroed. If this sets "failed", they may only be freed. */
void pt_stacks_init(struct pt_stacks *stacks);
void pt_stacks_free(struct pt_stacks *stacks);

/* Note whether an allocation succeeded, and pass that on. */
static inline bool pt_stacks_got(struct pt_stacks *stacks, bool succeeded)
{
	if (pt_unlikely(!succeeded))
		stacks->failed = true;
	return succeeded;
}

/* NULL is string 0, as "" is. */
uint32_t pt_stacks_string(struct pt_stacks *stacks, const char *string);
uint32_t pt_stacks_bytes(struct pt_stacks *stacks, const void *bytes, size_t size);
PT_PRINTF(2, 3) uint32_t pt_stacks_format(struct pt_stacks *stacks, const char *fmt, ...);
/* name may be NULL, for the last part of the path. */
uint32_t pt_stacks_library(struct pt_stacks *stacks, const char *path, const char *name,
			   const uint8_t *build_id, size_t build_id_size);
uint32_t pt_stacks_function(struct pt_stacks *stacks, uint32_t name, uint32_t library,
			    uint32_t file);
/*
 * The name of a function that has none. Here and in a frame, an absolute address of a 64-bit kernel
 * is left out: profiles get shared, and it would give away where the kernel was loaded.
 */
uint32_t pt_stacks_offset_name(struct pt_stacks *stacks, uint32_t library, uint64_t offset);
uint32_t pt_stacks_frame(struct pt_stacks *stacks, const struct pt_stack_frame *frame);
/* A frame that is like no other, so that pt_stacks_rename() changes no other's name. */
uint32_t pt_stacks_own_frame(struct pt_stacks *stacks, const struct pt_stack_frame *frame);
/* Give such a frame the function that it turned out to be in. */
void pt_stacks_rename(struct pt_stacks *stacks, uint32_t frame, uint32_t function, uint32_t line);
/* A frame that stands for no code, such as "[sleeping]". */
uint32_t pt_stacks_label(struct pt_stacks *stacks, const char *name, enum pt_category category);
uint32_t pt_stacks_push_slowly(struct pt_stacks *stacks, uint32_t prefix, uint32_t frame);

/* The stack in which prefix calls frame. */
static inline uint32_t pt_stacks_push(struct pt_stacks *stacks, uint32_t prefix, uint32_t frame)
{
	uint32_t recent = stacks->items[prefix].recent;

	if (pt_likely(recent && stacks->items[recent].frame == frame))
		return recent;
	return pt_stacks_push_slowly(stacks, prefix, frame);
}

static inline const char *pt_stacks_string_at(const struct pt_stacks *stacks, uint32_t index)
{
	return stacks->strings.all.items[index].bytes;
}

static inline const struct pt_stack_library *pt_stacks_library_at(const struct pt_stacks *stacks,
								  uint32_t index)
{
	return (const void *)stacks->libraries.all.items[index].bytes;
}

static inline const struct pt_stack_function *pt_stacks_function_at(const struct pt_stacks *stacks,
								    uint32_t index)
{
	return (const void *)stacks->functions.all.items[index].bytes;
}

static inline const struct pt_stack_frame *pt_stacks_frame_at(const struct pt_stacks *stacks,
							      uint32_t index)
{
	return (const void *)stacks->frames.all.items[index].bytes;
}
