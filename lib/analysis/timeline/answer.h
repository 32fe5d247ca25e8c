/* SPDX-License-Identifier: MIT */
/* What the questions about time share. Each listens to a timeline, and makes rows of what it hears.
 */
#pragma once

#include "base/histogram.h"
#include "capture/timeline/recording.h"
#include "table/table.h"

/* One working-out of a question. Each question's own state starts with it, and is the context. */
struct pt_answer {
	struct pt_stacks stacks;
	struct pt_rows *rows;
	const struct pt_timeline_facts *facts;
	bool failed; /* memory ran out */
};

struct pt_timeline_question {
	const struct pmutrace_column *columns;
	size_t width;
	size_t answer_size; /* of its own state, which starts zeroed */
	unsigned int needs; /* enum pt_timeline_need */
	struct pt_listener listener;
	/* Add the rows once the last task was dropped. NULL if they are added as records come. */
	void (*finish)(void *answer, const struct pt_timeline_facts *facts);
	void (*free)(void *answer); /* or NULL */
};

extern const struct pt_timeline_question pt_states_question, pt_sched_question,
	pt_syscalls_question, pt_io_question, pt_spans_question;

#define PT_ID_COLUMN(name)                                       \
	{                                                        \
		name, PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_KEY \
	}
#define PT_NS_COLUMN(name)                           \
	{                                            \
		name, PMUTRACE_CELL_INTEGER, 0, "ns" \
	}
#define PT_START_COLUMN                                                            \
	{                                                                          \
		"start_ns", PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_TIMESTAMP, "ns" \
	}
#define PT_STATE_COLUMNS                                                                      \
	PT_NS_COLUMN("running_ns"), PT_NS_COLUMN("runnable_ns"), PT_NS_COLUMN("sleeping_ns"), \
		PT_NS_COLUMN("blocked_ns"), PT_NS_COLUMN("unknown_ns")
#define PT_LENGTH_COLUMNS                                                         \
	PT_NS_COLUMN("total_ns"), PT_NS_COLUMN("p50_ns"), PT_NS_COLUMN("p99_ns"), \
		PT_NS_COLUMN("max_ns"),                                           \
	{                                                                         \
		"complete", PMUTRACE_CELL_BOOLEAN, PMUTRACE_COLUMN_DETAIL         \
	}

static inline bool pt_answer_got(struct pt_answer *answer, bool succeeded)
{
	if (pt_unlikely(!succeeded))
		answer->failed = true;
	return succeeded;
}

/* The lengths of things of one kind, such as the calls of read(). Starts zeroed. */
struct pt_lengths {
	uint64_t count; /* with those whose length is unknown */
	struct pt_histogram known;
};

static inline void pt_lengths_add(struct pt_answer *answer, struct pt_lengths *lengths,
				  uint64_t start, uint64_t end, uint8_t edges)
{
	lengths->count++;
	if (!(edges & PT_NO_LENGTH))
		pt_answer_got(answer, pt_histogram_add(&lengths->known, end - start));
}

/* For qsort(): the longest in all first. */
int pt_lengths_compare(const struct pt_lengths *a, const struct pt_lengths *b);
/* The cells of PT_LENGTH_COLUMNS. */
void pt_rows_lengths(struct pt_rows *rows, const struct pt_lengths *lengths,
		     const struct pt_timeline_facts *facts);
/* The cells of PT_STATE_COLUMNS, from times by enum pt_state. */
void pt_rows_states(struct pt_rows *rows, const uint64_t *times);
/* The names of the frames, outermost first; null for no stack. */
void pt_rows_call_stack(struct pt_answer *answer, uint32_t stack);
/* Null if it is empty. */
void pt_rows_comm(struct pt_rows *rows, const char *comm);
