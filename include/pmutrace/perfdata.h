/* SPDX-License-Identifier: MIT */
/* Writing perf.data. */
#ifndef PMUTRACE_PERFDATA_H
#define PMUTRACE_PERFDATA_H

#include <stddef.h>
#include <stdint.h>

#endif
