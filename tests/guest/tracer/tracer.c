// SPDX-License-Identifier: MIT
/* What needs a kernel of our own: the function tracers, the top level, hotplug and namespaces. */
#include <pmutrace/field.h>
#include <sys/utsname.h>

#include "tracers.h"

#define CALLS 50
/* Once it is allocated, the size is rounded up to pages, so only its first digits are compared. */
#define TOP_LEVEL                                                                              \
	"cd " TRACEFS " && cat tracing_on current_tracer trace_clock set_event trace_options " \
	"set_event_pid set_ftrace_pid set_ftrace_filter buffer_percent; grep -o '[0-9]*)*$' buffer_size_kb | cut -c1-2"

static bool has_graph_instances(void)
{
	struct utsname names;

	return !uname(&names) && strncmp(names.release, "6.1.", 4) != 0;
}

/* Count the records of an ftrace event, each of which must be of the one function traced. */
static long count_function(struct pmutrace_tracer *tracer, const char *name, const char *field_name)
{
	struct pmutrace_reader *reader = pmutrace_tracer_reader(tracer);
	const struct pmutrace_field *field;
	struct pmutrace_source_symbol symbol;
	struct pmutrace_record record;
	uint32_t event;
	size_t count;
	long found = 0;
	int64_t address;

	tracer_follow(tracer, (struct pmutrace_target_options){ 0 });
	ck_ok(pmutrace_tracer_start(tracer, &test_error));
	tracer_calls(CALLS);
	ck_assert_int_eq(test_shell("%s 1 10", test_built("tests/workloads/tracer/calls")).status,
			 0);
	ck_ok(pmutrace_tracer_stop(tracer, &test_error));
	ck_ok(pmutrace_reader_find_event(reader, name, &event, &test_error));
	ck_ok(pmutrace_reader_find_field(reader, event, field_name, &field, &test_error));
	while (!pmutrace_reader_read(reader, &record, sizeof(record), 1, -1, &count, NULL) &&
	       count) {
		if (record.event != event)
			continue;
		ck_ok(pmutrace_field_integer(field, &record, sizeof(record), 0, &address,
					     &test_error));
		ck_ok(pmutrace_reader_symbol(reader, address, &symbol, sizeof(symbol),
					     &test_error));
		ck_assert_str_eq(symbol.name, "__arm64_sys_getpgid");
		found++;
	}
	return found;
}

TEST_TAGGED(the_function_tracer_leaves_the_top_level_alone, "smp")
{
	const char *before = test_shell(TOP_LEVEL).out;
	struct pmutrace_tracer_options options = { .size = sizeof(options),
						   .flags = PMUTRACE_TRACER_STACKS,
						   .function_tracer = "function",
						   .functions = "*_sys_getpgid" };
	struct pmutrace_tracer *tracer = tracer_open(options, "sched:sched_process_exit");

	ck_assert_int_eq(count_function(tracer, "ftrace:function", "ip"), CALLS);
	ck_assert_str_eq(test_shell(TOP_LEVEL).out, before);
	pmutrace_tracer_free(tracer);
	options.functions = "no_such_function";
	ck_fails(pmutrace_tracer_open(NULL, &options, &tracer, &test_error), PMUTRACE_E_NOT_FOUND,
		 "'no_such_function'");
	options.functions = "vfs_read:traceoff";
	ck_fails(pmutrace_tracer_open(NULL, &options, &tracer, &test_error), PMUTRACE_E_INVALID,
		 "not a pattern");
	ck_assert_str_eq(test_shell(TOP_LEVEL).out, before);
}

TEST_TAGGED(function_graph_works_or_is_refused_for_the_top_level, "smp")
{
	struct pmutrace_tracer_options options = { .size = sizeof(options),
						   .function_tracer = "function_graph",
						   .functions = "__arm64_sys_getpgid" };
	struct pmutrace_tracer *tracer;

	if (has_graph_instances()) {
		tracer = tracer_open(options, NULL);
		ck_assert_int_eq(count_function(tracer, "ftrace:funcgraph_exit", "func"), CALLS);
		pmutrace_tracer_free(tracer);
	} else {
		ck_fails(pmutrace_tracer_open(NULL, &options, &tracer, &test_error),
			 PMUTRACE_E_UNSUPPORTED, "only at the top level");
	}
	ck_assert_int_eq(tracer_instances(getpid()), 0);
}

TEST_TAGGED(a_cpu_that_comes_online_is_traced_and_one_not_chosen_is_not, "smp")
{
	tracer_slow_in_guest();

	const char *online = "/sys/devices/system/cpu/cpu2/online";
	struct pmutrace_tracer *chosen =
		tracer_open((struct pmutrace_tracer_options){ 0 }, KNOWN_CALL);

	tracer_follow(chosen, (struct pmutrace_target_options){
				      .tids = &(int32_t){ 0 }, .tid_count = 1, .cpus = "1" });
	ck_ok(pmutrace_tracer_start(chosen, &test_error));
	ck_assert_int_eq(test_shell("echo 0 >%s", online).status, 0);

	struct pmutrace_tracer *all = tracer_on_self(0);

	ck_assert_int_eq(test_shell("echo 1 >%s", online).status, 0);
	test_pin(1);
	tracer_calls(10);
	test_pin(2);
	tracer_calls(20);
	ck_assert_int_eq(tracer_tally_live(all).calls, 30);
	ck_assert_int_eq(tracer_tally_live(chosen).calls, 10);
	pmutrace_tracer_free(all);
	pmutrace_tracer_free(chosen);
}

static void follow_in_namespace(void)
{
	struct pmutrace_tracer *tracer = tracer_open((struct pmutrace_tracer_options){ 0 }, NULL);

	ck_fails(pmutrace_tracer_follow(tracer, actor_target((struct pmutrace_target_options){ 0 }),
					&test_error),
		 PMUTRACE_E_UNSUPPORTED, "pid namespace");
	pmutrace_tracer_free(tracer);
}

TEST_TAGGED(a_pid_namespace_neither_follows_tasks_nor_sweeps_the_living, "icount")
{
	struct pmutrace_tracer *tracer = tracer_open((struct pmutrace_tracer_options){ 0 }, NULL);

	test_in_pid_namespace(follow_in_namespace);
	ck_assert_int_eq(tracer_instances(getpid()), 1);
	pmutrace_tracer_free(tracer);
}

TEST_TAGGED(an_ordinary_user_is_told_what_is_needed, "nopmu")
{
	struct pmutrace_tracer *tracer;

	ck_assert_int_eq(setuid(1000), 0);
	ck_fails(pmutrace_tracer_open(NULL, NULL, &tracer, &test_error), PMUTRACE_E_PERMISSION,
		 "root");
}

TEST_TAGGED(ctrl_c_keeps_the_recording, "nopmu")
{
	struct test_output output =
		test_shell("pmutrace-record --file-version 6 -e " KNOWN_CALL " -F -c -- sh -c "
			   "'%s 1 1000; kill -INT $PPID; exec sleep 100'",
			   test_built("tests/workloads/tracer/calls"));

	ck_contains(output.err, "0 events lost");
	ck_assert_int_eq(output.status, 130);
	ck_assert_int_eq(tracer_tally_file("trace.dat").calls, 1000);
	ck_assert_str_eq(test_shell("ls " TRACEFS "/instances").out, "");
}
