/* SPDX-License-Identifier: MIT */
/* What one directory of a vendor's tree holds. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

struct pt_tree_dir {
	PT_VEC(const char *) files; /* only JSON */
	PT_VEC(const char *) dirs;
	bool has_map;
	struct pt_arena arena;
};

/* Sorted, so that the result does not depend on the file system. */
int pt_tree_dir_read(const char *root, const char *within, struct pt_tree_dir *listing,
		     struct pmutrace_error **err);
void pt_tree_dir_free(struct pt_tree_dir *listing);
bool pt_is_json_name(const char *name);
