// SPDX-License-Identifier: MIT
/* How often each system call was made, and how long it took. */
#include "analysis/timeline/answer.h"

#define HIGHEST_ERRNO 4095
/* A program can ask for any number. Past this many names, the unnamed share a row. */
#define MOST_NAMES 4096
#define USUAL_NUMBERS 512

static const struct pmutrace_column columns[] = {
	{ "name", PMUTRACE_CELL_TEXT },
	{ "calls", PMUTRACE_CELL_INTEGER },
	{ "errors", PMUTRACE_CELL_INTEGER },
	PT_LENGTH_COLUMNS,
};

struct row {
	const char *name;
	uint64_t errors;
	bool has_results;
	struct pt_lengths lengths;
};

struct syscalls_answer {
	struct pt_answer base;
	struct pt_intern names;
	PT_VEC(struct row) rows; /* by the number of the name */
	uint32_t recent[USUAL_NUMBERS]; /* by a call's own number: the row that it had last */
};

static struct row *row_of(struct syscalls_answer *answer, const char *name)
{
	uint32_t index = pt_intern_find(&answer->names, name, strlen(name));

	if (pt_likely(index != PT_NONE))
		return &answer->rows.items[index];
	if (answer->rows.count >= MOST_NAMES && strchr(name, ' '))
		return row_of(answer, "[other]");
	if (!pt_answer_got(&answer->base, pt_vec_reserve(&answer->rows, 1)))
		return NULL;
	index = pt_intern_add(&answer->names, name, strlen(name));
	if (!pt_answer_got(&answer->base, index != PT_NONE))
		return NULL;
	answer->rows.items[answer->rows.count++] =
		(struct row){ .name = answer->names.all.items[index].bytes };
	return &answer->rows.items[index];
}

static struct row *row_of_call(struct syscalls_answer *answer, const struct pt_slice *call)
{
	uint32_t *recent = &answer->recent[(uint64_t)call->number % USUAL_NUMBERS];

	if (*recent < answer->rows.count && !strcmp(answer->rows.items[*recent].name, call->name))
		return &answer->rows.items[*recent];

	struct row *row = row_of(answer, call->name);

	*recent = row ? row - answer->rows.items : 0;
	return row;
}

static void add_call(void *context, const struct pt_slice *slice)
{
	struct row *row = slice->kind == PT_SLICE_SYSCALL ? row_of_call(context, slice) : NULL;

	if (!row)
		return;
	pt_lengths_add(context, &row->lengths, slice->start, slice->end, slice->edges);
	row->has_results |= slice->has_result;
	row->errors += slice->has_result && slice->result < 0 && slice->result >= -HIGHEST_ERRNO;
}

static int by_total(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return pt_lengths_compare(&a->lengths, &b->lengths) ?: strcmp(a->name, b->name);
}

static void finish(void *context, const struct pt_timeline_facts *facts)
{
	struct syscalls_answer *answer = context;
	struct pt_rows *rows = answer->base.rows;

	pt_vec_sort(&answer->rows, by_total);
	pt_vec_for_each (row, &answer->rows) {
		pt_rows_text(rows, row->name);
		pt_rows_unsigned(rows, row->lengths.count);
		if (row->has_results || row->lengths.known.count)
			pt_rows_unsigned(rows, row->errors);
		else
			pt_rows_null(rows);
		pt_rows_lengths(rows, &row->lengths, facts);
	}
}

static void free_answer(void *context)
{
	struct syscalls_answer *answer = context;

	pt_vec_for_each (row, &answer->rows)
		pt_histogram_free(&row->lengths.known);
	pt_vec_free(&answer->rows);
	pt_intern_free(&answer->names);
}

const struct pt_timeline_question pt_syscalls_question = {
	.columns = columns,
	.width = PT_COUNT(columns),
	.answer_size = sizeof(struct syscalls_answer),
	.needs = PT_NEED_SYSCALLS,
	.listener = { .slice = add_call },
	.finish = finish,
	.free = free_answer,
};
