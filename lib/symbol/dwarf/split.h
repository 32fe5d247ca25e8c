/* SPDX-License-Identifier: MIT */
/*
 * Split DWARF. The program keeps a skeleton of each unit, with its lines and addresses. The entries
 * are in a .dwo file for each unit, or in one .dwp package.
 */
#pragma once

#include "symbol/dwarf/debug.h"
#include "symbol/elf/search.h"

struct pt_split_file;

/* Starts zeroed, and finds nothing until the first two members are set. They are borrowed. */
struct pt_splits {
	const struct pt_search *search;
	const struct pt_wanted *wanted;
	bool no_descriptors; /* not even the package may stay open */
	struct pt_split_file *package; /* or NULL */
	PT_VEC(struct pt_split_file *) files;
};

/* The unit with a skeleton's entries. The unit itself if it is no skeleton, or that is missing. */
struct pt_unit *pt_splits_unit(struct pt_splits *splits, struct pt_unit *unit);
void pt_splits_free(struct pt_splits *splits);
