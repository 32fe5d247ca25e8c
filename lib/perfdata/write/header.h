/* SPDX-License-Identifier: MIT */
/*
 * The header of a new file. It starts in perf's pipe form, which is only ever appended to, and so
 * can be read wherever it stops. One write over its first bytes then turns it into the file form,
 * whose sections are the bodies of the records that made up the other.
 */
#pragma once

#include "perfdata/write/events.h"
#include "perfdata/write/stream.h"

/* Where the parts were put. Starts zeroed. */
struct pt_perf_plan {
	struct pt_perf_section features[PT_FEATURE_COUNT];
	uint64_t first_attr; /* the offset of the first ATTR record */
	uint64_t data_start;
};

/* The pipe form's header, and our records that describe the source and the events. */
int pt_perf_write_head(struct pt_perf_plan *plan, struct pt_perf_stream *stream,
		       const struct pt_declared *declared, const struct pmutrace_reader *reader,
		       struct pmutrace_error **err);
/* After the last record, if the output can be patched. times are of the first and last sample. */
int pt_perf_write_file_form(struct pt_perf_plan *plan, struct pt_perf_stream *stream,
			    const struct pt_declared *declared, const uint64_t times[2],
			    struct pmutrace_error **err);
