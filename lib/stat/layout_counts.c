// SPDX-License-Identifier: MIT
/* The lines of counts. */
#include <inttypes.h>

#include "codec/json.h"
#include "stat/layout.h"
#include "table/number.h"

/* One count, ready to be written. */
struct line {
	const struct pt_stat_count *count;
	const char *value;
	double share; /* how much of its time it had a counter, in per cent */
	double running_ns; /* in one run */
	/* A rate or a ratio that perf shows beside some events; there is none if the unit is NULL.
	 */
	double note;
	const char *note_unit;
};

static void format_value(struct pt_text *text, const struct pt_layout *layout,
			 const struct pt_stat_count *count)
{
	const struct pmutrace_count *row = &count->last;
	bool grouped = !layout->json && !layout->csv;
	bool whole = row->value == (double)row->estimate &&
		     (row->estimate || !*row->unit || !strcmp(row->unit, "ns"));
	/* A double cannot hold every count. */
	bool exact = whole && layout->stat->elapsed.count == 1;

	if (!count->mean.count)
		pt_text_puts(text, row->status == PMUTRACE_COUNT_UNSUPPORTED ? "<not supported>" :
									       "<not counted>");
	else if (exact && grouped)
		pt_number_grouped(text, row->estimate);
	else if (exact)
		pt_text_printf(text, "%" PRIu64 "%s", row->estimate, layout->json ? ".000000" : "");
	else
		pt_number_fixed(text, count->mean.value, layout->json ? 6 : whole ? 0 : 2, grouped);
}

static void add_runs(struct pt_layout *layout, const struct pt_stat_count *count)
{
	const struct pmutrace_stat *stat = layout->stat;
	struct pt_json json = { &layout->out };

	pt_text_printf(&layout->out,
		       "\"variance\" : %.2f, \"runs\" : ", 100 * pt_mean_spread(&count->mean));
	pt_json_open(&json, '[');
	for (size_t i = count - stat->counts.items; i < stat->values.count; i += stat->counts.count)
		pt_json_double(&json, stat->values.items[i]);
	pt_text_puts(&layout->out, "], ");
}

static void add_json(struct pt_layout *layout, const struct line *line)
{
	const struct pt_stat_count *count = line->count;
	struct pt_text *out = &layout->out;

	pt_layout_member(layout, "counter-value", line->value);
	pt_layout_member(layout, "unit", count->last.unit);
	pt_layout_member(layout, "event", count->last.name);
	if (layout->options.cgroup && pt_stat_key(layout->stat) != PMUTRACE_BY_CGROUP)
		pt_layout_member(layout, "cgroup", layout->options.cgroup);
	if (layout->stat->elapsed.count > 1)
		add_runs(layout, count);
	if (count->reason && !count->mean.count)
		pt_layout_member(layout, "reason", count->reason);
	if (count->last.flags & PMUTRACE_COUNT_GAP)
		pt_text_puts(out, "\"gap\" : true, ");
	if (count->last.flags & PMUTRACE_COUNT_GONE)
		pt_text_puts(out, "\"gone\" : true, ");
	if (count->last.flags & PMUTRACE_COUNT_WITH_CHILDREN)
		pt_text_puts(out, "\"with-children\" : true, ");
	pt_text_printf(out, "\"event-runtime\" : %.0f, \"pcnt-running\" : %.2f", line->running_ns,
		       line->share);
	if (line->note_unit)
		pt_text_printf(out, ", \"metric-value\" : %f, \"metric-unit\" : \"%s\"", line->note,
			       line->note_unit);
	pt_text_puts(out, "}\n");
}

static void add_csv(struct pt_layout *layout, const struct line *line)
{
	const struct pmutrace_count *row = &line->count->last;
	const char *separator = layout->options.separator;
	struct pt_text *out = &layout->out;

	pt_layout_field(layout, line->value);
	pt_layout_field(layout, row->unit);
	pt_layout_field(layout, row->name);
	if (layout->options.cgroup)
		pt_layout_field(layout, layout->options.cgroup);
	if (layout->stat->elapsed.count > 1)
		pt_text_printf(out, "%.2f%%%s", 100 * pt_mean_spread(&line->count->mean),
			       separator);
	pt_text_printf(out, "%.0f%s%.2f%s", line->running_ns, separator, line->share, separator);
	if (line->note_unit)
		pt_text_printf(out, "%.3f", line->note);
	pt_text_puts(out, separator);
	pt_layout_cell(layout, line->note_unit ? line->note_unit : "");
	if (row->flags & PMUTRACE_COUNT_GONE)
		pt_text_printf(out, "%sgone", separator);
	if (row->flags & PMUTRACE_COUNT_WITH_CHILDREN)
		pt_text_printf(out, "%swith-children", separator);
	pt_text_putc(out, '\n');
	if (row->flags & PMUTRACE_COUNT_GAP) {
		pt_text_puts(out, "# incomplete, as an unknown part was missed: ");
		pt_printable_puts(out, row->name);
		pt_text_putc(out, '\n');
	}
}

