/* SPDX-License-Identifier: MIT */
/* The inside of a tally. */
#pragma once

#include <pmutrace/tally.h>

#include "attach/attach.h"
#include "bpf/sums.h"
#include "tally/scope.h"

/* What one of the attachment's descriptors has counted: its value, enabled time and running time.
 */
struct pt_tally_reading {
	uint64_t now[PT_BPF_READING];
	uint64_t earlier[PT_BPF_READING]; /* by the events that it replaced, which died with their
					     CPU */
	uint32_t replaced; /* how many of those there were */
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
	struct pt_attach attach;
	/* For each attr, the program on its events; -1 if they only count, as a tracepoint's do. */
	int *programs;
	struct pt_tally_scope scope;
	PT_VEC(struct pt_tally_reading) readings;
	struct pt_tally_event *totals;
	uint64_t gaps_cleared; /* the attachment's, at the last clear */
	bool running;
};

/* Load a program for each attr, and hook those of tracepoints. */
int pt_tally_load(struct pmutrace_tally *tally, const struct pmutrace_filter *filter,
		  struct pmutrace_error **err);
/* The attachment's hook, which gives a new descriptor its program and makes its task a member. */
int pt_tally_opened(struct pt_attach *attach, uint32_t event, int fd, const struct pt_place *place,
		    struct pmutrace_error **err);
/* Read the events' own counts, and take in the CPUs that have come online. */
int pt_tally_update(struct pmutrace_tally *tally, struct pmutrace_error **err);
