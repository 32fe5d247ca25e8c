/* SPDX-License-Identifier: MIT */
/* Reading sources into a timeline: their records merged by time, and their samples' stacks named.
 */
#pragma once

#include "timeline/timeline.h"

struct pt_walk;

struct pt_walk_options {
	struct pmutrace_reader *const *readers;
	size_t reader_count;
	/* Files are read through clones where that is possible, and their readers stay as they are.
	 */
	bool clones;
	/* The caller can start again, so perf.data is not first searched for losses, which are
	 * rare. */
	bool may_restart;
	struct pt_timeline_options timeline; /* with no stacks, none is named */
	uint64_t clock_hz;
};

/* Keeps the readers alive. Refuses sources that are not on one clock. */
int pt_walk_new(const struct pt_walk_options *options, struct pt_walk **walk,
		struct pmutrace_error **err);
/*
 * Take a bounded number of records, and set *done after the last. If live sources have none, wait
 * for some for up to timeout_ms.
 */
int pt_walk_step(struct pt_walk *walk, int32_t timeout_ms, bool *done, struct pmutrace_error **err);
/* The reader that a record which the listener is told of came from. */
const struct pmutrace_reader *pt_walk_reader(const struct pt_walk *walk);
/* With what the readers' selections have added to it. */
const struct pt_timeline_choice *pt_walk_choice(const struct pt_walk *walk);
uint64_t pt_walk_records(const struct pt_walk *walk);
/* A loss came that was not searched for, so what was told may be wrong. Walk again without
 * may_restart. */
bool pt_walk_must_restart(const struct pt_walk *walk);
/* Whether salvage passed over a part of a file. */
bool pt_walk_damaged(const struct pt_walk *walk);
const struct pt_timeline_facts *pt_walk_facts(const struct pt_walk *walk);
void pt_walk_free(struct pt_walk *walk);
