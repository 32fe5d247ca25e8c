// SPDX-License-Identifier: MIT
#include "counts.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static char *copy(const char *text)
{
	return strcpy(cli_alloc(strlen(text) + 1, 1), text);
}

static void free_strings(const struct pmutrace_count *row)
{
	free((char *)row->name);
	free((char *)row->unit);
	free((char *)row->owner);
}

void counts_add(struct counts_mean *mean, const struct pmutrace_count *row)
{
	uint32_t flags = mean->last.flags | row->flags;
	double step = row->value - mean->value;

	free_strings(&mean->last);
	mean->last = *row;
	mean->last.flags = flags;
	mean->last.name = copy(row->name);
	mean->last.unit = copy(row->unit);
	mean->last.owner = copy(row->owner);
	mean->runs++;
	mean->enabled_ns += row->enabled_ns;
	mean->running_ns += row->running_ns;
	if (row->status > PMUTRACE_COUNT_ESTIMATED)
		return;
	mean->value += step / ++mean->counted;
	mean->squares += step * (row->value - mean->value);
}

void counts_clear(struct counts_mean *mean)
{
	free_strings(&mean->last);
	*mean = (struct counts_mean){ 0 };
}

double counts_spread(const struct counts_mean *mean)
{
	if (mean->counted < 2 || !mean->value)
		return 0;
	return 100 * sqrt(mean->squares / (mean->counted - 1) / mean->counted) / mean->value;
}

static void print_quoted(const struct counts_style *style, const char *text)
{
	if (strstr(text, style->separator) || strpbrk(text, "\"\r\n")) {
		fputc('"', style->out);
		for (; *text; text++)
			fprintf(style->out, *text == '"' ? "\"%c" : "%c", *text);
		fputc('"', style->out);
	} else {
		fputs(text, style->out);
	}
}

void counts_print_field(const struct counts_style *style, const char *text)
{
	print_quoted(style, text);
	fputs(style->separator, style->out);
}

static void print_member(FILE *out, const char *name, const char *text)
{
	fprintf(out, "\"%s\" : ", name);
	cli_json_string(out, text);
	fputs(", ", out);
}

static void print_padded(FILE *out, const char *text, int width)
{
	int room = width - (int)strlen(text);

	cli_print_text(out, text);
	fprintf(out, "%*s", room > 0 ? room + 1 : 1, "");
}

static const char *const names[PMUTRACE_BY_ATTR + 1] = {
	[PMUTRACE_BY_CPU] = "cpu",	   [PMUTRACE_BY_CORE] = "core",
	[PMUTRACE_BY_SOCKET] = "socket",   [PMUTRACE_BY_THREAD] = "thread",
	[PMUTRACE_BY_PROCESS] = "process", [PMUTRACE_BY_CGROUP] = "cgroup",
};

static bool is_summed(const struct counts_style *style)
{
	return style->key == PMUTRACE_BY_CORE || style->key == PMUTRACE_BY_SOCKET;
}

void counts_print_columns(const struct counts_style *style)
{
	fprintf(style->out, "#%15s ", "time");
	if (names[style->key])
		print_padded(style->out, names[style->key],
			     style->key > PMUTRACE_BY_SOCKET ? 24 : 9 + !is_summed(style));
	fprintf(style->out, "%s%18s unit events\n", is_summed(style) ? "cpus " : "", "counts");
}

void counts_print_key(const struct counts_style *style, const struct pmutrace_count *row)
{
	bool summed = is_summed(style);
	bool percore = style->key == PMUTRACE_BY_CPU && row->core >= 0;
	const char *separator = style->separator ? style->separator : " ";
	char key[4200];

	if (style->json)
		fputc('{', style->out);
	if (style->time && style->json)
		fprintf(style->out, "\"interval\" : %.9f, ", style->time);
	else if (style->time)
		fprintf(style->out, "%16.9f%s", style->time, separator);
	if (!names[style->key])
		return;
	if (style->key == PMUTRACE_BY_CPU && !percore)
		snprintf(key, sizeof(key), "%s%d", style->json ? "" : "CPU", row->cpu);
	else if (style->key == PMUTRACE_BY_CORE || percore)
		snprintf(key, sizeof(key), "S%d-D%d-C%d", row->socket, row->die, row->core);
	else if (style->key == PMUTRACE_BY_SOCKET)
		snprintf(key, sizeof(key), "S%d", row->socket);
	else if (style->key == PMUTRACE_BY_CGROUP)
		snprintf(key, sizeof(key), "%s", row->owner);
	else
		snprintf(key, sizeof(key), "%s-%d", row->owner, row->tid < 0 ? row->pid : row->tid);
	if (style->json)
		print_member(style->out, percore ? "core" : names[style->key], key);
	else if (style->separator)
		counts_print_field(style, key);
	else
		print_padded(style->out, key, style->key > PMUTRACE_BY_SOCKET ? 24 : 10);
	if (summed && style->json)
		fprintf(style->out, "\"aggregate-number\" : %u, ", row->sources);
	else if (summed)
		fprintf(style->out, "%*u%s", style->separator ? 0 : 3, row->sources, separator);
}

/* Commas between the thousands, whatever the locale. */
static void group_digits(char *text)
{
	for (int at = (int)strspn(text, "0123456789") - 3; at > 0; at -= 3) {
		memmove(text + at + 1, text + at, strlen(text + at) + 1);
		text[at] = ',';
	}
}

