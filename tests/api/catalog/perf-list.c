// SPDX-License-Identifier: MIT
/* The output of `perf list -j`, saved or from a stand-in for perf. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common.h"

#define ENTRY(name, fields) \
	"{\"EventName\":\"" name "\",\"EventType\":\"Kernel PMU event\"" fields "}"
#define ENCODED(name, encoding) ENTRY(name, ",\"Encoding\":\"" encoding "\"")
#define LOADS ENCODED("loads.miss", "cpu/event=0xd1,period=0x7,umask=0x20/")

TEST(names_and_aliases_resolve_on_every_pmu)
{
	new_context(NEWLAKE, NO_DEFAULT);
	write_pmu_file("cpu", "events/joules", "event=2");
	write_pmu_file("cpu", "events/joules.scale", "0.25");
	write_pmu_file("cpu", "events/joules.unit", "Joules");
	ck_ok(add_text(
		"[" LOADS
		"," ENTRY("long", ",\"EventAlias\":\"cpu/short/\",\"Encoding\":\"cpu/event=3/\",\"ScaleUnit\":\"2\"") "," ENCODED(
			"cpu/joules/",
			"cpu/event=2/") "," ENCODED("one.box",
						    "uncore_cha_1/event=4/") "," ENCODED("all.boxes",
											 "uncore_cha/event=5/") ","
														"{\"EventName\":\"cpu-cycles\",\"EventAlias\":\"cycles\",\"EventType\":\"Hardware event\"}]"));
	ck_assert_uint_eq(config_of("LOADS.MISS"), 0x20d1);
	ck_assert_uint_eq(attr.sample_period, 7);
	ck_assert_uint_eq(config_of("long"), 3);
	ck_assert_uint_eq(config_of("short"), 3);
	ck_assert_double_eq(info.scale, 2);
	ck_assert_str_eq(info.unit, "");
	ck_assert_uint_eq(config_of("joules"), 2);
	ck_assert_double_eq(info.scale, 0.25);
	ck_assert_str_eq(info.unit, "Joules");
	ck_assert_uint_eq(config_of("one.box"), 4);
	ck_assert_uint_eq(attr_count, 1);
	ck_assert_uint_eq(config_of("all.boxes"), 5);
	ck_assert_uint_eq(attr_count, 2);
	ck_assert_uint_eq(config_of("cpu/cycles/"), PERF_COUNT_HW_CPU_CYCLES);
	ck_assert_uint_eq(attr.type, PERF_TYPE_HARDWARE);
}

TEST(carriage_returns_and_complaints_in_the_output_are_survived)
{
	new_context(NEWLAKE, NO_DEFAULT);
	ck_ok(add_text("[\n" ENTRY(
		"a.b",
		",\"BriefDescription\":\"x\ry }Error: z\",\"Encoding\":\"cpu/event=1/\"") "Error: failed to open \"tracing, {events\n,\n" LOADS
											  "Error: again\n]\n"));
	ck_assert_uint_eq(config_of("a.b"), 1);
	ck_assert_uint_eq(config_of("loads.miss"), 0x20d1);
}

#define WIDE_TERM ENCODED("a.wide", "cpu/event=0xb7,offcore_rsp=0x80400001/")

TEST(a_wide_term_is_refused_where_values_may_have_been_cut)
{
	new_context(NEWLAKE, NO_DEFAULT);
	ck_ok(add_text("[" WIDE_TERM "," LOADS "]"));
	ck_fails(resolve("a.wide"), PMUTRACE_E_UNSUPPORTED, "32 bits");
	ck_assert_uint_eq(config_of("loads.miss"), 0x20d1);
}

static const char *const signs_of_a_newer_perf[] = {
	ENCODED("b", "cpu/offcore_rsp=0x100000000/"),
	"{\"MetricName\":\"m\",\"MetricExpr\":\"1\",\"MetricThreshold\":\"m > 1\"}",
	"{\"EventName\":\"cpu/event=0..255/modifier\",\"EventType\":\"Raw event descriptor\",\"Encoding\":\"cpu/event=0..255/modifier\"}",
	"{\"EventName\":\"LLC-loads\",\"EventType\":\"Hardware cache event\",\"Unit\":\"cpu\",\"Topic\":\"cache\"}",
};

TEST_EACH(a_wide_term_is_trusted_from_a_newer_perf, signs_of_a_newer_perf)
{
	new_context(NEWLAKE, NO_DEFAULT);
	ck_ok(add_text(test_format("[" WIDE_TERM ",%s]", signs_of_a_newer_perf[_i])));
	ck_ok(resolve("a.wide"));
	ck_assert_uint_eq(attr.config1, 0x80400001);
}

static const struct {
	const char *entry;
	int code;
	const char *words;
} bad_entries[] = {
	{ ENTRY("a.bad", ""), PMUTRACE_E_UNSUPPORTED, "no encoding" },
	{ ENCODED("a.bad", "cpu/event=0xzz/"), PMUTRACE_E_CORRUPT, "does not parse" },
	{ ENCODED("a.bad", "cpu/event=1"), PMUTRACE_E_CORRUPT, "does not parse" },
	{ ENCODED("a.bad", "event=1"), PMUTRACE_E_CORRUPT, "does not parse" },
	{ ENCODED("a.bad", "cpu/colour=1/"), PMUTRACE_E_NOT_FOUND, "unknown term 'colour'" },
	{ ENTRY("a.bad", ",\"Encoding\":\"cpu/event=1/\",\"ScaleUnit\":\"x\""), PMUTRACE_E_CORRUPT,
	  "bad ScaleUnit 'x'" },
};

TEST_EACH(each_fault_of_an_entry_has_its_own_message, bad_entries)
{
	new_context(NEWLAKE, NO_DEFAULT);
	ck_ok(add_text(test_format("[%s," LOADS "]", bad_entries[_i].entry)));
	ck_fails(resolve("a.bad"), bad_entries[_i].code, bad_entries[_i].words);
	ck_contains(pmutrace_error_message(test_error), "mine: event a.bad");
	ck_assert_uint_eq(config_of("loads.miss"), 0x20d1);
}

/* The only program on PATH. It notes each run in ./runs. */
static void stand_in(const char *script, uint32_t flags)
{
	test_write_text("runs", "");
	if (script) {
		test_write_text(
			"bin/perf",
			test_format(
				"#!/bin/sh\necho \"$* $PERF_CPUID $SYSFS_PATH $LC_ALL\" >>runs\n%s\n",
				script));
		ck_assert_int_eq(chmod("bin/perf", 0755), 0);
	}
	setenv("PATH", "bin", 1);
	new_context(NEWLAKE, NO_DEFAULT | flags);
}

