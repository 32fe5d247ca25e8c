// SPDX-License-Identifier: MIT
/* Each stretch of a thread in one state. */
#include "analysis/timeline/answer.h"

static const struct pmutrace_column columns[] = {
	PT_ID_COLUMN("tid"),
	{ "comm", PMUTRACE_CELL_TEXT },
	{ "state", PMUTRACE_CELL_TEXT },
	PT_START_COLUMN,
	PT_NS_COLUMN("duration_ns"),
	PT_ID_COLUMN("cpu"),
	PT_ID_COLUMN("waker_tid"),
	{ "stack", PMUTRACE_CELL_TEXT_LIST },
	{ "complete", PMUTRACE_CELL_BOOLEAN, PMUTRACE_COLUMN_DETAIL },
};

static void add_row(void *context, const struct pt_stretch *stretch)
{
	struct pt_answer *answer = context;
	struct pt_rows *rows = answer->rows;

	/* A recording with no switches has no states at all, and is refused at its end. */
	if (!answer->facts->switches)
		return;
	pt_rows_integer(rows, stretch->task->tid);
	pt_rows_comm(rows, stretch->task->comm);
	pt_rows_text(rows, pt_state_name(stretch->state));
	pt_rows_unsigned(rows, stretch->start);
	pt_rows_unsigned(rows, stretch->end - stretch->start);
	pt_rows_id(rows, stretch->state == PT_STATE_RUNNING ? stretch->cpu : -1);
	pt_rows_id(rows, stretch->waker.tid ?: -1);
	pt_rows_call_stack(answer, stretch->stack.stack);
	pt_rows_boolean(rows, !stretch->edges);
}

const struct pt_timeline_question pt_states_question = {
	.columns = columns,
	.width = PT_COUNT(columns),
	.answer_size = sizeof(struct pt_answer),
	.needs = PT_NEED_STATES | PT_NEED_WAIT_STACKS,
	.listener = { .stretch = add_row },
};
