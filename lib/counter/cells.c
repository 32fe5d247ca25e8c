// SPDX-License-Identifier: MIT
#include "counter/cells.h"

#include <pmutrace/counters.h>

#include "sys/topology.h"

uint32_t pt_cells_add_site(struct pt_cells *table, struct pt_place place)
{
	uint32_t index = table->sites.count;
	struct pt_site site = {
		.place = place, .socket = -1, .die = -1, .core = -1, .cells = PT_NONE
	};

	if (!pt_vec_reserve(&table->sites, 1) || !pt_vec_push(&table->order, index))
		return PT_NONE;
	table->sites.items[table->sites.count++] = site;
	table->sorted_by = 0;
	return index;
}

uint32_t pt_cells_add_cell(struct pt_cells *table, uint32_t site, uint32_t attr)
{
	uint32_t *first = &table->sites.items[site].cells;
	struct pt_cell cell = { .attr = attr, .site = site, .next = *first };

	if (!pt_vec_push(&table->cells, cell))
		return PT_NONE;
	return *first = table->cells.count - 1;
}

void pt_cells_drop_cells(struct pt_cells *table, size_t from)
{
	while (table->cells.count > from) {
		const struct pt_cell *cell = &table->cells.items[--table->cells.count];

		table->sites.items[cell->site].cells = cell->next;
	}
}

void pt_cells_free(struct pt_cells *table)
{
	pt_vec_for_each (site, &table->sites)
		free(site->path);
	pt_vec_free(&table->sites);
	pt_vec_free(&table->cells);
	pt_vec_free(&table->order);
}

void pt_site_locate(const struct pmutrace_context *ctx, struct pt_site *site)
{
	if (site->core >= 0 || site->place.cpu < 0)
		return;

	struct pt_cpu_position at = pt_cpu_locate(ctx, site->place.cpu);

	site->socket = at.socket;
	site->die = at.die;
	site->core = at.core;
}

int pt_site_compare(const struct pt_site *a, const struct pt_site *b, uint32_t key)
{
	int socket = PT_COMPARE(a->socket, b->socket);
	int process = PT_COMPARE(a->place.process, b->place.process);

	switch (key) {
	case PMUTRACE_BY_CPU:
		return PT_COMPARE(a->place.cpu, b->place.cpu);
	case PMUTRACE_BY_CORE:
		return socket ?: PT_COMPARE(a->die, b->die) ?: PT_COMPARE(a->core, b->core);
	case PMUTRACE_BY_SOCKET:
		return socket;
	case PMUTRACE_BY_THREAD:
		return process ?: PT_COMPARE(a->place.pid, b->place.pid);
	case PMUTRACE_BY_PROCESS:
		return process ?: PT_COMPARE(a->start_ns, b->start_ns);
	default:
		return PT_COMPARE(a->cgroup_id, b->cgroup_id);
	}
}

static bool before(const struct pt_cells *table, uint32_t a, uint32_t b, uint32_t key)
{
	const struct pt_site *left = &table->sites.items[a], *right = &table->sites.items[b];

	return (pt_site_compare(left, right, key)		      ?:
			pt_site_compare(left, right, PMUTRACE_BY_CPU) ?:
									PT_COMPARE(a, b)) < 0;
}

/* Shell's sort, because qsort() allocates. */
void pt_cells_sort(const struct pmutrace_context *ctx, struct pt_cells *table, uint32_t key)
{
	uint32_t *order = table->order.items;

	if (table->sorted_by == key)
		return;
	if (key == PMUTRACE_BY_CORE || key == PMUTRACE_BY_SOCKET)
		pt_vec_for_each (site, &table->sites)
			pt_site_locate(ctx, site);
	for (size_t gap = table->order.count; gap > 1;) {
		gap = gap < 5 ? 1 : gap * 5 / 11;
		for (size_t i = gap; i < table->order.count; i++) {
			uint32_t moved = order[i];
			size_t at = i;

			for (; at >= gap && before(table, moved, order[at - gap], key); at -= gap)
				order[at] = order[at - gap];
			order[at] = moved;
		}
	}
	table->sorted_by = key;
}
