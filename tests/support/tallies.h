/* SPDX-License-Identifier: MIT */
/* Short forms of the calls on a tally. */
#pragma once

#include <pmutrace/tally.h>

#include "actor.h"

#define SHEET_ROWS 1024

/* One read, of at most two events. */
struct sheet {
	struct pmutrace_tally_row rows[SHEET_ROWS];
	size_t count;
	struct pmutrace_tally_totals totals[2];
};

#define START_TALLY(names, ...) start_tally(names, (struct pmutrace_tally_options){ __VA_ARGS__ })
struct pmutrace_tally *start_tally(const char *names, struct pmutrace_tally_options options);
/* These overwrite the sheet that they gave last. */
const struct sheet *read_tally(struct pmutrace_tally *tally, uint32_t flags);
/* Stop, read and free. */
const struct sheet *finish_tally(struct pmutrace_tally *tally);

/* The first event's sum over the rows in which a member has that value. */
#define SUM_WHERE(sheet, member, value)                                                        \
	({                                                                                     \
		uint64_t sum_ = 0;                                                             \
		for (size_t at_ = 0; at_ < (sheet)->count; at_++)                              \
			if (!(sheet)->rows[at_].event && (sheet)->rows[at_].member == (value)) \
				sum_ += (sheet)->rows[at_].sum;                                \
		sum_;                                                                          \
	})
