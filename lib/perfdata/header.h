/* SPDX-License-Identifier: MIT */
/* All that a perf.data file says besides its records. */
#pragma once

#include "base/intern.h"
#include "base/text.h"
#include "perfdata/extras.h"

struct pt_perf_input {
	int fd;
	bool seekable;
	struct pmutrace_reader *reader; /* which says whether to salvage, and lists the damage */
	uint64_t size; /* UINT64_MAX for a pipe */
};

struct pt_perf_build_id {
	uint8_t size;
	uint8_t bytes[20];
};

/* Starts zeroed. A string that the file lacks is NULL. */
struct pt_perf_header {
	struct pt_decoder decoder; /* has a layout for each event */
	bool big_endian;
	bool pipe_form;
	bool compressed;
	bool unread_features; /* it has sections that a copy would lack */
	bool in_directory; /* most of the records are in other files */
	bool defers_chains; /* some event does */
	bool follows_tasks, follows_cpus; /* neither, if the file does not say */
	uint64_t data_start, data_end;
	PT_VEC(const char *) names; /* by event, but perhaps fewer or more of them */
	const char *hostname, *release, *arch;
	uint32_t cpu_count, online_cpus;
	/* The least number of descriptors that an event had, of those that can tell of switches. */
	size_t fewest_ids;
	uint64_t wall_ns, wall_time; /* one moment, since 1970 and on the records' clock; or 0 */
	uint64_t last_sample_time; /* or 0 */
	bool has_tracing;
	struct pt_text tracing; /* the tracepoints' formats, as at the start of a trace.dat file */
	uint64_t tracing_offset;
	struct pt_intern paths;
	PT_VEC(struct pt_perf_build_id) build_ids; /* by path */
	struct pt_perf_extras extras;
	struct pt_arena arena;
};

/* start is the first 16 bytes of the file. In the pipe form that is the whole header. */
int pt_perf_header_read(struct pt_perf_header *header, const struct pt_perf_input *input,
			const uint8_t *start, struct pmutrace_error **err);
/* Take note of one of perf's own records, which stand for the header in the pipe form. */
int pt_perf_header_record(struct pt_perf_header *header, const uint8_t *bytes, size_t size,
			  struct pmutrace_error **err);
void pt_perf_header_free(struct pt_perf_header *header);

/* One of the optional sections. Those that are of no use to us are not wanted. */
bool pt_perf_feature_wanted(uint64_t feature);
int pt_perf_feature_read(struct pt_perf_header *header, uint64_t feature, struct pt_cursor *in,
			 struct pmutrace_error **err);
/* Name an event by the rest of the cursor. */
int pt_perf_name_event(struct pt_perf_header *header, size_t event, struct pt_cursor *in,
		       struct pmutrace_error **err);
/* perf's name for an event that the file does not name. */
void pt_perf_default_name(const struct pt_attr *attr, struct pt_text *name);

/* Whether the build id section is made of whole records. */
bool pt_perf_build_ids_whole(struct pt_cursor section);
/* One record of the build id section. */
int pt_perf_build_id_read(struct pt_perf_header *header, struct pt_cursor *in,
			  struct pmutrace_error **err);
/* Give a MAP record the build id that the file lists for its path, if it has none. */
void pt_perf_build_id_fill(const struct pt_perf_header *header, struct pmutrace_record *record);
