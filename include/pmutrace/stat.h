/* SPDX-License-Identifier: MIT */
/* Counts over runs, as perf stat shows them. */
#ifndef PMUTRACE_STAT_H
#define PMUTRACE_STAT_H

#include <stddef.h>
#include <stdint.h>

#endif
