// SPDX-License-Identifier: MIT
/* Names for the events of a file that gives none, spelt as perf shows them. */
#include <inttypes.h>

#include "perfdata/header.h"

static const char *const hardware[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};
static const char *const software[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
};

static void add_modifiers(const struct pt_attr *attr, struct pt_text *name)
{
	bool narrowed = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	/* perf leaves guests out unasked only if the name has none of the other modifiers. */
	bool sides = attr->exclude_host || attr->exclude_guest == (narrowed || attr->precise_ip);
	const bool shown[] = {
		narrowed && !attr->exclude_kernel,
		narrowed && !attr->exclude_user,
		narrowed && !attr->exclude_hv,
		attr->precise_ip > 0,
		attr->precise_ip > 1,
		attr->precise_ip > 2,
		sides && !attr->exclude_host,
		sides && !attr->exclude_guest,
	};
	size_t bare = name->size;

	for (size_t i = 0; i < PT_COUNT(shown); i++)
		if (shown[i])
			pt_text_printf(name, "%s%c", name->size == bare ? ":" : "", "kuhpppHG"[i]);
}

void pt_perf_default_name(const struct pt_attr *attr, struct pt_text *name)
{
	if (attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config < PT_COUNT(hardware))
		pt_text_puts(name, hardware[(uint32_t)attr->config]);
	else if (attr->type == PERF_TYPE_SOFTWARE && attr->config < PT_COUNT(software))
		pt_text_puts(name, software[attr->config]);
	else if (attr->type == PERF_TYPE_RAW)
		pt_text_printf(name, "r%" PRIx64, attr->config);
	else
		pt_text_printf(name, "type%u/config=%#" PRIx64 "/", attr->type, attr->config);
	add_modifiers(attr, name);
}
