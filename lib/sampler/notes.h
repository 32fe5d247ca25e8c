/* SPDX-License-Identifier: MIT */
/* Joining the notes that BPF programs write into a ring to the samples that follow them. */
#pragma once

#include <pmutrace/record.h>

#include "base/error.h"
#include "bpf/abi.h"
#include "sampler/ring.h"

/* The last user state of the tasks that have lately exited, by the low bits of their tids. */
#define PT_EXITS 64
struct pt_exits {
	struct pt_exit {
		struct pt_noted_stack stack;
		uint64_t time, registers[PT_BPF_EXIT_REGISTERS];
	} slots[PT_EXITS];
};

/* The most bytes that pt_notes_give_stack() uses. */
#define PT_NOTED_ROOM (PT_BPF_STACK_MAX + 8 * PT_BPF_EXIT_REGISTERS)

/* Take in a sample of the event for notes. events is how many the sampler has. */
int pt_notes_add(struct pt_notes *notes, struct pt_exits *exits, const uint8_t *sample, size_t size,
		 size_t events, struct pmutrace_error **err);
/* Give a sample the stack that was noted for it, as a copy in room. Returns the bytes used there.
 */
size_t pt_notes_give_stack(const struct pt_notes *notes, const struct pt_exits *exits,
			   const struct pmutrace_record *sample, uint8_t *room);
/* Whether a hit of the event with that index has passed the filter. */
bool pt_notes_pass(const struct pt_notes *notes, uint32_t event, int32_t tid);
void pt_notes_free(struct pt_notes *notes);
void pt_exits_free(struct pt_exits *exits);
