/* SPDX-License-Identifier: MIT */
/* The result of resolving: what counters, samplers and tallies open. */
#pragma once

#include <pmutrace/events.h>

#include "base/arena.h"
#include "base/context.h"
#include "base/map.h"
#include "base/perf_abi.h"
#include "base/vec.h"
#include "catalog/builtin.h"
#include "sys/cpuset.h"

/* What an event string or a PMU says that has no bit in the attr. */
enum pt_mark {
	PT_MARK_PRECISE_MAX = 1 << 0, /* :P */
	PT_MARK_SAMPLE_READ = 1 << 1, /* :S */
	PT_MARK_WEAK_GROUP = 1 << 2, /* :W, so the group may be split */
	PT_MARK_BPF_COUNTER = 1 << 3, /* :b */
	PT_MARK_PERCORE = 1 << 4,
	PT_MARK_PER_PKG = 1 << 5,
	PT_MARK_SNAPSHOT = 1 << 6, /* a level, not a running total */
	PT_MARK_CORE = 1 << 7, /* on a core PMU */
	PT_MARK_HYBRID = 1 << 8, /* counts only while on one of several core types: see cpus */
	PT_MARK_UNCORE = 1 << 9, /* has no task; opens only on cpus */
	PT_MARK_IMPLIED =
		1 << 10, /* a leader that the kernel needs: open it, but it has no event */
	/* Those above are PMUTRACE_ATTR_* too; those below are private. */
	PT_MARK_PERIOD_GIVEN = 1 << 16, /* by period= or freq= in the string, not by a vendor */
	PT_MARK_SLOTS = 1 << 17, /* Intel's slots, which must lead its top-down events */
	PT_MARK_TOPDOWN = 1 << 18, /* opens only under slots, even if its group is split */
	PT_MARK_SOME_CORES = 1 << 19, /* it names no PMU, yet not every core type has it */
	PT_MARK_SOFTWARE = 1 << 20, /* it needs no hardware counter, so it may join any group */
	PT_MARK_HITS =
		1 << 21, /* a tracepoint, probe or breakpoint: by default each hit is sampled */
	PT_MARK_KERNEL_ONLY = 1 << 22, /* with exclude_kernel it would never count */
	PT_MARK_CHOSEN_CPUS = 1 << 28, /* by cpu=: even a task is counted only while on cpus */
};

enum pt_probe_type {
	PT_PROBE_USER,
	PT_PROBE_USER_RETURN,
	PT_PROBE_USDT,
	PT_PROBE_KERNEL,
	PT_PROBE_KERNEL_RETURN,
};

/* A probe as it was written. What it means depends on the target, so attaching finds that out. */
struct pt_probe_spec {
	enum pt_probe_type kind;
	const char *path; /* NULL in the kernel */
	const char *provider; /* NULL but for USDT */
	const char *function; /* or a USDT probe's name */
};

/* One attr. An event has several if it expands to boxes or core types. */
struct pt_event_attr {
	/* What the string says, with a vendor's default period. Openers amend a copy. */
	struct pt_attr attr;
	uint32_t event; /* index of the event that it adds to; PT_NONE with PT_MARK_IMPLIED */
	uint32_t leader; /* index of its group's leader, or its own; a group is contiguous */
	uint32_t marks;
	enum pt_tool tool;
	const char *pmu; /* "" if no PMU in sysfs has its type */
	const struct pt_cpuset *cpus; /* NULL if it can count on any */
	const char *cpu_list; /* the same as text; "" for any */
	const char *chosen_cpus; /* the list that cpu= gave, of which cpus is a part; or NULL */
	double ratio_to_prev; /* the term of that name, or 0 */
	const char *source;
	const char *tracepoint; /* "system:name" if it was found in tracefs, or NULL */
	double scale;
	const char *unit;
	const struct pt_probe_spec *probe; /* or NULL; its attr is a tracepoint's, with no id yet */
};

/* One event as the caller asked for it, and so one row of a totals read. */
struct pt_event {
	const char *name; /* as written, or from name=; a tracepoint wildcard gives one a match */
	double scale;
	const char *unit;
};

/* It never changes once resolved, so any thread may read it. */
struct pmutrace_events {
	struct pt_refs refs;
	struct pmutrace_context *ctx;
	PT_VEC(struct pt_event) events;
	PT_VEC(struct pt_event_attr) attrs;
	struct pt_arena arena;
};

static inline struct pmutrace_events *pt_events_ref(const struct pmutrace_events *events)
{
	struct pmutrace_events *shared = (struct pmutrace_events *)events;

	pt_refs_get(&shared->refs);
	return shared;
}

static inline void pt_events_free_at(struct pmutrace_events **events)
{
	pmutrace_events_free(*events);
}
#define PT_AUTO_EVENTS PT_CLEANUP(pt_events_free_at)
