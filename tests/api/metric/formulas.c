// SPDX-License-Identifier: MIT
/* What formulas mean, with counts that the caller supplies. */
#include <math.h>
#include <pmutrace/catalog.h>
#include <pmutrace/target.h>

#include "metrics.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const struct pmutrace_metric_input inputs[] = {
	{ .name = "A", .count = 6 },
	{ .name = "b", .count = 1, .status = PMUTRACE_COUNT_NOT_COUNTED },
	{ .name = "b", .count = 4 },
	{ .name = "b", .count = 5 },
	{ .name = "z" },
	{ .name = "4k.x", .count = 100, .sources = 4 },
	{ .name = "cpu/a,cmask=1/k", .count = 9 },
	{ .name = "cpu@a@R", .count = 3 },
	{ .name = "cas_count_read", .count = 1 },
	{ .name = "duration_time", .count = 5e8 },
	{ .name = "part", .count = 2, .status = PMUTRACE_COUNT_ESTIMATED },
	{ .name = "idle", .status = PMUTRACE_COUNT_NOT_COUNTED },
	{ .name = "a", .pmu = "cpu_atom", .count = 60 },
	{ .name = "cpu_core/a/", .count = 600 },
};

static struct pmutrace_context *server(void)
{
	return test_machine_context(test_machine("server"), "0x00000000411fd491");
}

/* The strings of the result are gone. */
static struct pmutrace_metric_value evaluate(struct pmutrace_context *context, const char *name)
{
	struct pmutrace_metrics *metrics = test_metrics(context, name, PMUTRACE_METRICS_SUPPLIED);
	struct pmutrace_metric_value value;

	ck_ok(pmutrace_metrics_evaluate_inputs(metrics, inputs, sizeof(*inputs), COUNT(inputs),
					       &value, sizeof(value), 1, &test_error));
	pmutrace_metrics_free(metrics);
	return value;
}

static double value_of(struct pmutrace_context *context, const char *formula)
{
	test_define(context, "m", formula);
	return evaluate(context, "m").value;
}

static const struct {
	const char *formula;
	double value;
} meanings[] = {
	{ "1 + 2 * 3 - 8 / 2 / 2", 5 },
	{ "-a % b + 7.9 % 4.9", 1 },
	{ "(a >= 6) + 2 * (a <= 5) + 4 * (a > 6) + 8 * (b < a)", 9 },
	{ "1 | 1 ^ 1 & 0", 1 },
	{ "2 ^ 3", 0 },
	{ "1 if z else 2 if z else 3", 3 },
	{ "MAX(a IF z ELSE b, 1) + min(a, b)", 8 },
	{ "d_ratio(a, z) + d_ratio(a, b)", 1.5 },
	{ "1e+2 + 1E1 + 0x10 + .5 + 5.", 131.5 },
	{ "\t4K.X /\r\n source_count(4k.x)", 25 },
	{ "source_count(cas_count_read) + source_count(a)", 3 },
	{ "cpu@A\\,cmask\\=1@k + cpu@a@R", 12 },
	{ "a / Duration_Time", 12 },
	{ "a / z & 0", 0 },
	{ "idle if 0 else a", 6 },
	{ "absent if has_event(absent) else a if has_event(a) else 0", 6 },
	{ "has_event(slots) + has_event(msr@smi@)", 1 },
	{ "strcmp_cpuid_str(0x410fd490) + 2 * strcmp_cpuid_str(0x411fd492)", 1 },
	{ "#num_cpus + #NUM_CPUS_ONLINE + #num_cores", 20 },
	{ "#num_packages * #num_dies + #smt_on + #core_wide + #has_pmem", 6 },
	{ "#slots if 0 else 1", 1 },
};

TEST(formulas_mean_what_they_say)
{
	struct pmutrace_context *context = server();

	for (size_t i = 0; i < COUNT(meanings); i++) {
		double value = value_of(context, meanings[i].formula);

		ck_assert_msg(value == meanings[i].value, "%s gave %g", meanings[i].formula, value);
	}
	pmutrace_context_free(context);
}

