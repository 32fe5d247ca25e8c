// SPDX-License-Identifier: MIT
/* The lines of metrics. */
#include <math.h>

#include "codec/json.h"
#include "stat/layout.h"

static void add_string(struct pt_json *json, const char *key, const char *text)
{
	pt_json_key(json, key);
	pt_json_string(json, text);
}

/* The members of an object, without its braces. */
static void add_members(struct pt_json *json, const struct pmutrace_metric_value *value)
{
	static const char *const verdicts[] = { "null", "null", "false", "true" };

	add_string(json, "metric", value->name);
	if (*value->pmu)
		add_string(json, "pmu", value->pmu);
	pt_json_key(json, "value");
	pt_json_double(json, value->raw);
	pt_json_key(json, "scale");
	pt_json_double(json, value->scale);
	add_string(json, "unit", value->unit);
	pt_json_key(json, "threshold");
	pt_json_raw(json, verdicts[value->threshold]);
	if (value->status == PMUTRACE_METRIC_ESTIMATED)
		pt_json_raw(json, "\"estimate\":true");
	if (*value->missing)
		add_string(json, "missing", value->missing);
}

static void add_bracketed(struct pt_text *out, const char *before, const char *text, char after)
{
	if (!*text)
		return;
	pt_text_puts(out, before);
	pt_printable_puts(out, text);
	pt_text_putc(out, after);
}

static void add_text(struct pt_layout *layout, const struct pmutrace_metric_value *value)
{
	struct pt_text *out = &layout->out;
	double size = fabs(value->value);

	if (isnan(size))
		pt_text_printf(out, "%18s ", "<undefined>");
	else if (size == 0 || (size >= 0.01 && size < 1e14))
		pt_text_printf(out, "%18.3f ", value->value);
	else
		pt_text_printf(out, "%18.3e ", value->value);
	pt_layout_padded(layout, value->unit, 4);
	pt_printable_puts(out, value->name);
	add_bracketed(out, " [", value->pmu, ']');
	if (value->status == PMUTRACE_METRIC_ESTIMATED)
		pt_text_puts(out, "  (estimate)");
	if (value->threshold == PMUTRACE_THRESHOLD_CROSSED)
		pt_text_puts(out, "  (past its threshold)");
	add_bracketed(out, "  (no count of ", value->missing, ')');
}

/* Both formats for programs have perf's two fields: the scaled value, and the unit with the name.
 */
static void add_perf_fields(struct pt_layout *layout, const struct pt_stat_metric *metric)
{
	const struct pmutrace_metric_value *value = &metric->value;
	const char *separator = layout->options.separator;
	struct pt_text *out = &layout->out;
	PT_AUTOFREE char *label =
		pt_format("%s%s%s%s%s%s", value->unit, *value->unit ? "  " : "", value->name,
			  *value->pmu ? " [" : "", value->pmu, *value->pmu ? "]" : "");
	int empty_fields = 5 + (layout->stat->elapsed.count > 1) + (layout->options.cgroup != NULL);

	if (!label) {
		out->failed = true;
		return;
	}
	for (int i = 0; i < (layout->csv ? empty_fields : 1); i++)
		pt_text_puts(out, layout->csv ? separator : ",\"metric-value\":");
	if (isfinite(value->value))
		pt_text_printf(out, "%.9g", value->value);
	else if (layout->json)
		pt_text_puts(out, "null");
	if (layout->csv) {
		pt_text_puts(out, separator);
		pt_layout_field(layout, label);
		pt_text_puts(out, value->status == PMUTRACE_METRIC_ESTIMATED ? "estimate" : "");
		return;
	}

	struct pt_json json = { out, .after_value = true };

	add_string(&json, "metric-unit", label);
	if (metric->reason)
		add_string(&json, "reason", metric->reason);
}

void pt_layout_metrics(struct pt_layout *layout, bool as_perf)
{
	for (size_t i = 0; i < layout->stat->metrics.count; i++) {
		const struct pt_stat_metric *metric = &layout->stat->metrics.items[i];
		const struct pmutrace_count *first = pt_stat_metric_key(layout->stat, i);
		struct pmutrace_count key = first ? *first : (struct pmutrace_count){ 0 };

		if (layout->options.flags & PMUTRACE_LAYOUT_SUPPORTED_ONLY &&
		    metric->value.status == PMUTRACE_METRIC_UNSUPPORTED)
			continue;
		/* The first event may count for a whole core, and the metric is the CPU's. */
		if (pt_stat_key(layout->stat) == PMUTRACE_BY_CPU)
			key.core = -1;
		pt_layout_key(layout, first ? &key : NULL);
		if (layout->json)
			add_members(&(struct pt_json){ &layout->out }, &metric->value);
		if (!layout->json && !layout->csv)
			add_text(layout, &metric->value);
		else if (as_perf)
			add_perf_fields(layout, metric);
		pt_text_puts(&layout->out, layout->json ? "}\n" : "\n");
	}
}
