/* SPDX-License-Identifier: MIT */
/* The names that a JIT compiler writes to /tmp/perf-PID.map. */
#pragma once

#include "symbol/elf/search.h"

struct pt_jit {
	int32_t pid;
	int fd; /* kept only while a live process may write more; otherwise -1 */
	bool found;
	uint64_t consumed; /* bytes of whole lines */
	uint32_t lines, longest;
	struct pt_symbols symbols;
	struct pt_arena names;
};

/* Open the file if it is not yet open, so that it outlasts a live process's namespace. */
int pt_jit_open(struct pt_jit *jit, const struct pt_search *search, struct pmutrace_error **err);
/* Reads what has been added first, as that may replace what was there. *symbol may be NULL. */
int pt_jit_find(struct pt_jit *jit, const struct pt_search *search, uint64_t address,
		const struct pt_symbol **symbol, struct pmutrace_error **err);
void pt_jit_free(struct pt_jit *jit);
