// SPDX-License-Identifier: MIT
/* Readable names, checked against c++filt. */
#include "symbol/demangle.h"

#include <pthread.h>

#include "test.h"

static const char *demangled(const char *symbol)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };

	pt_demangle(symbol, true, &text);
	return test_format("%s", text.data);
}

static void need_demangler(void)
{
	if (!PT_HAVE_DEMANGLE)
		test_skip("built without libiberty");
}

static const char *const symbols[] = {
	"_ZN4demo3BoxIiE4spinEii",
	"_ZN4demo4workEv.cold",
	"_ZN4core3ptr42drop_in_place$LT$alloc..string..String$GT$17h0123456789abcdefE",
	"_ZN41_$LT$demo..A$u20$as$u20$core..fmt..Up$GT$3fmt17h0f1e2d3c4b5a6978E.llvm.12",
	"_RNvCs1234_4demo4main",
	"_RNCNvCs1234_4demo4mains0_0B3_",
	"_RNvXs_Cs1_4demoNtB4_5PointNtNtCs2_4core3fmt3fmt",
	"_RINvCs1_4demo3mapRShTlEQL_eFUKCyEbEB2_",
	"_RINvCs1_4demo3runDG_INtB2_2FnTRL0_hEEp6OutputuEL_AjKj4_EB2_",
	"_RINvCs1_4demo3runAjj4_Kb1_Kanf_EB2_",
	"_RNvCs1_4demou8gre_6ka8i",
	"_RNvCs1FGabcd_4demo4main",
	"plain_name",
};

TEST_EACH(as_cxxfilt, symbols)
{
	need_demangler();
	test_need_program("c++filt");
	ck_assert_str_eq(test_format("%s\n", demangled(symbols[_i])),
			 test_shell("c++filt --no-verbose '%s'", symbols[_i]).out);
}

TEST(versions_go_and_stubs_stay)
{
	ck_assert_str_eq(demangled("memcpy@@GLIBC_2.14"), "memcpy");
	need_demangler();
	ck_assert_str_eq(demangled("_RNvC1a1b@plt"), "a::b@plt");
}

TEST(endless_expansion_is_refused)
{
	const char *cxx = "_Z1f1aI1bS0_E";

	need_demangler();
	/* Each argument is the one before it, twice. */
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		cxx = test_format("%sS_IS%c_S%c_E", cxx, *digit, *digit);
	ck_assert_str_eq(demangled(cxx), "f");
	ck_assert_str_eq(demangled("_RNvB_1a"), "_RNvB_1a");

	/* A function type with 10^19 lifetimes, in the part that is not printed. */
	const char *rust = "_RNvC1a1bINvC1a1cFGzzzzzzzzzz_EuE";

	ck_assert_str_eq(demangled(rust), rust);
}

static void *demangle_in_place(void *symbol)
{
	*(const char **)symbol = demangled(*(const char **)symbol);
	return NULL;
}

/* As a host's thread with little stack would call it. */
static const char *demangled_on_small_stack(const char *symbol)
{
	pthread_attr_t attributes;
	pthread_t thread;

	ck_assert(!pthread_attr_init(&attributes) &&
		  !pthread_attr_setstacksize(&attributes, 256 << 10) &&
		  !pthread_create(&thread, &attributes, demangle_in_place, &symbol) &&
		  !pthread_join(thread, NULL));
	return symbol;
}

TEST(long_names)
{
	PT_AUTO_TEXT struct pt_text symbol = { 0 }, name = { 0 };

	need_demangler();
	pt_text_puts(&symbol, "_Z1fI");
	pt_text_puts(&name, "void f<");
	for (int i = 0; i < 300; i++) {
		pt_text_printf(&symbol, "200t%0199d", i);
		pt_text_printf(&name, "%st%0199d", i ? ", " : "", i);
	}
	pt_text_puts(&symbol, "Evv");
	pt_text_puts(&name, ">()");
	ck_assert(!strcmp(demangled_on_small_stack(symbol.data), name.data));

	/* A pointer to a pointer to ...: the deepest that a symbol can make the parser go. */
	pt_text_clear(&symbol);
	pt_text_puts(&symbol, "_Z1f");
	while (symbol.size < PT_MAX_MANGLED - 1)
		pt_text_putc(&symbol, 'P');
	pt_text_putc(&symbol, 'i');
	ck_assert(!strcmp(demangled_on_small_stack(symbol.data), "f"));
}
