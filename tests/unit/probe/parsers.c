// SPDX-License-Identifier: MIT
/* The decoder of instructions beside objdump, and the arguments of USDT probes. */
#include <dlfcn.h>

#include "probe/file.h"
#include "probe/usdt.h"
#include "test.h"

/* A breakpoint inside an instruction would corrupt it, so one may be unknown but never misread. */
TEST(the_c_librarys_instructions_are_those_of_objdump)
{
	size_t total = 0, unknown = 0;
	char line[1024];
	Dl_info libc;

	if (PT_PROBE_MACHINE != EM_X86_64)
		test_skip("needs x86-64");
	test_need_program("objdump");
	ck_assert(dladdr(stdout, &libc));
	ck_assert(!test_shell("objdump -d -j .text --insn-width=15 %s >listing", libc.dli_fname)
			   .status);

	FILE *listing = fopen("listing", "re");

	while (listing && fgets(line, sizeof(line), listing)) {
		char *at = strchr(line, '\t'), *text = at ? strchr(at + 1, '\t') : NULL;
		uint8_t code[PT_LONGEST_INSTRUCTION] = { 0 };
		struct pt_instruction step;
		uint32_t size = 0;

		/* objdump joins fwait to the instruction that follows it. */
		if (!text || !strncmp(at, "\t9b ", 4))
			continue;
		while (at[1] != ' ' && at + 1 < text - 1)
			code[size++] = strtoul(at, &at, 16);
		total++;
		if (!pt_instruction_decode(EM_X86_64, code, sizeof(code), &step)) {
			unknown++;
			continue;
		}

		bool direct = step.flow == PT_FLOW_CALL || step.flow == PT_FLOW_JUMP;
		uint64_t target = strtoull(line, NULL, 16) + step.distance;
		char wanted[32];

		snprintf(wanted, sizeof(wanted), " %jx <", (uintmax_t)target);
		if (step.length != size || (direct && !strstr(text, wanted)) ||
		    (!strncmp(text, "\tret", 4) && step.flow != PT_FLOW_RETURN) ||
		    ((text[1] == 'j' || !strncmp(text, "\tcall", 5)) &&
		     step.flow == PT_FLOW_ONWARD))
			ck_abort_msg("length %u, flow %d for %s", step.length, step.flow, line);
	}
	ck_assert(listing && !fclose(listing));
	ck_assert_uint_gt(total, 50000);
	ck_assert_uint_lt(unknown, total / 1000);
}

static const struct {
	unsigned int machine;
	int size;
	const char *operand, *fetch;
} operands[] = {
	{ EM_X86_64, -4, "-4@%eax", "%ax" },	 { EM_X86_64, 1, "1@%sil", "%si" },
	{ EM_X86_64, 2, "2@%r9w", "%r9" },	 { EM_X86_64, 8, "8@-16(%rbp)", "-16(%bp)" },
	{ EM_X86_64, -1, "-1@$-5", "\\-5" },	 { EM_X86_64, 0, "1@%ah", "" },
	{ EM_X86_64, 0, "8@(%rsi,%rdx,8)", "" }, { EM_X86_64, 0, "8@total(%rip)", "" },
	{ EM_X86_64, 0, "8f@%rax", "" },	 { EM_X86_64, 0, "3@%rax", "" },
	{ EM_AARCH64, -4, "-4@w0", "%x0" },	 { EM_AARCH64, 8, "8@[sp, 24]", "+24(%sp)" },
	{ EM_AARCH64, 4, "4@7", "\\7" },	 { EM_AARCH64, 0, "8@[x1, x2]", "" },
};

TEST_EACH(an_operand_is_translated_or_left_out, operands)
{
	struct pt_usdt_argument arguments[PT_USDT_ARGUMENTS];

	ck_assert_uint_eq(pt_usdt_arguments(operands[_i].machine, operands[_i].operand, arguments),
			  1);
	ck_assert_int_eq(arguments->size, operands[_i].size);
	ck_assert_str_eq(arguments->fetch, operands[_i].fetch);
}
