// SPDX-License-Identifier: MIT
/* How long each device took for each kind of block request. */
#include <stdio.h>

#include "analysis/timeline/answer.h"

static const struct pmutrace_column columns[] = {
	{ "device", PMUTRACE_CELL_TEXT },
	{ "kind", PMUTRACE_CELL_TEXT },
	{ "requests", PMUTRACE_CELL_INTEGER },
	{ "bytes", PMUTRACE_CELL_INTEGER, 0, "bytes" },
	PT_LENGTH_COLUMNS,
};

struct row {
	uint64_t key;
	uint32_t major, minor;
	const char *kind;
	uint64_t bytes;
	struct pt_lengths lengths;
};

struct io_answer {
	struct pt_answer base;
	struct pt_map index;
	PT_VEC(struct row) rows;
};

static void add_request(void *context, const struct pt_block_request *request)
{
	struct io_answer *answer = context;
	/* The kinds differ in their first letters. */
	uint64_t key = ((uint64_t)request->major << 32 | request->minor) << 8 | *request->kind;
	uint32_t index = pt_map_get(&answer->index, key);

	if (index == PT_NONE) {
		struct row row = { key, request->major, request->minor, request->kind };

		index = answer->rows.count;
		if (!pt_answer_got(context, pt_vec_push(&answer->rows, row) &&
						    pt_map_set(&answer->index, key, index)))
			return;
	}
	answer->rows.items[index].bytes += request->bytes;
	pt_lengths_add(context, &answer->rows.items[index].lengths, request->start, request->end,
		       request->edges);
}

static int by_total(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return pt_lengths_compare(&a->lengths, &b->lengths) ?: PT_COMPARE(a->key, b->key);
}

static void finish(void *context, const struct pt_timeline_facts *facts)
{
	struct io_answer *answer = context;
	struct pt_rows *rows = answer->base.rows;

	pt_vec_sort(&answer->rows, by_total);
	pt_vec_for_each (row, &answer->rows) {
		char device[24];

		snprintf(device, sizeof(device), "%u:%u", row->major, row->minor);
		pt_rows_text(rows, device);
		pt_rows_text(rows, row->kind);
		pt_rows_unsigned(rows, row->lengths.count);
		pt_rows_unsigned(rows, row->bytes);
		pt_rows_lengths(rows, &row->lengths, facts);
	}
}

static void free_answer(void *context)
{
	struct io_answer *answer = context;

	pt_vec_for_each (row, &answer->rows)
		pt_histogram_free(&row->lengths.known);
	pt_vec_free(&answer->rows);
	pt_map_free(&answer->index);
}

const struct pt_timeline_question pt_io_question = {
	.columns = columns,
	.width = PT_COUNT(columns),
	.answer_size = sizeof(struct io_answer),
	.needs = PT_NEED_REQUESTS,
	.listener = { .request = add_request },
	.finish = finish,
	.free = free_answer,
};
