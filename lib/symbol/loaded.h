/* SPDX-License-Identifier: MIT */
/*
 * The code that comes and goes in the running kernel: modules and BPF programs. Its listing of
 * symbols is read once and has no sizes, so for these it is believed only as far as this confirms.
 */
#pragma once

#include "base/error.h"
#include "base/intern.h"
#include "base/vec.h"

/* One function of a BPF program. */
struct pt_bpf_code {
	uint64_t start;
	uint32_t size;
	uint32_t program; /* its id */
	uint64_t loaded_ns; /* since 1970 */
	char name[48]; /* the program's, in the kernel's form, but cut after 15 of its own letters
			*/
};

/* Starts zeroed. */
struct pt_loaded {
	uint64_t opened_ns; /* the date of pt_loaded_open(), or 0 */
	struct pt_intern modules; /* that were there then */
	PT_VEC(uint64_t) inodes; /* of their directories in sysfs, which are new at each loading */
	PT_VEC(struct pt_bpf_code) functions; /* by address */
	uint64_t listed_ns; /* the date of those, or 0 */
};

/* For a live source, before the listing of symbols is read. */
int pt_loaded_open(struct pt_loaded *loaded, struct pmutrace_error **err);
/* Whether a "[module]" has been in the kernel since then. */
bool pt_loaded_has_module(const struct pt_loaded *loaded, const char *module);
/*
 * The function that was at the address on that date, and still is; or NULL, as it always is without
 * the right to list BPF programs. It lasts until the next call.
 */
int pt_loaded_find_bpf(struct pt_loaded *loaded, uint64_t address, uint64_t date_ns,
		       const struct pt_bpf_code **code, struct pmutrace_error **err);
void pt_loaded_free(struct pt_loaded *loaded);
