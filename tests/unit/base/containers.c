// SPDX-License-Identifier: MIT
#include "base/ascii.h"
#include "base/cursor.h"
#include "base/intern.h"
#include "test.h"

#include <fnmatch.h>

TEST(map_agrees_with_an_array)
{
	PT_AUTO_MAP struct pt_map map = { 0 };
	uint32_t model[300];
	unsigned int seed = 1;

	memset(model, 0xff, sizeof(model));
	for (uint32_t step = 0; step < 50000; step++) {
		uint64_t key = rand_r(&seed) % PT_COUNT(model);

		if (pt_map_get(&map, key << 40) != model[key])
			ck_abort_msg("step %u", step);
		model[key] = rand_r(&seed) % 2 ? step : PT_NONE;
		if (model[key] == PT_NONE)
			pt_map_remove(&map, key << 40);
		else if (!pt_map_set(&map, key << 40, step))
			ck_abort();
	}
}

TEST(intern_numbers_by_arrival)
{
	PT_AUTO_INTERN struct pt_intern set = { 0 };

	for (uint32_t i = 0; i < 2000; i++)
		ck_assert_uint_eq(pt_intern_add(&set, &(uint32_t){ i % 1000 }, 4), i % 1000);
	ck_assert_uint_eq(pt_intern_find(&set, "", 0), PT_NONE);
}

TEST(cursor_stays_failed)
{
	struct pt_cursor cursor = pt_cursor("\1\2abc", 5, !PT_HOST_BIG_ENDIAN);

	ck_assert_uint_eq(pt_cursor_u16(&cursor), 0x102);
	ck_assert_str_eq(pt_cursor_string(&cursor), "");
	ck_assert_uint_eq(pt_cursor_u8(&cursor), 0);
	ck_assert(cursor.failed && cursor.at == 2);
}

TEST(glob_agrees_with_fnmatch)
{
	static const char *const parts[] = { "a", "b", "*", "?", "[ab]", "[!a]", "[a-c]", "B" };
	unsigned int seed = 1;

	for (int round = 0; round < 20000; round++) {
		char pattern[32] = "", text[8] = "", *end = pattern;

		for (int i = rand_r(&seed) % 5; i; i--)
			end = stpcpy(end, parts[rand_r(&seed) % PT_COUNT(parts)]);
		for (int i = rand_r(&seed) % 5; i--;)
			text[i] = "abcB"[rand_r(&seed) % 4];
		if (pt_glob(pattern, text, round % 2) !=
		    !fnmatch(pattern, text, round % 2 ? FNM_CASEFOLD : 0))
			ck_abort_msg("'%s' against '%s'", pattern, text);
	}
}

TEST(numbers)
{
	char text[PT_DOUBLE_TEXT];
	uint64_t value;
	double real;

	ck_assert(pt_parse_u64("010", 0, &value) && value == 10);
	ck_assert(pt_parse_u64("0XfFffffffffffffff", 0, &value) && value == UINT64_MAX);
	ck_assert(!pt_parse_u64("18446744073709551616", 0, &value));
	ck_assert_str_eq(pt_scan_double("6.103515625e-5MiB", &real), "MiB");
	ck_assert(real == 1.0 / 16384);
	ck_assert_ptr_null(pt_scan_double("nan", &real));
	ck_assert_str_eq(pt_format_double(text, 0.1), "0.1");
	ck_assert_uint_eq(pt_mul_div(1ULL << 62, 6, 3), 1ULL << 63);
}
