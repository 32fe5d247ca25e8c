// SPDX-License-Identifier: MIT
/* Live records: which are there, in what order, and what is said of those that are not. */
#include <poll.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <time.h>

#include "tracers.h"

#define DEFAULTS ((struct pmutrace_tracer_options){ 0 })

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void calls_in_a_child(long count)
{
	pid_t child = fork();

	if (!child) {
		tracer_calls(count);
		_exit(0);
	}
	ck_assert_int_eq(waitpid(child, NULL, 0), child);
}

TEST(a_threads_calls_come_in_order_across_cpus_and_no_one_elses)
{
	struct pmutrace_tracer *tracer = tracer_on_self(0);

	for (int i = 0; i < 20; i++) {
		test_pin(test_cpu(i));
		tracer_calls(150);
	}
	calls_in_a_child(100);

	struct tracer_tally tally = tracer_tally_live(tracer);

	ck_assert_int_eq(tally.calls, 3000);
	ck_assert(!tally.first && !tally.skipped && !tally.others && !tally.losses);
	ck_assert_int_eq(tally.tid, gettid());
	ck_assert_uint_eq(tracer_lost(tracer), 0);

	/* Nothing is recorded while it is stopped, and it can go on. */
	tracer_calls(5);
	ck_ok(pmutrace_tracer_start(tracer, &test_error));
	tracer_calls(7);
	tally = tracer_tally_live(tracer);
	ck_assert(tally.calls == 7 && tally.first == 3005);
	pmutrace_tracer_free(tracer);
}

TEST(an_event_is_delivered_while_tracing_goes_on)
{
	tracer_slow_in_guest();

	struct pmutrace_tracer *tracer = tracer_on_self(0);
	struct pmutrace_reader *reader = pmutrace_tracer_reader(tracer);
	struct pollfd wanted = { .fd = pmutrace_reader_fd(reader), .events = POLLIN };
	struct pmutrace_record record;
	const char *name;
	size_t count;

	ck_ok(pmutrace_reader_read(reader, &record, sizeof(record), 1, 10, &count, &test_error));
	ck_assert(!count && !pmutrace_reader_at_end(reader));

	uint64_t before = now_ns();

	tracer_calls(2);

	uint64_t after = now_ns();

	for (int i = 0; i < 2; i++) {
		ck_assert_int_eq(poll(&wanted, 1, 20000), 1);
		ck_ok(pmutrace_reader_read(reader, &record, sizeof(record), 1, 20000, &count,
					   &test_error));
		ck_assert(count == 1 && record.time >= before && record.time <= after);
	}
	ck_ok(pmutrace_reader_task_name(reader, gettid(), &name, &test_error));
	ck_assert_str_eq(test_format("%s\n", name), test_read_file("/proc/self/comm", NULL));
	ck_fails(pmutrace_tracer_snapshot(tracer, "a.dat", 0, NULL, &test_error),
		 PMUTRACE_E_INVALID, "is read live");
	pmutrace_tracer_free(tracer);
}

TEST(children_filters_and_a_second_buffer)
{
	tracer_slow_in_guest();

	struct pmutrace_tracer *tracer = tracer_open(DEFAULTS, NULL);
	uint32_t second;

	ck_ok(pmutrace_tracer_add_buffer(tracer, "second", NULL, &second, &test_error));
	ck_fails(pmutrace_tracer_add_buffer(tracer, "second", NULL, &second, &test_error),
		 PMUTRACE_E_INVALID, "already");
	ck_ok(pmutrace_tracer_add_events(tracer, 0, "SYS_ENTER_getp[g]?d", "pid < 10",
					 &test_error));
	ck_ok(pmutrace_tracer_add_events(tracer, second, "sys*/*enter_getpgid", "pid >= 70",
					 &test_error));
	/* The entry takes this filter, the exit refuses it, and so neither changes. */
	ck_fails(pmutrace_tracer_add_events(tracer, 0, "sys_*_getpgid", "pid == 50", &test_error),
		 PMUTRACE_E_SYNTAX, "sys_exit_getpgid: Field not found");
	ck_fails(pmutrace_tracer_add_events(tracer, 0, "sched:nothing*", NULL, &test_error),
		 PMUTRACE_E_NOT_FOUND, "'sched:nothing*'");
	tracer_follow(tracer,
		      (struct pmutrace_target_options){ .flags = PMUTRACE_TARGET_CHILDREN });
	ck_ok(pmutrace_tracer_start(tracer, &test_error));
	calls_in_a_child(100);

	struct tracer_tally tally = tracer_tally_live(tracer);

	ck_assert(tally.by_buffer[0] == 10 && tally.by_buffer[1] == 30 && !tally.others);
	/* One for each buffer, and one for the names of tasks. */
	ck_assert_int_eq(tracer_instances(getpid()), 3);
	pmutrace_tracer_free(tracer);
	ck_assert_int_eq(tracer_instances(getpid()), 0);
}

TEST(kept_and_lost_add_up)
{
	tracer_slow_in_guest();
	test_pin(test_cpu(0));

	struct pmutrace_tracer *tracer = tracer_on_self(16 << 10);

	tracer_calls(20000);

	struct tracer_tally tally = tracer_tally_live(tracer);

	ck_assert(tally.losses == 1 && tally.last == 19999 && !tally.skipped && tally.first > 0);
	ck_assert_int_eq(tracer_lost(tracer), tally.first);
	pmutrace_tracer_free(tracer);
}

/* Opening a file of tracefs waits for anyone who is making or removing an instance. */
TEST(later_reads_and_totals_open_no_file_of_tracefs)
{
	tracer_slow_in_guest();
	test_pin(test_cpu(1));

	struct pmutrace_tracer *tracer = tracer_on_self(16 << 10);
	struct pmutrace_reader *reader = pmutrace_tracer_reader(tracer);
	struct pmutrace_record record;
	size_t count;

	ck_ok(pmutrace_reader_read(reader, &record, sizeof(record), 1, 0, &count, &test_error));
	ck_assert_uint_eq(tracer_lost(tracer), 0);
	ck_assert_int_eq(mount("none", TRACEFS, "tmpfs", 0, NULL), 0);
	tracer_calls(20000);
	ck_ok(pmutrace_reader_read(reader, &record, sizeof(record), 1, 20000, &count, &test_error));

	uint64_t lost = tracer_lost(tracer);

	ck_assert_int_eq(umount(TRACEFS), 0);
	ck_assert(count == 1 && record.type == PMUTRACE_RECORD_LOST);
	ck_assert_int_eq(lost, tracer_tally_live(tracer).first);
	pmutrace_tracer_free(tracer);
}
