/* SPDX-License-Identifier: MIT */
/* Questions about a profile, answered as tables. */
#ifndef PMUTRACE_ANALYSIS_H
#define PMUTRACE_ANALYSIS_H

#include <stddef.h>
#include <stdint.h>

#endif
