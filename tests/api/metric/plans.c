// SPDX-License-Identifier: MIT
/* The groups that metrics are counted in. */
#include <linux/perf_event.h>
#include <math.h>
#include <pmutrace/events.h>

#include "metrics.h"

static const struct {
	const char *machine;
	const char *formulas[3];
	const char *constraint; /* of the first */
	uint32_t flags;
	const char *plan;
	bool estimate; /* of the first */
} plans[] = {
	{ "server", { "r1 / r2", "r2 + r1 + r3 + r4 + r5", "R5" }, .plan = "{r2 r1 r3 r4 r5}" },
	{ "server", { "r1 / r2", "r3 / r2", "r4 / r2" }, .plan = "{r1 r2 r3 r4}" },
	{ "server", { "r1 + r2 + r3", "r3 + r4 + r5" }, .plan = "{r1 r2 r3} {r3 r4 r5}" },
	{ "server", { "r1 / r2", "r3 / r4" }, .plan = "{r1 r2} {r3 r4}" },
	{ "server", { "r1 if #smt_on else r2", "r3 & #has_pmem", "d_ratio(r4, 0)" }, .plan = "r1" },
	{ "server", { "r1 if r2 > 0 else r3" }, .plan = "{r1 r2 r3}" },
	{ "server", { "r1 if has_event(slots) else nosuch" }, .plan = "r1" },
	{ "server",
	  { "CYCLES / TSC / duration_time + r1", "tsc * r2" },
	  .plan = "{CYCLES r1} TSC duration_time r2" },
	{ "server", { "r1:k / r1:u" }, .plan = "{r1:k r1:u}" },
	{ "server", { "cas_count_read / r1" }, .plan = "cas_count_read cas_count_read r1" },
	{ "server", { "topdown\\-retiring" }, .plan = "{(slots) topdown-retiring}" },
	{ "server",
	  { "topdown\\-retiring / slots + r1",
	    "topdown\\-fe\\-bound / cpu@event\\=0\\,umask\\=4@" },
	  .plan = "{slots topdown-retiring r1 topdown-fe-bound}" },
	{ "server", { "r1 / r2" }, "NO_GROUP_EVENTS", .plan = "r1 r2", true },
	{ "server", { "r1 / r2" }, "NO_GROUP_EVENTS_SMT", .plan = "r1 r2", true },
	{ "server",
	  { "r1 + topdown\\-retiring / slots" },
	  "NO_GROUP_EVENTS",
	  .plan = "{slots topdown-retiring} r1",
	  true },
	{ "server", { "r1 / r2", "r3 * m0" }, "NO_GROUP_EVENTS", .plan = "r1 r2 r3", true },
	{ "server", { "r1 / r2", "r2 / r3" }, NULL, PMUTRACE_METRICS_NO_GROUPS, "r1 r2 r3", true },
	{ "hybrid",
	  { "instructions / cycles" },
	  .plan = "{instructions cycles} {instructions cycles}" },
};

TEST_EACH(events_are_shared_and_grouped, plans)
{
	struct pmutrace_context *context =
		test_machine_context(test_machine(plans[_i].machine), "x");

	for (int i = 0; i < 3 && plans[_i].formulas[i]; i++)
		test_define(context, test_format("m%d", i), plans[_i].formulas[i],
			    .constraint = i ? NULL : plans[_i].constraint);

	struct pmutrace_metrics *metrics = test_metrics(context, "m?", plans[_i].flags);

	pmutrace_context_free(context);
	for (size_t i = 0; i < pmutrace_metrics_count(metrics); i++)
		ck_assert_str_eq(pmutrace_error_message(pmutrace_metrics_reason(metrics, i)),
				 pmutrace_error_message(NULL));
	ck_assert_str_eq(test_plan(metrics), plans[_i].plan);
	ck_assert_uint_eq(test_uniform_value(metrics, 1).status,
			  plans[_i].estimate ? PMUTRACE_METRIC_ESTIMATED : PMUTRACE_METRIC_EXACT);
	pmutrace_metrics_free(metrics);
}

