// SPDX-License-Identifier: MIT
/* How long each thread spent in each state, and how long it had to wait for a CPU. */
#include "analysis/timeline/answer.h"

static const struct pmutrace_column columns[] = {
	PT_ID_COLUMN("tid"),
	{ "comm", PMUTRACE_CELL_TEXT },
	PT_STATE_COLUMNS,
	{ "switches", PMUTRACE_CELL_INTEGER },
	PT_NS_COLUMN("latency_p50_ns"),
	PT_NS_COLUMN("latency_p99_ns"),
	PT_NS_COLUMN("latency_max_ns"),
	{ "missed_wakeups", PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_DETAIL },
};

struct row {
	int32_t tid;
	bool waited;
	char comm[PT_COMM_SIZE];
	uint64_t times[PT_STATE_COUNT];
	uint64_t switches, missed_wakeups;
	uint64_t latencies[3];
};

/* A task's note. Only the row outlives the task. */
struct account {
	struct row row;
	struct pt_histogram latencies;
};

struct sched_answer {
	struct pt_answer base;
	PT_VEC(struct row) rows;
};

static struct account *account_of(struct pt_answer *answer, struct pt_timeline_task *task)
{
	if (pt_unlikely(!task->note))
		pt_answer_got(answer, (task->note = calloc(1, sizeof(struct account))) != NULL);
	return task->note;
}

static void add_stretch(void *context, const struct pt_stretch *stretch)
{
	struct account *account = account_of(context, stretch->task);
	uint64_t length = stretch->end - stretch->start;

	if (!account)
		return;
	memcpy(account->row.comm, stretch->task->comm, PT_COMM_SIZE);
	account->row.times[stretch->state] += length;
	account->row.missed_wakeups += !!(stretch->flags & PT_STRETCH_UNWOKEN);
	if (stretch->state == PT_STATE_RUNNABLE && (length || !stretch->edges))
		pt_answer_got(context, pt_histogram_add(&account->latencies, length));
}

static void count_switch(void *context, struct pt_timeline_task *task)
{
	struct account *account = account_of(context, task);

	if (account)
		account->row.switches++;
}

static void close_account(void *context, struct pt_timeline_task *task, enum pt_task_change change,
			  uint64_t time)
{
	struct sched_answer *answer = context;
	struct account *account = task->note;

	if (change != PT_TASK_DROPPED || !account)
		return;

	struct row *row = &account->row;

	row->tid = task->tid;
	if (!*row->comm)
		memcpy(row->comm, task->comm, PT_COMM_SIZE);
	row->waited = account->latencies.count;
	row->latencies[0] = pt_histogram_percentile(&account->latencies, 50);
	row->latencies[1] = pt_histogram_percentile(&account->latencies, 99);
	row->latencies[2] = account->latencies.most;
	pt_answer_got(context, pt_vec_push(&answer->rows, *row));
	pt_histogram_free(&account->latencies);
	free(pt_take(task->note));
}

static int by_running_time(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return PT_COMPARE(b->times[PT_STATE_RUNNING], a->times[PT_STATE_RUNNING]) ?:
		       PT_COMPARE(a->tid, b->tid);
}

static void finish(void *context, const struct pt_timeline_facts *facts)
{
	struct sched_answer *answer = context;
	struct pt_rows *rows = answer->base.rows;

	pt_vec_sort(&answer->rows, by_running_time);
	pt_vec_for_each (row, &answer->rows) {
		pt_rows_integer(rows, row->tid);
		pt_rows_comm(rows, row->comm);
		pt_rows_states(rows, row->times);
		pt_rows_unsigned(rows, row->switches);
		/* With no wake-ups, only the waits after a preemption would be among them. */
		for (size_t i = 0; i < PT_COUNT(row->latencies); i++) {
			if (row->waited && (facts->wakeups || !row->missed_wakeups))
				pt_rows_unsigned(rows, row->latencies[i]);
			else
				pt_rows_null(rows);
		}
		pt_rows_unsigned(rows, row->missed_wakeups);
	}
}

static void free_answer(void *context)
{
	struct sched_answer *answer = context;

	pt_vec_free(&answer->rows);
}

const struct pt_timeline_question pt_sched_question = {
	.columns = columns,
	.width = PT_COUNT(columns),
	.answer_size = sizeof(struct sched_answer),
	.needs = PT_NEED_STATES,
	.listener = { .stretch = add_stretch, .left_cpu = count_switch, .task = close_account },
	.finish = finish,
	.free = free_answer,
};
