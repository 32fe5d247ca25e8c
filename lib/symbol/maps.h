/* SPDX-License-Identifier: MIT */
/* The code that a running process has mapped, from /proc/PID/maps. */
#pragma once

#include <pmutrace/record.h>

#include "base/error.h"
#include "base/text.h"
#include "base/vec.h"

/* Starts zeroed, and can be read into again. */
struct pt_maps {
	PT_VEC(struct pmutrace_record_map) code; /* ascending; their paths lie in the text */
	struct pt_text text;
};

/*
 * List the executable mappings of a process, or of any of its threads, without build ids. Code that
 * was moved from a file to anonymous memory, as for huge pages, is listed as the file's. A task
 * that has gone gives PMUTRACE_E_NOT_FOUND, and a zombie or a kernel thread an empty list.
 */
int pt_maps_read(struct pt_maps *maps, int32_t task, struct pmutrace_error **err);
void pt_maps_free(struct pt_maps *maps);
#define PT_AUTO_MAPS PT_CLEANUP(pt_maps_free)

/* Whether the path of a mapping stands for memory with no file behind it. */
bool pt_is_anonymous(const char *path);
