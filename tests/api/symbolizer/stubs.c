// SPDX-License-Identifier: MIT
/* A PLT stub has the name of the function that it leads to, whoever linked it for whatever CPU. */
#include "common.h"

#define TARGETS 5

/* The address of the last is also taken, which gives it a stub of another kind. */
static const char source[] =
	"#define CALL(n) void target##n(void); int call##n(void) { target##n(); return n; }\n"
	"CALL(3) CALL(0) CALL(4) CALL(1) CALL(2)\n"
	"void *taken(void) { return target4; }\n";

static const struct {
	const char *linker, *cpu, *compile, *link;
} calls[] = {
#ifdef __x86_64__
	{ "ld.bfd", "x86_64", "", "" },
	{ "ld.bfd", "x86_64", "", "-z now" },
	{ "ld.bfd", "x86_64", "-fcf-protection", "-z ibtplt" },
	{ "ld.bfd", "i386", "", "-m elf_i386" },
	{ "ld.gold", "x86_64", "", "" },
#endif
	{ "ld.lld", "x86_64", "", "" },
	{ "ld.lld", "x86_64", "-fcf-protection", "-z force-ibt" },
	{ "ld.lld", "x86_64", "", "-z retpolineplt" },
	{ "ld.lld", "i386", "", "" },
	{ "ld.lld", "aarch64", "", "" },
	{ "ld.lld", "aarch64", "-mbranch-protection=standard", "-z force-bti -z pac-plt" },
	{ "ld.lld", "armv7", "", "" },
	{ "ld.mold", "x86_64", "", "" },
	{ "ld.mold", "x86_64", "", "-z now" },
	{ "ld.mold", "i386", "", "" },
	{ "ld.mold", "aarch64", "", "" },
};

static void build(const char *linker, const char *cpu, const char *compile, const char *link)
{
	test_need_program("clang");
	test_need_program(linker);
	test_write_text("demo.c", source);
	run("clang --target=%s-linux-gnu -O1 -fPIC %s -c demo.c; %s -shared %s demo.o -o demo.so",
	    cpu, compile, linker, link);
	open_file("demo.so", 0, NULL);
}

static void check_stub(int number, uint64_t address)
{
	for (int offset = 0; offset < 8; offset += 4) {
		ck_assert_str_eq(name_at(address + offset), test_format("target%d@plt", number));
		ck_assert_uint_eq(frames[0].offset, offset);
	}
}

TEST_EACH(where_the_call_goes, calls)
{
	test_need_program("llvm-objdump");
	build(calls[_i].linker, calls[_i].cpu, calls[_i].compile, calls[_i].link);
	for (int i = 0; i < TARGETS; i++) {
		/* On i386 an earlier call only finds the program counter. */
		const char *call =
			run("llvm-objdump --triple=%s --disassemble-symbols=call%d demo.so | "
			    "grep -E '\t(call[lq]?|bl)\t' | grep -o '0x[0-9a-f]*' | "
			    "grep -v '^0x..\\?$' | tail -1",
			    calls[_i].cpu, i);

		check_stub(i, strtoull(call, NULL, 16));
	}
}

static const char *const other_cpus[] = { "riscv64", "s390x", "armv7" };

TEST_EACH(where_mold_says, other_cpus)
{
	build("ld.mold", other_cpus[_i], "", "");
	for (int i = 0; i < TARGETS - 1; i++)
		check_stub(i, address_of("demo.so", test_format("target%d$plt", i)));
}

TEST(indirect_function_of_a_static_program)
{
#ifdef __x86_64__
	test_write_text("demo.c", "static void real(void) {}\n"
				  "static void *pick(void) { return real; }\n"
				  "void chosen(void) __attribute__((ifunc(\"pick\")));\n"
				  "void _start(void) { chosen(); }\n");
	run("cc -static -nostdlib demo.c -o demo");
	open_file("demo", 0, NULL);
	ck_assert_str_eq(
		name_at(strtoull(run("objdump --disassemble=_start demo | sed -n 's/.*call *//p'"),
				 NULL, 16)),
		"chosen@plt");
#else
	test_skip("needs x86-64");
#endif
}
