// SPDX-License-Identifier: MIT
/* Retirement latencies, the common metrics and their functions, from the catalog of release 1.1. */
#include <pmutrace/catalog.h>
#include <pmutrace/events.h>
#include <pmutrace/target.h>

#include "metrics.h"

#define NEWLAKE "AcmeCorp-6-F0-4"
#define TWOLAKE "AcmeCorp-6-E0-1"
#define UNLISTED "AcmeCorp-6-01-1"

static struct pmutrace_context *context;
static struct pmutrace_metrics *metrics;
static struct pmutrace_metric_value values[2];

static void begin(const char *machine, const char *cpuid)
{
	context = test_machine_context(test_machine(machine), cpuid);
	ck_ok(pmutrace_context_add_catalog(
		context, test_source("tests/abi/fixtures/catalog-1.1.bin"), &test_error));
}

static void choose(const char *names, uint32_t flags)
{
	pmutrace_metrics_free(metrics);
	metrics = test_metrics(context, names, flags);
}

static void end(void)
{
	pmutrace_metrics_free(metrics);
	pmutrace_context_free(context);
}

#define LINE(event, value, more) \
	"{\"event\":\"" event "\",\"counter-value\":\"" #value "\"" more "}\n"

static double from_saved(const char *name, const char *lines)
{
	choose(name, PMUTRACE_METRICS_SUPPLIED);
	test_write_text("counts", lines);
	ck_ok(pmutrace_metrics_evaluate_file(metrics, "counts", values, sizeof(*values), 2,
					     &test_error));
	return values->value;
}

TEST(a_latency_is_the_mean_of_the_table_and_makes_an_estimate)
{
	begin("server", NEWLAKE);
	choose("miss_cycles", 0);
	ck_assert_str_eq(test_plan(metrics), "LOADS.MISS");
	ck_assert_double_eq(test_uniform_value(metrics, 4).value, 250);
	ck_assert_uint_eq(test_uniform_value(metrics, 4).status, PMUTRACE_METRIC_ESTIMATED);
	ck_assert_double_eq(from_saved("miss_cycles", LINE("loads.miss", 2, "")), 125);
	ck_assert_uint_eq(values->status, PMUTRACE_METRIC_ESTIMATED);
	end();
}

TEST(each_core_type_has_its_own_mean)
{
	begin("hybrid", TWOLAKE);
	from_saved("miss_cycles",
		   LINE("cpu_atom/loads.miss/", 1, "") LINE("cpu_core/loads.miss/", 2, ""));
	ck_assert_double_eq(values[0].value, 30);
	ck_assert_double_eq(values[1].value, 20);
	end();
}

TEST(a_measured_latency_wins_and_is_averaged_over_intervals)
{
	begin("server", NEWLAKE);
	ck_assert_double_eq(from_saved("miss_cycles",
				       LINE("loads.miss", 2, "")
					       LINE("loads.miss:R", 10, ",\"interval\":1")
						       LINE("loads.miss:R", 20, ",\"interval\":2")),
			    30);
	ck_assert_uint_eq(values->status, PMUTRACE_METRIC_EXACT);
	end();
}

TEST(a_latency_with_no_mean_is_named_and_can_be_given)
{
	begin("server", NEWLAKE);
	ck_fails(pmutrace_metrics_resolve(context, "hit_cycles", NULL, &metrics, &test_error),
		 PMUTRACE_E_UNSUPPORTED, "retirement latency LOADS.HIT:R");
	from_saved("hit_cycles", LINE("loads.hit", 2, ""));
	ck_assert_str_eq(values->missing, "LOADS.HIT:R");
	test_define(context, "LOADS.HIT:R", "5");
	choose("hit_cycles", 0);
	ck_assert_double_eq(test_uniform_value(metrics, 3).value, 15);
	end();
}

