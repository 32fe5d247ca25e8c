// SPDX-License-Identifier: MIT
/* Counts, metrics, tallies and listings as tables, and perf's layouts. */
#include <math.h>

#include "common.h"
#include "counting.h"
#include "tallies.h"

TEST(a_format_is_chosen_by_its_name_or_by_the_end_of_a_path)
{
	static const struct {
		const char *name, *path;
		uint32_t format;
	} cases[] = {
		{ NULL, "a.CSV", PMUTRACE_TABLE_CSV },
		{ NULL, "d/a.jsonl", PMUTRACE_TABLE_JSON },
		{ NULL, "a.prom", PMUTRACE_TABLE_PROMETHEUS },
		{ NULL, "a.csv/out", 99 },
		{ "Text", "a.csv", PMUTRACE_TABLE_TEXT },
	};
	uint32_t format;

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		format = 99;
		ck_ok(pmutrace_table_format_for(cases[i].name, cases[i].path, &format,
						&test_error));
		ck_assert_uint_eq(format, cases[i].format);
	}
	ck_fails(pmutrace_table_format_for("xls", NULL, &format, &test_error), PMUTRACE_E_NOT_FOUND,
		 "csv");
}

TEST(a_count_is_a_row_and_a_missing_one_is_null)
{
	struct pmutrace_table *table;

	test_need_user_events();

	struct pmutrace_counters *counters =
		counting_start("faults:u,software/config=99/u", PMUTRACE_COUNTERS_PARTIAL, NULL);

	counting_fault(100);
	ck_ok(pmutrace_counters_stop(counters, &test_error));
	counting_read(counters, PMUTRACE_BY_EVENT);
	ck_ok(pmutrace_counters_table(counters, PMUTRACE_BY_THREAD, &table, &test_error));
	ck_fails(pmutrace_counters_table(counters, 99, &table, &test_error), PMUTRACE_E_INVALID,
		 "");
	pmutrace_counters_free(counters);
	ck_assert_int_eq(cell_of(table, 0, "tid").integer, gettid());
	ck_assert_uint_ge(rows[0].raw, 100);
	ck_assert_double_eq(cell_of(table, 0, "value").real, rows[0].value);
	ck_assert_str_eq(cell_of(table, 0, "status").text, "exact");
	ck_assert_uint_eq(cell_of(table, 1, "value").type, PMUTRACE_CELL_NULL);
	ck_assert_uint_eq(cell_of(table, 1, "raw").type, PMUTRACE_CELL_NULL);
	ck_contains(cell_of(table, 1, "reason").text, "no event 0x63");
	pmutrace_table_free(table);
}

static struct pmutrace_metrics *doubled(void)
{
	struct pmutrace_metric_info info = { .name = "twice",
					     .expression = "2 * faults",
					     .threshold = "twice > 1",
					     .unit = "x",
					     .scale = 1 };
	struct pmutrace_metrics_options options = { sizeof(options), .modifiers = "u" };
	struct pmutrace_context *context;
	struct pmutrace_metrics *metrics;

	ck_ok(pmutrace_context_new(NULL, &context, &test_error));
	ck_ok(pmutrace_context_define_metric(context, &info, sizeof(info), &test_error));
	ck_ok(pmutrace_metrics_resolve(context, "twice", &options, &metrics, &test_error));
	pmutrace_context_free(context);
	return metrics;
}

/* Returns the count. */
static double add_run(struct pmutrace_stat *stat, const struct pmutrace_metrics *metrics,
		      size_t pages)
{
	struct pmutrace_counters *counters;

	ck_ok(pmutrace_counters_open(pmutrace_metrics_events(metrics), NULL, &counters,
				     &test_error));
	ck_ok(pmutrace_counters_start(counters, &test_error));
	counting_fault(pages);
	ck_ok(pmutrace_counters_stop(counters, &test_error));
	ck_ok(pmutrace_stat_add(stat, counters, metrics, 1000, &test_error));
	counting_read(counters, PMUTRACE_BY_EVENT);
	pmutrace_counters_free(counters);
	return rows[0].value;
}

