// SPDX-License-Identifier: MIT
/* The pieces that the lines of counts and of metrics share. */
#include "stat/layout.h"

#include <inttypes.h>

#include "codec/json.h"
#include "table/csv.h"

static const char *const key_names[PMUTRACE_BY_ATTR + 1] = {
	[PMUTRACE_BY_CPU] = "cpu",	   [PMUTRACE_BY_CORE] = "core",
	[PMUTRACE_BY_SOCKET] = "socket",   [PMUTRACE_BY_THREAD] = "thread",
	[PMUTRACE_BY_PROCESS] = "process", [PMUTRACE_BY_CGROUP] = "cgroup",
};

void pt_layout_cell(struct pt_layout *layout, const char *text)
{
	pt_csv_add(&layout->out, text, strlen(text), layout->options.separator, layout->terminal);
}

void pt_layout_field(struct pt_layout *layout, const char *text)
{
	pt_layout_cell(layout, text);
	pt_text_puts(&layout->out, layout->options.separator);
}

void pt_layout_string(struct pt_layout *layout, const char *text)
{
	pt_json_string(&(struct pt_json){ &layout->out }, text);
}

void pt_layout_member(struct pt_layout *layout, const char *name, const char *text)
{
	pt_text_printf(&layout->out, "\"%s\" : ", name);
	pt_layout_string(layout, text);
	pt_text_puts(&layout->out, ", ");
}

void pt_layout_padded(struct pt_layout *layout, const char *text, size_t width)
{
	struct pt_text *out = &layout->out;
	size_t start = out->size;

	pt_printable_puts(out, text);

	size_t used = out->failed ? 0 : pt_printable_width(out->data + start, out->size - start);

	pt_text_printf(out, "%*s ", (int)(width - PT_MIN(width, used)), "");
}

/* Whether a row is a sum over CPUs, whose number perf gives. */
static bool is_summed(uint32_t key)
{
	return key == PMUTRACE_BY_CORE || key == PMUTRACE_BY_SOCKET;
}

void pt_layout_headings(struct pt_layout *layout)
{
	uint32_t key = pt_stat_key(layout->stat);

	pt_text_printf(&layout->out, "#%15s ", "time");
	if (key_names[key])
		pt_layout_padded(layout, key_names[key],
				 key > PMUTRACE_BY_SOCKET ? 24 : 9 + !is_summed(key));
	pt_text_printf(&layout->out, "%s%18s unit events\n", is_summed(key) ? "cpus " : "",
		       "counts");
}

static void name_key(struct pt_text *name, uint32_t key, const struct pmutrace_count *row,
		     bool json)
{
	if (key == PMUTRACE_BY_CPU)
		pt_text_printf(name, "%s%d", json ? "" : "CPU", row->cpu);
	else if (key == PMUTRACE_BY_CORE)
		pt_text_printf(name, "S%d-D%d-C%d", row->socket, row->die, row->core);
	else if (key == PMUTRACE_BY_SOCKET)
		pt_text_printf(name, "S%d", row->socket);
	else if (key == PMUTRACE_BY_CGROUP)
		pt_text_puts(name, *row->owner	  ? row->owner :
				   row->cgroup_id ? "(unnamed)" :
						    "(others)");
	else
		pt_text_printf(name, "%s-%d", row->owner, row->tid < 0 ? row->pid : row->tid);
}

void pt_layout_key(struct pt_layout *layout, const struct pmutrace_count *row)
{
	const char *separator = layout->options.separator;
	uint64_t time = layout->options.time_ns;
	uint32_t key = pt_stat_key(layout->stat);
	PT_AUTO_TEXT struct pt_text name = { 0 };
	struct pt_text *out = &layout->out;

	if (layout->json)
		pt_text_puts(out, time ? "{\"interval\" : " : "{");
	if (time)
		pt_text_printf(out, "%*" PRIu64 ".%09" PRIu64 "%s", layout->json ? 0 : 6,
			       time / PT_NS_PER_S, time % PT_NS_PER_S,
			       layout->json ? ", " : separator);
	if (!row || !key_names[key])
		return;

	/* Among rows by CPU, an event that counts for a whole core is named for that. */
	uint32_t shown = key == PMUTRACE_BY_CPU && row->core >= 0 ? PMUTRACE_BY_CORE : key;

	name_key(&name, shown, row, layout->json);
	if (name.failed)
		out->failed = true;
	else if (layout->json)
		pt_layout_member(layout, key_names[shown], name.data);
	else if (layout->csv)
		pt_layout_field(layout, name.data);
	else
		pt_layout_padded(layout, name.data, key > PMUTRACE_BY_SOCKET ? 24 : 10);
	if (is_summed(key) && layout->json)
		pt_text_printf(out, "\"aggregate-number\" : %u, ", row->sources);
	else if (is_summed(key))
		pt_text_printf(out, "%*u%s", layout->csv ? 0 : 3, row->sources, separator);
}
