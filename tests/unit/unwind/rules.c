// SPDX-License-Identifier: MIT
/* The rules that we read, against readelf's, and steps on arm64 whatever the machine. */
#include <dlfcn.h>
#include <inttypes.h>

#include "symbol/unwind/code.h"
#include "symbol/unwind/unwind.h"
#include "test.h"

static struct pt_unwind_info info;
static struct pt_binary *binary;
static struct pt_arena arena;

static const struct pt_unwind_rule *rule_at(const char *arch, uint64_t address)
{
	const struct pt_unwind_rule *rule;

	if (pt_unwind_rule(&info, pt_unwind_arch(arch), address, &arena, &rule, &test_error))
		ck_abort_msg("%s", pmutrace_error_describe(test_error));
	return rule;
}

static void open_file(const char *path)
{
	ck_ok(pt_binary_open(path, &binary, &test_error));
	ck_assert_ptr_nonnull(binary);
	pt_unwind_info_open(&info, binary, NULL);
}

/* Every row whose CFA is a register plus an offset, with the slot of its return address. */
static size_t compare_with_readelf(const char *arch, const char *path)
{
	test_need_program("readelf");

	const char *rows =
		test_shell("readelf -wNF %s | awk '/ CIE/ { own = 0 } / FDE/ { own = 1; "
			   "end = substr($NF, 22) \"\" } own && $2 ~ /\\+/ && $1 \"\" < end && "
			   "length($1) == 16 { n = split($2, p, \"+\"); print $1, p[n], "
			   "$NF ~ /^c-/ ? substr($NF, 2) : 0 }'",
			   path)
			.out;
	size_t compared = 0;

	open_file(path);
	for (char *at = (char *)rows; *at; at++, compared++) {
		uint64_t address = strtoull(at, &at, 16);
		long offset = strtol(at, &at, 10), slot = strtol(at, &at, 10);
		const struct pt_unwind_rule *rule = rule_at(arch, address);
		const struct pt_saved *saved =
			rule ? pt_rule_saved(rule, rule->return_register) : 0;

		if (!rule || (rule->kind < PT_RULE_OUTERMOST &&
			      (rule->cfa.value != offset || (slot && saved->value != slot))))
			ck_abort_msg("the rule at %#" PRIx64 " differs", address);
	}
	return compared;
}

TEST(the_c_library_agrees_with_readelf)
{
	Dl_info library;

	ck_assert(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library));
	ck_assert_uint_gt(compare_with_readelf(NULL, library.dli_fname), 5000);
}

static void build_for_arm64(void)
{
	test_need_program("clang");
	test_need_program("ld.lld");
	test_write_text("a.c", "void other(void *);\n"
			       "void outer(void) { char room[100]; other(room); other(0); }\n");

	struct test_output made = test_shell(
		"clang --target=aarch64-linux-gnu -O2 -mbranch-protection=pac-ret -fPIC "
		"-shared -nostdlib -fuse-ld=lld -fasynchronous-unwind-tables -o a.so a.c");

	ck_assert_msg(!made.status, "%s", made.err);
}

TEST(arm64_agrees_with_readelf)
{
	build_for_arm64();
	ck_assert_uint_gt(compare_with_readelf("arm64", "a.so"), 1);
}

/* After a step by a frame record, the stack pointer is only a lower bound. */
TEST(arm64_goes_from_a_frame_record_to_a_rule)
{
	const struct pt_unwind_arch *arch = pt_unwind_arch("arm64");
	uint64_t stack[64] = { 0 }, start = 0x7000, pc = 0;
	struct pt_frame frame = { arch, .stack = (uint8_t *)stack, .stack_start = start,
				  .stack_size = sizeof(stack) };
	uint8_t code[PT_CALL_BYTES];
	int64_t distance;

	build_for_arm64();
	open_file("a.so");
	sscanf(test_shell("readelf -sW a.so | awk '$8 == \"outer\" { print $2 }'").out, "%" SCNx64,
	       &pc);
	pc += 4;
	do
		ck_assert(pt_unwind_read_code(&info, (pc += 4) - sizeof(code), code, sizeof(code)));
	while (pt_code_call(arch, code, &distance) != PT_CALL_DIRECT);
	ck_assert(pt_unwind_is_stub(&info, pc + distance));

	const struct pt_unwind_rule *rule = rule_at("arm64", pc - 1);
	uint64_t signature = 0x2aULL << 48;

	stack[0] = start + 8 * 40;
	stack[1] = pc | signature;
	stack[40] = 0x9000;
	stack[41] = 0x1234 | signature;
	pt_frame_set(&frame, arch->sp, start);
	ck_assert_int_eq(pt_frame_step_by_record(&frame, start), PT_STEP_DONE);
	ck_assert_uint_eq(frame.pc, pc);
	ck_assert_int_eq(pt_frame_step(&frame, rule), PT_STEP_DONE);
	ck_assert_uint_eq(frame.pc, 0x1234);
	ck_assert_uint_eq(frame.registers[arch->fp], 0x9000);
}