#define ONE_RUN "list -j " NEWLAKE " sys C\n"
#define PRINT_LIST "echo '[" LOADS "]'"

TEST(perf_runs_once_and_only_for_a_name_that_nothing_else_knows)
{
	int fds = test_count_fds();

	stand_in(PRINT_LIST, PMUTRACE_CONTEXT_RUN_PERF);
	ck_ok(add_text("[{\"EventName\":\"a.b\",\"EventCode\":1}]"));
	ck_ok(resolve("cycles,task-clock,cpu/event=1/,r1a8,a.b"));
	ck_assert_str_eq(test_read_file("runs", NULL), "");
	ck_assert_uint_eq(config_of("loads.miss"), 0x20d1);
	ck_assert_str_eq(info.source, "perf list -j");
	ck_fails(resolve("loads.mis"), PMUTRACE_E_NOT_FOUND, "loads.miss");
	ck_assert_ptr_null(pmutrace_error_cause(test_error));
	ck_assert_str_eq(test_read_file("runs", NULL), ONE_RUN);
	ck_assert_int_eq(test_count_fds(), fds);
	ck_assert_int_eq(wait(NULL), -1);
}

TEST(perf_never_runs_unasked)
{
	stand_in(PRINT_LIST, 0);
	ck_fails(resolve("loads.miss"), PMUTRACE_E_NOT_FOUND, "unknown event");
	ck_assert_str_eq(test_read_file("runs", NULL), "");
}

TEST(perf_works_in_a_host_with_no_standard_input_that_ignores_its_children)
{
	stand_in(PRINT_LIST, PMUTRACE_CONTEXT_RUN_PERF);
	signal(SIGCHLD, SIG_IGN);
	close(STDIN_FILENO);
	ck_assert_uint_eq(config_of("loads.miss"), 0x20d1);
}

TEST(a_flood_of_warnings_does_not_block_perf)
{
	stand_in("printf '%0300000d' 0 >&2; " PRINT_LIST, PMUTRACE_CONTEXT_RUN_PERF);
	ck_assert_uint_eq(config_of("loads.miss"), 0x20d1);
}

static const struct {
	const char *script, *words;
} failures[] = {
	{ NULL, "perf was not found" },
	{ "echo \"  Error: unknown switch \\`j'\" >&2; exit 129", "older than 6.2" },
	{ "echo 'no kernel of mine' >&2; exit 3", "failed with status 3: no kernel of mine" },
	{ "kill -9 $$", "failed with signal 9" },
	{ "true", "failed to print a list" },
	{ "echo '[{'", "perf list -j: bad JSON" },
};

TEST_EACH(a_failure_of_perf_is_the_cause_of_an_unknown_event, failures)
{
	stand_in(failures[_i].script, PMUTRACE_CONTEXT_RUN_PERF);
	for (int time = 0; time < 2; time++) {
		ck_fails(resolve("task-clok"), PMUTRACE_E_NOT_FOUND, NEWLAKE);
		ck_contains(pmutrace_error_message(test_error), "unknown event");
		ck_contains(pmutrace_error_describe(test_error), "task-clock");
		ck_contains(pmutrace_error_message(pmutrace_error_cause(test_error)),
			    failures[_i].words);
	}
	ck_assert_str_eq(test_read_file("runs", NULL), failures[_i].script ? ONE_RUN : "");
}

TEST(a_wide_term_is_trusted_from_an_entry_that_stands_for_all_boxes)
{
	new_context(NEWLAKE, NO_DEFAULT);
	ck_ok(add_text("[" ENCODED("a.all", "uncore_cha/umask=0x101/") "," ENCODED(
		"a.one", "uncore_cha_1/umask=0x101/") "]"));
	ck_assert_uint_eq(config_of("a.all"), 0x100000100);
	ck_fails(resolve("a.one"), PMUTRACE_E_UNSUPPORTED, "32 bits");
}
