/* SPDX-License-Identifier: MIT */
/* Short forms of the calls on counters that BPF shares out. */
#pragma once

#include <pmutrace/counters.h>

#include "actor.h"

#define SHARE_ROWS 40000

static inline struct pmutrace_counters *start_counting(struct pmutrace_events *events,
						       const struct pmutrace_target *target,
						       uint32_t flags)
{
	struct pmutrace_counters_options options = { sizeof(options), flags, target };
	struct pmutrace_counters *counters;

	ck_ok(pmutrace_counters_open(events, &options, &counters, &test_error));
	ck_ok(pmutrace_counters_start(counters, &test_error));
	return counters;
}

/* The rows last until the next call, and end with one that has no name. */
static inline const struct pmutrace_count *read_shares(struct pmutrace_counters *counters,
						       uint32_t mode)
{
	static struct pmutrace_count rows[SHARE_ROWS + 1];
	size_t count;

	ck_ok(pmutrace_counters_read_by(counters, mode, rows, sizeof(*rows), SHARE_ROWS, &count,
					&test_error));
	rows[count].name = NULL;
	return rows;
}

/* The first row in which a member has that value. */
#define ROW_WHERE(rows, member, value)                                 \
	({                                                             \
		const struct pmutrace_count *row_ = (rows);            \
		while (row_->name && row_->member != (value))          \
			row_++;                                        \
		ck_assert_msg(row_->name, "no row has that " #member); \
		row_;                                                  \
	})