static const struct {
	const char *formula;
	uint32_t status;
} doubts[] = {
	{ "a + b", PMUTRACE_METRIC_EXACT },
	{ "max(a, part)", PMUTRACE_METRIC_ESTIMATED },
	{ "a / z", PMUTRACE_METRIC_UNDEFINED },
	{ "a % 0.5", PMUTRACE_METRIC_UNDEFINED },
	{ "1e308 * a", PMUTRACE_METRIC_UNDEFINED },
	{ "max(idle, 1)", PMUTRACE_METRIC_UNDEFINED },
	{ "min(idle, 1)", PMUTRACE_METRIC_UNDEFINED },
	{ "1 if idle > 0 else 2", PMUTRACE_METRIC_UNDEFINED },
	{ "a if b else idle", PMUTRACE_METRIC_UNDEFINED },
	{ "d_ratio(idle, z)", PMUTRACE_METRIC_UNDEFINED },
	{ "d_ratio(a, idle)", PMUTRACE_METRIC_UNDEFINED },
	{ "z & idle", PMUTRACE_METRIC_UNDEFINED },
	{ "a | idle", PMUTRACE_METRIC_UNDEFINED },
	{ "0 * idle", PMUTRACE_METRIC_UNDEFINED },
	{ "max(absent, idle)", PMUTRACE_METRIC_UNSUPPORTED },
};

TEST(no_operator_or_nested_metric_hides_a_missing_count)
{
	struct pmutrace_context *context = server();

	test_define(context, "outer", "INNER");
	for (size_t i = 0; i < COUNT(doubts); i++) {
		test_define(context, "inner", doubts[i].formula);

		struct pmutrace_metric_value value = evaluate(context, "outer");

		ck_assert_msg(value.status == doubts[i].status, "%s", doubts[i].formula);
		ck_assert(!!isnan(value.value) == (value.status >= PMUTRACE_METRIC_UNDEFINED));
	}
	pmutrace_context_free(context);
}

TEST(a_threshold_reads_unscaled_values_and_is_unknown_without_its_counts)
{
	static const char *const thresholds[] = { NULL, "m > 1 | idle", "m > 2",
						  "m > 1 & other < 5" };
	struct pmutrace_context *context = server();

	test_define(context, "other", "b");
	for (uint32_t wanted = 0; wanted < COUNT(thresholds); wanted++) {
		test_define(context, "m", "a / b", .threshold = thresholds[wanted], .scale = 100);

		struct pmutrace_metric_value value = evaluate(context, "m");

		ck_assert(value.raw == 1.5 && value.value == 150 && value.scale == 100);
		ck_assert_uint_eq(value.threshold, wanted);
	}
	pmutrace_context_free(context);
}

TEST(each_core_type_has_its_own_metrics_and_counts)
{
	struct pmutrace_context *context = test_machine_context(test_machine("hybrid"), "x");
	struct pmutrace_metric_value values[2];

	test_define(context, "shared", "a + b");
	for (int i = 0; i < 2; i++) {
		struct pmutrace_metric_info info = { .name = "m",
						     .pmu = i ? "cpu_atom" : "cpu_core",
						     .expression = i ? "cpu_atom@a@ + shared" :
								       "shared" };

		ck_ok(pmutrace_context_define_metric(context, &info, sizeof(info), &test_error));
	}

	struct pmutrace_metrics *metrics = test_metrics(context, "m", PMUTRACE_METRICS_SUPPLIED);

	ck_fails(pmutrace_metrics_evaluate_inputs(metrics, inputs, sizeof(*inputs), COUNT(inputs),
						  values, sizeof(*values), 1, &test_error),
		 PMUTRACE_E_SHORT_BUFFER, "2 rows");
	ck_ok(pmutrace_metrics_evaluate_inputs(metrics, inputs, sizeof(*inputs), COUNT(inputs),
					       values, sizeof(*values), 2, &test_error));
	ck_assert_str_eq(values[0].pmu, "cpu_atom");
	ck_assert(values[0].value == 124 && values[1].value == 604);
	pmutrace_metrics_free(metrics);
	test_define(context, "vague", "m");
	ck_fails(pmutrace_metrics_resolve(context, "vague", NULL, &metrics, &test_error),
		 PMUTRACE_E_NOT_FOUND, "which core type");
	pmutrace_context_free(context);
}

