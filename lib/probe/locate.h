/* SPDX-License-Identifier: MIT */
/* From the path in a probe to the files that the target would run. */
#pragma once

#include "probe/file.h"
#include "sys/target.h"

/* Starts zeroed. No file is there twice. */
struct pt_probe_files {
	PT_VEC(struct pt_probe_file *) all;
};

void pt_probe_files_free(struct pt_probe_files *files);
#define PT_AUTO_PROBE_FILES PT_CLEANUP(pt_probe_files_free)

/*
 * Add the file with that path, program name or short library name. Processes in different
 * containers may each have their own. target may be NULL. Fails unless one is found.
 */
int pt_probe_locate(const struct pmutrace_target *target, const char *name,
		    struct pt_probe_files *files, struct pmutrace_error **err);
/* Add the target's programs, and the libraries that they have loaded or name as needed. */
int pt_probe_locate_all(const struct pmutrace_target *target, struct pt_probe_files *files,
			struct pmutrace_error **err);
