// SPDX-License-Identifier: MIT
/* Sums by each key, for workloads with known counts. */
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tallies.h"

#define FAULTS(...) \
	START_TALLY("page-faults", .filter = actor_filter(actor_pages_filter()), __VA_ARGS__)

static void *fault_as_worker(void *times)
{
	prctl(PR_SET_NAME, "worker");
	actor_fault(1, *(long *)times);
	return NULL;
}

static void fault_on_two_threads(long times)
{
	pthread_t thread;

	actor_faults(2 * times);
	if (pthread_create(&thread, NULL, fault_as_worker, &times) || pthread_join(thread, NULL))
		_exit(1);
}

static void check_tasks(void)
{
	struct actor actor = actor_start((struct actor_role){ .name = "boss" });
	struct pmutrace_tally *processes = FAULTS(.target = actor_process(actor));
	struct pmutrace_tally *threads =
		FAULTS(.target = actor_process(actor), .keys = PMUTRACE_TALLY_BY_THREAD);

	actor_do(actor, fault_on_two_threads, 100);

	const struct sheet *sheet = finish_tally(processes);
	const struct pmutrace_tally_row *rows = sheet->rows;

	ck_assert_uint_eq(sheet->count, 1);
	ck_assert(rows->pid == actor.pid && rows->tid == -1 && rows->cpu == -1 &&
		  rows->uid == UINT32_MAX);
	ck_assert_uint_eq(rows->sum, 300);
	ck_assert_str_eq(rows->name, "boss");

	finish_tally(threads);
	ck_assert_uint_eq(sheet->count, 2);
	ck_assert_uint_eq(SUM_WHERE(sheet, pid, actor.pid), 300);
	ck_assert_uint_eq(SUM_WHERE(sheet, tid, actor.pid), 200);
	ck_assert_str_eq(rows[1].name, "worker");
	ck_assert(rows[1].tid > 0 && rows[1].start_ns > rows[0].start_ns);
}

TEST(by_process_and_by_thread)
{
	test_need_bpf();
	check_tasks();
}

TEST(rows_carry_the_pids_of_the_callers_namespace)
{
	test_need_bpf();
	test_in_pid_namespace(check_tasks);
}

TEST(by_user_and_cpu)
{
	struct actor actors[2];

	test_need_bpf();
	for (int i = 0; i < 2; i++)
		actors[i] = actor_start(
			(struct actor_role){ test_uid(i), .pinned = true, .cpu = test_cpu(i) });

	struct pmutrace_tally *tally =
		START_TALLY("page-faults,minor-faults", .target = actor_machine(),
			    .keys = PMUTRACE_TALLY_BY_USER | PMUTRACE_TALLY_BY_CPU,
			    .filter = actor_filter(test_format("uid in {%u, %u}, %s", test_uid(0),
							       test_uid(1), actor_pages_filter())));

	actor_do(actors[0], actor_faults, 100);
	actor_do(actors[1], actor_faults, 200);

	const struct sheet *sheet = finish_tally(tally);

	ck_assert_uint_eq(sheet->count, 4);
	for (uint32_t i = 0; i < 4; i++) {
		const struct pmutrace_tally_row *row = &sheet->rows[i];

		ck_assert(row->event == i % 2 && row->uid == test_uid(i / 2) &&
			  row->cpu == test_cpu(i / 2) && row->pid == -1);
		ck_assert_uint_eq(row->sum, 100 * (1 + i / 2));
	}
}

TEST(by_cgroup_within_a_subtree)
{
	test_need_bpf();

	const char *paths[] = { test_cgroup("in"), test_cgroup("in/below"), test_cgroup("out") };
	struct pmutrace_target *target =
		actor_target((struct pmutrace_target_options){ .cgroup = paths[0] });
	struct actor actors[3];

	for (int i = 0; i < 3; i++)
		actors[i] = actor_start((struct actor_role){ .cgroup = paths[i] });

	struct pmutrace_tally *tallies[] = {
		FAULTS(.target = target, .keys = PMUTRACE_TALLY_BY_CGROUP),
		START_TALLY("syscalls:sys_enter_getppid", .target = target,
			    .keys = PMUTRACE_TALLY_BY_CGROUP),
	};

	for (int i = 0; i < 3; i++) {
		actor_do(actors[i], actor_faults, 10L << i);
		actor_do(actors[i], actor_calls, 10L << i);
	}
	for (int i = 0; i < 2; i++) {
		const struct sheet *sheet = finish_tally(tallies[i]);

		ck_assert_uint_eq(sheet->totals[0].sum, 30);
		ck_assert_uint_eq(SUM_WHERE(sheet, cgroup_id, test_cgroup_id(paths[1])), 20);
	}
}

TEST(a_period_gives_an_estimate_and_no_loss)
{
	test_need_bpf();

	struct actor actor = actor_start((struct actor_role){ 0 });
	struct pmutrace_tally *tally = START_TALLY("page-faults,minor-faults/period=7/",
						   .target = actor_process(actor), .period = 100);

	actor_do(actor, actor_faults, 1052);

	const struct pmutrace_tally_totals *totals = finish_tally(tally)->totals;

	ck_assert(totals[0].period == 100 && totals[1].period == 7 && !totals[0].lost &&
		  !totals[1].lost);
	ck_assert_uint_eq(totals[0].sum, 1000);
	ck_assert_uint_eq(totals[1].sum, 1050);
}

