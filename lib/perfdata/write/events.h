/* SPDX-License-Identifier: MIT */
/* The events that a new file declares for the records of its readers. */
#pragma once

#include <pmutrace/job.h>

#include "perfdata/format.h"

#define PT_PERF_MOST_READERS 2

struct pt_declared_event {
	struct pt_attr attr; /* as the file has it */
	const char *name, *unit;
	double scale;
	const struct pt_event_format *format; /* of a tracepoint, if it is known */
	bool traced; /* its records are of type TRACE */
};

/* Starts zeroed. An event's id in the file is 1 more than its index. */
struct pt_declared {
	PT_VEC(struct pt_declared_event) events;
	struct pt_map by_reader[PT_PERF_MOST_READERS]; /* from a record's event to an index */
	const char *clock;
	bool keeps_stack_copies;
	bool has_cpu; /* every record says its CPU, though that may be -1 */
	struct pt_tracing *tracing; /* with the formats of just these events; or NULL */
	struct pt_arena arena;
};

struct pt_declaration {
	struct pmutrace_reader *const *readers;
	size_t reader_count;
	bool keeps_stack_copies;
	struct pmutrace_job *job;
};

/* A trace.dat file is read through to learn which events it has, and then starts again. */
int pt_declare_events(struct pt_declared *declared, const struct pt_declaration *from,
		      struct pmutrace_error **err);
void pt_declared_free(struct pt_declared *declared);
