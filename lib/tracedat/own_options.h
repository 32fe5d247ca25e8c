/* SPDX-License-Identifier: MIT */
/*
 * The options that only this library writes: a recording's scope, and the past names of its tasks.
 */
#pragma once

#include "record/reader.h"
#include "tracedat/clock.h"

/* What PT_OPTION_SCOPE says, beside the reader's followed threads. */
struct pt_trace_scope {
	enum pt_scope kind;
	uint64_t began, ended;
};

/* These append an option's data. */
void pt_put_scope(struct pt_text *data, const struct pmutrace_reader *reader,
		  struct pt_trace_scope scope, bool swap);
void pt_put_naming(struct pt_text *data, int32_t tid, struct pt_naming naming, bool swap);
/* The lines of the section of task names, which has only the last name of each. */
void pt_put_last_names(struct pt_text *lines, const struct pt_task_history *history);

/* Add the scope if anything is known of it. */
int pt_trace_add_scope(struct pt_trace *trace, const struct pmutrace_reader *reader,
		       struct pt_trace_scope scope, struct pmutrace_error **err);
/* Add those names from a time on that the section of task names cannot hold. */
int pt_trace_add_past_names(struct pt_trace *trace, const struct pt_task_history *history,
			    uint64_t since, struct pmutrace_error **err);

/* Fill the reader in from a trace's options. What is not well formed is passed over. */
int pt_read_own_options(struct pmutrace_reader *reader, const struct pt_trace *trace,
			const struct pt_clock *clock, struct pmutrace_error **err);

static inline struct pt_trace_scope pt_scope_of(const struct pmutrace_reader *reader)
{
	return (struct pt_trace_scope){ reader->scope, reader->began, reader->ended };
}

/* What is left of a scope in a copy of what is selected. */
struct pt_trace_scope pt_scope_selected(struct pt_trace_scope scope,
					const struct pt_selection *selection);
