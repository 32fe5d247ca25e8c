/* SPDX-License-Identifier: MIT */
/* A rule: how to find the caller's registers at one address of code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Registers have their DWARF numbers. arm64's pc, which DWARF leaves out, is 32. */
#define PT_REGISTERS 33

/* Where the caller's value of a register is. The CFA is the stack pointer before the call. */
enum pt_saved_how {
	PT_SAVED_SAME, /* still in the register */
	PT_SAVED_NOWHERE,
	PT_SAVED_AT_OFFSET, /* in memory, at the CFA plus value */
	PT_SAVED_IS_OFFSET, /* it is the CFA plus value */
	PT_SAVED_IN_REGISTER, /* in the register with the number value */
	PT_SAVED_AT_EXPRESSION, /* in memory, where an expression says */
	PT_SAVED_IS_EXPRESSION,
};

struct pt_saved {
	int32_t value; /* for an expression, its offset from the rule's bytes */
	uint16_t size; /* of an expression */
	uint8_t number;
	uint8_t how;
};

enum pt_rule_kind {
	PT_RULE_OFFSETS, /* the CFA is a register plus an offset, and all is saved at offsets from
			    it */
	PT_RULE_GENERAL,
	PT_RULE_OUTERMOST, /* there is no caller */
	PT_RULE_STUB, /* one of the linker's, which has pushed two words at most */
};

struct pt_unwind_rule {
	const uint8_t *bytes; /* of the section that holds its expressions */
	struct pt_saved
		cfa; /* the register number plus value, unless how is PT_SAVED_IS_EXPRESSION */
	uint8_t kind, return_register, count;
	bool signal; /* the caller was interrupted, and made no call */
	struct pt_saved saved[];
};

/* A rule with room for every register. */
union pt_rule_draft {
	struct pt_unwind_rule rule;
	char room[sizeof(struct pt_unwind_rule) + PT_REGISTERS * sizeof(struct pt_saved)];
};

/* NULL if the rule does not mention the register. */
static inline const struct pt_saved *pt_rule_saved(const struct pt_unwind_rule *rule,
						   unsigned int number)
{
	for (unsigned int i = 0; i < rule->count; i++)
		if (rule->saved[i].number == number)
			return &rule->saved[i];
	return 0;
}
