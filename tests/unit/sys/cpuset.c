// SPDX-License-Identifier: MIT
#include "sys/cpuset.h"
#include "test.h"

TEST(round_trip)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	struct pt_cpuset set;

	ck_ok(pt_cpuset_parse("3, 0-1,63-65,8191\r\n", &set, &test_error));
	ck_assert_uint_eq(pt_cpuset_count(&set), 7);
	pt_cpuset_format(&set, &text);
	ck_assert_str_eq(text.data, "0-1,3,63-65,8191");
}

static const char *const malformed[] = { "1-", "2-1", "1,", ",1", "a", "1 2", "-1" };

TEST_EACH(malformed_is_refused, malformed)
{
	struct pt_cpuset set;

	ck_fails(pt_cpuset_parse(malformed[_i], &set, &test_error), PMUTRACE_E_SYNTAX, "column");
}

TEST(too_high_is_refused)
{
	struct pt_cpuset set;

	ck_fails(pt_cpuset_parse("0-8192", &set, &test_error), PMUTRACE_E_LIMIT, "8191");
}
