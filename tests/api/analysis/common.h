/* SPDX-License-Identifier: MIT */
/* Profiles made from folded text, and tables read back as CSV. */
#pragma once

#include <pmutrace/analysis.h>
#include <pmutrace/profile.h>
#include <pmutrace/table.h>

#include "test.h"

#define ASK(...)                                                                        \
	(&(struct pmutrace_analysis_options){ sizeof(struct pmutrace_analysis_options), \
					      __VA_ARGS__ })

/* The profile of the test, which the next call or the test's end frees. It has one event. */
extern struct pmutrace_profile *profile;
void new_profile(const char *event, uint32_t unit);
/*
 * Add a sample of the profile's first event to a thread, whose process is the tid rounded down to
 * tens. The stack is "main;LIBRARY!FUNCTION:LINE;...", where library and line may be left out.
 */
void add_sample(int32_t tid, uint64_t time, const char *stack, uint64_t weight);

/* The table's rows as CSV without the line of names. The table is freed, but for its notes. */
const char *rows_of(struct pmutrace_table *table);
extern const char *notes;
/* The rows that a call gives. Its last two arguments are left out. */
#define ROWS(call, ...)                                         \
	({                                                      \
		struct pmutrace_table *table_;                  \
		ck_ok(call(__VA_ARGS__, &table_, &test_error)); \
		rows_of(table_);                                \
	})
