/* SPDX-License-Identifier: MIT */
/*
 * A ledger keeps the CPU time that each process of a target has really used, and gives it out as
 * CPU_TIME records. It has two sources, each a lower bound, and takes the larger. A process's clock
 * is exact, but is gone as soon as the process is reaped. Switch records also cover one that lives
 * for less than the time between two readings, but miss the last part of its exit.
 */
#pragma once

#include "base/context.h"
#include "base/map.h"
#include "sampler/pending.h"
#include "sys/target.h"

struct pt_account {
	int32_t pid;
	uint32_t threads; /* that are known to run */
	bool has_origin;
	uint64_t origin; /* the reading of its clock that stands for no time used */
	uint64_t by_clock, by_switches, told;
	uint64_t gone_at; /* when its clock was found gone, or 0 */
};

/* What runs on one CPU, if it is a task of the target. */
struct pt_stretch {
	uint64_t since;
	int32_t tid; /* or 0 */
};

/* Starts zeroed, which is a ledger that is not kept. Any thread may call pt_ledger_read(). */
struct pt_ledger {
	bool kept;
	pthread_mutex_t lock;
	PT_VEC(struct pt_account) accounts;
	struct pt_map by_pid;
	PT_VEC(struct pt_stretch) cpus;
	pt_made_records made; /* not yet collected */
	bool paused; /* what the clocks gain now is not being sampled */
	bool no_memory;
};

void pt_ledger_init(struct pt_ledger *ledger);
/* Begin a run, in which only the time from now on counts. threads are the target's. */
void pt_ledger_start(struct pt_ledger *ledger, const pt_places *threads);
/* Take note of a record that is about to be delivered; most types are ignored. */
void pt_ledger_observe(struct pt_ledger *ledger, const struct pmutrace_record *record);
/* Switch records were lost or turned off, so what runs on each CPU is no longer known. */
void pt_ledger_lose_track(struct pt_ledger *ledger);
/* Make records, with that time, of all that has not been told. The last of a run stops the clocks.
 */
void pt_ledger_read(struct pt_ledger *ledger, uint64_t time, bool last);
/* Move those records to the queue. Every record before the time has been observed. */
int pt_ledger_collect(struct pt_ledger *ledger, uint64_t observed, struct pt_pending *pending,
		      struct pmutrace_error **err);
/* Takes no lock, so it is safe in a forked child. */
void pt_ledger_done(struct pt_ledger *ledger);