TEST(slots_leads_but_rows_keep_their_order_and_an_event_that_never_ran_spoils_the_value)
{
	struct pmutrace_context *context = test_machine_context(test_machine("server"), "x");
	struct pmutrace_count rows[] = { { .estimate = 10, .status = PMUTRACE_COUNT_EXACT },
					 { .estimate = 40, .status = PMUTRACE_COUNT_EXACT } };
	struct pmutrace_metric_value value;

	test_define(context, "m", "max(topdown\\-retiring / slots, 0)");

	struct pmutrace_metrics *metrics = test_metrics(context, "m", 0);

#define EVALUATE(count)                                                                          \
	pmutrace_metrics_evaluate(metrics, rows, sizeof(*rows), count, &value, sizeof(value), 1, \
				  &test_error)
	ck_assert_str_eq(test_plan(metrics), "{slots topdown-retiring}");
	ck_ok(EVALUATE(2));
	ck_assert(value.value == 0.25 && value.status == PMUTRACE_METRIC_EXACT);
	rows[0].flags = PMUTRACE_COUNT_SPLIT;
	ck_ok(EVALUATE(2));
	ck_assert(value.value == 0.25 && value.status == PMUTRACE_METRIC_ESTIMATED);
	rows[0] =
		(struct pmutrace_count){ .enabled_ns = 5000, .status = PMUTRACE_COUNT_NOT_COUNTED };
	ck_ok(EVALUATE(2));
	ck_assert(isnan(value.value) && value.status == PMUTRACE_METRIC_UNDEFINED);
	ck_assert_str_eq(value.missing, "topdown-retiring");
	ck_fails(EVALUATE(1), PMUTRACE_E_INVALID, "1 counts for 2 events");
	pmutrace_metrics_free(metrics);
	pmutrace_context_free(context);
}

TEST(a_threshold_has_its_events_counted_only_on_request)
{
	struct pmutrace_context *context = test_machine_context(test_machine("server"), "x");

	test_define(context, "m", "r1 / r2", .threshold = "m > 0 & parent > 0");
	test_define(context, "parent", "r3 / r4");

	struct pmutrace_metrics *all[] = {
		test_metrics(context, "m", 0), test_metrics(context, "m, parent, M", 0),
		test_metrics(context, "m", PMUTRACE_METRICS_THRESHOLDS)
	};

	ck_assert_uint_eq(pmutrace_metrics_count(all[1]), 2);
	for (int i = 0; i < 3; i++) {
		ck_assert_str_eq(test_plan(all[i]), i ? "{r1 r2} {r3 r4}" : "{r1 r2}");
		ck_assert_uint_eq(test_uniform_value(all[i], 1).threshold,
				  i ? PMUTRACE_THRESHOLD_CROSSED : PMUTRACE_THRESHOLD_UNKNOWN);
		pmutrace_metrics_free(all[i]);
	}
	pmutrace_context_free(context);
}

TEST(other_events_come_first_and_modifiers_reach_only_those_of_metrics)
{
	struct pmutrace_context *context = test_machine_context(test_machine("server"), "x");
	struct pmutrace_metrics_options options = { .size = sizeof(options),
						    .events = "cs",
						    .modifiers = "u" };
	struct pmutrace_metrics *metrics;

	/* It is named after its event. */
	test_define(context, "cycles", "cycles / r1 * source_count(cas_count_read)");
	ck_ok(pmutrace_metrics_resolve(context, "cycles", &options, &metrics, &test_error));
	ck_assert_str_eq(test_plan(metrics),
			 "cs {cycles:u r1:u} cas_count_read:u cas_count_read:u");
	ck_assert(test_uniform_value(metrics, 7).value == 2);
	for (size_t i = 0; i < 3; i++) {
		const struct pmutrace_events *events = pmutrace_metrics_events(metrics);
		struct pmutrace_attr_info info;
		struct perf_event_attr attr;

		ck_ok(pmutrace_events_attr(events, i, &attr, sizeof(attr), &test_error));
		ck_ok(pmutrace_events_attr_info(events, i, &info, sizeof(info), &test_error));
		ck_assert(attr.exclude_kernel == !!i &&
			  !(info.flags & PMUTRACE_ATTR_WEAK_GROUP) == !i);
	}
	pmutrace_metrics_free(metrics);
	options.modifiers = "u,cs";
	ck_fails(pmutrace_metrics_resolve(context, "cycles", &options, &metrics, &test_error),
		 PMUTRACE_E_SYNTAX, "unknown modifier");
	pmutrace_context_free(context);
}

