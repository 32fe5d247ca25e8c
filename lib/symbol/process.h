/* SPDX-License-Identifier: MIT */
/* What /proc says of who a running process is. */
#pragma once

#include "base/util.h"

struct pt_process_facts {
	uint64_t start_ticks; /* since the boot; with the pid, it tells the process from all others
			       */
	uint64_t start_ns; /* the same as a date, up to a tick early */
	uint64_t inner_pid; /* in its own pid namespace */
	uint64_t uids[4]; /* real, effective, saved and that of its files */
};

/* False if there is no such process, or it is hidden. */
bool pt_process_facts_read(int32_t pid, struct pt_process_facts *facts);
