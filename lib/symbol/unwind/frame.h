/* SPDX-License-Identifier: MIT */
/* Stepping from a frame to its caller, in a copy of the stack. */
#pragma once

#include <pmutrace/record.h>

#include "base/cursor.h"
#include "symbol/unwind/rule.h"

struct pt_unwind_arch {
	const char *names[2];
	bool x86; /* or else arm64 */
	uint8_t sp, fp, pc;
	uint8_t link; /* the register in which a call leaves the return address; on x86, pc */
	uint64_t address_mask; /* leaves out a return address's signature */
};

struct pt_frame {
	const struct pt_unwind_arch *arch;
	uint64_t registers[PT_REGISTERS];
	uint64_t known; /* a bit for each register that can be trusted */
	uint64_t pc;
	bool interrupted; /* pc is an instruction that was running, not a return address */
	const uint8_t *stack;
	uint64_t stack_start, stack_size;
};

enum pt_step {
	PT_STEP_DONE,
	PT_STEP_ROOT, /* there is no caller */
	PT_STEP_OFF_COPY, /* it needs memory that was not copied */
	PT_STEP_UNKNOWN_REGISTER,
	PT_STEP_WRONG, /* the rule, or the frame pointer, leads nowhere */
};

/* The architecture that uname -m calls so, or this one for NULL; NULL if it is not supported. */
const struct pt_unwind_arch *pt_unwind_arch(const char *name);
/* False if the sample lacks the registers or the stack. */
bool pt_frame_start(const struct pt_unwind_arch *arch, const struct pmutrace_record_sample *sample,
		    struct pt_frame *frame);

/* After a step that is not done, the stack and frame pointers are as they were. */
enum pt_step pt_frame_step(struct pt_frame *frame, const struct pt_unwind_rule *rule);
/* Step by the record at an address, which holds the caller's frame pointer and then its pc. */
enum pt_step pt_frame_step_by_record(struct pt_frame *frame, uint64_t record);
/* Enter the caller, with a stack pointer and a return address that were found in another way. */
void pt_frame_return(struct pt_frame *frame, uint64_t sp, uint64_t pc);

/* A DWARF expression's value. cfa, if it is not NULL, starts on the stack of operands. */
enum pt_step pt_frame_evaluate(const struct pt_frame *frame, const struct pt_unwind_rule *rule,
			       const struct pt_saved *expression, const uint64_t *cfa,
			       uint64_t *value);

static inline bool pt_frame_load(const struct pt_frame *frame, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - frame->stack_start;

	if (offset >= frame->stack_size || frame->stack_size - offset < sizeof(*value))
		return false;
	*value = pt_load64(frame->stack + offset, false);
	return true;
}

static inline bool pt_frame_knows(const struct pt_frame *frame, unsigned int number)
{
	return frame->known >> number & 1;
}

static inline void pt_frame_set(struct pt_frame *frame, unsigned int number, uint64_t value)
{
	frame->registers[number] = value;
	frame->known |= 1ULL << number;
}

/* The value stays, as a guess. */
static inline void pt_frame_doubt(struct pt_frame *frame, unsigned int number)
{
	frame->known &= ~(1ULL << number);
}
