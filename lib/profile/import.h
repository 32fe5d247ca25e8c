/* SPDX-License-Identifier: MIT */
/* The state of reading one source into a profile, and a handler for each type of record. */
#pragma once

#include "profile/profile.h"
#include "profile/timeline/import.h"
#include "record/reader.h"
#include "stack/carry.h"
#include "stack/namer.h"

/* Shown each batch of records before the profile takes it, and also each empty one. */
struct pt_import_tap {
	void (*see)(void *data, struct pmutrace_reader *reader,
		    const struct pmutrace_record *records, size_t count);
	void *data;
};

struct pt_import {
	struct pmutrace_profile *profile;
	struct pmutrace_reader *reader;
	uint32_t flags; /* PMUTRACE_IMPORT_* */
	struct pt_symbolizer *symbolizer;
	PT_VEC(uint32_t) events; /* by the reader's event: the profile's */
	struct pt_namer namer;
	uint32_t earlier_threads; /* how many the profile had from other sources */
	struct pt_timeline_import *timeline;
	uint64_t clock_hz; /* 0 if its times are nanoseconds */
	PT_VEC(struct pt_time_range) ranges; /* by buffer */
	uint64_t records;
	struct pmutrace_source_totals counted; /* what the profile's quality includes so far */
};

/* Do what the first import of a new reader does before it reads, such as loading kernel symbols. */
int pt_profile_prepare(struct pmutrace_profile *profile, struct pmutrace_reader *reader,
		       const struct pmutrace_import_options *options, struct pmutrace_error **err);
/* pmutrace_profile_import(), with a tap or NULL. */
int pt_profile_import(struct pmutrace_profile *profile, struct pmutrace_reader *reader,
		      int32_t timeout_ms, const struct pmutrace_import_options *options,
		      const struct pt_import_tap *tap, struct pmutrace_error **err);
void pt_import_free(struct pt_import *import);
/* After a reset: move to the profile's new tables, and forget what has ended. */
void pt_import_carry(struct pt_import *import, struct pt_carry *carry);

/* A handler need not call pt_profile_check(): that follows each batch. */
typedef int pt_import_handler(struct pt_import *import, const struct pmutrace_record *record,
			      struct pmutrace_error **err);

/* import_tasks.c */
pt_import_handler pt_import_map, pt_import_name, pt_import_fork, pt_import_exit;
pt_import_handler pt_import_cpu_time, pt_import_label;

/* import_samples.c */
pt_import_handler pt_import_sample;
/* Whether the event's samples are waits that perf record --off-cpu has measured. */
bool pt_is_stored_wait(const struct pt_reader_event *event);
/* Give the profile those of the reader's events that it has not got yet. */
void pt_import_events(struct pt_import *import);

/* import_clock.c */
/* Put the profile on the source's clock, or refuse the source. hz is the caller's rate, or 0. */
int pt_import_clock(struct pt_import *import, uint64_t hz, struct pmutrace_error **err);
uint64_t pt_import_time(const struct pt_import *import, const struct pmutrace_record *record);
/* Note the time of each sample and trace event, and compare the ranges at the end of the source. */
void pt_import_cover(struct pt_import *import, const struct pmutrace_record *record);
void pt_import_check_overlap(struct pt_import *import);
