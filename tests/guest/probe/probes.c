// SPDX-License-Identifier: MIT
/* Kernel probes, arm64's instructions, and Linux 6.1, which has no uprobe_multi. */
#include <pmutrace/pmutrace.h>
#include <sys/utsname.h>

#include "actor.h"

#define GETPPID "__arm64_sys_getppid"
#define CALLS 40

static const char *probed(void)
{
	test_need_tracefs();
	return test_built("tests/workloads/probe/probed");
}

static int64_t first_row(struct pmutrace_table *table, const char *column)
{
	struct pmutrace_cell cells[16];
	struct pmutrace_cursor *cursor;
	size_t index, count;

	ck_ok(pmutrace_table_find_column(table, column, &index, &test_error));
	ck_ok(pmutrace_cursor_open(table, &cursor, &test_error));
	ck_ok(pmutrace_cursor_read(cursor, cells, sizeof(*cells), 16, &count, &test_error));
	ck_assert_uint_gt(count, index);
	pmutrace_cursor_free(cursor);
	return cells[index].integer;
}

/* The actor does the work, and so does another that is no part of the target. */
static void check_timed(struct pmutrace_latency_options options, uint32_t flags, void (*work)(long))
{
	struct actor actor = actor_start((struct actor_role){ 0 });
	struct actor other = actor_start((struct actor_role){ 0 });
	struct pmutrace_latency *latency;
	struct pmutrace_table *table;

	options.size = sizeof(options);
	options.target = actor_target((struct pmutrace_target_options){
		.flags = flags, .pids = &actor.pid, .pid_count = 1 });
	ck_ok(pmutrace_latency_open(NULL, &options, &latency, &test_error));
	ck_ok(pmutrace_latency_start(latency, &test_error));
	actor_do(actor, work, CALLS);
	actor_do(other, work, CALLS);
	ck_ok(pmutrace_latency_table(latency, PMUTRACE_HISTOGRAM_SUMMARY, &table, &test_error));
	ck_assert_int_eq(first_row(table, "calls"), CALLS);
	ck_assert_int_eq(first_row(table, "unfinished"), 0);
	ck_assert_int_gt(first_row(table, "p50_ns"), 0);
	pmutrace_table_free(table);
	pmutrace_latency_free(latency);
	ck_assert_str_eq(test_shell("cat /sys/kernel/tracing/?probe_events").out, "");
}

static const char *output_of(const char *command)
{
	struct test_output done = test_shell("{ %s; } 2>&1", command);

	ck_assert_msg(!done.status, "%s: %s", command, done.out);
	return done.out;
}

TEST_TAGGED(kernel_probes_count_the_targets_calls, "smp")
{
	test_need_tracefs();

	struct actor actor = actor_start((struct actor_role){ 0 });
	struct pmutrace_counters_options options = { sizeof(options),
						     .target = actor_process(actor) };
	struct pmutrace_counters *counters;
	struct pmutrace_count rows[3];

	ck_ok(pmutrace_counters_open(
		actor_events("kprobe:" GETPPID ",kretprobe:" GETPPID ",kprobe:__arm64_sys_getpp?d"),
		&options, &counters, &test_error));
	ck_ok(pmutrace_counters_start(counters, &test_error));
	actor_do(actor, actor_calls, CALLS);
	actor_calls(CALLS);
	ck_ok(pmutrace_counters_read(counters, rows, sizeof(*rows), 3, NULL, &test_error));
	for (int i = 0; i < 3; i++)
		ck_assert_uint_eq(rows[i].raw, CALLS);
	pmutrace_counters_free(counters);
	ck_fails(pmutrace_counters_open(actor_events("kprobe:vfs_raed"), &options, &counters,
					&test_error),
		 PMUTRACE_E_NOT_FOUND, "vfs_read");
}

TEST_TAGGED(kernel_probes_have_arguments_and_results, "smp")
{
	const char *copy = "-- dd if=/dev/zero of=/dev/null bs=4321 count=1 status=none";

	test_need_tracefs();
	ck_contains(output_of(test_format(
			    "pmutrace-analyze events kprobe:vfs_write --format json %s", copy)),
		    "\"arg2\":4321");
	ck_contains(output_of(test_format(
			    "pmutrace-analyze events kretprobe:vfs_write --format json %s", copy)),
		    "\"retval\":4321");
}

TEST_TAGGED(a_kernel_function_is_timed, "smp")
{
	test_need_tracefs();
	check_timed((struct pmutrace_latency_options){ .from = "kprobe:" GETPPID,
						       .to = "kretprobe:" GETPPID },
		    0, actor_calls);
}

static void seed_often(long times)
{
	while (times--)
		srand48(times);
}

/* With no children, 6.12 takes uprobe_multi; 6.1 must tell the pattern's functions apart itself. */
TEST_TAGGED(functions_are_timed_with_and_without_uprobe_multi, "smp")
{
	const char *pattern = "libc:[sl]rand48";
	struct pmutrace_latency_options options = { .functions = &pattern, .function_count = 1 };

	test_need_tracefs();
	check_timed(options, PMUTRACE_TARGET_NO_CHILDREN, seed_often);
	check_timed(options, 0, seed_often);
}

TEST_TAGGED(recursion_usdt_and_allocations_work_on_arm64, "smp")
{
	const char *path = probed();

	ck_contains(
		output_of(test_format("pmutrace-latency --format csv %s:descend -- %s descend 80",
				      path, path)),
		":descend,81,0,");
	ck_contains(
		output_of(test_format("pmutrace-analyze events usdt:%s:shop:begin --format json "
				      "-- %s orders 2",
				      path, path)),
		"\"arg0\":-1,\"arg1\":1001");
	ck_contains(output_of(test_format("pmutrace-profile --held -c 1 "
					  "-o out.folded -- %s allocate 3 && cat out.folded",
					  path)),
		    ";leak 6000\n");
}

/* Before 6.12 the kernel may take the probes from a child that forks, which the count must admit.
 */
TEST_TAGGED(descendants_are_counted_or_the_count_is_marked, "smp")
{
	const char *path = probed();
	const char *stat =
		test_format("pmutrace-stat -e uprobe:%s:tick -- taskset 1 %s", path, path);
	const char *near = output_of(test_format("printf tfmtfm | %s serve 100", stat));
	const char *far = output_of(test_format("%s family 1", stat));
	struct utsname system;

	ck_contains(near, " 600 ");
	ck_assert_msg(!strstr(near, "incomplete"), "%s", near);
	ck_assert(!uname(&system));
	if (!strncmp(system.release, "6.1.", 4)) {
		ck_contains(far, "(incomplete)");
		ck_contains(far, "before 6.12");
	} else {
		ck_contains(far, " 90 ");
		ck_assert_msg(!strstr(far, "incomplete"), "%s", far);
	}
}
