/* SPDX-License-Identifier: MIT */
/* The inside of a sampler. */
#pragma once

#include <pmutrace/sampler.h>

#include "attach/attach.h"
#include "attach/gate.h"
#include "base/merge.h"
#include "record/perf/sample.h"
#include "sampler/family.h"
#include "sampler/ledger.h"
#include "sampler/notes.h"

/* A record gets its time before it is in its ring. This long after, it is taken to be there. */
#define PT_SETTLE_NS 2000000

/* What is needed to decode an event's samples, if they have only fields of a fixed size. */
struct pt_shape {
	uint64_t header;
	uint64_t id;
	uint64_t period;
	struct {
		uint16_t type, flags;
		uint32_t event;
	} kind; /* as these lie in a record */
	uint32_t size;
	uint16_t period_at, cpu_at; /* 0 if absent */
};
#define PT_SHAPES 64

/* The thread that empties the rings. The sampler's lock guards the last two members. */
struct pt_drain {
	pthread_t thread;
	bool started, failed;
	int ready_fd, quit_fd; /* eventfds that wake the reader, and the thread */
	bool quits;
	size_t bytes; /* that wait for the reader */
};

struct pmutrace_sampler {
	struct pmutrace_reader reader;
	struct pmutrace_events *events;
	struct pmutrace_target *target;
	struct pt_gate *gate;
	struct pt_family family;
	uint32_t flags;
	pid_t owner; /* a forked child has the descriptors, but not the rings */

	bool has_filter, has_stacks;
	bool prompt; /* the reader is woken by a count of samples */
	/* It may use BPF where the caller has not asked for any, and then whether it does. */
	bool may_use_bpf, by_cpu, live_stacks;
	uint32_t stack_size; /* the most that a sample has */

	struct pt_attach attach;
	/* Helpers, or PT_NONE: for the notes of BPF programs, and for switches that only time
	 * tasks. */
	uint32_t notes, timer;
	pthread_mutex_t
		lock; /* for the groups and rings, which grow while other threads use them */
	uint64_t next_follow_ns; /* when to look for CPUs that came or went, by the coarse clock */
	uint64_t lost_earlier; /* by events that have been closed */

	pt_rings rings;
	struct pt_map ring_index; /* from a CPU, or from a thread if each has its own */
	struct pt_map
		polled; /* the pairs of a task and a CPU that have a descriptor in the epoll set */
	size_t page_size, ring_size;
	uint64_t window; /* where the bytes that the reader sees of a ring wrap */
	int rings_fd; /* an epoll set: the thread's, or else the reader's own */
	struct pt_drain drain;
	size_t live; /* the places that may still give records; atomic */
	int end_fd; /* an eventfd, readable while no more records will come */
	bool running, stopped; /* atomic */

	uint64_t stop_time; /* atomic; 0 if unknown */
	bool in_run; /* the records that end it have yet to be made */

	struct pt_pending pending;
	struct pt_ledger ledger;
	uint64_t next_reading_ns,
		switches; /* of the ledger; and the timer's records since the last */
	struct pt_exits exits;
	uint8_t *stacks; /* those that came in notes, for one batch */
	size_t stacks_used;
	struct pt_decoder decoder;
	struct pt_shape shapes[PT_SHAPES]; /* the latest, by the low bits of their ids */
	pt_merge heads; /* of the rings that have records up to their head */
	uint64_t horizon; /* every record up to this time was in its ring when heads was made */
	uint8_t *whole; /* for a record that wraps around the end of its ring */
	uint64_t time; /* the latest delivered */
	uint64_t samples, late, filtered_here;
};

/* Set up the attachment, with the attrs to sample. */
int pt_sampler_plan(struct pmutrace_sampler *sampler,
		    const struct pmutrace_sampler_options *options, struct pmutrace_error **err);
/* Open the events and map the rings. */
int pt_sampler_connect(struct pmutrace_sampler *sampler,
		       const struct pmutrace_sampler_options *options, struct pmutrace_error **err);
/* Take in the CPUs that have come online. It may move the rings. */
int pt_sampler_follow_cpus(struct pmutrace_sampler *sampler, struct pmutrace_error **err);
/* Add up the kernel's counts of lost records, of all groups or only of the dead ones. */
int pt_sampler_read_losses(const struct pmutrace_sampler *sampler, bool only_dead, uint64_t *lost,
			   struct pmutrace_error **err);
void pt_sampler_unmap(struct pmutrace_sampler *sampler);
/* Tell the reader and the decoder about the machine and the events that were opened. */
int pt_sampler_describe(struct pmutrace_sampler *sampler, struct pmutrace_error **err);
/* Tell the decoder the ids that a group's records carry. */
int pt_sampler_learn_ids(struct pmutrace_sampler *sampler, const struct pt_attach_group *group,
			 struct pmutrace_error **err);

int pt_sampler_read(struct pmutrace_reader *reader, struct pmutrace_record *records,
		    size_t capacity, int32_t timeout_ms, size_t *count,
		    struct pmutrace_error **err);
int pt_sampler_update_totals(struct pmutrace_reader *reader, struct pmutrace_error **err);

static inline int pt_sampler_check_owner(const struct pmutrace_sampler *sampler,
					 struct pmutrace_error **err)
{
	if (sampler->owner == getpid())
		return 0;
	return pt_fail(err, PMUTRACE_E_INVALID,
		       "a forked child can only free its parent's sampler");
}

/* Whether the kernel would have no room for a switch record, with that of a loss before it. */
static inline bool pt_ring_is_full(const struct pmutrace_sampler *sampler,
				   const struct pt_ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) - ring->page->data_tail >
	       sampler->ring_size - 128;
}

/* Make an eventfd, and add it to an epoll set. If the set is -1, errno says why. */
int pt_sampler_watch_flag(int poll_fd, int *flag, struct pmutrace_error **err);
/* Wait on either epoll set, and stop watching tasks that have exited. 1 for a signal. */
int pt_sampler_await(struct pmutrace_sampler *sampler, int poll_fd, int timeout_ms,
		     struct pmutrace_error **err);

int pt_drain_start(struct pmutrace_sampler *sampler, struct pmutrace_error **err);
/* Bring all that the kernel has written into the reader's view of each ring. */
int pt_drain_collect(struct pmutrace_sampler *sampler, struct pmutrace_error **err);
void pt_drain_done(struct pmutrace_sampler *sampler);

/* The time for a record that is made now. */
uint64_t pt_sampler_now(const struct pmutrace_sampler *sampler);
/* Queue what is known of the target at the start of a run, and what is to be said at its end. */
int pt_run_begin(struct pmutrace_sampler *sampler, uint64_t time, struct pmutrace_error **err);
int pt_run_end(struct pmutrace_sampler *sampler, struct pmutrace_error **err);
/* Read the ledger if that is due, and queue its records. */
int pt_run_keep_ledger(struct pmutrace_sampler *sampler, bool ended, struct pmutrace_error **err);
/* Count a record of the timer, which is turned off for a while if there are too many. */
void pt_run_count_switch(struct pmutrace_sampler *sampler);

/* Add the names and mappings of those threads, or with NULL of all, at that time. */
int pt_census_take(struct pt_pending *pending, const pt_places *threads, uint64_t time,
		   struct pmutrace_error **err);
