/* SPDX-License-Identifier: MIT */
/* The state of reading one source into a profile, and a handler for each type of record. */
#pragma once

#include "profile/profile.h"
#include "record/reader.h"

struct pt_import {
	struct pmutrace_profile *profile;
	struct pmutrace_reader *reader;
	uint32_t flags; /* PMUTRACE_IMPORT_* */
	struct pt_symbolizer *symbolizer;
	PT_VEC(uint32_t) events; /* by the reader's event: the profile's */
	PT_VEC(uint32_t) frames; /* by location: its innermost frame, or 0 until it is first met */
	uint32_t unknown_frame;
	uint64_t records;
	struct pmutrace_source_totals counted; /* what the profile's quality includes so far */
};

void pt_import_free(struct pt_import *import);

/* A handler need not call pt_profile_check(): that follows each batch. */
typedef int pt_import_handler(struct pt_import *import, const struct pmutrace_record *record,
			      struct pmutrace_error **err);

/* import-tasks.c */
pt_import_handler pt_import_map, pt_import_name, pt_import_fork, pt_import_exit;

/* import-samples.c */
pt_import_handler pt_import_sample;
/* Give the profile those of the reader's events that it has not got yet. */
void pt_import_events(struct pt_import *import);
/* The profile's stack for the symbolizer's. */
uint32_t pt_import_stack(struct pt_import *import, const struct pt_stack *stack);
