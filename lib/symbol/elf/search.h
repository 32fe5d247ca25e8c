/* SPDX-License-Identifier: MIT */
/* Finding the file that was mapped, and its debug file. Never over the network. */
#pragma once

#include "symbol/elf/binary.h"

struct pt_search {
	bool live;
	char *symfs; /* or NULL */
};

/* What a recording says of a mapped file. */
struct pt_wanted {
	const char *path;
	struct pt_build_id build_id;
	uint64_t inode; /* or 0 */
	int32_t pid; /* a process that mapped it, and where */
	uint64_t start, end;
};

/* *binary is NULL if it was not found; *mismatch then says whether another file was. */
int pt_search_binary(const struct pt_search *search, const struct pt_wanted *wanted,
		     struct pt_binary **binary, bool *mismatch, struct pmutrace_error **err);
int pt_search_debug_file(const struct pt_search *search, const struct pt_wanted *wanted,
			 const struct pt_binary *binary, struct pt_binary **debug,
			 struct pmutrace_error **err);
/* The file to which dwz moved part of the DWARF that the debug file had. */
int pt_search_shared_debug(const struct pt_search *search, const struct pt_wanted *wanted,
			   const struct pt_binary *debug, struct pt_binary **shared,
			   struct pmutrace_error **err);
/* The path of one of the files that perf keeps for a build id in ~/.debug. False if none. */
bool pt_search_cache_path(const struct pt_build_id *id, const char *file, char *path, size_t size);
