// SPDX-License-Identifier: MIT
/*
 * A trace analyser: how long each task waited for a CPU after it was woken, worst first.
 *
 *	pmutrace-record -o trace.dat -e sched_wakeup -e sched_switch -- sleep 1
 *	wakeups trace.dat
 *
 * It reads a perf.data file of the same events too.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <pmutrace/pmutrace.h>

#define BATCH 1024
#define MAX_TID (1 << 22)

struct task {
	uint64_t woken, woken_after_losses; /* woken is 0 unless it is waiting */
	uint64_t count, total, worst;
};

static struct pmutrace_error *error;
static struct task *tasks; /* by thread id; only the pages that are used take memory */
static int32_t *tids;
static size_t tid_count;

static void check(int rc)
{
	if (!rc)
		return;
	fprintf(stderr, "wakeups: %s\n", pmutrace_error_describe(error));
	exit(1);
}

static void require(int holds, const char *message)
{
	if (holds)
		return;
	fprintf(stderr, "wakeups: %s\n", message);
	exit(1);
}

static struct task *task_in(const struct pmutrace_field *field, const struct pmutrace_record *r)
{
	int64_t tid;

	check(pmutrace_field_integer(field, r, sizeof(*r), 0, &tid, &error));
	require(tid >= 0 && tid < MAX_TID, "a thread id is out of range");
	return &tasks[tid];
}

static void add_wait(struct task *task, uint64_t ns)
{
	if (!task->count++)
		tids[tid_count++] = task - tasks;
	task->total += ns;
	if (ns > task->worst)
		task->worst = ns;
}

/* Returns the number of places where records were lost. No wait is measured across one. */
static uint64_t scan(struct pmutrace_reader *reader)
{
	static struct pmutrace_record records[BATCH];
	const struct pmutrace_field *woken, *prev, *next;
	uint32_t wakeup, change;
	uint64_t losses = 0;
	size_t count;

	check(pmutrace_reader_find_event(reader, "sched:sched_wakeup", &wakeup, &error));
	check(pmutrace_reader_find_event(reader, "sched:sched_switch", &change, &error));
	check(pmutrace_reader_find_field(reader, wakeup, "pid", &woken, &error));
	check(pmutrace_reader_find_field(reader, change, "prev_pid", &prev, &error));
	check(pmutrace_reader_find_field(reader, change, "next_pid", &next, &error));
	do {
		check(pmutrace_reader_read(reader, records, sizeof(*records), BATCH, 0, &count,
					   &error));
		for (const struct pmutrace_record *r = records; r < records + count; r++) {
			losses += r->type == PMUTRACE_RECORD_LOST;
			if (r->type != PMUTRACE_RECORD_TRACE && r->type != PMUTRACE_RECORD_SAMPLE)
				continue;
			if (r->event == wakeup) {
				struct task *task = task_in(woken, r);

				task->woken = r->time;
				task->woken_after_losses = losses;
			} else if (r->event == change) {
				struct task *task = task_in(next, r);

				if (task->woken && task->woken_after_losses == losses)
					add_wait(task, r->time - task->woken);
				task->woken = 0;
				/* A task that was woken before it left its CPU never waited. */
				task_in(prev, r)->woken = 0;
			}
		}
	} while (count);
	return losses;
}

static int worst_first(const void *a, const void *b)
{
	uint64_t x = tasks[*(const int32_t *)a].worst, y = tasks[*(const int32_t *)b].worst;

	return (x < y) - (x > y);
}

int main(int argc, char **argv)
{
	const char *top = "";
	struct pmutrace_selection only = { .size = sizeof(only),
					   .buffers = &top,
					   .buffer_count = 1 };
	struct pmutrace_source_buffer buffer;
	struct pmutrace_reader *reader;

	tasks = calloc(MAX_TID, sizeof(*tasks));
	tids = calloc(MAX_TID, sizeof(*tids));
	require(tasks && tids, "out of memory");
	check(pmutrace_reader_open(NULL, argc > 1 ? argv[1] : "trace.dat", NULL, &reader, &error));
	check(pmutrace_reader_select(reader, &only, &error));
	check(pmutrace_reader_buffer(reader, 0, &buffer, sizeof(buffer), &error));
	require(buffer.flags & PMUTRACE_BUFFER_NANOSECONDS, "the clock does not count nanoseconds");
	if (scan(reader))
		fputs("wakeups: records were lost, so some waits are missing\n", stderr);

	qsort(tids, tid_count, sizeof(*tids), worst_first);
	printf("%7s %8s %12s %12s NAME\n", "TID", "WAKEUPS", "MEAN_NS", "WORST_NS");
	for (size_t i = 0; i < tid_count; i++) {
		const struct task *task = &tasks[tids[i]];
		const char *name;

		check(pmutrace_reader_task_name(reader, tids[i], &name, &error));
		printf("%7d %8" PRIu64 " %12" PRIu64 " %12" PRIu64 " %s\n", tids[i], task->count,
		       task->total / task->count, task->worst, name ? name : "?");
	}
	pmutrace_reader_free(reader);
	return 0;
}
