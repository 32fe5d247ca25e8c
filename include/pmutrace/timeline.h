/* SPDX-License-Identifier: MIT */
/* Thread states and spans from any source, and questions about them. */
#ifndef PMUTRACE_TIMELINE_H
#define PMUTRACE_TIMELINE_H

#include <stddef.h>
#include <stdint.h>

#endif
