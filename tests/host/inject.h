/* SPDX-License-Identifier: MIT */
/* Makes the library's allocations and system calls fail, one in each run. */
#pragma once

#include <stdbool.h>

enum fault {
	FAULT_ERROR = 1,
	FAULT_EINTR
};

/*
 * A call is known by its stack and by how often that stack has come up in the run, counted up to
 * repeats. Each run fails the first call that no earlier run failed, so runs need not be alike.
 */
void inject_begin(enum fault fault, unsigned int repeats);
void inject_next_run(void);
/* What failed in this run, with its stack; NULL if every call has had its turn. */
const char *inject_failed(void);
/* Whether the calls that follow are the library's. */
void inject_arm(bool armed);
