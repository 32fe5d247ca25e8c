/* SPDX-License-Identifier: MIT */
/*
 * Counters, a sampler and a tally behind one interface, so that a scenario runs through each.
 */
#pragma once

#include "actor.h"

enum meter_kind {
	METER_COUNTERS,
	METER_SAMPLER,
	METER_TALLY,
	METER_KINDS
};

struct meter {
	enum meter_kind kind;
	struct pmutrace_counters *counters;
	struct pmutrace_sampler *sampler;
	struct pmutrace_tally *tally;
	uint64_t samples; /* of the first event, so far */
};

/* What the first event has counted. */
struct meter_reading {
	uint64_t count;
	bool incomplete; /* the result says that part of the target was missed */
	char name[128];
};

/* The call that most scenarios count. */
#define METER_CALLS "syscalls:sys_enter_getppid"

/* Skip unless this machine lets that kind count METER_CALLS. */
void meter_need(enum meter_kind kind);
/* A failure goes to test_error. */
int meter_open(struct meter *meter, enum meter_kind kind, const struct pmutrace_events *events,
	       const struct pmutrace_target *target);
void meter_start(struct meter *meter);
/* Open and start. */
struct meter meter_begin(enum meter_kind kind, const char *events,
			 const struct pmutrace_target *target);
/* Read while it runs, which is when CPUs that have come online are taken in. */
void meter_poll(struct meter *meter);
/* Stop, read and free. Nothing may have been lost. */
struct meter_reading meter_finish(struct meter *meter);
