// SPDX-License-Identifier: MIT
/* Exact counts by user, process and cgroup, which share the tally's table. */
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "shares.h"

#define CALLS "syscalls:sys_enter_getppid"

/* Some kernels leave a few context switches untraced, and flag the counts that those touch. */
static bool spoiled;

static const struct pmutrace_count *whole(const struct pmutrace_count *row)
{
	spoiled |= row->flags & PMUTRACE_COUNT_GAP;
	return row;
}

#define read_whole(counters, mode) whole(read_shares(counters, mode))
#define ck_exact(found, expected)                            \
	do {                                                 \
		uint64_t found_ = (found);                   \
		if (!spoiled)                                \
			ck_assert_uint_eq(found_, expected); \
	} while (0)

/* For a loop round a test's body, which runs until it gets counts with no gap. */
static bool trying(void)
{
	static int tries;
	bool again = !tries++ || spoiled;

	ck_assert_msg(!spoiled || !test_in_guest(), "the guest's kernels trace every switch");
	if (tries > 30 && again)
		test_skip("this kernel leaves too many context switches untraced");
	tries = again ? tries : 0;
	spoiled = false;
	return again;
}

static void work(long amount)
{
	actor_faults(amount);
	actor_calls(amount);
}

static void forks(long count)
{
	while (count--) {
		if (!fork()) {
			work(3);
			_exit(0);
		}
		wait(NULL);
	}
}

static void *work_briefly(void *unused)
{
	work(3);
	return NULL;
}

static void threads(long count)
{
	for (pthread_t thread; count--;)
		if (pthread_create(&thread, NULL, work_briefly, NULL) || pthread_join(thread, NULL))
			_exit(1);
}

/* Until the test ends. */
static void churn(long unused)
{
	for (;;) {
		forks(1);
		threads(1);
		poll(NULL, 0, 1);
	}
}

static void start_noise(void)
{
	actor_begin(actor_start((struct actor_role){ test_uid(7) }), churn, 0);
}

