// SPDX-License-Identifier: MIT
#include "bpf/sums.h"

#include <sched.h>
#include <string.h>

#include "bpf/layout.h"

#define MAX_BYTES (1ULL << 30)

static size_t row_bytes(const struct pt_sums *table)
{
	return pt_sums_row_words(table) * sizeof(uint64_t);
}

/* Entry 0 is the overflow, and CPUs that race to add one key may each take an entry. */
static uint32_t entry_count(const struct pt_sums *table)
{
	return 1 + table->max_rows + table->cpu_count;
}

static struct pt_bpf_entry *add_row(struct pt_sums *table)
{
	struct pt_bpf_entry *row = pt_sums_row(table, pt_sums_row_count(table));

	table->rows.count += pt_sums_row_words(table);
	return memset(row, 0, row_bytes(table));
}

static int open_rows(struct pt_sums *table, struct pmutrace_context *ctx, struct pt_bpf *bpf,
		     struct pt_bpf_params *params, struct pmutrace_error **err)
{
	const struct pt_layout *layout;
	int fd;

	if (table->max_rows > PT_SUMS_MAX_ROWS ||
	    2ULL * entry_count(table) * row_bytes(table) > MAX_BYTES)
		return pt_fail(err, PMUTRACE_E_LIMIT,
			       "a table of %u rows is too large: the limits are %u rows and 1 GiB",
			       table->max_rows, PT_SUMS_MAX_ROWS);
	if (table->keys & (PT_BPF_BY_PROCESS | PT_BPF_BY_THREAD)) {
		PT_TRY(pt_layout_get(ctx, params, &layout, err));
		PT_TRY(pt_layout_pids(ctx, params, err));
	}
	for (table->slot_count = 64; table->slot_count < 4 * entry_count(table);)
		table->slot_count *= 2;

	PT_TRY(fd = pt_bpf_array(bpf, sizeof(*table->control), 1, &table->control, err));
	pt_bpf_param_data(params, PT_P_CONTROL, fd);
	PT_TRY(fd = pt_bpf_array(bpf, sizeof(uint64_t), 2 * table->slot_count, &table->slots, err));
	pt_bpf_param_map(params, PT_P_SLOTS, fd);
	PT_TRY(fd = pt_bpf_array(bpf, row_bytes(table), 2 * entry_count(table), &table->entries,
				 err));
	pt_bpf_param_map(params, PT_P_ENTRIES, fd);
	params->values[PT_P_SLOT_COUNT] = table->slot_count;
	params->values[PT_P_ENTRY_COUNT] = entry_count(table);
	params->values[PT_P_KEYS] = table->keys;

	if (!pt_vec_reserve(&table->rows, pt_sums_row_words(table)))
		return pt_no_memory(err);
	add_row(table);
	return 0;
}

int pt_sums_open(struct pt_sums *table, struct pmutrace_context *ctx, struct pt_bpf *bpf,
		 struct pt_bpf_params *params, struct pmutrace_error **err)
{
	PT_TRY(pt_cpu_limit(ctx, &table->cpu_count, err));

	int fd = pt_bpf_array(bpf, pt_sums_cpu_size(table), table->cpu_count, &table->cpus, err);

	PT_TRY(fd);
	pt_bpf_param_map(params, PT_P_CPUS, fd);
	return table->keys ? open_rows(table, ctx, bpf, params, err) : 0;
}

/* The row for a key, which is the overflow once there are enough. NULL if memory ran out. */
static struct pt_bpf_entry *row_for(struct pt_sums *table, const struct pt_bpf_key *key)
{
	uint32_t number = pt_intern_find(&table->index, key, sizeof(*key));

	if (number != PT_NONE)
		return pt_sums_row(table, number + 1);
	if (pt_sums_row_count(table) > table->max_rows)
		return pt_sums_row(table, 0);
	if (!pt_vec_reserve(&table->rows, pt_sums_row_words(table)) ||
	    pt_intern_add(&table->index, key, sizeof(*key)) == PT_NONE)
		return NULL;

	struct pt_bpf_entry *row = add_row(table);

	row->key = *key;
	return row;
}

static void merge(const struct pt_sums *table, struct pt_bpf_entry *row,
		  const struct pt_bpf_entry *entry)
{
	/* The kernel may leave the end of an older name after the NUL. */
	memset(row->name, 0, sizeof(row->name));
	memcpy(row->name, entry->name, strnlen(entry->name, sizeof(row->name) - 1));
	row->pid = entry->pid ? entry->pid : row->pid;
	row->tid = entry->tid ? entry->tid : row->tid;
	row->gaps += entry->gaps;
	for (uint32_t i = 0; i < table->width; i++)
		row->values[i] = table->ends_with_most && i + 1 == table->width ?
					 PT_MAX(row->values[i], entry->values[i]) :
					 row->values[i] + entry->values[i];
}

static int drain_idle_half(struct pt_sums *table, struct pmutrace_error **err)
{
	uint64_t half = !table->control->active;
	uint64_t last = PT_MIN(table->control->used[half], entry_count(table) - 1);
	char *entries = table->entries + half * entry_count(table) * row_bytes(table);

	for (uint64_t i = 0; i <= last; i++) {
		struct pt_bpf_entry *entry =
			(struct pt_bpf_entry *)(entries + i * row_bytes(table));

		if (i && entry->slot == UINT64_MAX)
			continue;

		struct pt_bpf_entry *row = i ? row_for(table, &entry->key) : pt_sums_row(table, 0);

		if (!row)
			return pt_no_memory(err);
		merge(table, row, entry);
		if (i)
			table->slots[entry->slot] = 0;
		memset(entry, 0, row_bytes(table));
		/* So that a second attempt passes over it. */
		entry->slot = UINT64_MAX;
	}
	table->control->used[half] = 0;
	table->pending = false;
	return 0;
}

int pt_sums_collect(struct pt_sums *table, struct pmutrace_error **err)
{
	if (table->pending)
		PT_TRY(drain_idle_half(table, err));
	__atomic_fetch_xor(&table->control->active, 1, __ATOMIC_SEQ_CST);
	table->pending = true;

	/* A program that starts from now on sees the other half. */
	for (uint32_t cpu = 0; cpu < table->cpu_count; cpu++) {
		const uint64_t *busy = &pt_sums_cpu(table, cpu)->busy;

		for (unsigned int spins = 1; __atomic_load_n(busy, __ATOMIC_SEQ_CST); spins++)
			if (spins % 4096 == 0)
				sched_yield();
	}
	return drain_idle_half(table, err);
}

void pt_sums_clear(struct pt_sums *table)
{
	pt_intern_free(&table->index);
	table->index = (struct pt_intern){ 0 };
	table->rows.count = 0;
	add_row(table);
}

void pt_sums_free(struct pt_sums *table)
{
	pt_intern_free(&table->index);
	pt_vec_free(&table->rows);
}
