// SPDX-License-Identifier: MIT
/* Where the time of each marked span went, and what was behind its largest part. */
#include "analysis/timeline/answer.h"
#include "analysis/timeline/causes.h"

/* For each state. One that has more than a sixth of the state's time is sure to be among them. */
#define SUSPECTS 6
/* A page fault takes at least about this long, which judges a span that has too few samples. */
#define LEAST_FAULT_NS 500

static const struct pmutrace_column columns[] = {
	{ "name", PMUTRACE_CELL_TEXT },
	PT_ID_COLUMN("tid"),
	PT_START_COLUMN,
	PT_NS_COLUMN("duration_ns"),
	PT_STATE_COLUMNS,
	{ "faults", PMUTRACE_CELL_INTEGER },
	{ "cause", PMUTRACE_CELL_TEXT },
	PT_ID_COLUMN("waker_tid"),
	{ "waker_comm", PMUTRACE_CELL_TEXT },
	{ "stack", PMUTRACE_CELL_TEXT_LIST },
	{ "complete", PMUTRACE_CELL_BOOLEAN, PMUTRACE_COLUMN_DETAIL },
};

/* A stack that was waited or sampled in; or a thread that had the CPU that was waited for. */
struct suspect {
	uint64_t key, weight;
	uint64_t longest; /* of its stretches, which gives the next two */
	uint32_t stack;
	struct pt_party party;
	enum pt_cause cause;
};

/* What an open span has gathered. It passes that on to the span around it when it ends. */
struct account {
	uint64_t times[PT_STATE_COUNT];
	/* Nanoseconds for a wait, and samples for running. */
	uint64_t weights[PT_STATE_COUNT][PT_CAUSE_COUNT];
	struct suspect suspects[PT_STATE_COUNT][SUSPECTS];
	uint64_t faults;
	uint64_t earlier_losses;
};

/* A task's note. The first is for a span that began before the recording, should one end. */
typedef PT_VEC(struct account) accounts;

struct row {
	uint64_t start, duration;
	uint64_t times[PT_STATE_COUNT];
	uint64_t faults;
	uint32_t name, stack, waker_comm;
	int32_t tid, waker_tid;
	uint8_t cause;
	bool complete;
};

struct spans_answer {
	struct pt_answer base;
	struct pt_verdicts verdicts;
	PT_VEC(struct row) rows;
};

/* NULL if memory ran out. */
static struct account *innermost(struct spans_answer *answer, struct pt_timeline_task *task)
{
	accounts *open = task->note;

	if (pt_unlikely(!open)) {
		open = task->note = calloc(1, sizeof(*open));
		/* Most tasks have no spans, and need no room for more. */
		if (open && (open->items = calloc(1, sizeof(*open->items))))
			open->count = open->capacity = 1;
	}
	answer->base.failed |= !open || !open->count;
	return open && !answer->base.failed ? &open->items[open->count - 1] : NULL;
}

/* A newcomer takes the place of the lightest, and its weight, so that a heavy one cannot be missed.
 */
static void add_suspect(struct suspect *suspects, const struct suspect *new)
{
	struct suspect *lightest = suspects, *same = NULL;

	for (struct suspect *at = suspects; at < suspects + SUSPECTS; at++) {
		if (at->weight && at->key == new->key && at->cause == new->cause)
			same = at;
		if (at->weight < lightest->weight)
			lightest = at;
	}

	struct suspect *place = same ?: lightest;
	uint64_t weight = place->weight + new->weight;

	if (!same || new->longest > same->longest)
		*place = *new;
	place->weight = weight;
}

static void add_stretch(void *context, const struct pt_stretch *stretch)
{
	struct spans_answer *answer = context;
	struct account *account = innermost(answer, stretch->task);
	uint64_t length = stretch->end - stretch->start;

	if (!account)
		return;
	account->times[stretch->state] += length;
	if (stretch->state <= PT_STATE_RUNNING || !length)
		return;

	struct pt_stack_verdict verdict =
		pt_judge_stack(&answer->verdicts, &answer->base.stacks, stretch->stack.stack);
	bool queued = stretch->state == PT_STATE_RUNNABLE;
	struct suspect suspect = { .key = queued ? (uint64_t)stretch->rival.tid : verdict.functions,
				   .weight = length,
				   .longest = length,
				   .stack = stretch->stack.stack,
				   .party = queued ? stretch->rival : stretch->waker,
				   .cause = pt_judge_wait(stretch, verdict.cause) };

	account->weights[stretch->state][suspect.cause] += length;
	add_suspect(account->suspects[stretch->state], &suspect);
}

static void add_moment(void *context, struct pt_moment *moment)
{
	struct spans_answer *answer = context;

	if (moment->kind != PT_MOMENT_FAULT && moment->kind != PT_MOMENT_SAMPLE)
		return;

	struct account *account = innermost(answer, moment->task);

	if (account && moment->kind == PT_MOMENT_FAULT) {
		account->faults += moment->record->period;
	} else if (account) {
		struct pt_stack_verdict verdict =
			pt_judge_stack(&answer->verdicts, &answer->base.stacks, moment->stack);
		struct suspect suspect = {
			.key = verdict.functions,
			.weight = 1,
			.stack = moment->stack,
			.cause = verdict.cause == PT_CAUSE_FAULTS ? PT_CAUSE_FAULTS : PT_CAUSE_CPU,
		};

		account->weights[PT_STATE_RUNNING][suspect.cause]++;
		add_suspect(account->suspects[PT_STATE_RUNNING], &suspect);
	}
}

