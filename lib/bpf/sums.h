/* SPDX-License-Identifier: MIT */
/* The reading side of bpf/sums.h: sums by key, collected without a system call. */
#pragma once

#include "base/intern.h"
#include "bpf/load.h"

#define PT_SUMS_DEFAULT_ROWS 16384
#define PT_SUMS_MAX_ROWS (1 << 22)

struct pt_sums {
	/* Set these, and zero the rest, before pt_sums_open(). */
	uint32_t keys; /* PT_BPF_BY_* bits; with none there are only the CPUs' own values */
	uint32_t max_rows;
	uint32_t width; /* values in a row */
	bool ends_with_most; /* the last of them is a maximum, and no sum */
	uint32_t cpu_width; /* values that each CPU has to itself */

	uint32_t cpu_count; /* the highest possible CPU, plus 1 */
	uint32_t slot_count;
	char *cpus;
	struct pt_bpf_control *control;
	uint64_t *slots;
	char *entries;

	/* What has been collected since the last clear. Row 0 is the overflow. */
	struct pt_intern index;
	PT_VEC(uint64_t) rows;
	bool pending; /* the idle half still holds entries */
};

/* Make the maps, which bpf owns, and set their parameters. */
int pt_sums_open(struct pt_sums *table, struct pmutrace_context *ctx, struct pt_bpf *bpf,
		 struct pt_bpf_params *params, struct pmutrace_error **err);
/* Add to the rows all that the programs have written. Nothing is lost on failure. */
int pt_sums_collect(struct pt_sums *table, struct pmutrace_error **err);
void pt_sums_clear(struct pt_sums *table);
void pt_sums_free(struct pt_sums *table);

static inline size_t pt_sums_cpu_size(const struct pt_sums *table)
{
	return PT_ROUND_UP(sizeof(struct pt_bpf_cpu) + table->cpu_width * sizeof(uint64_t), 64);
}

static inline struct pt_bpf_cpu *pt_sums_cpu(const struct pt_sums *table, uint32_t cpu)
{
	return (struct pt_bpf_cpu *)(table->cpus + cpu * pt_sums_cpu_size(table));
}

static inline size_t pt_sums_row_words(const struct pt_sums *table)
{
	return sizeof(struct pt_bpf_entry) / sizeof(uint64_t) + table->width;
}

/* With the overflow. */
static inline size_t pt_sums_row_count(const struct pt_sums *table)
{
	return table->rows.count / pt_sums_row_words(table);
}

static inline struct pt_bpf_entry *pt_sums_row(const struct pt_sums *table, size_t row)
{
	return (struct pt_bpf_entry *)(table->rows.items + row * pt_sums_row_words(table));
}
