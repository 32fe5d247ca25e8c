// SPDX-License-Identifier: MIT
#include "counter/owners.h"

#define OTHER_NAME "(other)"
/* In place of a user, which counters never have as a key, this marks the key of a rollup. */
#define ROLLUP_UID UINT32_MAX

static size_t width_of(const struct pt_owners *owners)
{
	return owners->counters->events->attrs.count;
}

/* Each site has a cell for each attr, in order. */
static struct pt_cell *cells_of(const struct pt_owners *owners, size_t site)
{
	return owners->counters->table.cells.items + site * width_of(owners);
}

/* Keys that share a hash take the numbers that follow it. Gives the key's, or a free one. */
static uint64_t index_key(const struct pt_owners *owners, const struct pt_bpf_key *key)
{
	for (uint64_t hash = pt_hash_bytes(key, sizeof(*key));; hash++) {
		uint32_t site = pt_map_get(&owners->index, hash);

		if (site == PT_NONE || !memcmp(&owners->keys.items[site], key, sizeof(*key)))
			return hash;
	}
}

/* Site 0 has no key. Returns the new site, or PT_NONE if memory ran out. */
static uint32_t add_site(struct pt_owners *owners, const struct pt_bpf_key *key,
			 const struct pt_share_column *columns)
{
	struct pt_cells *table = &owners->counters->table;
	const struct pt_cgroup *cgroup = pt_cgroups_find(&owners->cgroups, key->cgroup);
	uint32_t index = table->sites.count;
	int32_t cpu = index && owners->sums->keys & PT_BPF_BY_CPU ? (int32_t)key->cpu : -1;
	PT_AUTOFREE char *path = strdup(cgroup && cgroup->path ? cgroup->path : "");
	uint64_t hash = index_key(owners, key);

	if (!path || !pt_vec_reserve(&table->cells, width_of(owners)) ||
	    !pt_vec_reserve(&owners->keys, 1) ||
	    (index && !pt_map_set(&owners->index, hash, PT_NONE)) ||
	    pt_cells_add_site(table, (struct pt_place){ -1, cpu, 0, -1 }) == PT_NONE)
		return PT_NONE;
	if (index)
		pt_map_probe(&owners->index, hash)->value = index;
	owners->keys.items[owners->keys.count++] = *key;

	struct pt_site *site = &table->sites.items[index];

	site->cgroup_id = key->cgroup;
	site->start_ns = key->start_ns;
	site->path = pt_take(path);
	site->gone = cgroup && cgroup->gone_ns;
	site->rollup = key->uid == ROLLUP_UID;
	strcpy(site->name, index ? "" : OTHER_NAME);
	for (uint32_t attr = 0; attr < width_of(owners); attr++) {
		pt_cells_add_cell(table, index, columns[attr].open ? attr : PT_NONE);
		cells_of(owners, index)[attr].flags = columns[attr].flags;
	}
	return index;
}

/* A rollup always finds room, or its cgroup's row would lack those below it. */
static uint32_t site_for(struct pt_owners *owners, const struct pt_bpf_key *key,
			 const struct pt_share_column *columns)
{
	uint32_t site = pt_map_get(&owners->index, index_key(owners, key));

	if (site != PT_NONE)
		return site;
	if (owners->keys.count > owners->sums->max_rows && key->uid != ROLLUP_UID)
		return 0;
	return add_site(owners, key, columns);
}

static void credit(struct pt_owners *owners, uint32_t site, const struct pt_bpf_entry *row,
		   const struct pt_share_column *columns)
{
	for (size_t attr = 0; attr < width_of(owners); attr++) {
		const uint64_t *words = row->values + attr * PT_BPF_READING;
		struct pt_reading *now = &cells_of(owners, site)[attr].history.now;
		uint64_t enabled = words[PT_BPF_ENABLED];
		uint64_t running = enabled - PT_MIN(words[PT_BPF_NOT_RUNNING], enabled);

		if (columns[attr].running_ns < columns[attr].enabled_ns)
			running = pt_mul_div(enabled, columns[attr].running_ns,
					     columns[attr].enabled_ns);
		now->raw += words[PT_BPF_VALUE];
		now->enabled_ns += enabled;
		now->running_ns += running;
		now->gaps += row->gaps;
	}
}

