/* SPDX-License-Identifier: MIT */
/* The inside of regions. Each thread has a strand too, which it finds through the handle's key. */
#pragma once

#include <pmutrace/counters.h>
#include <pmutrace/marks.h>
#include <pmutrace/regions.h>

#include "base/intern.h"
#include "metric/metrics.h"
#include "region/ledger.h"

/* The number of the path that takes the calls of all those past the limits. */
#define PT_OVERFLOW_PATH 0

/* One event, or with no events the elapsed time. */
struct pt_region_event {
	const char *name, *unit;
	double scale;
	const char *reason; /* why it cannot be counted, or NULL */
	uint64_t inner_cost; /* what an empty region counts */
	uint64_t outer_cost; /* what an empty region adds to the one around it */
};

/* Only the members below the lock change once it is open. */
struct pmutrace_regions {
	struct pt_refs refs; /* the caller's, and one for each strand that it has opened */
	pthread_key_t key;
	bool has_key;
	uint32_t every;
	size_t width; /* the number of events */
	struct pt_region_event *columns;
	struct pmutrace_events *events; /* NULL for time alone */
	struct pmutrace_metrics *metrics; /* or NULL */
	struct pmutrace_marks *marks; /* NULL unless a recording listens */
	uint32_t max_paths;
	pid_t owner;
	struct pt_arena arena;

	/* Taken before a strand's lock, and never on the way through a region that is known. */
	pthread_mutex_t lock;
	struct pt_intern paths;
	struct pmutrace_strand *strands; /* a list */
	struct pt_ledger ended; /* what the strands that are gone had counted */
	uint64_t unfinished; /* the regions that were open when their strands ended */
};

/* A name under a parent, as one strand has met it. Node 0 is the root, and node 1 the overflow. */
struct pt_region_node {
	const char *name;
	uint32_t parent;
	uint32_t path;
	uint32_t last_child; /* the one that was begun last, which is usually the next too; or 0 */
	uint32_t countdown; /* calls to skip before one is measured */
	struct pt_region_entry *entry; /* the calls since the last table */
	uint64_t *last_totals; /* of the last call that was measured; they stand in for skipped ones
				*/
};

/* One event's state in a region that is open. */
struct pt_region_lap {
	uint64_t raw, enabled_ns, running_ns; /* the reading at the begin */
	uint64_t cost; /* of measuring the regions inside it so far */
	uint64_t inside; /* the totals of those regions */
};

struct pt_region_frame {
	uint32_t node;
	bool measured;
	bool guessed; /* a region inside it was not measured */
	struct pt_region_lap laps[]; /* one for each event */
};

struct pmutrace_strand {
	struct pmutrace_regions *regions;
	struct pmutrace_counters
		*counters; /* NULL for time alone, and while they cannot be opened */
	struct pmutrace_count
		*rows; /* the last reading; with time alone only the raw field is used */
	clockid_t thread; /* the one that the counters count, as pt_this_thread() gave it */
	int32_t tid;
	bool pinned; /* it is a thread's own, and so never runs on another */

	char *frames; /* the open regions, outermost first; frame 0 stands for the root */
	size_t frame_size;
	uint32_t depth, frame_count;
	uint64_t unrecorded; /* open regions beyond the innermost frame, which have none */
	struct pt_map children; /* from a hash of a parent and a name to a node */
	struct pt_arena arena;

	/* Guards the nodes' entries, and the growth of the nodes, against the maker of a table. */
	pthread_mutex_t lock;
	PT_VEC(struct pt_region_node) nodes;

	/* Under the regions' lock. */
	struct pt_ledger banked; /* what tables have taken from the nodes since the last reset */
	struct pmutrace_strand *next, **link;
};

/* strand.c */

/* Make a strand for the calling thread and add it to the list. Its counters are not open yet. */
int pt_strand_new(struct pmutrace_regions *regions, struct pmutrace_strand **strand,
		  struct pmutrace_error **err);
int pt_strand_open_counters(struct pmutrace_strand *strand, struct pmutrace_error **err);
/* The node of a name under a parent, which is made if need be; PT_NONE if memory ran out. */
uint32_t pt_strand_add_node(struct pmutrace_strand *strand, uint32_t parent, const char *name);
/* The same, but PT_NONE if it is not there. */
uint32_t pt_strand_find_node(const struct pmutrace_strand *strand, uint32_t parent,
			     const char *name);
/* Make room for one more frame. False if memory ran out. */
bool pt_strand_grow_frames(struct pmutrace_strand *strand);
/* Move the nodes' counts to the strand's ledger, under the regions' lock. False if memory ran out.
 */
bool pt_strand_bank(struct pmutrace_strand *strand);
/* Give its counts to the regions, and release it. */
void pt_strand_retire(struct pmutrace_strand *strand);
/* Release it, without a lock and without keeping its counts. */
void pt_strand_destroy(struct pmutrace_strand *strand);

#define PT_OVERFLOW_NODE 1

/*
 * Tells threads apart with no system call. A pthread_t cannot, since the next thread to start gets
 * that of one which has exited. The id of a thread's CPU clock is made from its tid.
 */
static inline clockid_t pt_this_thread(void)
{
	clockid_t clock = 0;

	pthread_getcpuclockid(pthread_self(), &clock);
	return clock;
}

static inline struct pt_region_frame *pt_strand_frame(const struct pmutrace_strand *strand,
						      uint32_t depth)
{
	return (struct pt_region_frame *)(strand->frames + depth * strand->frame_size);
}
