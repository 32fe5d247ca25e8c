/* SPDX-License-Identifier: MIT */
/* The length of a machine instruction, and where control goes from it. */
#pragma once

#include "base/util.h"

#define PT_LONGEST_INSTRUCTION 15

enum pt_flow {
	PT_FLOW_ONWARD,
	PT_FLOW_RETURN,
	PT_FLOW_CALL,
	PT_FLOW_CALL_INDIRECT,
	PT_FLOW_JUMP, /* also a conditional one */
	PT_FLOW_JUMP_INDIRECT,
	PT_FLOW_JUMP_TABLE, /* indirect, in a form that compilers use only for a switch */
};

struct pt_instruction {
	uint32_t length;
	enum pt_flow flow;
	int64_t distance; /* of a direct call's or jump's target, from the instruction's start */
	bool adds; /* it adds two registers, as the last step before a switch's jump does */
	bool if_not_above; /* a jump with the condition of Go's check for room on the stack */
	bool unprobeable; /* the kernel refuses a breakpoint here, or some kernels run it wrongly */
};

/* machine is EM_X86_64 or EM_AARCH64. False if the bytes are no instruction that is known here. */
bool pt_instruction_decode(unsigned int machine, const uint8_t *code, size_t size,
			   struct pt_instruction *step);