TEST(a_metric_that_cannot_be_counted_fails_only_if_it_is_named_or_alone)
{
	struct pmutrace_context *context = test_machine_context(test_machine("server"), "x");

	test_define(context, "bad", "nosuch", .groups = "both;lost");
	test_define(context, "good", "r1", .groups = "both");
	test_define(context, "pair", "r1\\,r2");

	struct pmutrace_metrics *metrics = test_metrics(context, "BOTH", 0);

	ck_assert_uint_eq(test_uniform_value(metrics, 1).status, PMUTRACE_METRIC_UNSUPPORTED);
	ck_contains(pmutrace_error_message(pmutrace_metrics_reason(metrics, 0)), "nosuch");
	ck_assert(!pmutrace_metrics_reason(metrics, 1));
	pmutrace_metrics_free(metrics);
	for (int i = 0; i < 2; i++)
		ck_fails(pmutrace_metrics_resolve(context, i ? "both,bad" : "lost", NULL, &metrics,
						  &test_error),
			 PMUTRACE_E_NOT_FOUND, "metric bad needs nosuch");
	ck_fails(pmutrace_metrics_resolve(context, "pair", NULL, &metrics, &test_error),
		 PMUTRACE_E_SYNTAX, "not a single event");
	pmutrace_context_free(context);
}

TEST(a_question_mark_gives_a_metric_for_each_chip)
{
	struct pmutrace_context *context = test_machine_context(test_machine("virtual"), "x");
	static const char *const files[][2] = { { "type", "9" },
						{ "format/chip", "config:16-31" },
						{ "interface/sockets", "2" },
						{ "interface/chipspersocket", "1" } };
	struct pmutrace_metric_info info;

	for (int i = 0; i < 4; i++)
		test_write_text(
			test_format("virtual/sys/bus/event_source/devices/hv_24x7/%s", files[i][0]),
			files[i][1]);
	test_define(context, "m", "hv_24x7@chip\\=?@");

	struct pmutrace_metrics *metrics = test_metrics(context, "m", 0);

	ck_assert_str_eq(test_plan(metrics), "hv_24x7/chip=0/ hv_24x7/chip=1/");
	ck_ok(pmutrace_metrics_info(metrics, 1, &info, sizeof(info), &test_error));
	ck_assert_str_eq(info.name, "m_1");
	pmutrace_metrics_free(metrics);
	pmutrace_context_free(context);
}

static const struct {
	const char *asked, *formula, *plan;
	size_t rows;
} shared[] = {
	{ "faults", "faults / r1", "faults r1", 2 },
	{ "r2,cs", "r1 / r2", "cs {r1 r2}", 3 },
	{ "{r1,r3}", "r1", "{r1 r3}", 2 },
	{ "{r1,r3}", "r1 / r2", "{r1 r3} {r1 r2}", 4 },
	{ "faults:u", "faults", "faults:u faults", 2 },
};

TEST_EACH(an_event_that_is_asked_for_too_is_opened_once, shared)
{
	struct pmutrace_context *context = test_machine_context(test_machine("server"), "x");
	struct pmutrace_metrics_options options = { sizeof(options), .events = shared[_i].asked };
	struct pmutrace_metrics *metrics;

	test_define(context, "m", shared[_i].formula);
	ck_ok(pmutrace_metrics_resolve(context, "m", &options, &metrics, &test_error));
	ck_assert_str_eq(test_plan(metrics), shared[_i].plan);
	ck_assert_uint_eq(pmutrace_events_count(pmutrace_metrics_events(metrics)), shared[_i].rows);
	ck_assert_double_eq(test_uniform_value(metrics, 1).value, 1);
	pmutrace_metrics_free(metrics);
	pmutrace_context_free(context);
}