TEST(runs_give_their_means_their_spread_and_each_value)
{
	struct pmutrace_layout_options json = { sizeof(json), .format = PMUTRACE_TABLE_JSON };
	struct pmutrace_table *counts, *values;
	struct pmutrace_stat *stat;

	test_need_user_events();
	ck_ok(pmutrace_stat_new(NULL, &stat, &test_error));
	ck_fails(pmutrace_stat_write(stat, "out", NULL, &test_error), PMUTRACE_E_INVALID, "no run");

	struct pmutrace_metrics *metrics = doubled();
	double first = add_run(stat, metrics, 100), second = add_run(stat, metrics, 900);
	struct pmutrace_counters *others = counting_start("task-clock:u", 0, NULL);

	ck_fails(pmutrace_stat_add(stat, others, NULL, 0, &test_error), PMUTRACE_E_INVALID,
		 "differ");
	pmutrace_counters_free(others);
	pmutrace_metrics_free(metrics);
	ck_ok(pmutrace_stat_counts(stat, &counts, &test_error));
	ck_ok(pmutrace_stat_metrics(stat, &values, &test_error));
	ck_ok(pmutrace_stat_write(stat, "out", &json, &test_error));
	pmutrace_stat_free(stat);
	ck_contains(test_read_file("out", NULL),
		    test_format("\"runs\" : [%.0f,%.0f]", first, second));
	ck_assert_double_eq(cell_of(counts, 0, "value").real, (first + second) / 2);
	ck_assert_double_eq_tol(cell_of(counts, 0, "spread").real,
				fabs(second - first) / (first + second), 1e-9);
	ck_assert_int_eq(cell_of(counts, 0, "runs").integer, 2);
	ck_assert_double_eq(cell_of(values, 0, "value").real, first + second);
	ck_assert_int_eq(cell_of(values, 0, "crossed").integer, 1);
	pmutrace_table_free(counts);
	pmutrace_table_free(values);
}

TEST(an_undefined_metric_is_null)
{
	struct pmutrace_count missing = { .status = PMUTRACE_COUNT_NOT_COUNTED };
	struct pmutrace_metrics *metrics = doubled();
	struct pmutrace_metric_value value = { 0 };
	struct pmutrace_table *table;

	ck_fails(pmutrace_metrics_table(metrics, &value, sizeof(value), &table, &test_error),
		 PMUTRACE_E_INVALID, "evaluation");
	ck_ok(pmutrace_metrics_evaluate(metrics, &missing, sizeof(missing), 1, &value,
					sizeof(value), 1, &test_error));
	ck_ok(pmutrace_metrics_table(metrics, &value, sizeof(value), &table, &test_error));
	pmutrace_metrics_free(metrics);
	ck_assert_str_eq(csv_of(table), "metric,pmu,value,unit,status,crossed,raw,missing,reason\n"
					"twice,\"\",,x,undefined,,,faults,\n");

	/* With no options, the name of the file chooses the format. */
	ck_ok(pmutrace_table_write(table, "out.CSV", NULL, &test_error));
	ck_ok(pmutrace_table_write(table, "out.jsonl", NULL, &test_error));
	ck_contains(test_read_file("out.CSV", NULL), "metric,pmu,value,");
	ck_contains(test_read_file("out.jsonl", NULL), "{\"metric\":\"twice\",");
	pmutrace_table_free(table);
}

TEST(a_tally_has_its_keys_and_no_others)
{
	struct pmutrace_table *table;

	test_need_bpf();

	struct pmutrace_tally *tally =
		START_TALLY("faults", .period = 1, .keys = PMUTRACE_TALLY_BY_THREAD);

	counting_fault(500);
	ck_ok(pmutrace_tally_stop(tally, &test_error));

	uint64_t sum = read_tally(tally, 0)->totals[0].sum;

	ck_ok(pmutrace_tally_table(tally, PMUTRACE_TALLY_RESET, &table, &test_error));
	ck_assert_uint_eq(finish_tally(tally)->totals[0].sum, 0);
	ck_assert(rows_of(table) == 1 && sum >= 500);
	ck_assert_int_eq(cell_of(table, 0, "sum").integer, sum);
	ck_assert_int_eq(cell_of(table, 0, "tid").integer, gettid());
	ck_assert_str_eq(cell_of(table, 0, "comm").text, "api-table");
	ck_assert_uint_eq(cell_of(table, 0, "cpu").type, PMUTRACE_CELL_NULL);
	pmutrace_table_free(table);
}
