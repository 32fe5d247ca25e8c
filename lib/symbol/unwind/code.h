/* SPDX-License-Identifier: MIT */
/* What a few well-known instructions tell about a frame that has no rule. Nothing is executed. */
#pragma once

#include "symbol/unwind/frame.h"

/* The bytes before a return address that pt_code_call() looks at. */
#define PT_CALL_BYTES 8
/* The bytes from an instruction on that the others below look at. */
#define PT_INSTRUCTION_BYTES 12

enum pt_call {
	PT_CALL_NONE,
	PT_CALL_DIRECT,
	PT_CALL_INDIRECT,
};

/* The call that these bytes end with. A direct one leads *distance bytes from their end. */
enum pt_call pt_code_call(const struct pt_unwind_arch *arch, const uint8_t *code,
			  int64_t *distance);
/* If the code begins a return from a signal handler, give the rule for its frame. */
bool pt_code_signal_return(const struct pt_unwind_arch *arch, const uint8_t *code,
			   union pt_rule_draft *draft);

/* The rest are for x86-64. */
enum pt_instruction {
	PT_INSTRUCTION_OTHER,
	PT_INSTRUCTION_CALL,
	PT_INSTRUCTION_RETURN,
	PT_INSTRUCTION_SAVES_FP, /* push %rbp, as the start of a prologue */
	PT_INSTRUCTION_SETS_FP, /* mov %rsp, %rbp */
	PT_INSTRUCTION_MOVES_SP, /* any other that prologues and epilogues change the stack with */
};

/* *length is set unless it is another kind, a call or a return. */
enum pt_instruction pt_code_instruction(const uint8_t *code, unsigned int *length);
/* If the code only frees a frame and returns, give the rule for its first instruction. */
bool pt_code_epilogue(const uint8_t *code, size_t size, union pt_rule_draft *draft);
/* Whether an instruction among these points the frame pointer into the stack. */
bool pt_code_sets_frame_pointer(const uint8_t *code, size_t size);
/* What the first subtraction from the stack pointer takes, or 0. */
uint32_t pt_code_frame_size(const uint8_t *code, size_t size);
