/* SPDX-License-Identifier: MIT */
/* Unwinding and naming the stacks of samples, and storing each name before its first use. */
#pragma once

#include "base/intern.h"
#include "perfdata/write/records.h"
#include "symbol/symbolizer.h"

/* What the file has of one of the symbolizer's locations. */
struct pt_written_location {
	uint32_t number; /* 1 more than the stored one; 0 until it is stored */
	bool unnamed;
	uint64_t unnamed_samples; /* those that were taken there */
};

/* Starts zeroed, but for the first three members. */
struct pt_name_store {
	struct pt_symbolizer *symbolizer;
	bool live, no_lines;
	uint64_t cut_short, unnamed; /* samples */

	/* These start again when the symbolizer forgets. The numbers in the file go on. */
	PT_VEC(struct pt_written_location) locations;
	struct pt_map libraries;
	struct pt_intern texts;
	uint32_t exits; /* of processes */

	uint32_t earlier_texts, library_count, location_count;
	uint32_t nowhere; /* 1 more than the number of the callers that are in no mapping, or 0 */
	PT_VEC(uint32_t) numbers;
	struct pt_text location; /* the record being built, while its texts are stored */
};

int pt_name_store_observe(struct pt_name_store *names, const struct pmutrace_record *record,
			  struct pmutrace_error **err);
/* Find a sample's stack, and add the records that define its new locations. */
int pt_name_store_stack(struct pt_name_store *names, const struct pmutrace_record *sample,
			struct pt_text *out, struct pt_written_stack *stack,
			struct pmutrace_error **err);
/*
 * Add records for the names that JIT compilers have given since the last call. offset is where they
 * will lie in the file, and *latest is where the latest such record lies, or 0.
 */
int pt_name_store_late_names(struct pt_name_store *names, struct pt_text *out, uint64_t offset,
			     uint64_t *latest, struct pmutrace_error **err);
/* Whether so many processes have ended, or locations been met, that it is time to forget. */
bool pt_name_store_crowded(const struct pt_name_store *names);
/* Drop what is known of ended processes, and every location. Take the late names first. */
int pt_name_store_forget(struct pt_name_store *names, struct pmutrace_error **err);
void pt_name_store_free(struct pt_name_store *names);
