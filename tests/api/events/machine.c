// SPDX-License-Identifier: MIT
/* What resolving takes from the machine, and the handle that it gives. */
#include <pthread.h>
#include <sys/syscall.h>

#include "common.h"

TEST(a_cpu_that_no_table_lists_keeps_its_generic_and_sysfs_events)
{
	context = test_machine_context(test_machine("server"), UNLISTED_CPU);
	ck_ok(pmutrace_context_add_catalog(
		context, test_source("tests/abi/fixtures/catalog-source"), &test_error));
	ck_ok(resolve("task-clock,cpu/mem-loads/"));
	ck_fails(resolve("inst_retired.any"), PMUTRACE_E_NOT_FOUND, UNLISTED_CPU);
	ck_contains(pmutrace_error_hint(test_error), "no catalog has vendor events");
}

TEST(energy_comes_with_the_scale_unit_and_type_of_sysfs)
{
	use_machine("server");
	test_write_text(DEVICES "power/type", "77\n");
	ck_ok(resolve("power/energy-pkg/"));
	ck_assert_uint_eq(attr.type, 77);
	ck_assert_double_eq(4294967296.0 * info.scale, 1.0);
	ck_assert_str_eq(info.unit, "Joules");
	ck_assert_str_eq(info.source, "sysfs");
	ck_assert_uint_eq(info.flags, PMUTRACE_ATTR_UNCORE);
}

TEST(events_keep_the_written_order_and_names_however_they_expand)
{
	static const char *const names[] = { "topdown-retiring",     "reads",
					     "sched:sched_switch:k", "sched:sched_wakeup:k",
					     "duration_time",	     "slots" };
	static const uint32_t owners[] = { 5, 0, 1, 1, 2, 3, 4 };
	struct pmutrace_event_info event;

	use_machine("server");
	ck_ok(resolve(
		"topdown-retiring,imc/cas_count_read,name=reads/,sched:*:k,duration_time,slots"));
	pmutrace_context_free(context);
	ck_assert_uint_eq(pmutrace_events_count(events), 6);
	ck_assert_uint_eq(pmutrace_events_attr_count(events), 7);
	for (size_t i = 0; i < 6; i++) {
		ck_ok(pmutrace_events_info(events, i, &event, sizeof(event), &test_error));
		ck_assert_str_eq(event.name, names[i]);
	}
	for (size_t i = 0; i < 7; i++) {
		look_at(i);
		ck_assert_uint_eq(info.event, owners[i]);
	}
	ck_assert_uint_eq(info.flags, PMUTRACE_ATTR_TOOL);
	ck_fails(pmutrace_events_info(events, 6, &event, sizeof(event), &test_error),
		 PMUTRACE_E_INVALID, "index");
}

TEST(an_old_attr_is_filled_unless_the_event_needs_a_newer_field)
{
	use_machine("server");
	ck_ok(resolve("cpu/config1=1/,cpu/config2=1/"));
	ck_ok(pmutrace_events_attr(events, 0, &attr, PERF_ATTR_SIZE_VER0, &test_error));
	ck_assert_uint_eq(attr.size, PERF_ATTR_SIZE_VER0);
	ck_fails(pmutrace_events_attr(events, 1, &attr, PERF_ATTR_SIZE_VER0, &test_error),
		 PMUTRACE_E_SHORT_BUFFER, "72 bytes");
}

TEST(an_alias_may_ask_for_a_parameter)
{
	use_machine("server");
	test_write_text(DEVICES "cpu/events/per-core", "event=1,cmask=?\n");
	ck_fails(resolve("per-core"), PMUTRACE_E_INVALID, "needs a value for the term 'cmask'");
	ck_ok(resolve("cpu/per-core,cmask=3/"));
	ck_assert_uint_eq(attr.config, 0x3000001);
}

static const struct {
	const char *file, *text, *words;
} damage[] = {
	{ "type", "many\n", "power/type" },
	{ "cpumask", "4-\n", "cpumask" },
	{ "format/event", "config:7-0\n", "format/event" },
	{ "format/event", "config:0-64\n", "format/event" },
	{ "events/energy-pkg", "event=\n", "does not parse" },
	{ "events/energy-pkg", "colour=1\n", "unknown term 'colour'" },
	{ "events/energy-pkg.scale", "big\n", "energy-pkg.scale" },
};

TEST_EACH(a_bad_file_in_sysfs_is_named_and_spoils_no_other_pmu, damage)
{
	use_machine("server");
	test_write_text(test_format(DEVICES "power/%s", damage[_i].file), damage[_i].text);
	ck_assert_int_lt(resolve("power/energy-pkg/"), 0);
	ck_contains(pmutrace_error_describe(test_error), damage[_i].words);
	ck_ok(resolve("cycles,tsc,loads.miss"));
}

TEST(a_missing_tracefs_is_told_from_a_missing_tracepoint)
{
	context = test_machine_context(test_machine("virtual"), UNLISTED_CPU);
	ck_assert_int_lt(resolve("sched:sched_switch"), 0);
	ck_contains(pmutrace_error_hint(test_error), "mount");
}

TEST(a_tracepoint_has_the_id_that_the_kernel_gives)
{
	test_need_tracefs();
	ck_ok(resolve("sched:sched_switch"));
	ck_assert_uint_eq(
		attr.config,
		strtoul(test_read_file("/sys/kernel/tracing/events/sched/sched_switch/id", NULL),
			NULL, 10));
}

TEST(the_kernel_opens_an_attr_as_it_is)
{
	test_need_root();
	ck_ok(resolve("page-faults:u"));
	ck_assert_int_ge(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0), 0);
}

static void *resolve_often(void *text)
{
	for (int i = 0; i < 200; i++) {
		struct pmutrace_events *own;

		if (pmutrace_events_resolve(context, text, NULL, &own, NULL))
			return text;
		pmutrace_events_free(own);
	}
	return NULL;
}

TEST(threads_share_a_context)
{
	static char texts[][24] = { "loads.miss", "cas_count_read", "cha/event=1/", "cycles" };
	pthread_t threads[4];
	void *failed;

	use_machine("server");
	for (int i = 0; i < 4; i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, resolve_often, texts[i]), 0);
	for (int i = 0; i < 4; i++) {
		pthread_join(threads[i], &failed);
		ck_assert_ptr_null(failed);
	}
}
