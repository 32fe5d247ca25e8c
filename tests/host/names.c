// SPDX-License-Identifier: MIT
/* Flows that turn names into events and metrics, on a stand-in machine. */
#include <linux/perf_event.h>

#include "flow.h"
#include "machine.h"

static const char *sysfs, *tree;

static void prepare(void)
{
	sysfs = test_machine("server");
	tree = test_source("tests/abi/fixtures/catalog-source");
	test_write_text("counts.json",
			"{\"counter-value\": \"12.5\", \"event\": \"loads.remote\"}\n"
			"{\"counter-value\": \"50\", \"event\": \"loads.miss\"}\n");
}

#define CONTEXT(name)                                                               \
	MAKE(context, name, pmutrace_context_new,                                   \
	     OPTIONS(context_options, .flags = PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG, \
		     .sysfs_root = sysfs, .cpuid = "AcmeCorp-6-F1"))

static void note_events(struct run *run, const struct pmutrace_events *events)
{
	ROWS(event_info, event, 1);
	ROWS(attr_info, info, 1);
	struct perf_event_attr attr;

	for (size_t i = 0; i < pmutrace_events_count(events); i++) {
		TRY(pmutrace_events_info, events, i, ROOM(event));
		note_text(run, ROW(event, 0)->name);
	}
	for (size_t i = 0; i < pmutrace_events_attr_count(events); i++) {
		TRY(pmutrace_events_attr_info, events, i, ROOM(info));
		TRY(pmutrace_events_attr, events, i, &attr, sizeof(attr));
		note_text(run, ROW(info, 0)->cpus);
		note_text(run, info->unit);
		note(run, info->scale * 1e15);
		note(run, attr.type ^ attr.config << 8 ^ attr.config1 << 16);
	}
}

static void resolve(struct run *run)
{
	const char *text = "{INSTRUCTIONS,cpu/mem-loads,ldlat=9/}:u,power/energy-pkg/,"
			   "uncore_imc/cas_count_read/,loads.remote,unc_cha_lines.read,"
			   "{cs/cpu=1-2/,faults}";
	ROWS(listing_info, row, 1);

	CONTEXT(context);
	TRY(pmutrace_context_add_catalog, context, tree);
	MAKE(events, events, pmutrace_events_resolve, context, text, OPTIONS(events_options, 0));
	flow_halfway(run);
	note_events(run, events);
	if (run->status)
		return;
	MAKE(listing, listing, pmutrace_listing_new, context,
	     OPTIONS(listing_options, .pattern = "*loads*"));
	for (size_t i = 0; i < pmutrace_listing_count(listing); i++) {
		TRY(pmutrace_listing_info, listing, i, ROOM(row));
		note_text(run, ROW(row, 0)->name);
	}
	MAKE(table, table, pmutrace_listing_table, listing);
	flow_write_table(run, table, ".csv");
}

static void catalog(struct run *run)
{
	const char *path = flow_output(run, ".bin");
	ROWS(catalog_summary, summary, 1);
	ROWS(catalog_info, sources, 2);
	size_t count;

	MAKE(job, job, pmutrace_job_new, OPTIONS(job_options, 0));
	TRY(pmutrace_catalog_compile, NULL, &tree, 1, path, OPTIONS(catalog_options, .job = job),
	    ROOM(summary));
	flow_written(run, true);
	note(run, ROW(summary, 0)->events);
	CONTEXT(context);
	TRY(pmutrace_context_add_catalog, context, path);
	flow_halfway(run);
	TRY(pmutrace_context_catalogs, context, ROOM(sources), 2, &count);
	note_text(run, ROW(sources, 0)->table);
	MAKE(events, events, pmutrace_events_resolve, context, "unc_cha_lines.read", NULL);
	note_events(run, events);
}

static void tabulate(struct run *run, struct pmutrace_context *context,
		     struct pmutrace_metrics *metrics)
{
	WHOLE_ROWS(metric_value, values, 2);

	TRY(pmutrace_metrics_evaluate_file, metrics, "counts.json", ROOM(values), 2);

	const char *path = flow_output(run, "");

	TRY(pmutrace_metrics_write, metrics, ROOM(values), path, NULL);
	flow_written(run, true);
	MAKE(table, definitions, pmutrace_context_metrics_table, context, "own");
	MAKE(table, results, pmutrace_metrics_table, metrics, ROOM(values));
	flow_write_table(run, definitions, ".json");
	if (!run->status)
		flow_write_table(run, results, ".json");
}

static void metric(struct run *run)
{
	const struct pmutrace_metric_info own = {
		.name = "own",
		.expression =
			"remote_share * 1.5 * #num_packages + #smt_on + has_event(loads.miss:R)"
	};
	const struct pmutrace_metric_input input = { .name = "loads.miss", .count = 4 };
	ROWS(metric_info, infos, 4);
	ROWS(metric_input, inputs, 4);
	ROWS(metric_value, values, 2);
	size_t count;

	CONTEXT(context);
	TRY(pmutrace_context_add_catalog, context, tree);
	TRY(pmutrace_context_define_metric, context, GIVEN(&own));
	TRY(pmutrace_context_metrics, context, ROOM(infos), 4, &count);
	note_text(run, ROW(infos, 1)->name);
	MAKE(metrics, planned, pmutrace_metrics_resolve, context, "own", NULL);
	MAKE(metrics, metrics, pmutrace_metrics_resolve, context, "own,remote_share",
	     OPTIONS(metrics_options, .flags = PMUTRACE_METRICS_SUPPLIED));
	flow_halfway(run);
	TRY(pmutrace_metrics_inputs, metrics, 0, ROOM(inputs), 4, &count);
	note_text(run, ROW(inputs, 1)->name);
	TRY(pmutrace_metrics_evaluate_inputs, metrics, GIVEN(&input), 1, ROOM(values), 2);
	note(run, ROW(values, 1)->status);
	TRY(pmutrace_metrics_evaluate_file, metrics, "counts.json", ROOM(values), 2);
	note(run, ROW(values, 0)->value * 1000);
	note_events(run, pmutrace_metrics_events(planned));
	if (!run->status)
		tabulate(run, context, metrics);
}

const struct flow resolve_flow = { "resolve", prepare, resolve };
const struct flow catalog_flow = { "catalog", prepare, catalog };
const struct flow metric_flow = { "metric", prepare, metric };
