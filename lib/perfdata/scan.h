/* SPDX-License-Identifier: MIT */
/* Going through the records of a file in the order in which they lie, and queueing them. */
#pragma once

#include "perfdata/header.h"
#include "perfdata/queue.h"

/* A sequence of records that arrives in pieces: the file, or what its compressed records hold. */
struct pt_feed {
	struct pt_block *block;
	size_t at; /* what comes before has been scanned */
	uint64_t payload; /* bytes that follow the last record without being part of its size */
	bool payload_is_tracing;
	bool searching; /* for a record, after damage */
};

struct pt_scan {
	struct pt_perf_input input;
	struct pt_perf_header header;
	struct pt_queue queue;
	struct pt_feed file, unpacked;
	uint64_t offset; /* of the next byte to read */
	void *zstd;
	struct pt_cursor packed; /* the part of a compressed record that is yet to be unpacked */
	uint64_t packed_offset;
	bool unpacking;
	bool hungry; /* the file's block holds no whole record that is yet to be scanned */
	uint64_t last_time, latest_time;
	uint64_t round_times[2]; /* latest_time as the last two rounds ended, newest first */
	uint64_t settled_time; /* no record that is yet to be scanned is earlier */
	uint64_t gaps; /* places where damage was skipped */
	bool seen_sample;
	bool ended;
};

/* Scan some more. Only between batches. A failure leaves the queue as good as it was. */
int pt_scan_step(struct pt_scan *scan, struct pmutrace_error **err);
void pt_scan_free(struct pt_scan *scan);

/* Make a failure say at which record of the block it happened. */
int pt_scan_locate(int rc, const struct pt_block *block, size_t at, struct pmutrace_error **err);
