/* SPDX-License-Identifier: MIT */
/*
 * The user stacks of a trace. ftrace records only their addresses, so our recorder also stores what
 * perf tells of mappings and tasks, in options of the file. docs/traces.md has their layout.
 */
#pragma once

#include "record/reader.h"
#include "symbol/symbolizer.h"

/* As PT_OPTION_MAPPINGS, which is in a module beside this one. */
#define PT_TRACED_OPTION 0x7003

/* How far a reader's options have been shown to a symbolizer. Starts zeroed. */
struct pt_traced {
	size_t option, offset;
};

/* Append a MAP, NAME, FORK or EXIT record to the bytes of an option. Others are passed over. */
void pt_traced_put(struct pt_text *option, const struct pmutrace_record *record);
bool pt_traced_has_mappings(const struct pmutrace_reader *reader);
/*
 * The stack in an ftrace:user_stack record; records must come in time order. Its depth is 0 for any
 * other record, and if the source has no mappings.
 */
int pt_traced_stack(struct pt_traced *traced, struct pt_symbolizer *symbolizer,
		    struct pmutrace_reader *reader, const struct pmutrace_record *record,
		    struct pt_stack *stack, struct pmutrace_error **err);
/* The addresses in a stack record, leaf first, up to an end mark. Gives how many. */
size_t pt_traced_callers(const struct pt_field *field, const struct pmutrace_record *record,
			 uint64_t *callers, size_t most);
