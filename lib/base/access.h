/* SPDX-License-Identifier: MIT */
/* Who can read a file: finding out for an input, and passing it on to an output. */
#pragma once

#include <sys/stat.h>

#include "base/util.h"

/*
 * Where the contents of an output come from. Zeroed, it is a live source or a pipe: no file that an
 * output could replace, and nothing that other users are known to be allowed to see.
 */
struct pt_provenance {
	const char *format; /* a static string, as in pmutrace_source_info */
	bool is_file;
	bool is_public; /* every user may read it */
	uint64_t device, inode;
	uint64_t birth_ns; /* tells it from a later file with the same inode; 0 if unknown */
};

/* Describe an open file, or with a name, a file in that directory. The format is left NULL. */
struct pt_provenance pt_provenance_of(int fd, const char *name);

static inline bool pt_provenance_same(const struct pt_provenance *a, const struct pt_provenance *b)
{
	return a->is_file && b->is_file && a->device == b->device && a->inode == b->inode &&
	       a->birth_ns == b->birth_ns;
}

/*
 * Give a new file the owner, mode and ACL of the one at the path, which it will replace. What
 * cannot be kept is made narrower. 0 or an errno.
 */
int pt_access_inherit(int fd, const char *path, const struct stat *old);
