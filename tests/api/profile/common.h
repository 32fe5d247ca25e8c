/* SPDX-License-Identifier: MIT */
/* A profile with one event, "allocated", and one thread, 7, whose name is "app". */
#pragma once

#include <pmutrace/pmutrace.h>

#include "test.h"

extern struct pmutrace_profile *profile;
extern uint32_t event;

void begin(void);
uint32_t call(uint32_t prefix, struct pmutrace_profile_frame frame);
#define CALL(prefix, ...) call(prefix, (struct pmutrace_profile_frame){ __VA_ARGS__ })
void sample(uint64_t time, uint32_t stack, uint64_t weight);
/* Write the file "out", and give its contents. */
const char *export_with(struct pmutrace_export_options options);
const char *export(uint32_t format, uint32_t flags);
#define FOLDED(...)  \
	export_with( \
		(struct pmutrace_export_options){ .format = PMUTRACE_EXPORT_FOLDED, __VA_ARGS__ })
/* Evaluate a Python expression with the strict readers of the formats. */
const char *checked(const char *expression);
