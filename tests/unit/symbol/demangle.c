// SPDX-License-Identifier: MIT
/* Readable names, checked against c++filt. */
#include "symbol/demangle.h"

#include "test.h"

static const char *demangled(const char *symbol)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };

	pt_demangle(symbol, true, &text);
	return test_format("%s", text.data);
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
	"plain_name",
};

TEST_EACH(as_cxxfilt, symbols)
{
	if (!PT_HAVE_DEMANGLE)
		test_skip("built without libiberty");
	test_need_program("c++filt");
	ck_assert_str_eq(test_format("%s\n", demangled(symbols[_i])),
			 test_shell("c++filt --no-verbose '%s'", symbols[_i]).out);
}

TEST(versions_go_and_stubs_stay)
{
	ck_assert_str_eq(demangled("memcpy@@GLIBC_2.14"), "memcpy");
	ck_assert_str_eq(demangled("_RNvC1a1b@plt"), "a::b@plt");
}

TEST(endless_expansion_is_refused)
{
	const char *cxx = "_Z1f1aI1bS0_E";

	/* Each argument is the one before it, twice. */
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		cxx = test_format("%sS_IS%c_S%c_E", cxx, *digit, *digit);
	ck_assert_str_eq(demangled(cxx), "f");
	ck_assert_str_eq(demangled("_RNvB_1a"), "_RNvB_1a");
}