/* The kernel's own count of the faults of an actor and its descendants. */
static int count_faults(struct actor actor)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr), PERF_COUNT_SW_PAGE_FAULTS,
					.inherit = 1, .exclude_kernel = 1 };

	return (int)syscall(SYS_perf_event_open, &attr, actor.pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static uint64_t value_of(int fd)
{
	uint64_t value;

	ck_assert_int_eq(read(fd, &value, sizeof(value)), sizeof(value));
	return value;
}

static void count_short_tasks(struct actor actor, struct pmutrace_events *events)
{
	struct pmutrace_counters *counters = start_counting(events, actor_user(test_uid(0)), 0);
	int reference = count_faults(actor);

	actor_do(actor, forks, 50);
	actor_do(actor, threads, 50);
	actor_do(actor, work, 1000);

	const struct pmutrace_count *rows = read_whole(counters, PMUTRACE_BY_EVENT);

	ck_exact(rows[0].raw, value_of(reference));
	ck_exact(rows[1].raw, 1300);
	ck_assert_double_eq_tol(rows[2].raw, rows[2].enabled_ns, rows[2].raw / 5.0);
	for (int i = 0; i < 3; i++)
		ck_exact(rows[i].status, PMUTRACE_COUNT_EXACT);
	pmutrace_counters_free(counters);
	close(reference);
}

TEST(a_user_is_exact_through_short_forks_and_threads_beside_noise)
{
	test_need_bpf();
	test_need_tracefs();
	start_noise();

	struct actor actor = actor_start((struct actor_role){ test_uid(0) });

	/* Once it has been back to waiting, that faults no more. */
	actor_do(actor, work, 1);
	while (trying())
		count_short_tasks(actor, actor_events("{page-faults:u," CALLS "},task-clock"));
}

/* Each child works as three users in turn, with no need to leave its CPU between them. */
static void change_users(long count)
{
	while (count--) {
		if (!fork()) {
			syscall(SYS_setresuid, test_uid(0), -1, -1);
			actor_calls(1);
			syscall(SYS_setreuid, test_uid(1), -1);
			actor_calls(100);
			syscall(SYS_setuid, test_uid(2));
			actor_calls(10);
			_exit(0);
		}
		wait(NULL);
	}
}

TEST(a_user_is_exact_through_setuid_in_either_direction)
{
	static const uint64_t each[] = { 1, 100, 10 };
	struct pmutrace_counters *counters[3];

	test_need_bpf();
	test_need_tracefs();
	start_noise();
	for (int i = 0; i < 3; i++)
		counters[i] = start_counting(actor_events(CALLS), actor_user(test_uid(i)), 0);
	while (trying()) {
		for (int i = 0; i < 3; i++)
			ck_ok(pmutrace_counters_reset(counters[i], &test_error));
		actor_do(actor_start((struct actor_role){ 0 }), change_users, 30);
		for (int i = 0; i < 3; i++)
			ck_exact(read_whole(counters[i], PMUTRACE_BY_EVENT)->raw, 30 * each[i]);
	}
	for (int i = 0; i < 3; i++)
		pmutrace_counters_free(counters[i]);
}

/* By then the switches between other users' tasks are skipped, even with 100 ticks a second. */
TEST(a_user_stays_exact_once_other_users_switches_are_skipped)
{
	test_need_bpf();
	test_need_tracefs();
	if (!getenv("PMUTRACE_TEST_SLOW"))
		test_skip("is slow: set PMUTRACE_TEST_SLOW=1");
	start_noise();

	struct actor actor = actor_start((struct actor_role){ test_uid(0) }),
		     root = actor_start((struct actor_role){ 0 });
	struct pmutrace_counters *counters =
		start_counting(actor_events(CALLS), actor_user(test_uid(0)), 0);

	sleep(11);
	while (trying()) {
		ck_ok(pmutrace_counters_reset(counters, &test_error));
		actor_do(actor, forks, 50);
		actor_do(root, change_users, 30);
		ck_exact(read_whole(counters, PMUTRACE_BY_EVENT)->raw, 180);
	}
	pmutrace_counters_free(counters);
}

TEST(a_group_opens_every_time_for_a_user_whose_tasks_churn)
{
	test_need_bpf();
	start_noise();

	struct pmutrace_events *events = actor_events("{page-faults,context-switches}");
	struct pmutrace_target *user = actor_user(test_uid(7));
	/* The kernel makes a tracepoint's first two programs wait for the last ones to be gone. */
	struct pmutrace_counters *keepers[] = { start_counting(events, user, 0),
						start_counting(events, user, 0) };
	int before = test_count_fds(),
	    rounds = test_in_guest() && !getenv("PMUTRACE_TEST_SLOW") ? 10 : 100;

	for (int i = 0; i < rounds; i++) {
		struct pmutrace_counters *counters = start_counting(events, user, 0);

		ck_assert_int_le(read_shares(counters, PMUTRACE_BY_EVENT)[1].status,
				 PMUTRACE_COUNT_ESTIMATED);
		ck_assert_int_le(test_count_fds() - before, 2 * sysconf(_SC_NPROCESSORS_ONLN) + 10);
		pmutrace_counters_free(counters);
	}
	ck_assert_int_eq(test_count_fds(), before);
	pmutrace_counters_free(keepers[0]);
	pmutrace_counters_free(keepers[1]);
}

static void work_then_spin(long amount)
{
	work(amount);
	if (write(1023, "", 1) != 1)
		_exit(1);
	for (;;)
		;
}

TEST(a_read_includes_the_task_that_is_still_running)
{
	int ends[2];
	char byte;

	test_need_bpf();
	test_need_tracefs();
	ck_assert(!pipe(ends) && dup2(ends[1], 1023) == 1023);

	struct actor actor =
		actor_start((struct actor_role){ test_uid(0), .pinned = true, .cpu = test_cpu(1) });
	struct pmutrace_counters *counters =
		start_counting(actor_events(CALLS), actor_user(test_uid(0)), 0);

	test_pin(test_cpu(0));
	actor_begin(actor, work_then_spin, 50);
	ck_assert_int_eq(read(ends[0], &byte, 1), 1);

	const struct pmutrace_count *row =
		ROW_WHERE(read_shares(counters, PMUTRACE_BY_CPU), cpu, test_cpu(1));

	ck_assert_msg(row->raw == 50 || row->flags & PMUTRACE_COUNT_GAP, "%ju",
		      (uintmax_t)row->raw);
	pmutrace_counters_free(counters);
}

static const uint32_t ways[] = { 0, PMUTRACE_COUNTERS_PER_PROCESS | PMUTRACE_COUNTERS_PER_CPU };

TEST_EACH(stops_intervals_and_resets_apply_to_a_user, ways)
{
	test_need_bpf();
	test_need_tracefs();

	struct actor actor = actor_start((struct actor_role){ test_uid(0) });
	struct pmutrace_counters *counters =
		start_counting(actor_events(CALLS), actor_user(test_uid(0)), ways[_i]);

	ck_assert_int_eq(read_shares(counters, PMUTRACE_BY_EVENT)->status, PMUTRACE_COUNT_EXACT);
	while (trying()) {
		actor_do(actor, work, 1);
		ck_exact(read_whole(counters, PMUTRACE_READ_INTERVAL)->raw, 1);
		ck_ok(pmutrace_counters_stop(counters, &test_error));
		actor_do(actor, work, 10);
		ck_ok(pmutrace_counters_start(counters, &test_error));
		actor_do(actor, work, 100);
		ck_exact(read_whole(counters, PMUTRACE_READ_INTERVAL)->raw, 100);
		ck_exact(read_whole(counters, PMUTRACE_BY_EVENT)->raw, 101);
		ck_ok(pmutrace_counters_reset(counters, &test_error));
		ck_exact(read_whole(counters, PMUTRACE_BY_EVENT)->raw, 0);
	}
	pmutrace_counters_free(counters);
}

static void count_processes(void)
{
	struct actor first = actor_start((struct actor_role){ .name = "first" }),
		     second = actor_start((struct actor_role){ .name = "second" });
	struct pmutrace_counters *counters =
		start_counting(actor_events(CALLS ",page-faults:u"), actor_machine(),
			       PMUTRACE_COUNTERS_PER_PROCESS);

	actor_begin(first, threads, 30);
	actor_do(second, work, 500);
	actor_wait(first);
	actor_end(second);

	const struct pmutrace_count *rows = read_shares(counters, PMUTRACE_BY_PROCESS), *row;

	ck_assert(rows->pid == -1 && !rows->raw);
	row = whole(ROW_WHERE(rows, pid, first.pid));
	ck_exact(row->raw, 90);
	ck_assert_str_eq(row->owner, "first");
	row = whole(ROW_WHERE(rows, pid, second.pid));
	ck_exact(row->raw, 500);
	ck_assert_uint_ge(row[1].raw, 500);
	ck_assert_str_eq(row->owner, "second");

	ck_ok(pmutrace_counters_reset(counters, &test_error));
	for (row = read_shares(counters, PMUTRACE_BY_PROCESS); row->name; row++)
		ck_assert(row->pid != second.pid || !row->raw);

	/* Rows that are read with a reset keep their names. */
	actor_do(first, work, 7);
	rows = read_shares(counters, PMUTRACE_BY_PROCESS | PMUTRACE_READ_RESET);
	row = whole(ROW_WHERE(rows, pid, first.pid));
	ck_exact(row->raw, 7);
	ck_assert_str_eq(row->owner, "first");
	actor_do(first, work, 5);
	rows = read_shares(counters, PMUTRACE_BY_PROCESS);
	ck_exact(whole(ROW_WHERE(rows, pid, first.pid))->raw, 5);
	pmutrace_counters_free(counters);
}

static void check_processes(void)
{
	while (trying())
		count_processes();
}

TEST(one_read_gives_each_process_of_the_machine)
{
	test_need_bpf();
	test_need_tracefs();
	check_processes();
	test_in_pid_namespace(check_processes);
}

TEST(one_read_gives_each_cgroup)
{
	test_need_bpf();

	const char *paths[] = { test_cgroup("in"), test_cgroup("in/below"), test_cgroup("out") };
	struct pmutrace_counters *machine =
		start_counting(actor_events(CALLS), actor_machine(),
			       PMUTRACE_COUNTERS_PER_CGROUP | PMUTRACE_COUNTERS_PER_PROCESS);
	struct pmutrace_counters *subtree =
		start_counting(actor_events(CALLS),
			       actor_target((struct pmutrace_target_options){ .cgroup = paths[0] }),
			       PMUTRACE_COUNTERS_PER_CGROUP);

	for (int i = 0; i < 3; i++)
		actor_do(actor_start((struct actor_role){ .cgroup = paths[i] }), forks, i + 1);

	const struct pmutrace_count *rows = read_shares(machine, PMUTRACE_BY_CGROUP);

	for (int i = 0; i < 3; i++) {
		const struct pmutrace_count *row =
			ROW_WHERE(rows, cgroup_id, test_cgroup_id(paths[i]));

		ck_assert_uint_eq(row->raw, 3 * (i + 1));
		ck_assert_str_eq(row->owner, paths[i]);
	}
	rows = read_shares(subtree, PMUTRACE_BY_CGROUP);
	ck_assert(rows[1].raw == 3 && rows[2].raw == 6 && !rows[3].name);
	pmutrace_counters_free(machine);
	pmutrace_counters_free(subtree);
}

static void spin(long unused)
{
	for (;;)
		actor_calls(1);
}

/* Closing an event while its cgroup runs is what leaves the kernel's clock for it running. */
TEST(a_cgroup_that_was_counted_before_has_no_negative_time)
{
	test_need_bpf();

	const char *path = test_cgroup("again");
	struct pmutrace_events *events = actor_events("cpu-clock");
	struct pmutrace_target *target =
		actor_target((struct pmutrace_target_options){ .cgroup = path });
	struct actor actor = actor_start(
		(struct actor_role){ .cgroup = path, .pinned = true, .cpu = test_cpu(1) });

	test_pin(test_cpu(0));
	actor_begin(actor, spin, 0);
	for (int round = 0; round < 8; round++) {
		struct pmutrace_counters *counters = start_counting(events, target, 0);

		poll(NULL, 0, 20);
		pmutrace_counters_free(counters);
		kill(actor.pid, SIGSTOP);
		poll(NULL, 0, 20);
		counters = start_counting(events, target, PMUTRACE_COUNTERS_PER_PROCESS);
		poll(NULL, 0, 50);
		kill(actor.pid, SIGCONT);
		poll(NULL, 0, 20);

		const struct pmutrace_count *row = read_shares(counters, PMUTRACE_BY_EVENT);

		ck_assert_uint_lt(row->enabled_ns, 60000000000);
		ck_assert(!row->raw || row->running_ns);
		pmutrace_counters_free(counters);
	}
	kill(actor.pid, SIGKILL);
}

TEST(as_many_events_as_the_limit_are_counted_and_more_are_refused)
{
	struct pmutrace_counters_options options = { sizeof(options),
						     PMUTRACE_COUNTERS_PER_PROCESS };
	struct pmutrace_counters *counters;
	const char *names = "faults:u";

	test_need_bpf();
	if (128 * sysconf(_SC_NPROCESSORS_ONLN) > 900)
		test_skip("needs too many descriptors on this machine");

	struct actor actor = actor_start((struct actor_role){ test_uid(0) });

	for (int i = 1; i < 128; i++)
		names = test_format("%s,faults:u", names);
	options.target = actor_user(test_uid(0));
	actor_do(actor, actor_faults, 1);
	counters = start_counting(actor_events(names), options.target, options.flags);
	while (trying()) {
		actor_do(actor, actor_faults, 10);
		ck_exact(read_whole(counters, PMUTRACE_READ_INTERVAL)[127].raw, 10);
	}
	pmutrace_counters_free(counters);
	ck_fails(pmutrace_counters_open(actor_events(test_format("%s,cs", names)), &options,
					&counters, &test_error),
		 PMUTRACE_E_LIMIT, "at most 128");
}

/* The hooks are the links among this process's descriptors. Closing one detaches its program. */
static void detach_hooks(void)
{
	for (int fd = 0; fd < 256; fd++) {
		char link[64] = "";

		if (readlink(test_format("/proc/self/fd/%d", fd), link, sizeof(link) - 1) > 0 &&
		    strstr(link, "bpf") && strstr(link, "link"))
			dup2(STDERR_FILENO, fd);
	}
}

TEST(a_hook_that_never_fires_gives_no_exact_zero)
{
	test_need_bpf();

	struct pmutrace_counters_options options = { sizeof(options),
						     .target = actor_user(test_uid(0)) };
	struct actor actor = actor_start((struct actor_role){ test_uid(0) });
	struct pmutrace_counters *counters;

	ck_ok(pmutrace_counters_open(actor_events("faults"), &options, &counters, &test_error));
	detach_hooks();
	ck_ok(pmutrace_counters_start(counters, &test_error));
	actor_do(actor, actor_faults, 100);
	ck_assert_uint_eq(read_shares(counters, PMUTRACE_BY_EVENT)->status,
			  PMUTRACE_COUNT_NOT_COUNTED);
	pmutrace_counters_free(counters);
}
