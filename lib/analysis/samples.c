// SPDX-License-Identifier: MIT
/*
 * A row for each sample. Spelled out, stacks would take many times the profile's memory, so the
 * table keeps them interned and makes its rows as they are read.
 */
#include "analysis/weights.h"
#include "stack/carry.h"

#define ROWS_AT_ONCE 256

/* What the samples of one track have in common. Names are in the list's own stacks. */
struct origin {
	int32_t pid, tid;
	uint32_t comm, event;
};

struct listed_sample {
	uint64_t time, weight;
	uint32_t stack, origin;
	int32_t cpu;
};

struct sample_list {
	struct pt_stacks stacks;
	PT_VEC(struct origin) origins;
	PT_VEC(struct listed_sample) samples;
	bool with_inlined;
};

struct sample_pass {
	const struct sample_list *list;
	size_t next;
	PT_VEC(uint32_t) names; /* of one stack, the innermost first */
};

static void free_list(void *data)
{
	struct sample_list *list = data;

	pt_stacks_free(&list->stacks);
	pt_vec_free(&list->origins);
	pt_vec_free(&list->samples);
	free(list);
}

static int open_pass(void *data, void **pass, struct pmutrace_error **err)
{
	struct sample_pass *made = *pass = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	made->list = data;
	return 0;
}

static void close_pass(void *data)
{
	struct sample_pass *pass = data;

	pt_vec_free(&pass->names);
	free(pass);
}

static bool gather_names(struct sample_pass *pass, uint32_t stack)
{
	const struct pt_stacks *stacks = &pass->list->stacks;

	for (pass->names.count = 0; stack; stack = stacks->items[stack].prefix) {
		const struct pt_stack_frame *frame =
			pt_stacks_frame_at(stacks, stacks->items[stack].frame);

		if ((!frame->inline_depth || pass->list->with_inlined) &&
		    !pt_vec_push(&pass->names,
				 pt_stacks_function_at(stacks, frame->function)->name))
			return false;
	}
	return true;
}

static void add_row(struct pt_rows *rows, const struct sample_pass *pass,
		    const struct listed_sample *sample)
{
	const struct origin *origin = &pass->list->origins.items[sample->origin];
	const struct pt_stacks *stacks = &pass->list->stacks;

	pt_rows_unsigned(rows, PT_MIN(sample->time, INT64_MAX));
	pt_rows_id(rows, sample->cpu);
	pt_rows_id(rows, origin->pid);
	pt_rows_id(rows, origin->tid);
	pt_rows_name(rows, stacks, origin->comm);
	pt_rows_name(rows, stacks, origin->event);
	pt_rows_unsigned(rows, pt_weight_sum(sample->weight, 0));
	for (size_t i = pass->names.count; i--;)
		pt_rows_text_item(rows, pt_stacks_string_at(stacks, pass->names.items[i]));
	pt_rows_end_list(rows);
}

static int next_rows(void *data, struct pt_rows *rows, bool *done, struct pmutrace_error **err)
{
	struct sample_pass *pass = data;
	size_t end = PT_MIN(pass->next + ROWS_AT_ONCE, pass->list->samples.count);

	for (; pass->next < end; pass->next++) {
		const struct listed_sample *sample = &pass->list->samples.items[pass->next];

		if (!gather_names(pass, sample->stack))
			return pt_no_memory(err);
		add_row(rows, pass, sample);
	}
	*done = end == pass->list->samples.count;
	return 0;
}

static int by_time(const void *left, const void *right)
{
	const struct listed_sample *a = left, *b = right;

	return PT_COMPARE(a->time, b->time) ?: PT_COMPARE(a->origin, b->origin);
}

static bool fill_list(struct sample_list *list, const struct pt_view *view)
{
	PT_CLEANUP(pt_carry_free) struct pt_carry carry = { &view->profile->stacks, &list->stacks };

	pt_stacks_init(&list->stacks);
	if (list->stacks.failed)
		return false;
	pt_vec_for_each (track, &view->tracks) {
		const struct pt_thread *thread = &view->profile->threads.items[track->thread];
		struct origin origin = {
			.pid = thread->guessed ? -1 : thread->pid,
			.tid = thread->tid,
			.comm = pt_carry_string(&carry, thread->name),
			.event = pt_stacks_string(&list->stacks,
						  view->events.items[track->event].name),
		};

		if (!pt_vec_push(&list->origins, origin) ||
		    !pt_vec_reserve(&list->samples, track->count))
			return false;
		for (size_t i = 0; i < track->count; i++) {
			const struct pt_profile_sample *sample = &track->samples[i];

			list->samples.items[list->samples.count++] =
				(struct listed_sample){ sample->time, sample->weight,
							pt_carry_stack(&carry, sample->stack),
							list->origins.count - 1, sample->cpu };
		}
	}
	pt_vec_sort(&list->samples, by_time);
	return !list->stacks.failed;
}

/* The column of weights has a unit only if every event has the same. */
static const char *common_unit(const struct pt_question *question)
{
	const char *unit = pt_weight_unit(question->unit);

	pt_vec_for_each (event, &question->view.events)
		if (strcmp(pt_weight_unit(event->unit), unit) != 0)
			return "";
	return unit;
}

PT_EXPORT int pmutrace_profile_samples(struct pmutrace_profile *profile,
				       const struct pmutrace_analysis_options *options,
				       struct pmutrace_table **table, struct pmutrace_error **err)
{
	static const struct pt_producer producer = { open_pass, next_rows, close_pass, free_list };
	PT_AUTO_QUESTION struct pt_question question = { 0 };
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;

	PT_REQUIRE(err, profile && table);
	PT_TRY(pt_question_options(&question.options, options, PT_UNGROUPED, err));
	PT_TRY(pt_question_open(&question, profile, (struct pt_choice){ .only_sampled = true },
				err));

	const struct pmutrace_column columns[] = {
		{ "time_ns", PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_TIMESTAMP, "ns" },
		{ "cpu", PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_KEY },
		{ "pid", PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_KEY },
		{ "tid", PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_KEY },
		{ "comm", PMUTRACE_CELL_TEXT },
		{ "event", PMUTRACE_CELL_TEXT },
		{ "weight", PMUTRACE_CELL_INTEGER, 0, common_unit(&question) },
		{ "stack", PMUTRACE_CELL_TEXT_LIST },
	};

	PT_TRY(pt_table_new(columns, PT_COUNT(columns), &made, err));

	struct sample_list *list = calloc(1, sizeof(*list));

	if (!list)
		return pt_no_memory(err);
	pt_table_set_producer(made, &producer, list);
	list->with_inlined = question.options.flags & PMUTRACE_ANALYSIS_INLINED;
	if (!fill_list(list, &question.view))
		return pt_no_memory(err);
	PT_TRY(pt_question_note(&question, made, err));
	return pt_table_finish(&made, table, err);
}