static void work_in_children(long count)
{
	while (count--) {
		if (!fork()) {
			actor_faults(3);
			actor_calls(3);
			_exit(0);
		}
		wait(NULL);
	}
}

TEST(a_full_tally_says_so_and_keeps_its_total)
{
	test_need_bpf();

	struct actor actor = actor_start((struct actor_role){ 0 });
	struct pmutrace_tally *tally = FAULTS(.target = actor_process(actor), .max_keys = 5);

	actor_do(actor, work_in_children, 20);

	const struct sheet *sheet = read_tally(tally, PMUTRACE_TALLY_RESET);

	ck_assert_uint_eq(sheet->count, 5);
	ck_assert_uint_eq(sheet->totals[0].sum, 60);
	ck_assert_uint_eq(sheet->totals[0].overflow, 45);

	actor_do(actor, work_in_children, 4);
	finish_tally(tally);
	ck_assert(sheet->count == 4 && sheet->totals[0].sum == 12 && !sheet->totals[0].overflow);
}

static void reuse_a_pid(void)
{
	struct pmutrace_tally *tally = FAULTS(.target = actor_user(test_uid(0)));

	for (int i = 1; i <= 2; i++) {
		test_write_text("/proc/sys/kernel/ns_last_pid", "30076");

		struct actor actor =
			actor_start((struct actor_role){ test_uid(0), .name = "same" });

		actor_do(actor, actor_faults, 10 * i - 1);
		actor_end(actor);
	}

	const struct sheet *sheet = finish_tally(tally);

	ck_assert_uint_eq(sheet->count, 2);
	for (int i = 0; i < 2; i++)
		ck_assert(sheet->rows[i].pid == 30077 && sheet->rows[i].sum == 10U * (i + 1));
}

TEST(a_reused_pid_does_not_merge_two_tasks)
{
	test_need_bpf();
	if (!test_in_guest())
		test_skip("sets the next pid, so it runs only in the guest");
	reuse_a_pid();
}

TEST(reading_and_clearing_in_a_tight_loop_loses_nothing)
{
	test_need_bpf();

	long faults = test_in_guest() ? 2000 : 40000;
	struct actor actor = actor_start((struct actor_role){ 0 });
	struct pmutrace_tally *tally = FAULTS(.target = actor_process(actor));
	uint64_t sum = 0, lost = 0, reads = 0;

	actor_begin(actor, actor_faults, faults);
	while (!poll(&(struct pollfd){ actor.channel, POLLIN }, 1, 0)) {
		const struct sheet *sheet = read_tally(tally, PMUTRACE_TALLY_RESET);

		sum += SUM_WHERE(sheet, pid, actor.pid);
		lost += sheet->totals[0].lost;
		reads += sheet->count;
	}

	const struct sheet *sheet = finish_tally(tally);

	lost += sheet->totals[0].lost;
	ck_assert_uint_gt(reads, 1);
	ck_assert_uint_eq(sum + sheet->totals[0].sum + lost, faults);
	ck_assert_uint_lt(lost, faults / 100);
}

TEST(a_tracepoint_follows_the_targets_children_and_no_one_else)
{
	test_need_bpf();
	test_need_tracefs();

	struct actor actor = actor_start((struct actor_role){ 0 }),
		     other = actor_start((struct actor_role){ 0 });
	struct pmutrace_tally *tally =
		START_TALLY("syscalls:sys_enter_getppid,sched:sched_process_exit",
			    .target = actor_process(actor));

	actor_do(actor, actor_calls, 50);
	actor_do(actor, work_in_children, 10);
	actor_do(other, work_in_children, 10);
	ck_ok(pmutrace_tally_stop(tally, &test_error));
	actor_do(actor, actor_calls, 50);

	const struct sheet *sheet = finish_tally(tally);

	ck_assert_uint_eq(sheet->count, 2 * 11);
	ck_assert_uint_eq(SUM_WHERE(sheet, pid, actor.pid), 50);
	ck_assert(sheet->totals[0].sum == 80 && sheet->totals[1].sum == 10 &&
		  !sheet->totals[0].lost);
}

TEST(a_command_is_summed_from_its_exec)
{
	int32_t status;

	test_need_bpf();
	test_need_tracefs();

	struct pmutrace_target *target = actor_target((struct pmutrace_target_options){
		.command = (const char *[]){ "sh", "-c", "/bin/true; /bin/true; exit 0", NULL } });
	struct pmutrace_tally *tally =
		START_TALLY("sched:sched_process_exec,page-faults", .target = target);

	ck_ok(pmutrace_target_release(target, &test_error));
	ck_ok(pmutrace_target_wait(target, -1, &status, &test_error));

	const struct sheet *sheet = finish_tally(tally);

	ck_assert_uint_eq(sheet->count, 2 * 3);
	ck_assert_uint_eq(sheet->totals[0].sum, 3);
	ck_assert_str_eq(sheet->rows[0].name, "sh");
	ck_assert_str_eq(sheet->rows[2].name, "true");
	ck_assert_uint_gt(sheet->rows[3].sum, 10);
}