/* Find or make a rollup for each cgroup above the row's, up to the target's; and credit them or
 * not. */
static bool roll_up(struct pt_owners *owners, const struct pt_bpf_entry *row, bool crediting,
		    const struct pt_share_column *columns)
{
	const struct pt_cgroup *cgroup = pt_cgroups_find(&owners->cgroups, row->key.cgroup);

	if (!(owners->counters->flags & PMUTRACE_COUNTERS_SUBTREES))
		return true;
	while (cgroup && cgroup->id != owners->counters->target->cgroup_id &&
	       (cgroup = pt_cgroups_find(&owners->cgroups, cgroup->parent))) {
		uint32_t site = site_for(
			owners, &(struct pt_bpf_key){ .cgroup = cgroup->id, .uid = ROLLUP_UID },
			columns);

		if (site == PT_NONE)
			return false;
		if (crediting)
			credit(owners, site, row, columns);
	}
	return true;
}

/* False, with nothing credited, if memory ran out. */
static bool add_row(struct pt_owners *owners, size_t number, const struct pt_share_column *columns)
{
	const struct pt_bpf_entry *row = pt_sums_row(owners->sums, number);
	struct pt_cells *table = &owners->counters->table;
	uint32_t index = number ? site_for(owners, &row->key, columns) : 0;

	if (index == PT_NONE || !roll_up(owners, row, false, columns))
		return false;
	credit(owners, index, row, columns);
	roll_up(owners, row, true, columns);
	if (!index)
		return true;

	struct pt_site *site = &table->sites.items[index];

	memcpy(site->name, row->name, sizeof(site->name));
	/* A task that is exiting has no number in a pid namespace any more. */
	if (site->place.process < 0 || (row->pid && site->place.process != (int32_t)row->pid)) {
		site->place.process = (int32_t)row->pid;
		table->sorted_by = 0;
	}
	return true;
}

static void add_reading(struct pt_reading *to, const struct pt_reading *from)
{
	to->raw += from->raw;
	to->enabled_ns += from->enabled_ns;
	to->running_ns += from->running_ns;
	to->gaps += from->gaps;
}

/* Site 0 takes its counts, so that no total falls. */
static void retire(struct pt_owners *owners, size_t site)
{
	for (size_t attr = 0; attr < width_of(owners); attr++) {
		struct pt_history *to = &cells_of(owners, 0)[attr].history;
		const struct pt_history *from = &cells_of(owners, site)[attr].history;

		add_reading(&to->now, &from->now);
		add_reading(&to->zero, &from->zero);
		add_reading(&to->mark, &from->mark);
	}
}

static void move_site(struct pt_owners *owners, size_t from, size_t to)
{
	struct pt_cells *table = &owners->counters->table;
	size_t width = width_of(owners);

	table->sites.items[to] = table->sites.items[from];
	table->sites.items[to].cells = (to + 1) * width - 1;
	table->order.items[to] = to;
	owners->keys.items[to] = owners->keys.items[from];
	for (size_t attr = 0; attr < width; attr++) {
		struct pt_cell *cell = &cells_of(owners, to)[attr];

		*cell = cells_of(owners, from)[attr];
		cell->site = to;
		cell->next = attr ? to * width + attr - 1 : PT_NONE;
	}
}

static void drop_pruned(struct pt_owners *owners)
{
	struct pt_cells *table = &owners->counters->table;
	size_t kept = 0;

	/* The index keeps its size, so filling it again cannot fail. */
	memset(owners->index.slots, 0, owners->index.capacity * sizeof(*owners->index.slots));
	owners->index.count = 0;
	pt_vec_for_each (site, &table->sites) {
		size_t at = site - table->sites.items;

		if (site->pruned) {
			if (!site->rollup)
				retire(owners, at);
			free(site->path);
			continue;
		}
		move_site(owners, at, kept);
		if (kept)
			pt_map_set(&owners->index, index_key(owners, &owners->keys.items[kept]),
				   kept);
		kept++;
	}
	table->sites.count = table->order.count = owners->keys.count = kept;
	table->cells.count = kept * width_of(owners);
	table->sorted_by = 0;
	owners->pruning = false;
}

