/* SPDX-License-Identifier: MIT */
/* The rules that keep sources on one clock. Labels are taken as written; nothing is guessed. */
#pragma once

#include "record/reader.h"

#define PT_CLOCK_OF_DATES "realtime"

struct pt_source_clock {
	const char *name; /* NULL if no buffer has records */
	uint64_t hz; /* the rate that turns its ticks into nanoseconds, or 0 */
	uint64_t host; /* a hash of the machine's name, or 0 */
};

/* Refuses a source whose buffers differ, or whose clock counts ticks when hz is 0. */
int pt_source_clock(const struct pmutrace_reader *reader, uint64_t hz,
		    struct pt_source_clock *clock, struct pmutrace_error **err);
/* Refuses a later source that may not be on the clock of the earlier ones. */
int pt_clocks_agree(const struct pt_source_clock *earlier, const struct pt_source_clock *later,
		    struct pmutrace_error **err);
bool pt_reader_has_option(const struct pmutrace_reader *reader, uint32_t id);
