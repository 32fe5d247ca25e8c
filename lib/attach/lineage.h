/* SPDX-License-Identifier: MIT */
/*
 * Finding out which events a new thread has inherited. No call tells that, and neither does a fork
 * record, which is written well after the events were copied. So each opening on a thread is put
 * between two tags: events that are inherited with the others, and that write a record whenever
 * a thread that has them gets a CPU. One that shows the closing tag has all of the events. One that
 * shows only the opening tag was forked in the middle. One that has run and shows neither has none.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "sys/cpuset.h"
#include "sys/kernel.h"

/* A thread was seen to carry a tag. */
struct pt_sighting {
	int32_t tid;
	uint32_t opening; /* the caller's number for it */
	bool whole; /* it has the closing tag too */
	bool noted; /* for the caller's use */
};

struct pt_lineage_ring {
	int cpu, fd;
	struct perf_event_mmap_page *page; /* or NULL */
	size_t size; /* of its data */
};

struct pt_lineage_tag {
	int fd;
	uint32_t opening;
};

/* Starts zeroed. */
struct pt_lineage {
	const struct pmutrace_context *ctx;
	PT_VEC(struct pt_lineage_ring) rings; /* one for each online CPU */
	PT_VEC(struct pt_lineage_tag) tags; /* in the order of their openings' numbers */
	struct pt_map
		tag_ids; /* from an event's id to twice its opening, plus 1 for a closing tag */
	PT_VEC(struct pt_sighting) sightings;
	struct pt_map sighted; /* from a thread and an opening to its sighting */
	bool lost; /* a ring has been full, so a missing sighting proves nothing */
};

/* These return 0 or -errno. */
int pt_lineage_open(struct pt_lineage *lineage, const struct pmutrace_context *ctx);
/* Put a tag on a thread. No opening's number may be below that of an earlier call. */
int pt_lineage_tag(struct pt_lineage *lineage, int32_t tid, uint32_t opening, bool closing);
/* Add what the rings hold to the sightings. */
int pt_lineage_collect(struct pt_lineage *lineage);

void pt_lineage_untag(struct pt_lineage *lineage, uint32_t opening);
void pt_lineage_done(struct pt_lineage *lineage);