static void follow_removals(struct pt_owners *owners)
{
	if (owners->removals == owners->cgroups.removals)
		return;
	owners->removals = owners->cgroups.removals;
	pt_vec_for_each (site, &owners->counters->table.sites) {
		const struct pt_cgroup *cgroup = pt_cgroups_find(&owners->cgroups, site->cgroup_id);

		site->gone |= cgroup && cgroup->gone_ns;
	}
}

/* Site 0 shows whether anything that concerns every site has changed. */
static void spread_columns(struct pt_owners *owners, const struct pt_share_column *columns)
{
	for (uint32_t attr = 0; attr < width_of(owners); attr++) {
		const struct pt_cell *first = &cells_of(owners, 0)[attr];
		uint32_t shown = columns[attr].open ? attr : PT_NONE;

		if (!columns[attr].gaps && first->attr == shown &&
		    first->flags == columns[attr].flags)
			continue;
		for (size_t site = 0; site < owners->keys.count; site++) {
			struct pt_cell *cell = &cells_of(owners, site)[attr];

			cell->attr = shown;
			cell->flags = columns[attr].flags;
			cell->history.now.gaps += columns[attr].gaps;
		}
	}
}

static int add_rows(struct pt_owners *owners, const struct pt_share_column *columns,
		    struct pmutrace_error **err)
{
	if (owners->sums->keys & PT_BPF_BY_CGROUP)
		PT_TRY(pt_cgroups_update(&owners->cgroups, err));
	for (; owners->added < pt_sums_row_count(owners->sums); owners->added++)
		if (!add_row(owners, owners->added, columns))
			return pt_no_memory(err);
	pt_sums_clear(owners->sums);
	owners->added = 0;
	return 0;
}

int pt_owners_update(struct pt_owners *owners, const struct pt_share_column *columns,
		     struct pmutrace_error **err)
{
	if (owners->pruning)
		drop_pruned(owners);
	if (!owners->keys.count && add_site(owners, &(struct pt_bpf_key){ 0 }, columns) == PT_NONE)
		return pt_no_memory(err);
	if (owners->added)
		PT_TRY(add_rows(owners, columns, err));
	/* The cgroups are updated after this, so that each one in the sums is known. */
	PT_TRY(pt_sums_collect(owners->sums, err));
	PT_TRY(add_rows(owners, columns, err));
	follow_removals(owners);
	pt_cgroups_sweep(&owners->cgroups);
	spread_columns(owners, columns);
	return 0;
}

int pt_owners_open(struct pt_owners *owners, struct pmutrace_counters *counters,
		   struct pt_sums *sums, struct pt_bpf *bpf, struct pmutrace_error **err)
{
	owners->counters = counters;
	owners->sums = sums;
	return sums->keys & PT_BPF_BY_CGROUP ?
		       pt_cgroups_open(&owners->cgroups, counters->ctx, bpf, err) :
		       0;
}

void pt_owners_prune(struct pt_owners *owners)
{
	pt_vec_for_each (site, &owners->counters->table.sites) {
		site->pruned = site->gone;
		owners->pruning |= site->gone;
	}
}

void pt_owners_forget(struct pt_owners *owners)
{
	pt_cells_free(&owners->forgotten);
	owners->forgotten = owners->counters->table;
	owners->counters->table = (struct pt_cells){ 0 };
	owners->keys.count = 0;
	owners->pruning = false;
	pt_map_free(&owners->index);
}

void pt_owners_close(struct pt_owners *owners)
{
	pt_cgroups_close(&owners->cgroups);
	pt_cells_free(&owners->forgotten);
	pt_vec_free(&owners->keys);
	pt_map_free(&owners->index);
}
