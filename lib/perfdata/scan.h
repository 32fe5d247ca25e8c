/* SPDX-License-Identifier: MIT */
/* Going through the records of a recording in the order in which they lie, and queueing them. */
#pragma once

#include "perfdata/deferred.h"
#include "perfdata/header.h"
#include "perfdata/queue.h"

/* A sequence of records that arrives in pieces: a file, or what its compressed records hold. */
struct pt_feed {
	struct pt_block *block;
	size_t at; /* what comes before has been scanned */
	uint64_t payload; /* bytes that follow the last record without being part of its size */
	bool payload_is_tracing;
	bool searching; /* for a record, after damage */
};

/*
 * One file of a recording, and how far it has been scanned. A round is one pass of perf over the
 * kernel's rings, after which it writes a FINISHED_ROUND record.
 */
struct pt_file_scan {
	struct pt_perf_file file;
	struct pt_feed plain, unpacked;
	uint64_t offset; /* of the next byte to read */
	void *zstd;
	struct pt_cursor packed; /* the part of a compressed record that is yet to be unpacked */
	uint64_t packed_offset;
	bool unpacking;
	bool in_frame; /* of zstd, whose checksum is still to come */
	bool hungry; /* the plain feed's block holds no whole record that is yet to be scanned */
	bool ended;
	uint64_t last_time, latest_time;
	uint64_t round_times[2]; /* latest_time as the last two rounds ended, newest first */
	uint64_t settled_time; /* no record that is yet to be scanned is earlier */
};

struct pt_scan {
	struct pt_perf_input input; /* the file with the header */
	struct pt_perf_header header;
	struct pt_queue queue;
	struct pt_deferred deferred;
	PT_VEC(struct pt_file_scan)
	files; /* the input first; none is added once the scan has begun */
	/* Records that stand for the header are taken once, though the scan may start again. */
	uint64_t header_records_met, header_records_taken;
	uint64_t settled_time; /* the least of the files' */
	uint64_t gaps; /* places where damage was skipped */
	bool seen_sample, seen_loss;
	bool ended;
};

/* On success, the scan owns the file's descriptor, unless that is the input's. */
int pt_scan_add_file(struct pt_scan *scan, const struct pt_perf_file *file,
		     struct pmutrace_error **err);
/* Scan some more. Only between batches. A failure ends the scan, and leaves the queue good. */
int pt_scan_step(struct pt_scan *scan, struct pmutrace_error **err);
/* So much is held that the earliest records must go, even if earlier ones may yet come. */
bool pt_scan_overfull(const struct pt_scan *scan);
/* Go back to before the first record. The input must be seekable. */
void pt_scan_rewind(struct pt_scan *scan);
void pt_scan_free(struct pt_scan *scan);

/* Make a failure say at which record of the block it happened. */
int pt_scan_locate(int rc, const struct pt_block *block, size_t at, struct pmutrace_error **err);
