/* SPDX-License-Identifier: MIT */
/*
 * Descriptors of tracefs instances, which a forked child does not inherit. The kernel refuses to
 * remove an instance while any process has one of its files open, and close-on-exec does not help
 * with a child that never calls exec, such as a server's worker.
 */
#pragma once

#include "base/util.h"

/* As open(), close-on-exec. Gives a descriptor or -errno. */
int pt_unshared_open(const char *path, int flags);
/* Accepts a negative descriptor. A child must close its own too, which refer to nothing. */
void pt_unshared_close(const int *fd);
#define PT_AUTO_UNSHARED PT_CLEANUP(pt_unshared_close)