static const struct {
	const char *formula;
	int position;
	const char *words;
} faults[] = {
	{ "", 0, "expected a value" },	    { "a $ + b", 2, "not '$'" },
	{ "(a", 2, "expected ')'" },	    { "a if b", 6, "expected 'else'" },
	{ "max(a)", 5, "expected ','" },    { "sqrt(a)", 0, "not 'sqrt'" },
	{ "1 + 1e999", 4, "out of range" }, { "a b", 2, "expected an operator" },
	{ "a + \xc3\xa9", 4, "byte 0xc3" }, { "# smt_on", 1, "expected a name" },
	{ "a == b", 2, "not '='" },	    { "a\\", 1, "not '\\'" },
};

TEST(a_bad_formula_is_refused_with_its_column)
{
	struct pmutrace_context *context = server();

	for (size_t i = 0; i < COUNT(faults); i++) {
		struct pmutrace_metric_info info = { .name = "m", .expression = faults[i].formula };

		ck_fails(pmutrace_context_define_metric(context, &info, sizeof(info), &test_error),
			 PMUTRACE_E_SYNTAX, faults[i].words);
		ck_assert_int_eq(pmutrace_error_position(test_error), faults[i].position);
	}
	pmutrace_context_free(context);
}

static const char *repeated(const char *part, size_t times, const char *end)
{
	char *text = (char *)test_format("%*s%s", (int)(times * strlen(part)), "", end);

	for (size_t i = 0; i < times * strlen(part); i++)
		text[i] = part[i % strlen(part)];
	return text;
}

TEST(formulas_past_the_limits_are_refused)
{
	static const char *const parts[] = { "(", "-", "max(1,", "1 if 1 else ",
					     "a+a+a+a+a+a+a+a+" };
	struct pmutrace_context *context = server();

	ck_assert(value_of(context, repeated("a+", 32767, "a")) == 6 * 32768);
	ck_assert(value_of(context, repeated("(", 128, repeated("a", 1, repeated(")", 128, "")))) ==
		  6);
	for (size_t i = 0; i < COUNT(parts); i++) {
		struct pmutrace_metric_info info = { .name = "m",
						     .expression = repeated(parts[i], 5000, "1") };

		ck_fails(pmutrace_context_define_metric(context, &info, sizeof(info), &test_error),
			 PMUTRACE_E_LIMIT, i < 4 ? "128 deep" : "65536 bytes");
	}
	pmutrace_context_free(context);
}

TEST(nesting_is_linear_and_limited_and_cycles_are_named)
{
	struct pmutrace_context *context = server();
	struct pmutrace_metrics_options options = { .size = sizeof(options),
						    .flags = PMUTRACE_METRICS_SUPPLIED };
	struct pmutrace_metrics *metrics;

	test_define(context, "m1", "a");
	for (int i = 2; i <= 65; i++)
		test_define(context, test_format("m%d", i), test_format("m%d + m%d", i - 1, i - 1));
	ck_assert(evaluate(context, "m64").value == 6 * 0x1p63);
	test_define(context, "stepwise", "m30 + m60 + m64");
	for (int i = 0; i < 2; i++)
		ck_fails(pmutrace_metrics_resolve(context, i ? "m65" : "stepwise", &options,
						  &metrics, &test_error),
			 PMUTRACE_E_LIMIT, "64 deep");
	test_define(context, "m1", "m3");
	ck_fails(pmutrace_metrics_resolve(context, "m5", &options, &metrics, &test_error),
		 PMUTRACE_E_SYNTAX, "cycle: m3 -> m2 -> m1 -> m3");
	pmutrace_context_free(context);
}