static void print_json(const struct counts_style *style, const struct counts_mean *mean,
		       const char *value)
{
	const struct pmutrace_error *reason =
		mean->counted ? NULL : pmutrace_counters_reason(style->counters, mean->last.event);

	print_member(style->out, "counter-value", value);
	print_member(style->out, "unit", mean->last.unit);
	print_member(style->out, "event", mean->last.name);
	if (style->cgroup)
		print_member(style->out, "cgroup", style->cgroup);
	if (mean->runs > 1)
		fprintf(style->out, "\"variance\" : %.2f, ", counts_spread(mean));
	if (reason)
		print_member(style->out, "reason", pmutrace_error_describe(reason));
	if (mean->last.flags & PMUTRACE_COUNT_GAP)
		fputs("\"gap\" : true, ", style->out);
}

void counts_print(const struct counts_style *style, const struct counts_mean *mean, double note,
		  const char *note_unit)
{
	const struct pmutrace_count *row = &mean->last;
	double share = mean->enabled_ns ? 100 * mean->running_ns / mean->enabled_ns : 100;
	double runtime = mean->running_ns / mean->runs;
	bool whole = row->value == (double)row->estimate &&
		     (row->estimate || !*row->unit || !strcmp(row->unit, "ns"));
	const char *separator = style->separator;
	FILE *out = style->out;
	char value[512];

	if (!mean->counted)
		strcpy(value, row->status == PMUTRACE_COUNT_UNSUPPORTED ? "<not supported>" :
									  "<not counted>");
	else if (whole && mean->runs == 1) /* a double cannot hold every count */
		sprintf(value, "%" PRIu64 "%s", row->estimate, style->json ? ".000000" : "");
	else
		sprintf(value, "%.*f", style->json ? 6 : whole ? 0 : 2, mean->value);
	counts_print_key(style, row);
	if (style->json) {
		print_json(style, mean, value);
		fprintf(out, "\"event-runtime\" : %.0f, \"pcnt-running\" : %.2f", runtime, share);
		if (note_unit)
			fprintf(out, ", \"metric-value\" : %f, \"metric-unit\" : \"%s\"", note,
				note_unit);
		fputs("}\n", out);
	} else if (separator) {
		counts_print_field(style, value);
		counts_print_field(style, row->unit);
		counts_print_field(style, row->name);
		if (style->cgroup)
			counts_print_field(style, style->cgroup);
		if (mean->runs > 1)
			fprintf(out, "%.2f%%%s", counts_spread(mean), separator);
		fprintf(out, "%.0f%s%.2f%s", runtime, separator, share, separator);
		if (note_unit)
			fprintf(out, "%.3f", note);
		fputs(separator, out);
		print_quoted(style, note_unit ? note_unit : "");
		fputc('\n', out);
		if (row->flags & PMUTRACE_COUNT_GAP) {
			fputs("# incomplete, as an unknown part was missed: ", out);
			cli_print_text(out, row->name);
			fputc('\n', out);
		}
	} else {
		group_digits(value);
		fprintf(out, "%18s ", value);
		print_padded(out, row->unit, 4);
		if (note_unit || mean->runs > 1 || share < 100)
			print_padded(out, row->name, 32);
		else
			cli_print_text(out, row->name);
		if (note_unit)
			fprintf(out, "# %8.3f %s", note, note_unit);
		if (mean->counted > 1)
			fprintf(out, "  ( +- %5.2f%% )", counts_spread(mean));
		if (share < 100)
			fprintf(out, "  (%.2f%%)", share);
		fputs(row->flags & PMUTRACE_COUNT_GAP ? "  (incomplete)\n" : "\n", out);
	}
}

/* The event among those of one key that has that name and those modifiers. */
static double find(const struct counts_mean *means, size_t count, const char *name,
		   const char *modifiers)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < count && (!i || means[i].last.event); i++)
		if (!strncmp(means[i].last.name, name, length) &&
		    !strcmp(means[i].last.name + length, modifiers))
			return means[i].value;
	return 0;
}

void counts_print_all(const struct counts_style *style, const struct counts_mean *means,
		      size_t count, double seconds)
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

	bool *anywhere = cli_alloc(count + 1, sizeof(*anywhere));

	for (size_t i = 0; i < count; i++)
		if (means[i].last.sources && means[i].last.event < count)
			anywhere[means[i].last.event] = true;
	for (size_t i = 0, first = 0; i < count; i++) {
		const char *name = means[i].last.name, *unit = NULL;
		size_t length = strcspn(name, ":");
		double note = 0;

		if (!means[i].last.event)
			first = i;
		/* An uncore event, say, has nothing to show for most CPUs. */
		if (!means[i].last.sources && means[i].last.event < count &&
		    anywhere[means[i].last.event])
			continue;
		for (size_t n = 0; n < CLI_COUNT(notes) && means[i].counted && !unit; n++) {
			if (strlen(notes[n].event) != length ||
			    strncmp(name, notes[n].event, length) != 0)
				continue;

			double over = notes[n].over ? find(means + first, count - first,
							   notes[n].over, name + length) :
						      seconds;

			if (over > 0) {
				note = means[i].value * notes[n].factor / over;
				unit = notes[n].unit;
			}
		}
		counts_print(style, &means[i], note, unit);
	}
	free(anywhere);
}
