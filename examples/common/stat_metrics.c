// SPDX-License-Identifier: MIT
#include "stat_metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <pmutrace/events.h>

static struct pmutrace_metrics_options options = { .size = sizeof(options),
						   .flags = PMUTRACE_METRICS_THRESHOLDS };
static char *names;
static bool only;
static struct pmutrace_metrics *metrics;

/* A row for each metric of each key. Their values are sums over the runs. */
static struct pmutrace_metric_value *sums;
static size_t key_count, runs;

bool stat_metrics_option(int option, const char *value)
{
	if (option == 'M')
		metric_join(&names, value);
	else if (option == STAT_OPTION_TOPDOWN)
		options.topdown_level += !options.topdown_level;
	else if (option == STAT_OPTION_TD_LEVEL)
		options.topdown_level = cli_number("--td-level", value, 1, 99);
	else if (option == STAT_OPTION_METRIC_ONLY)
		only = true;
	else if (option == STAT_OPTION_NO_GROUP)
		options.flags |= PMUTRACE_METRICS_NO_GROUPS;
	else if (option == STAT_OPTION_NO_THRESHOLD)
		options.flags &= ~PMUTRACE_METRICS_THRESHOLDS;
	else
		return metric_option(option, value);
	return true;
}

bool stat_metrics_wanted(void)
{
	if (only && !names && !options.topdown_level)
		cli_usage("--metric-only needs -M or --topdown");
	return names || options.topdown_level;
}

bool stat_metrics_only(void)
{
	return only;
}

int stat_metrics_resolve(struct pmutrace_target *target, const char *events, const char *modifiers)
{
	pmutrace_metrics_free(metrics);
	metrics = NULL;
	options.target = target;
	options.events = events;
	options.modifiers = modifiers;
	return pmutrace_metrics_resolve(metric_context(), names, &options, &metrics, &cli_error);
}

const struct pmutrace_events *stat_metrics_events(void)
{
	return pmutrace_metrics_events(metrics);
}

/* A mean is no better than its worst run. */
static void add_run(struct pmutrace_metric_value *sum, struct pmutrace_metric_value run)
{
	if (runs) {
		run.raw += sum->raw;
		run.value += sum->value;
		if (run.threshold != sum->threshold)
			run.threshold = PMUTRACE_THRESHOLD_UNKNOWN;
		if (run.status < sum->status) {
			run.status = sum->status;
			run.missing = sum->missing;
		}
	}
	*sum = run;
}

void stat_metrics_add(const struct pmutrace_count *rows, size_t count)
{
	size_t width = pmutrace_events_count(stat_metrics_events());
	size_t metric_count = pmutrace_metrics_count(metrics);

	if (!metrics)
		return;
	if (!runs) {
		key_count = width ? count / width : 1;
		sums = cli_alloc(key_count * metric_count + 1, sizeof(*sums));
	}

	struct pmutrace_metric_value *values = cli_alloc(metric_count, sizeof(*values));

	for (size_t key = 0; key < key_count; key++) {
		cli_check(pmutrace_metrics_evaluate(metrics, key ? rows + key * width : rows,
						    sizeof(*rows), width, values, sizeof(*values),
						    metric_count, &cli_error));
		for (size_t i = 0; i < metric_count; i++)
			add_run(&sums[key * metric_count + i], values[i]);
	}
	runs++;
	free(values);
}

/* Both formats for programs have perf's fields: the scaled value, and the unit with the name. */
static void print_line(const struct counts_style *style, const struct pmutrace_metric_value *value,
		       const struct pmutrace_error *reason)
{
	size_t size = strlen(value->unit) + strlen(value->name) + strlen(value->pmu) + 8;
	char *label = cli_alloc(size, 1);

	snprintf(label, size, "%s%s%s%s%s%s", value->unit, *value->unit ? "  " : "", value->name,
		 *value->pmu ? " [" : "", value->pmu, *value->pmu ? "]" : "");

	if (style->json) {
		metric_print_json(style->out, value);
		fprintf(style->out,
			isfinite(value->value) ? ",\"metric-value\":%.9g" :
						 ",\"metric-value\":null",
			value->value);
		fputs(",\"metric-unit\":", style->out);
		cli_json_string(style->out, label);
		if (reason) {
			fputs(",\"reason\":", style->out);
			cli_json_string(style->out, pmutrace_error_describe(reason));
		}
		fputc('}', style->out);
	} else if (style->separator) {
		for (int field = 5 + (runs > 1) + !!style->cgroup; field; field--)
			fputs(style->separator, style->out);
		if (isfinite(value->value))
			fprintf(style->out, "%.9g", value->value);
		fputs(style->separator, style->out);
		counts_print_field(style, label);
		fputs(value->status == PMUTRACE_METRIC_ESTIMATED ? "estimate" : "", style->out);
	} else {
		metric_print_text(style->out, value);
	}
	fputc('\n', style->out);
	free(label);
}

void stat_metrics_print(const struct counts_style *style, const struct counts_mean *means)
{
	size_t width = pmutrace_events_count(stat_metrics_events());
	size_t metric_count = pmutrace_metrics_count(metrics);
	const struct pmutrace_count no_key = { .owner = "" };
	struct counts_style keyless = *style;
	struct pmutrace_count key;

	if (!runs)
		return;
	keyless.key = PMUTRACE_BY_EVENT;
	if (!only && !style->json && !style->separator && !style->time)
		fputc('\n', style->out);
	for (size_t i = 0; i < key_count * metric_count; i++) {
		sums[i].raw /= runs;
		sums[i].value /= runs;
		/* Metrics that need no event have no rows to take a key from. */
		key = width ? means[i / metric_count * width].last : no_key;
		if (style->key == PMUTRACE_BY_CPU) /* the first event may be a percore one */
			key.core = -1;
		counts_print_key(width ? style : &keyless, &key);
		print_line(style, &sums[i], pmutrace_metrics_reason(metrics, i % metric_count));
	}
	free(sums);
	sums = NULL;
	runs = 0;
}

void stat_metrics_explain(const char *marker)
{
	for (size_t i = 0; i < pmutrace_metrics_count(metrics); i++) {
		const struct pmutrace_error *reason = pmutrace_metrics_reason(metrics, i);

		if (!reason)
			continue;
		fprintf(stderr, "%spmutrace-stat: ", marker);
		cli_print_text(stderr, pmutrace_error_message(reason));
		fputc('\n', stderr);
	}
}

void stat_metrics_free(void)
{
	pmutrace_metrics_free(metrics);
	free(names);
}
