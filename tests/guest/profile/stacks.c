// SPDX-License-Identifier: MIT
/* Profiles on arm64, where a leaf keeps its return address in a register. */
#include "test.h"

/* Of the samples whose folded stack matches "among", the share that matches the pattern too. */
static double share(const char *prefix, const char *options, const char *scene, const char *among,
		    const char *pattern)
{
	struct test_output run = test_shell(
		"cp %s/workload-*fp %s/libpmutrace.so.? %s . && chmod 777 . && LD_LIBRARY_PATH=. %s ./pmutrace-profile "
		"--no-perf -o out --format folded --weight samples %s -- ./workload-%s 200 && "
		"awk '!/%s/ { next } { all += $NF } /%s/ { some += $NF } END { print all, some + 0 }' out",
		test_built("tests/workloads/profile"), test_built("lib"),
		test_built("examples/pmutrace-profile"), prefix, options, scene, among, pattern);
	int all, some;

	ck_assert_msg(sscanf(run.out, "%d %d", &all, &some) == 2 && all > 5, "%s%s", run.out,
		      run.err);
	return (double)some / all;
}

RUN_ALONE(unwinding_passes_through_the_c_library);
TEST_TAGGED(unwinding_passes_through_the_c_library, "nopmu")
{
	ck_assert_double_gt(share("", "-F 250 --call-graph dwarf", "nofp libc", "compare",
				  ";_start;.*;main;through_libc;.*;compare[; ]"),
			    0.9);
}

RUN_ALONE(with_no_options_a_leaf_of_the_c_library_has_its_callers);
TEST_TAGGED(with_no_options_a_leaf_of_the_c_library_has_its_callers, "nopmu")
{
	ck_assert_double_gt(share("", "-F 250", "nofp libc", "through_libc|qsort|msort|compare",
				  ";_start;.*;main;through_libc[; ]"),
			    0.9);
}

TEST_TAGGED(the_whole_machine_on_hardware_cycles, "icount")
{
	ck_assert_double_eq_tol(share("", "-a -e cycles -c 2000000", "fp split",
				      "hot60|warm30|cold10", ";main;split;hot60[; ]"),
				0.6, 0.08);
}

RUN_ALONE(an_ordinary_user_is_told_why_waits_have_no_stacks);
TEST_TAGGED(an_ordinary_user_is_told_why_waits_have_no_stacks, "nopmu")
{
	const char *alice = "/usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups";

	test_shell("echo 2 >/proc/sys/kernel/perf_event_paranoid");
	ck_assert_double_gt(
		share(alice, "-F 50 --off-cpu", "fp naps", ".", "^workload-fp;.sleeping. "), 0.5);
	ck_contains(
		test_shell(
			"LD_LIBRARY_PATH=. %s ./pmutrace-profile -o out --off-cpu -- ./workload-fp naps 5",
			alice)
			.err,
		"waits with no stack");
	test_shell("echo 3 >/proc/sys/kernel/perf_event_paranoid");
}

TEST_TAGGED(unwinding_passes_a_signal_frame_as_the_compiler_does, "nopmu")
{
	struct test_output run = test_shell("%s 'stacks.*'", test_built("tests/unit-symbol"));

	ck_assert_msg(!run.status && !strstr(run.out, "SKIP"), "%s%s", run.out, run.err);
	ck_contains(run.out, "unwinding_agrees_with_backtrace");
}
