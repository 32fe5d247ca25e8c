/* SPDX-License-Identifier: MIT */
/* The names that mean the same on every machine: hardware, software, cache and tool events. */
#pragma once

#include "base/perf_abi.h"
#include "base/util.h"

/* What perf calls tool events: measured by the library, with nothing to open. */
enum pt_tool {
	PT_TOOL_NONE,
	PT_TOOL_DURATION,
	PT_TOOL_USER_TIME,
	PT_TOOL_SYSTEM_TIME,
	/*
	 * These have no names: they replace context-switches and cpu-migrations for a user who may
	 * not count in the kernel.
	 */
	PT_TOOL_SWITCHES,
	PT_TOOL_MIGRATIONS,
	PT_TOOL_COUNT
};

struct pt_builtin {
	const char *name;
	const char *other_name; /* or NULL */
	uint32_t type;
	enum pt_tool tool;
	uint64_t config;
	const char *description;
};

/* False if it is not one. For a cache event, only the type and config are set. Ignores case. */
bool pt_builtin_find(const char *name, struct pt_builtin *builtin);
/* A raw code such as r1a8. */
bool pt_builtin_raw(const char *name, uint64_t *config);
/* Stops at the first result that is not 0, and returns it. A name lasts only for its visit. */
int pt_builtin_each(int (*visit)(void *data, const struct pt_builtin *builtin), void *data);
