// SPDX-License-Identifier: MIT
#include "codec/json.h"

#include <math.h>

#include "test.h"

TEST(commas_and_numbers)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	struct pt_json json = { .text = &text };

	pt_json_open(&json, '{');
	pt_json_key(&json, "a");
	pt_json_open(&json, '[');
	pt_json_u64(&json, UINT64_MAX);
	pt_json_i64(&json, INT64_MIN);
	pt_json_fixed(&json, 1500000, 6);
	pt_json_fixed(&json, -1, 6);
	pt_json_fixed(&json, 0, 6);
	pt_json_fixed(&json, INT64_MIN, 18);
	pt_json_double(&json, 0.25);
	pt_json_double(&json, NAN);
	pt_json_close(&json, ']');
	pt_json_raw(&json, "\"b\":true");
	pt_json_close(&json, '}');
	pt_json_newline(&json);
	pt_json_u64(&json, 0);
	ck_assert_str_eq(text.data, "{\"a\":[18446744073709551615,-9223372036854775808,1.5,"
				    "-0.000001,0,-9.223372036854775808,0.25,null],\"b\":true}\n0");
}

#define BAD PT_UTF8_REPLACEMENT
static const char *const strings[][2] = {
	{ "", "" },
	{ "a\"b\\c\n\x01", "a\\\"b\\\\c\\n\\u0001" },
	{ "\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf", "\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf" },
	{ "cut\xe2\x82", "cut" BAD BAD },
	{ "\xc0\x80", BAD BAD },
	{ "\xe0\x9f\xbf", BAD BAD BAD },
	{ "\xed\xa0\x80", BAD BAD BAD },
	{ "\xf4\x90\x80\x80", BAD BAD BAD BAD },
};

TEST_EACH(any_bytes_give_a_valid_string, strings)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	struct pt_json json = { .text = &text };

	pt_json_string(&json, strings[_i][0]);
	ck_assert_str_eq(text.data, test_format("\"%s\"", strings[_i][1]));
}
