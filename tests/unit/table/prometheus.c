// SPDX-License-Identifier: MIT
#include "table/prometheus.h"

#include "table/prometheus_name.h"
#include "test.h"

static const char *exposed(struct pmutrace_table *made)
{
	PT_AUTO_TABLE struct pmutrace_table *table = NULL;
	struct pmutrace_table_write_options options = { sizeof(options),
							.format = PMUTRACE_TABLE_PROMETHEUS };

	ck_ok(pt_table_finish(&made, &table, &test_error));
	ck_ok(pmutrace_table_write(table, "out", &options, &test_error));
	options.limit = 1;
	ck_fails(pmutrace_table_write(table, "out", &options, &test_error), PMUTRACE_E_INVALID,
		 "limit");
	return test_read_file("out", NULL);
}

/* A subject, its unit, and its names as a counter and as a gauge. */
static const char *const names[][4] = {
	{ "page-faults:u", "", "page_faults_total", "page_faults" },
	{ "task-clock", "msec", "task_clock_seconds_total", "task_clock_seconds" },
	{ "sched:sched_switch", "", "sched_sched_switch_total", "sched_sched_switch" },
	{ "cpu/event=0x3c/k", "", "cpu_event_0x3c_total", "cpu_event_0x3c" },
	{ "L2_RQSTS.M", "", "l2_rqstsm_total", "l2_rqstsm" },
	{ "imc/cas_count/", "", "imc_cas_count_total", "imc_cascount" },
	{ "read_bytes", "MiB", "read_bytes_total", "read_bytes" },
};

TEST_EACH(a_name_follows_the_conventions, names)
{
	PT_AUTO_TEXT struct pt_text name = { 0 };

	for (int gauge = 0; gauge < 2; gauge++) {
		pt_prometheus_name(&name, "", names[_i][0], pt_base_unit_of(names[_i][1]).name,
				   !gauge);
		ck_assert_str_eq(name.data, test_format("pmutrace_%s", names[_i][2 + gauge]));
	}
}

TEST(families_stand_together_and_no_series_comes_twice)
{
	static const struct pmutrace_column columns[] = {
		{ "who", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_KEY },
		{ "event", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_KEY },
		{ "value", PMUTRACE_CELL_INTEGER },
		{ "unit", PMUTRACE_CELL_TEXT },
	};
	static const struct pt_series series = { PT_SERIES_TOTAL, "value", "", "Help",
						 .by_subject = true };
	static const struct pt_exposition exposition = { &series, 1, "event", "unit" };
	static const char *const rows[][3] = { { "a\"\\\n", "clock", "ns" },
					       { NULL, "cs", "x" },
					       { "b", "clock", "ns" },
					       { NULL, "cs", "x" },
					       { "c", "none", "" } };
	struct pmutrace_table *made;

	ck_ok(pt_table_new(columns, PT_COUNT(columns), &made, &test_error));
	made->exposition = &exposition;
	made->totals_rise = true;
	for (size_t i = 0; i < PT_COUNT(rows); i++) {
		pt_rows_text(&made->rows, rows[i][0]);
		pt_rows_text(&made->rows, rows[i][1]);
		pt_rows_id(&made->rows, i < 4 ? 1500000000 : -1);
		pt_rows_text(&made->rows, rows[i][2]);
	}
	ck_assert_str_eq(exposed(made),
			 "# HELP pmutrace_clock_seconds_total Help.\n"
			 "# TYPE pmutrace_clock_seconds_total counter\n"
			 "pmutrace_clock_seconds_total{who=\"a\\\"\\\\\\n\",event=\"clock\"} 1.5\n"
			 "pmutrace_clock_seconds_total{who=\"b\",event=\"clock\"} 1.5\n"
			 "# HELP pmutrace_cs_total Help, in x.\n"
			 "# TYPE pmutrace_cs_total counter\n"
			 "pmutrace_cs_total{event=\"cs\"} 1500000000\n"
			 "pmutrace_cs_total{event=\"cs\",twin=\"2\"} 1500000000\n");
}

TEST(buckets_become_a_histogram_with_fixed_bounds)
{
	static const struct pmutrace_column columns[] = {
		{ "probe", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_KEY },
		{ "low_ns", PMUTRACE_CELL_INTEGER, 0, "ns" },
		{ "count", PMUTRACE_CELL_INTEGER },
		{ "sum_ns", PMUTRACE_CELL_INTEGER, 0, "ns" },
	};
	static const struct pt_series series = { PT_SERIES_HISTOGRAM, "count",
						 "latency",	      "Help",
						 .low = "low_ns",     .sum = "sum_ns" };
	static const struct pt_exposition exposition = { &series, 1 };
	static const int64_t rows[][3] = { { 200, 3, 600 },
					   { 256, 4, 1100 },
					   { 100000000000, 1, 100000000000 } };
	struct pmutrace_table *made;

	ck_ok(pt_table_new(columns, PT_COUNT(columns), &made, &test_error));
	made->exposition = &exposition;
	for (size_t i = 0; i < PT_COUNT(rows); i++) {
		pt_rows_text(&made->rows, i < 2 ? "f" : "g");
		for (size_t column = 0; column < 3; column++)
			pt_rows_integer(&made->rows, rows[i][column]);
	}

	const char *text = exposed(made);

	ck_contains(text, "# TYPE pmutrace_latency_seconds histogram\n"
			  "pmutrace_latency_seconds_bucket{probe=\"f\",le=\"0.000000128\"} 0\n"
			  "pmutrace_latency_seconds_bucket{probe=\"f\",le=\"0.000000256\"} 3\n"
			  "pmutrace_latency_seconds_bucket{probe=\"f\",le=\"0.000000512\"} 7\n");
	ck_contains(text,
		    "_sum{probe=\"f\"} 1.7e-06\npmutrace_latency_seconds_count{probe=\"f\"} 7\n");
	ck_contains(
		text,
		"{probe=\"g\",le=\"68.719476736\"} 0\npmutrace_latency_seconds_bucket{probe=\"g\",le=\"+Inf\"} 1\n");
}
