/* SPDX-License-Identifier: MIT */
/* The CSV file that ties a vendor's tables to CPUs. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "base/vec.h"

#define PT_MAP_FILE "mapfile.csv"

enum pt_map_column {
	PT_MAP_KEY,
	PT_MAP_VERSION,
	PT_MAP_PATH,
	PT_MAP_TYPE,
	PT_MAP_CORE_TYPE,
	PT_MAP_MODEL,
	PT_MAP_ROLE,
	PT_MAP_COLUMNS
};

struct pt_map_row {
	const char *cells[PT_MAP_COLUMNS];
	bool done;
};

/* Starts zeroed. The cells point into the text. */
struct pt_mapfile {
	struct pt_text text;
	PT_VEC(struct pt_map_row) rows;
};

/* dir is within the root: empty, or ending in a slash. */
int pt_mapfile_read(const char *root, const char *dir, struct pt_mapfile *map,
		    struct pmutrace_error **err);
void pt_mapfile_free(struct pt_mapfile *map);
