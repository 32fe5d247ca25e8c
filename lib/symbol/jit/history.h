/* SPDX-License-Identifier: MIT */
/*
 * Which function of a JIT compiler lay at an address, at a time. Samples come in the order of time,
 * so the history keeps only the present, and the entries that are still to take effect.
 */
#pragma once

#include <pmutrace/symbolizer.h>

#include "base/intern.h"
#include "symbol/overlay.h"

/* The names of a process's functions. Its children share them, as they inherit its code. */
struct pt_jit_names {
	struct pt_refs refs;
	struct pt_intern all;
	uint32_t processes; /* how many have used them */
};

struct pt_jit_entry {
	uint64_t start, end;
	/* It took effect between these times. Both are 0 if nothing is known, as if before all. */
	uint64_t earliest, latest;
	uint32_t name; /* PT_NONE says that the range has no function any more */
};

/* Starts zeroed, apart from the first two members. */
struct pt_jit_history {
	struct pt_jit_names *names; /* borrowed */
	uint32_t process; /* its number among those that use the names */
	/* A piece has the offset in its function, the name as value, and the process as mark. */
	struct pt_overlay present;
	PT_VEC(struct pt_jit_entry) pending;
	size_t applied; /* how many of those have taken effect since */
	struct pt_overlay coming; /* the index of the first pending entry for each address */
	/* Where entries with no time disagree, and the time by which all of those had been written.
	 */
	struct pt_overlay contested;
	uint64_t contested_until;
};

struct pt_jit_function {
	const char *name; /* or NULL */
	uint64_t start;
	bool inherited;
	enum pmutrace_unnamed unnamed;
};

/* These return PT_NONE or false if memory ran out. */
uint32_t pt_jit_history_name(struct pt_jit_history *history, const char *name, size_t size);
bool pt_jit_history_add(struct pt_jit_history *history, struct pt_jit_entry entry);
/* Start an empty history with what the parent had when it forked, at the time of its last advance.
 */
bool pt_jit_history_inherit(struct pt_jit_history *history, const struct pt_jit_history *parent,
			    uint64_t time);
/* Let the entries up to a time take effect. Say whether any were added since the last call. */
bool pt_jit_history_advance(struct pt_jit_history *history, uint64_t time, bool added);

/* The first time after this one at which an answer may change, or UINT64_MAX. */
uint64_t pt_jit_history_next_change(const struct pt_jit_history *history, uint64_t time);
/* time is that of the last advance. Code that has no name yet gets the one that comes later. */
struct pt_jit_function pt_jit_history_find(const struct pt_jit_history *history, uint64_t address,
					   uint64_t time);
void pt_jit_history_free(struct pt_jit_history *history);