TEST(events_that_differ_only_in_their_cpus_stay_apart)
{
	struct pmutrace_metrics_options options = { sizeof(options), .events = "msr/tsc/" };
	const char *cpus[] = { "", "0-3", "4-7" };
	struct pmutrace_attr_info info;

	begin("hybrid", TWOLAKE);
	ck_ok(pmutrace_metrics_resolve(context, "core_ticks,atom_ticks", &options, &metrics,
				       &test_error));
	for (size_t i = 0; i < 3; i++) {
		ck_ok(pmutrace_events_attr_info(pmutrace_metrics_events(metrics), i, &info,
						sizeof(info), &test_error));
		ck_assert_str_eq(info.cpus, cpus[i]);
	}
	end();
}

TEST(common_metrics_serve_any_cpu_but_hide_nothing)
{
	begin("server", UNLISTED);
	ck_assert_double_eq(from_saved("rank", LINE("cs", 1, "")), 2);
	ck_fails(pmutrace_metrics_resolve(context, "ipc", NULL, &metrics, &test_error),
		 PMUTRACE_E_NOT_FOUND, "no catalog has metrics for this CPU");
	test_define(context, "m", "slots");
	choose("m", 0);
	ck_assert_str_eq(test_plan(metrics), "slots");
	pmutrace_context_free(context);
	begin("server", NEWLAKE);
	ck_assert_double_eq(from_saved("rank", LINE("cs", 1, "")), 1);
	end();
}

TEST(the_target_or_the_saved_counts_choose_the_clock)
{
	struct pmutrace_target_options machine = { sizeof(machine), PMUTRACE_TARGET_MACHINE };
	struct pmutrace_target *target;

	begin("virtual", UNLISTED);
	choose("busy", 0);
	ck_assert_str_eq(test_plan(metrics), "task-clock duration_time");
	pmutrace_metrics_free(metrics);
	ck_ok(pmutrace_target_new(context, &machine, &target, &test_error));

	struct pmutrace_metrics_options options = { sizeof(options), .target = target };

	ck_ok(pmutrace_metrics_resolve(context, "busy", &options, &metrics, &test_error));
	pmutrace_target_free(target);
	ck_assert_str_eq(test_plan(metrics), "cpu-clock tool/duration_time/");
	ck_assert_double_eq(test_uniform_value(metrics, 2000000000).value, 1);
	ck_assert_double_eq(
		from_saved("busy", LINE("task-clock", 1e9, "") LINE("duration_time", 4e9, "")),
		0.25);
	ck_assert_double_eq(
		from_saved("busy", LINE("cpu-clock", 8e9, "") LINE("tool/duration_time/", 4e9, "")),
		2);
	end();
}

TEST(aggr_nr_is_the_number_of_counters_in_the_row)
{
	struct pmutrace_count row = { .estimate = 12,
				      .status = PMUTRACE_COUNT_EXACT,
				      .sources = 2 };

	begin("server", UNLISTED);
	test_define(context, "m", "cas_count_read / aggr_nr(cas_count_read)");
	choose("m", 0);
	ck_ok(pmutrace_metrics_evaluate(metrics, &row, sizeof(row), 1, values, sizeof(*values), 1,
					&test_error));
	ck_assert_double_eq(values->value, 6);
	/* The machine has two boxes in each of two packages, and eight CPUs. */
	ck_assert_double_eq(from_saved("m", LINE("cas_count_read", 12, "")), 3);
	ck_assert_double_eq(from_saved("m", LINE("cas_count_read", 12, ",\"sources\":6")), 1);
	test_define(context, "m", "aggr_nr(cycles)");
	ck_assert_double_eq(from_saved("m", LINE("cycles", 1, "")), 8);
	test_define(context, "m", "aggr_nr(elsewhere)");
	from_saved("m", LINE("elsewhere", 1, ""));
	ck_assert_uint_eq(values->status, PMUTRACE_METRIC_UNSUPPORTED);
	end();
}
