// SPDX-License-Identifier: MIT
#include "symbol/unwind/code.h"

#define BEGINS(code, bytes) (!memcmp(code, bytes, sizeof(bytes) - 1))

/* The bytes that a ModRM byte and what follows it take. */
static unsigned int operand_length(const uint8_t *code)
{
	unsigned int mod = code[0] >> 6, base = code[0] & 7;
	bool sib = mod != 3 && base == 4;

	if (mod == 0)
		return 1 + sib + ((sib ? code[1] & 7 : base) == 5 ? 4 : 0);
	return 1 + sib + (mod == 1 ? 1 : mod == 2 ? 4 : 0);
}

/* The opcode 0xff is one of several instructions, by three bits of its ModRM byte. */
static bool is_group_5(const uint8_t *code, unsigned int which)
{
	return code[0] == 0xff && (code[1] >> 3 & 7) == which;
}

static enum pt_call x86_call(const uint8_t *code, int64_t *distance)
{
	uint8_t padded[PT_CALL_BYTES + 1] = { 0 };

	*distance = (int32_t)pt_load32(code + PT_CALL_BYTES - 4, false);
	if (code[PT_CALL_BYTES - 5] == 0xe8)
		return PT_CALL_DIRECT;
	memcpy(padded, code, PT_CALL_BYTES);
	for (unsigned int length = 2; length <= 7; length++) {
		const uint8_t *start = padded + PT_CALL_BYTES - length;

		if (is_group_5(start, 2) && 1 + operand_length(start + 1) == length)
			return PT_CALL_INDIRECT;
	}
	return PT_CALL_NONE;
}

enum pt_call pt_code_call(const struct pt_unwind_arch *arch, const uint8_t *code, int64_t *distance)
{
	uint32_t word = pt_load32(code + PT_CALL_BYTES - 4, false);

	if (arch->x86)
		return x86_call(code, distance);
	/* bl, and then blr with or without authentication */
	*distance = (int64_t)((int32_t)(word << 6) >> 4) - 4;
	if (word >> 26 == 0x25)
		return PT_CALL_DIRECT;
	return (word & 0xfefff000) == 0xd63f0000 ? PT_CALL_INDIRECT : PT_CALL_NONE;
}

bool pt_code_signal_return(const struct pt_unwind_arch *arch, const uint8_t *code,
			   union pt_rule_draft *draft)
{
	/* The registers of x86-64's struct sigcontext, by their DWARF numbers. */
	static const uint8_t order[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16 };
	/* They follow the head of a ucontext; on arm64, also a siginfo and the fault address. */
	int32_t first = arch->x86 ? 40 : 128 + 176 + 8;
	struct pt_unwind_rule *rule = &draft->rule;

	/* Each loads the number of rt_sigreturn, and makes the system call. */
	if (arch->x86 ? !BEGINS(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") :
			!BEGINS(code, "\x68\x11\x80\xd2\x01\0\0\xd4"))
		return false;
	*rule = (struct pt_unwind_rule){ .cfa = { .number = arch->sp, .how = PT_SAVED_IS_OFFSET },
					 .return_register = arch->pc,
					 .count = arch->pc + 1,
					 .signal = true };
	for (int i = 0; i < rule->count; i++)
		rule->saved[i] = (struct pt_saved){ first + 8 * i, 0, arch->x86 ? order[i] : i,
						    PT_SAVED_AT_OFFSET };
	return true;
}

/* Assemblers encode it in either of two ways. */
static bool copies_sp_to_fp(const uint8_t *code)
{
	return BEGINS(code, "\x48\x89\xe5") || BEGINS(code, "\x48\x8b\xec");
}

/* The length of a 64-bit add, sub, and, mov or lea into the stack pointer; or 0. */
static unsigned int length_if_writes_sp(const uint8_t *code)
{
	if ((code[0] & 0xf8) != 0x48)
		return 0;
	if ((code[1] == 0x83 || code[1] == 0x81) && code[0] == 0x48 && (code[2] & 0xc7) == 0xc4)
		return code[1] == 0x83 ? 4 : 7;
	if (code[1] == 0x89 && !(code[0] & 1) && (code[2] & 0xc7) == 0xc4)
		return 3;
	if ((code[1] == 0x8d || code[1] == 0x8b) && !(code[0] & 4) && (code[2] >> 3 & 7) == 4)
		return 2 + operand_length(code + 2);
	return 0;
}

enum pt_instruction pt_code_instruction(const uint8_t *code, unsigned int *length)
{
	/* A REX prefix for the upper registers, or a rep, bnd, notrack or address-size prefix. */
	bool prefixed = *code && strchr("\x41\xf3\xf2\x3e\x67", *code);
	const uint8_t *op = code + prefixed;

