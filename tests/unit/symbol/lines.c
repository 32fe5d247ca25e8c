// SPDX-License-Identifier: MIT
/* Lines and inlined functions in whole programs, checked against libdw. */
#include <fcntl.h>
#include <inttypes.h>
#if TEST_HAVE_LIBDW
#include <dwarf.h>
#include <elfutils/libdw.h>
#endif

#include "symbol/dwarf/lines.h"
#include "symbol/elf/search.h"
#include "test.h"

#if TEST_HAVE_LIBDW

static const char source[] =
	"namespace outer { template <class T> struct Box { T value;\n"
	"  T twice() const { return value + value; }\n"
	"  T sum(const T *from, int n) const { T all = 0;\n"
	"    for (int i = 0; i < n; i++) all += from[i] * twice();\n"
	"    return all; } }; }\n"
	"extern \"C\" int puts(const char *), printf(const char *, ...);\n"
	"__attribute__((cold, noreturn)) void fail();\n"
	"static inline int checked(int n) { if (n < 0) { puts(\"bad\"); fail(); } return n; }\n"
	"int (*NAME(int *all, int n))(int) {\n"
	"  for (int i = 0; i < n; i++)\n"
	"    printf(\"%d\", outer::Box<int>{ checked(all[i]) }.sum(all, n));\n"
	"  return [](int k) { return outer::Box<int>{ k }.twice() + checked(k); }; }\n";

/* The innermost scope around the address, and the functions on the way to it. */
static int functions_at(Dwarf_Die *parent, uint64_t address, Dwarf_Die *found)
{
	Dwarf_Die die;

	if (dwarf_child(parent, &die))
		return 0;
	do {
		int tag = dwarf_tag(&die);
		bool inside = (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
			      dwarf_haspc(&die, address) > 0;
		int count = functions_at(&die, address, found + inside);

		if (inside)
			*found = die;
		if (count + inside)
			return count + inside;
	} while (!dwarf_siblingof(&die, &die));
	return 0;
}

static const char *name_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)) ?:
		       dwarf_diename(die);
}

/* Returns how many functions there are. */
static int compare(struct pt_lines *lines, Dwarf_Die *unit, uint64_t address)
{
	struct pt_function ours[PT_MAX_INLINED];
	Dwarf_Die theirs[PT_MAX_INLINED];
	Dwarf_Attribute attribute;
	int count = functions_at(unit, address, theirs);

	if (count)
		ck_assert_int_eq(pt_lines_find(lines, address, ours, &test_error), count);
	for (int i = 0; i < count; i++) {
		Dwarf_Word called = 0;
		int line = 0;

		if (i + 1 < count)
			dwarf_formudata(dwarf_attr(&theirs[i + 1], DW_AT_call_line, &attribute),
					&called);
		else
			dwarf_lineno(dwarf_getsrc_die(unit, address), &line);
		ck_assert_msg(!strcmp(ours[i].symbol, name_of(&theirs[i])) &&
				      ours[i].line == called + line,
			      "%" PRIx64 " is in %s:%u, not %s:%d", address, ours[i].symbol,
			      ours[i].line, name_of(&theirs[i]), (int)called + line);
		ck_assert_str_eq(ours[i].file,
				 test_format("%s/demo.cpp", test_read_file("home", NULL)));
	}
	return count;
}

static const struct {
	const char *needs, *compiler, *then;
} builds[] = {
	{ "g++", "g++ -gdwarf-4", "true" },
	{ "g++", "g++ -gdwarf-5 -ffunction-sections", "true" },
	{ "g++", "g++ -g -gdwarf64", "true" },
	{ "g++", "g++ -g -flto", "true" },
	{ "clang", "clang -gdwarf-4", "true" },
	{ "clang", "clang -gdwarf-5 -ffunction-sections", "true" },
	{ "dwz", "g++ -g", "cp demo.so twin.so && dwz -m shared.debug demo.so twin.so" },
};

TEST_EACH(every_address_as_libdw_has_it, builds)
{
	struct pt_binary *binary, *shared = NULL;
	struct pt_lines *lines;
	Dwarf_Addr base, start, end;
	Dwarf_Die unit;
	int deepest = 0;

	test_need_program(builds[_i].needs);
	test_write_text("demo.cpp", source);
	ck_assert_str_eq(
		test_shell(
			"printf %%s \"$(pwd -P)\" >home; for n in a b; do %s -O2 -fPIC -fno-exceptions -DNAME=$n "
			"-c demo.cpp -o $n.o; done; cc -shared a.o b.o -o demo.so && %s",
			builds[_i].compiler, builds[_i].then)
			.err,
		"");
	ck_ok(pt_binary_open("./demo.so", &binary, &test_error));
	ck_ok(pt_search_shared_debug(&(struct pt_search){ 0 }, &(struct pt_wanted){ 0 }, binary,
				     &shared, &test_error));
	ck_assert(!shared == !strcmp(builds[_i].then, "true"));
	ck_ok(pt_lines_open(binary, shared, &lines, &test_error));

	Dwarf *dwarf = dwarf_begin(binary->fd, DWARF_C_READ);

	for (Dwarf_CU *each = NULL; !dwarf_get_units(dwarf, each, &each, NULL, NULL, &unit, NULL);)
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit, at, &base, &start, &end)) > 0;)
			for (; start < end; start++) {
				int count = compare(lines, &unit, start);

				deepest = PT_MAX(deepest, count);
			}
	ck_assert_int_ge(deepest, 2);
	dwarf_end(dwarf);
	pt_lines_free(lines);
	pt_binary_free(shared);
	pt_binary_free(binary);
}

#else

TEST(every_address_as_libdw_has_it)
{
	test_skip("needs libdw");
}

#endif
