/* SPDX-License-Identifier: MIT */
/* Finding the file that was mapped, and its debug files. Never over the network. */
#pragma once

#include <pmutrace/symbolizer.h>

#include "symbol/elf/binary.h"

/* Where to look. Starts zeroed, apart from the first two members. */
struct pt_search {
	bool live;
	char *symfs; /* or NULL */

	bool listed;
	PT_VEC(struct pt_loose_file {
		struct pt_build_id build_id;
		const char *name;
	})
	loose_files; /* directly in the symfs */
	struct pt_arena arena;
};

void pt_search_free(struct pt_search *search);

/* What a recording says of a mapped file. */
struct pt_wanted {
	const char *path;
	struct pt_build_id build_id;
	uint64_t inode, device; /* or 0 */
	int32_t pid; /* a process that mapped it, and where */
	uint64_t start, end, offset;
	uint64_t mapped_ns; /* a date by which it had done so, or 0 */
	/* For a file with no build id: how pt_search_stamp() found it. Zero if it did not. */
	struct pt_stamp stamp;
};

/*
 * A file with no build id is known by its device and inode, and by not having been written since it
 * was mapped. This finds such a file without opening it, and sets wanted->stamp or else *cause. A
 * file that still has the trusted stamp, which may be zero, is the right one whatever its dates.
 */
int pt_search_stamp(struct pt_search *search, struct pt_wanted *wanted, struct pt_stamp trusted,
		    enum pmutrace_unnamed *cause, struct pmutrace_error **err);
/*
 * *binary is NULL if it was not found, and *cause then says why. It has no ELF handle if it may be
 * an archive. It may be a debug file that stands in for a missing program.
 */
int pt_search_binary(struct pt_search *search, const struct pt_wanted *wanted,
		     struct pt_binary **binary, enum pmutrace_unnamed *cause,
		     struct pmutrace_error **err);

/* In search_debug.c. Each gives NULL if there is no such file. */

/* The file with the DWARF or the symbols that were stripped from a binary, which may be NULL. */
int pt_search_debug_file(struct pt_search *search, const struct pt_wanted *wanted,
			 const struct pt_binary *binary, struct pt_binary **debug,
			 struct pmutrace_error **err);
/* The file to which dwz moved part of the DWARF that the debug file had. */
int pt_search_shared_debug(struct pt_search *search, const struct pt_wanted *wanted,
			   const struct pt_binary *debug, struct pt_binary **shared,
			   struct pmutrace_error **err);
/*
 * The places where a file of split DWARF may be: a .dwo file with that name, compiled in that
 * directory, or the .dwp package for a NULL name. Count attempt up from 0 for as long as the result
 * is 1. The caller checks that the file has the unit that it wants.
 */
int pt_search_split_debug(const struct pt_search *search, const struct pt_wanted *wanted,
			  const char *directory, const char *name, unsigned int attempt,
			  struct pt_binary **split, struct pmutrace_error **err);

/* The path of one of the files that perf keeps for a build id in ~/.debug. False if none. */
bool pt_search_cache_path(const struct pt_build_id *id, const char *file, char *path, size_t size);
