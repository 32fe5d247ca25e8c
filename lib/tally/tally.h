/* SPDX-License-Identifier: MIT */
/* The inside of a tally. */
#pragma once

#include <pmutrace/tally.h>

#include "event/events.h"
#include "bpf/sums.h"
#include "sys/target.h"

/* One for each of the events' attrs. */
struct pt_tally_source {
	struct pt_attr attr;
	int program; /* -1 if it only counts: a tracepoint's program is not attached to its events
		      */
};

/* One open event. Those of a place are together, in the order of their attrs. */
struct pt_tally_site {
	uint32_t source;
	int32_t cpu;
	int fd; /* -1 once its CPU has gone offline */
	uint64_t reading[PT_BPF_READING];
};

/* An event that is always enabled on a CPU. Its time stops for good if the CPU goes offline. */
struct pt_tally_watch {
	int32_t cpu;
	int fd;
};

struct pt_tally_event {
	struct pmutrace_tally_totals shown; /* with the last read */
	struct pmutrace_tally_totals cleared; /* all that came before the last clear */
	uint64_t lost; /* since the open */
};

struct pmutrace_tally {
	struct pmutrace_events *events;
	struct pmutrace_target *target;
	struct pt_bpf bpf;
	struct pt_sums table;
	struct pt_tally_source *sources;
	struct pt_tally_event *totals;
	PT_VEC(struct pt_tally_site) sites;
	PT_VEC(struct pt_tally_watch) watches;
	bool running;
};

/* Open every event that can run at the place, unless the place has gone. */
int pt_tally_open_place(struct pmutrace_tally *tally, const struct pt_place *place,
			struct pmutrace_error **err);
/* These two apply to the sites from that index on. */
int pt_tally_control(struct pmutrace_tally *tally, size_t from, bool on,
		     struct pmutrace_error **err);
void pt_tally_close_sites(struct pmutrace_tally *tally, size_t from);
int pt_tally_read_sites(struct pmutrace_tally *tally, struct pmutrace_error **err);
/* Open the events on the target's CPUs where they are not open, or have died with the CPU. */
int pt_tally_follow_cpus(struct pmutrace_tally *tally, struct pmutrace_error **err);
/* Load a program for each source, and hook those of tracepoints. */
int pt_tally_load(struct pmutrace_tally *tally, const struct pmutrace_filter *filter,
		  const pt_places *places, struct pmutrace_error **err);

static inline const char *pt_tally_name(const struct pmutrace_tally *tally, uint32_t source)
{
	uint32_t event = tally->events->attrs.items[source].event;

	return event == PT_NONE ? "a group's leader" : tally->events->events.items[event].name;
}