	*length = 1 + prefixed;
	if (*op == 0xe8 || is_group_5(op, 2))
		return PT_INSTRUCTION_CALL;
	if (*op == 0xc3 || *op == 0xc2)
		return PT_INSTRUCTION_RETURN;
	if (*code == 0x55 && copies_sp_to_fp(code + 1))
		return PT_INSTRUCTION_SAVES_FP;
	if ((*op & 0xf0) == 0x50 || *op == 0xc9) /* push, pop or leave */
		return PT_INSTRUCTION_MOVES_SP;
	if (*op == 0x6a || *op == 0x68) /* push of a constant */
		*length += *op == 0x6a ? 1 : 4;
	else if (is_group_5(op, 6)) /* push from memory */
		*length += operand_length(op + 1);
	else
		*length = copies_sp_to_fp(code) ? 3 : length_if_writes_sp(code);
	if (copies_sp_to_fp(code))
		return PT_INSTRUCTION_SETS_FP;
	return *length ? PT_INSTRUCTION_MOVES_SP : PT_INSTRUCTION_OTHER;
}

bool pt_code_epilogue(const uint8_t *code, size_t size, union pt_rule_draft *draft)
{
	/* DWARF's numbers for the eight old registers, in the order of their encoding. */
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	struct pt_unwind_rule *rule = &draft->rule;
	uint32_t freed = 0;
	size_t at = 0;

	if (size >= 7 && (BEGINS(code, "\x48\x83\xc4") || BEGINS(code, "\x48\x81\xc4"))) {
		freed = code[1] == 0x83 ? code[3] : pt_load32(code + 3, false) & 0xffffff;
		at = code[1] == 0x83 ? 4 : 7;
	}
	*rule = (struct pt_unwind_rule){ .return_register = 16 };
	for (; at + 1 < size && rule->count < 16; at++, freed += 8) {
		bool upper = code[at] == 0x41, returns = code[at] == 0xc3;
		uint8_t op = code[at += upper];

		if (!returns && ((op & 0xf8) != 0x58 || (op == 0x5c && !upper)))
			return false;
		rule->saved[rule->count++] = (struct pt_saved){ (int32_t)freed, 0,
								returns ? 16 :
								upper	? 8 + (op & 7) :
									  numbers[op & 7],
								PT_SAVED_AT_OFFSET };
		if (!returns)
			continue;
		rule->cfa = (struct pt_saved){ (int32_t)freed + 8, 0, 7, PT_SAVED_IS_OFFSET };
		for (unsigned int i = 0; i < rule->count; i++)
			rule->saved[i].value -= rule->cfa.value;
		return true;
	}
	return false;
}

bool pt_code_sets_frame_pointer(const uint8_t *code, size_t size)
{
	/* The other way is a lea from the stack pointer, with a short or a long offset. */
	for (size_t at = 0; at + 3 <= size; at++)
		if (code[at] == 0x48 &&
		    (copies_sp_to_fp(code + at) || BEGINS(code + at, "\x48\x8d\x6c") ||
		     BEGINS(code + at, "\x48\x8d\xac") || BEGINS(code + at, "\x48\x8d\x2c")))
			return true;
	return false;
}

uint32_t pt_code_frame_size(const uint8_t *code, size_t size)
{
	for (size_t at = 0; at + 7 <= size; at++) {
		if (BEGINS(code + at, "\x48\x83\xec"))
			return code[at + 3] & 0x7f;
		if (BEGINS(code + at, "\x48\x81\xec"))
			return pt_load32(code + at + 3, false);
		/* Adding -128 is shorter than subtracting 128. */
		if (BEGINS(code + at, "\x48\x83\xc4\x80"))
			return 128;
	}
	return 0;
}
