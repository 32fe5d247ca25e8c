/* SPDX-License-Identifier: MIT */
/* A symbolizer for one file or one running process, with no recording to describe it. */
#pragma once

#include "symbol/maps.h"
#include "symbol/symbolizer.h"

/* Starts zeroed, apart from the symbolizer, which is borrowed. */
struct pt_subject {
	struct pt_symbolizer *symbolizer;
	int32_t pid; /* 0 for a file */
	uint64_t start_ticks; /* of the process */
	uint64_t digest; /* of its mappings when they were last read */
	struct pt_maps maps;
};

int pt_subject_open_file(struct pt_subject *subject, const char *path, struct pmutrace_error **err);
int pt_subject_open_process(struct pt_subject *subject, int32_t pid, struct pmutrace_error **err);
/* Catch up with the process, if it still runs, before a batch of addresses. */
int pt_subject_refresh(struct pt_subject *subject, struct pmutrace_error **err);
int pt_subject_locate(struct pt_subject *subject, uint64_t address, uint32_t *location,
		      struct pmutrace_error **err);