TEST(literals_follow_the_machine_unless_they_are_set)
{
	struct pmutrace_context *context = server();
	struct pmutrace_metrics *metrics;

	test_write_text("server/sys/devices/system/cpu/online", "0,2,4\n");
	test_write_text("server/sys/devices/system/cpu/cpu2/topology/die_id", "1\n");
	test_write_text("server/sys/firmware/acpi/tables/NFIT", "");
	ck_assert(!unlink("server/sys/devices/system/cpu/smt/active"));
	ck_assert(value_of(context, "#num_cpus * 100 + #num_cpus_online * 10 + #num_cores") == 833);
	ck_assert(value_of(context, "#num_dies * 100 + #has_pmem * 10 + #smt_on") == 310);
	test_define(context, "m", "#system_tsc_freq + #mine");
	ck_fails(pmutrace_metrics_resolve(context, "m", NULL, &metrics, &test_error),
		 PMUTRACE_E_NOT_FOUND, "unknown literal '#mine'");
	ck_ok(pmutrace_context_set_literal(context, "MINE", 1, &test_error));
	ck_fails(pmutrace_metrics_resolve(context, "m", NULL, &metrics, &test_error),
		 PMUTRACE_E_NOT_FOUND, "does not tell the value of #system_tsc_freq");
	ck_ok(pmutrace_context_set_literal(context, "#system_tsc_freq", 2, &test_error));
	ck_assert(evaluate(context, "m").value == 3);
	pmutrace_context_free(context);
}

TEST(core_wide_needs_every_thread_of_the_cores_that_are_counted)
{
	struct pmutrace_context *context = server();
	static const char *const lists[] = { "0-2", "2-5" };

	test_define(context, "m", "#core_wide");
	for (int wanted = -1; wanted < 2; wanted++) {
		struct pmutrace_metrics_options options = { .size = sizeof(options) };
		struct pmutrace_target *target = NULL;
		struct pmutrace_metrics *metrics;

		if (wanted >= 0) {
			struct pmutrace_target_options on = { .size = sizeof(on),
							      .cpus = lists[wanted] };

			ck_ok(pmutrace_target_new(context, &on, &target, &test_error));
			options.target = target;
		}
		ck_ok(pmutrace_metrics_resolve(context, "m", &options, &metrics, &test_error));
		ck_assert(test_uniform_value(metrics, 0).value == (wanted == 1));
		pmutrace_metrics_free(metrics);
		pmutrace_target_free(target);
	}
	pmutrace_context_free(context);
}

TEST(the_callers_metric_hides_a_catalogs_and_absent_hardware_is_not_listed)
{
	static const char json[] =
		"[{\"MetricName\": \"Mine\", \"MetricExpr\": \"1\"},"
		" {\"MetricName\": \"top\", \"MetricExpr\": \"mine\", \"MetricGroup\": \"x;TopdownL3\"},"
		" {\"MetricName\": \"atom\", \"MetricExpr\": \"1\", \"Unit\": \"cpu_atom\"}]";
	struct pmutrace_context *context = server();
	struct pmutrace_metric_info rows[2];
	struct pmutrace_metrics *metrics;
	size_t count;

	ck_ok(pmutrace_context_add_catalog_buffer(context, "vendor", json, strlen(json),
						  &test_error));
	test_define(context, "mine", "2");
	ck_ok(pmutrace_context_metrics(context, rows, sizeof(*rows), 2, &count, &test_error));
	ck_assert_str_eq(
		test_format("%zu %s %s %u", count, rows[0].source, rows[1].source, rows[1].level),
		"2 caller vendor 3");
	ck_assert(evaluate(context, "X").value == 2);
	ck_fails(pmutrace_metrics_resolve(context, "atom", NULL, &metrics, &test_error),
		 PMUTRACE_E_NOT_FOUND, "cpu_atom, which this machine lacks");
	pmutrace_context_free(context);
}
