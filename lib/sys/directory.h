/* SPDX-License-Identifier: MIT */
/* Listing a directory of sysfs or tracefs. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

struct pt_directory {
	PT_VEC(const char *) names;
};

/*
 * The names that do not start with a dot, with numbers in order: box_2 comes before box_10. They
 * are kept in the arena. A path that is missing or is not a directory has none.
 */
int pt_directory_read(const char *path, struct pt_arena *arena, struct pt_directory *directory,
		      struct pmutrace_error **err);

static inline void pt_directory_free(struct pt_directory *directory)
{
	pt_vec_free(&directory->names);
}
#define PT_AUTO_DIRECTORY PT_CLEANUP(pt_directory_free)
