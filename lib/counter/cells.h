/* SPDX-License-Identifier: MIT */
/* Counts as a sparse table: a cell for each attr at each site where it is counted. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "sys/kernel.h"

/* Running totals, which never fall. */
struct pt_reading {
	uint64_t raw;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t gaps; /* how often it was found to have missed an unknown amount */
};

/* A reading, and what it was at the last reset and at the end of the last interval. */
struct pt_history {
	struct pt_reading now, zero, mark;
};

struct pt_cell {
	struct pt_history history;
	uint32_t attr; /* or PT_NONE: a cell that is in no row */
	uint32_t site;
	uint32_t next; /* of the same site, or PT_NONE */
	uint32_t flags; /* PMUTRACE_COUNT_* bits for its rows */
};

/* A CPU, a thread, a thread on a CPU, a process or a cgroup. What does not apply is -1. */
struct pt_site {
	struct pt_place place;
	int32_t socket, die, core; /* after pt_site_locate() */
	uint32_t cells; /* the first of its list, or PT_NONE */
	uint64_t cgroup_id;
	uint64_t start_ns; /* tells apart processes that have had one pid; or 0 */
	char name[16]; /* a task's; if empty, it is looked up when a row needs it */
	char *path; /* a cgroup's name, which the table frees; or NULL */
	bool gone; /* its cgroup has been removed */
	bool pruned; /* a row has said so, and the next update drops it */
	bool rollup; /* it repeats the counts of the cgroups below its own, so it is in no total */
};

/* Starts zeroed. */
struct pt_cells {
	PT_VEC(struct pt_site) sites;
	PT_VEC(struct pt_cell) cells;
	PT_VEC(uint32_t) order; /* of the sites, after pt_cells_sort() */
	uint32_t sorted_by; /* a PMUTRACE_BY_* key, or 0 */
};

/* Each returns the new index, or PT_NONE if memory ran out. */
uint32_t pt_cells_add_site(struct pt_cells *table, struct pt_place place);
uint32_t pt_cells_add_cell(struct pt_cells *table, uint32_t site, uint32_t attr);
/* Take back the cells from that index on. */
void pt_cells_drop_cells(struct pt_cells *table, size_t from);
void pt_cells_free(struct pt_cells *table);

/* Find the socket, die and core of the site's CPU. Those that sysfs does not give stay -1. */
void pt_site_locate(const struct pmutrace_context *ctx, struct pt_site *site);
/* Order sites by a PMUTRACE_BY_* key: 0 if they belong in one row. */
int pt_site_compare(const struct pt_site *a, const struct pt_site *b, uint32_t key);
/* Does not allocate. */
void pt_cells_sort(const struct pmutrace_context *ctx, struct pt_cells *table, uint32_t key);