static void begin_span(void *context, struct pt_timeline_task *task)
{
	struct spans_answer *answer = context;
	struct account *account =
		innermost(answer, task) ? pt_vec_add((accounts *)task->note) : NULL;

	answer->base.failed |= !account;
	if (account)
		account->earlier_losses = answer->base.facts->losses;
}

static size_t heaviest(const uint64_t *weights, size_t count)
{
	size_t found = 0;

	for (size_t i = 1; i < count; i++)
		if (weights[i] > weights[found])
			found = i;
	return found;
}

static void explain(struct spans_answer *answer, const struct account *account, struct row *row)
{
	enum pt_state state = heaviest(row->times, PT_STATE_COUNT);
	const struct suspect *chosen = NULL;

	row->cause = heaviest(account->weights[state], PT_CAUSE_COUNT);
	if (state == PT_STATE_RUNNING && row->cause != PT_CAUSE_FAULTS)
		row->cause = account->faults * LEAST_FAULT_NS > row->times[state] / 2 ?
				     PT_CAUSE_FAULTS :
				     PT_CAUSE_CPU;
	for (const struct suspect *at = account->suspects[state];
	     at < account->suspects[state] + SUSPECTS && at->weight; at++) {
		bool fits = at->cause == row->cause,
		     chosen_fits = chosen && chosen->cause == row->cause;

		if (!chosen || fits > chosen_fits ||
		    (fits == chosen_fits && at->weight > chosen->weight))
			chosen = at;
	}
	if (!chosen || (chosen->cause != row->cause && state != PT_STATE_RUNNING))
		return;
	row->stack = chosen->stack;
	row->waker_tid = chosen->party.tid;
	if (row->waker_tid)
		row->waker_comm = pt_stacks_string(&answer->base.stacks, chosen->party.comm);
}

static void add_row(struct spans_answer *answer, const struct account *account,
		    const struct pt_slice *span)
{
	struct row row = {
		.start = span->start,
		.duration = span->end - span->start,
		.faults = account->faults,
		.name = pt_stacks_string(&answer->base.stacks, span->name),
		.tid = span->task->tid,
		.complete = !span->edges && account->earlier_losses == answer->base.facts->losses,
	};
	uint64_t left = row.duration;

	/* Where the CPUs' clocks differ, a stretch can reach a little past the span. */
	for (int state = PT_STATE_RUNNING; state < PT_STATE_COUNT; state++)
		left -= row.times[state] = PT_MIN(account->times[state], left);
	row.times[PT_STATE_UNKNOWN] = left;
	explain(answer, account, &row);
	pt_answer_got(&answer->base, pt_vec_push(&answer->rows, row));
}

static void pass_on(const struct account *inner, struct account *outer)
{
	outer->faults += inner->faults;
	for (int state = 0; state < PT_STATE_COUNT; state++) {
		outer->times[state] += inner->times[state];
		for (int cause = 0; cause < PT_CAUSE_COUNT; cause++)
			outer->weights[state][cause] += inner->weights[state][cause];
		for (int i = 0; i < SUSPECTS && inner->suspects[state][i].weight; i++)
			add_suspect(outer->suspects[state], &inner->suspects[state][i]);
	}
}

static void end_span(void *context, struct pt_timeline_task *task, const struct pt_slice *span)
{
	struct account *account = innermost(context, task);
	accounts *open = task->note;

	if (!account)
		return;
	if (span && span->chosen && !(span->edges & PT_NO_LENGTH))
		add_row(context, account, span);
	if (open->count > 1) {
		pass_on(account, account - 1);
		open->count--;
	}
}

static void drop_accounts(void *context, struct pt_timeline_task *task, enum pt_task_change change,
			  uint64_t time)
{
	accounts *open = task->note;

	if (change != PT_TASK_DROPPED || !open)
		return;
	pt_vec_free(open);
	free(pt_take(task->note));
}

static int longest_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return PT_COMPARE(b->duration, a->duration)   ?:
		       PT_COMPARE(a->start, b->start) ?:
							PT_COMPARE(a->tid, b->tid);
}

static void finish(void *context, const struct pt_timeline_facts *facts)
{
	struct spans_answer *answer = context;
	const struct pt_stacks *stacks = &answer->base.stacks;
	struct pt_rows *rows = answer->base.rows;

	pt_vec_sort(&answer->rows, longest_first);
	pt_vec_for_each (row, &answer->rows) {
		pt_rows_comm(rows, pt_stacks_string_at(stacks, row->name));
		pt_rows_integer(rows, row->tid);
		pt_rows_unsigned(rows, row->start);
		pt_rows_unsigned(rows, row->duration);
		pt_rows_states(rows, row->times);
		if (facts->faults)
			pt_rows_unsigned(rows, row->faults);
		else
			pt_rows_null(rows);
		pt_rows_text(rows, pt_cause_name(row->cause));
		pt_rows_id(rows, row->waker_tid ?: -1);
		pt_rows_comm(rows, pt_stacks_string_at(stacks, row->waker_comm));
		pt_rows_call_stack(context, row->stack);
		pt_rows_boolean(rows, row->complete);
	}
}

static void free_answer(void *context)
{
	struct spans_answer *answer = context;

	pt_verdicts_free(&answer->verdicts);
	pt_vec_free(&answer->rows);
}

const struct pt_timeline_question pt_spans_question = {
	.columns = columns,
	.width = PT_COUNT(columns),
	.answer_size = sizeof(struct spans_answer),
	.needs = PT_NEED_MARKS | PT_NEED_STATES | PT_NEED_WAIT_STACKS | PT_NEED_RUN_STACKS,
	.listener = { .stretch = add_stretch,
		      .moment = add_moment,
		      .span_begins = begin_span,
		      .span_ends = end_span,
		      .task = drop_accounts },
	.finish = finish,
	.free = free_answer,
};
