// SPDX-License-Identifier: MIT
/* Plans for every vendor metric, against the events and values that perf gives. */
#include <linux/perf_event.h>
#include <pmutrace/catalog.h>
#include <pmutrace/events.h>
#include <strings.h>

#include "metrics.h"

#define MAX_ROWS 4096

static const char *const machines[] = { "skx", "spr", "adl", "zen3", "zen4", "neoverse-v1" };

struct table {
	char *rows[MAX_ROWS][6];
	size_t count;
};

/* With '/' for '@', as the library spells names. */
static void read_table(const char *machine, const char *name, struct table *table)
{
	char *text =
		(char *)test_read_file(test_shared(test_format("pmu/%s/%s", machine, name)), NULL);

	for (char *at = text; (at = strchr(at, '@'));)
		*at = '/';
	strsep(&text, "\n");
	table->count = 0;
	for (char *line; (line = strsep(&text, "\n")) && *line; table->count++)
		for (int i = 0; i < 6; i++)
			table->rows[table->count][i] = strsep(&line, "\t");
}

static char **find_row(struct table *table, const char *name, const char *pmu)
{
	for (size_t i = 0; i < table->count; i++)
		if (!strcasecmp(table->rows[i][0], name) &&
		    !strcmp(table->rows[i][1], *pmu ? pmu : "-"))
			return table->rows[i];
	return NULL;
}

static void check_inputs(const struct pmutrace_metrics *metrics, size_t index, const char *listed)
{
	struct pmutrace_metric_input inputs[256];
	size_t count, words = strcmp(listed, "-") != 0 && *listed;

	ck_ok(pmutrace_metrics_inputs(metrics, index, inputs, sizeof(*inputs), 256, &count,
				      &test_error));
	for (const char *at = listed; (at = strchr(at, ' ')); at++)
		words++;
	/* perf cannot count nothing, so it gives a constant metric the time. */
	if (!count && !strcmp(listed, "duration_time"))
		return;
	ck_assert_msg(count == words, "%zu events, not %s", count, listed);
	listed = test_format(" %s ", listed);
	for (size_t i = 0; i < count; i++)
		if (!strcasestr(listed, test_format(" %s ", inputs[i].name)))
			ck_abort_msg("%s is not in %s", inputs[i].name, listed);
}

/* The kernel opens a fraction of slots only in a group that slots leads. */
static void check_slots_lead(const struct pmutrace_events *events)
{
	for (size_t i = 0; i < pmutrace_events_attr_count(events); i++) {
		struct pmutrace_attr_info info;
		struct perf_event_attr attr;

		ck_ok(pmutrace_events_attr(events, i, &attr, sizeof(attr), &test_error));
		ck_ok(pmutrace_events_attr_info(events, i, &info, sizeof(info), &test_error));
		if (attr.type != PERF_TYPE_RAW || (attr.config & ~0x700ULL) != 0x8000)
			continue;
		ck_ok(pmutrace_events_attr(events, info.leader, &attr, sizeof(attr), &test_error));
		ck_assert_uint_eq(attr.config, 0x400);
	}
}

static void check_machine(const char *machine, const char *tree)
{
	static struct table wanted;
	struct pmutrace_context *context = test_machine_context(test_reference_machine(machine),
								test_reference_cpuid(machine));

	read_table(machine, "metrics.tsv", &wanted);
	ck_ok(pmutrace_context_add_catalog(context, tree, &test_error));
	ck_ok(pmutrace_context_set_literal(context, "#core_wide", 1, &test_error));
	ck_ok(pmutrace_context_set_literal(context, "#system_tsc_freq", 2.1e9, &test_error));

	struct pmutrace_metrics *metrics = test_metrics(context, "*", PMUTRACE_METRICS_THRESHOLDS);
	size_t count = pmutrace_metrics_count(metrics), checked = 0;

	for (size_t i = 0; i < count; i++) {
		const struct pmutrace_error *reason = pmutrace_metrics_reason(metrics, i);
		struct pmutrace_metric_info info;

		ck_ok(pmutrace_metrics_info(metrics, i, &info, sizeof(info), &test_error));

		char **row = find_row(&wanted, info.name, info.pmu);

		/* The reference leaves out the mesh's metrics. */
		if (!row && !strcmp(machine, "neoverse-v1"))
			continue;
		ck_assert_msg(row, "the reference has no %s", info.name);
		checked++;
		ck_assert_msg(!reason == !!strcmp(row[2], "ERROR"), "%s: %s", info.name,
			      pmutrace_error_describe(reason));
		if (!reason)
			check_inputs(metrics, i, row[5]);
	}
	/* Zen 4's files have two metrics twice. */
	ck_assert_uint_eq(checked, wanted.count - (strcmp(machine, "zen4") ? 0 : 2));
	check_slots_lead(pmutrace_metrics_events(metrics));
	pmutrace_metrics_free(metrics);
	pmutrace_context_free(context);
}

TEST(every_vendor_metric_needs_the_events_that_perf_counts)
{
	const char *tree = test_reference_tree();

	for (size_t i = 0; i < sizeof(machines) / sizeof(machines[0]); i++)
		check_machine(machines[i], tree);
}
