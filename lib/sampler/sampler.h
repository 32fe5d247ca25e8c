/* SPDX-License-Identifier: MIT */
/* The inside of a sampler. */
#pragma once

#include <pmutrace/sampler.h>

#include "attach/attach.h"
#include "attach/gate.h"
#include "record/perf/sample.h"
#include "base/merge.h"

struct pt_ring {
	struct perf_event_mmap_page *page;
	const uint8_t *data;
	uint64_t tail, head; /* head is as it was when last looked at */
	int fd; /* of the event that it was mapped through */
	bool owns_fd; /* that event has died with its CPU, and is kept for the ring's sake */
	int32_t cpu; /* or -1 for a thread's */
};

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

/* Records of the names and mappings that /proc showed, waiting to be read. Starts zeroed. */
struct pt_census {
	PT_VEC(struct pmutrace_record) records;
	size_t next;
	struct pt_arena arena;
};

struct pmutrace_sampler {
	struct pmutrace_reader reader;
	struct pmutrace_events *events;
	struct pmutrace_target *target;
	struct pt_gate *gate;
	uint32_t flags;
	pid_t owner; /* a forked child has the descriptors, but not the rings */

	struct pt_attach attach; /* its one helper carries the side band */
	pthread_mutex_t lock; /* keeps a stop on another thread from the groups while they grow */
	uint64_t next_follow_ns; /* when to look for CPUs that came or went, by the coarse clock */
	uint64_t lost_earlier; /* by events that have been closed */

	PT_VEC(struct pt_ring) rings;
	struct pt_map ring_index; /* from a CPU, or from a thread if each has its own */
	struct pt_map
		polled; /* the pairs of a task and a CPU that have a descriptor in the epoll set */
	size_t ring_size;
	size_t live; /* the places that may still give records */
	int end_fd; /* an eventfd, readable while no more records will come */
	bool running, stopped; /* atomic */

	struct pt_census census;
	struct pt_decoder decoder;
	struct pt_shape shapes[PT_SHAPES]; /* the latest, by the low bits of their ids */
	pt_merge heads; /* of the rings that have records up to their head */
	uint64_t horizon; /* every record up to this time was in its ring when heads was made */
	uint8_t *whole; /* for a record that wraps around the end of its ring */
	uint64_t time; /* the latest delivered */
	uint64_t samples, late;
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
/* Refuse a call from a forked child. */
int pt_sampler_check_owner(const struct pmutrace_sampler *sampler, struct pmutrace_error **err);

/* Add what /proc shows of the target's tasks, all at that time. */
int pt_census_take(struct pt_census *census, struct pmutrace_context *ctx,
		   const struct pmutrace_target *target, uint64_t time,
		   struct pmutrace_error **err);
void pt_census_free(struct pt_census *census);