static void add_text(struct pt_layout *layout, const struct line *line)
{
	const struct pmutrace_count *row = &line->count->last;
	struct pt_text *out = &layout->out;

	pt_text_printf(out, "%18s ", line->value);
	pt_layout_padded(layout, row->unit, 4);
	if (line->note_unit || layout->stat->elapsed.count > 1 || line->share < 100)
		pt_layout_padded(layout, row->name, 32);
	else
		pt_printable_puts(out, row->name);
	if (line->note_unit)
		pt_text_printf(out, "# %8.3f %s", line->note, line->note_unit);
	if (line->count->mean.count > 1)
		pt_text_printf(out, "  ( +- %5.2f%% )", 100 * pt_mean_spread(&line->count->mean));
	if (line->share < 100)
		pt_text_printf(out, "  (%.2f%%)", line->share);
	if (row->flags & PMUTRACE_COUNT_GONE)
		pt_text_puts(out, "  (the cgroup is gone)");
	if (row->flags & PMUTRACE_COUNT_WITH_CHILDREN)
		pt_text_puts(out, "  (with the tasks that it started)");
	pt_text_puts(out, row->flags & PMUTRACE_COUNT_GAP ? "  (incomplete)\n" : "\n");
}

/* Among the rows of one key, from its first: the mean of the event with that name and modifiers. */
static double find(const struct pmutrace_stat *stat, size_t first, const char *name,
		   const char *modifiers)
{
	const struct pt_stat_count *counts = stat->counts.items;
	size_t length = strlen(name);

	for (size_t i = first; i < stat->counts.count && (i == first || counts[i].last.event); i++)
		if (!strncmp(counts[i].last.name, name, length) &&
		    !strcmp(counts[i].last.name + length, modifiers))
			return counts[i].mean.value;
	return 0;
}

static void find_note(struct line *line, const struct pmutrace_stat *stat, size_t first)
{
	static const struct {
		const char *event, *over; /* NULL for the elapsed seconds */
		double factor;
		const char *unit;
	} notes[] = {
		{ "task-clock", NULL, 1e-3, "CPUs utilized" },
		{ "cpu-clock", NULL, 1e-3, "CPUs utilized" },
		{ "cycles", "task-clock", 1e-6, "GHz" },
		{ "cycles", "cpu-clock", 1e-6, "GHz" },
		{ "instructions", "cycles", 1, "insn per cycle" },
		{ "branch-misses", "branches", 100, "% of all branches" },
		{ "cache-misses", "cache-references", 100, "% of all cache refs" },
	};
	const char *name = line->count->last.name;
	size_t length = strcspn(name, ":");

	for (size_t i = 0; i < PT_COUNT(notes) && line->count->mean.count && !line->note_unit;
	     i++) {
		if (strlen(notes[i].event) != length || strncmp(name, notes[i].event, length) != 0)
			continue;

		double over = notes[i].over ? find(stat, first, notes[i].over, name + length) :
					      stat->elapsed.value;

		if (over > 0) {
			line->note = line->count->mean.value * notes[i].factor / over;
			line->note_unit = notes[i].unit;
		}
	}
}

/* first is the first row of the count's key. */
static bool add_line(struct pt_layout *layout, const struct pt_stat_count *count, size_t first)
{
	PT_AUTO_TEXT struct pt_text value = { 0 };

	format_value(&value, layout, count);
	if (value.failed)
		return false;

	struct line line = {
		.count = count,
		.value = value.data,
		.share = count->enabled_ns > 0 ? 100 * count->running_ns / count->enabled_ns : 100,
		.running_ns = count->running_ns / (double)layout->stat->elapsed.count,
	};

	find_note(&line, layout->stat, first);
	pt_layout_key(layout, &count->last);
	(layout->json ? add_json : layout->csv ? add_csv : add_text)(layout, &line);
	return true;
}

bool pt_layout_counts(struct pt_layout *layout)
{
	const struct pmutrace_stat *stat = layout->stat;
	PT_AUTO_MAP struct pt_map counted_somewhere = { 0 };

	pt_vec_for_each (count, &stat->counts)
		if (count->last.sources && !pt_map_set(&counted_somewhere, count->last.event, 0))
			return false;
	for (size_t i = 0, first = 0; i < stat->counts.count; i++) {
		const struct pt_stat_count *count = &stat->counts.items[i];

		if (!count->last.event)
			first = i;
		/* An uncore event, say, has nothing to show for most CPUs. */
		if (!count->last.sources &&
		    pt_map_get(&counted_somewhere, count->last.event) != PT_NONE)
			continue;
		if (!add_line(layout, count, first))
			return false;
	}
	return true;
}
