/* SPDX-License-Identifier: MIT */
/* Stepping from a frame to its caller, in a copy of the stack. */
#pragma once

#include "base/cursor.h"
#include "symbol/elf/section.h"
#include "symbol/symbolizer.h"

#define PT_REGISTERS 32

struct pt_unwind_arch;

/* One frame. Registers have their DWARF numbers. */
struct pt_frame {
	const struct pt_unwind_arch *arch;
	uint64_t registers[PT_REGISTERS];
	uint64_t pc;
	bool interrupted; /* pc is an instruction that was running, not a return address */
	const uint8_t *stack;
	uint64_t stack_start, stack_size;
};

/* How to find the caller at one address. */
struct pt_unwind_rule;

/* A library's call frame information. Starts zeroed. */
struct pt_unwind_info {
	bool opened;
	void *eh_frame;
	void *dwarf; /* if there is a .debug_frame */
	struct pt_section unpacked; /* that section, if libelf could not unpack it */
	PT_VEC(void *) kept; /* rows that rules still refer to */
};

/* The architecture that uname -m calls so, or this one for NULL; NULL if it is not supported. */
const struct pt_unwind_arch *pt_unwind_arch(const char *name);
/* False if the sample lacks the registers or the stack. */
bool pt_unwind_start(const struct pt_unwind_arch *arch, const struct pmutrace_record_sample *sample,
		     struct pt_frame *frame);
/* Move to the caller, by the frame pointer if rule is NULL. If there is none, *end says why. */
bool pt_unwind_step(struct pt_frame *frame, const struct pt_unwind_rule *rule,
		    enum pt_stack_end *end);

/* Leave the frame of arm64's signal trampoline, which has no unwind information. */
bool pt_unwind_leave_signal(struct pt_frame *frame);

/* debug may be NULL. */
void pt_unwind_info_open(struct pt_unwind_info *info, struct pt_binary *binary,
			 struct pt_binary *debug);
/* *rule lives in the arena, and is NULL if the address has no information. */
int pt_unwind_rule(struct pt_unwind_info *info, const struct pt_unwind_arch *arch, uint64_t address,
		   struct pt_arena *arena, const struct pt_unwind_rule **rule,
		   struct pmutrace_error **err);
void pt_unwind_info_free(struct pt_unwind_info *info);
