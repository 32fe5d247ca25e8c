/* SPDX-License-Identifier: MIT */
/*
 * The vendor events and metrics of a context's CPU, from its stack of sources.
 *
 * Every function that takes a context takes its lock. What it gives lasts as long as the context
 * and never changes. Strings are never NULL; one that is absent is empty.
 */
#pragma once

#include <string.h>

#include "base/context.h"

/* Where an entry is meant to be counted. */
struct pt_catalog_unit {
	const char *pmu; /* such as "cpu_atom" or "uncore_cha", for every box; empty: core PMUs */
	const char *compat; /* a pattern for the PMU's identifier file */
};

struct pt_catalog_event {
	const char *name; /* in lower case */
	struct pt_catalog_unit where;
	const char *terms; /* "event=0xd1,umask=0x20", never with the period */
	const char *unit;
	double scale; /* 0 if the source gives none: then a sysfs alias of this name may */
	uint64_t period; /* the default for sampling, or 0 */
	double latency; /* the mean retirement latency in cycles, if has_latency */
	bool has_latency;
	bool per_pkg;
	bool deprecated;
	/* The source cut values to 32 bits: refuse the entry if a term's format is wider. */
	bool cut_to_32_bits;
	const char *description;
	const char *topic;
	const char *source; /* the path of the catalog, a buffer's name, or "perf list -j" */
	const char *file; /* the JSON file within the source, such as "x86/skylakex/cache.json" */
	/* If not empty, the entry cannot be used; see pt_catalog_event_fail(). */
	const char *error;
	int error_code;
};

struct pt_catalog_metric {
	const char *name; /* as the source spells it */
	struct pt_catalog_unit where;
	const char *expression;
	const char *threshold;
	const char *groups; /* separated by ';' */
	const char *constraint; /* such as "NO_GROUP_EVENTS_NMI" */
	const char *unit;
	double scale; /* 1 if the source gives none */
	const char *description;
	const char *source;
	const char *file;
	const char *error; /* if not empty, why the entry cannot be used */
};

/* The folder of the kernel's tree whose metrics are for every CPU of every architecture. */
#define PT_CATALOG_COMMON "common/"

static inline bool pt_catalog_metric_is_common(const struct pt_catalog_metric *metric)
{
	return !strncmp(metric->file, PT_CATALOG_COMMON, strlen(PT_CATALOG_COMMON));
}

/*
 * The entries for a name, in any case, from the first source that knows it; none is not a failure.
 * There is one for each unit that has the name. Never runs perf, but once perf has run, its
 * answers come last.
 */
int pt_catalog_find(struct pmutrace_context *ctx, const char *name,
		    const struct pt_catalog_event **entries, size_t *count,
		    struct pmutrace_error **err);

/*
 * The last resort: as pt_catalog_find(), but in the output of `perf list -j`, which is run at most
 * once, and only if the context has PMUTRACE_CONTEXT_RUN_PERF. If perf cannot be used the call
 * succeeds with no entries, and *cause gets a new error for pt_error_cause(); otherwise NULL.
 */
int pt_catalog_ask_perf(struct pmutrace_context *ctx, const char *name,
			const struct pt_catalog_event **entries, size_t *count,
			struct pmutrace_error **cause, struct pmutrace_error **err);

/* Fail with the entry's own error, naming its source, its file and itself. */
int pt_catalog_event_fail(const struct pt_catalog_event *entry, struct pmutrace_error **err);
/* Put the same names before an error that was just stored, such as "unknown term". */
void pt_catalog_event_blame(const struct pt_catalog_event *entry, struct pmutrace_error **err);

/*
 * Whether an entry counts on this PMU. alias and identifier are the text of the PMU's sysfs files
 * of those names, or NULL.
 */
bool pt_catalog_applies(const struct pt_catalog_unit *where, const char *pmu, const char *alias,
			const char *identifier, bool is_core);

/*
 * Visit every event that pt_catalog_find() would give, whether or not this machine has its PMU.
 * Stops at the first result that is not 0, and returns it.
 */
int pt_catalog_each_event(struct pmutrace_context *ctx,
			  int (*visit)(void *data, const struct pt_catalog_event *entry),
			  void *data, struct pmutrace_error **err);

/*
 * Every metric, sorted by name without case. A name comes from the first source that knows it, once
 * for each unit. A call after a source was added gives a new array; the old one stays valid.
 */
int pt_catalog_metrics(struct pmutrace_context *ctx, const struct pt_catalog_metric **metrics,
		       size_t *count, struct pmutrace_error **err);

/* Grows whenever an answer may have changed, so a cache of answers can compare it. */
size_t pt_catalog_generation(struct pmutrace_context *ctx);

/* Whether any source has a table for this CPU, for the hint of an unknown name. Reads nothing. */
bool pt_catalog_has_table(struct pmutrace_context *ctx);

/* Whether a key of a map file, a pattern or an arm64 MIDR, covers a CPU: strcmp_cpuid_str(). */
bool pt_catalog_cpu_matches(const char *key, const char *cpuid);
