// SPDX-License-Identifier: MIT
/* What parses, and what the rest is told. None of it needs a privilege. */
#include "actor.h"

static const char *const good[] = {
	/* As perf spells them. */
	"period > 1000, cpu == 1",
	"ip < 0xffffffff00000000",
	"mem_op == load || mem_op == store, mem_lvl > l1",
	"weight2 >= 10, mem_snoop & hitm, code_pgsz != 4096",
	/* Ours. */
	"!(uid==root&&gid==0)||!!tid in{1,2,10-0x20}",
	"comm in {bash, 'Web Content', \"it's\", kworker/0:1}",
	"\xef\xbb\xbf UID == 0 &&\r\n\tCpu IN {0}\r\n",
};

TEST_EACH(accepts, good)
{
	ck_assert_ptr_nonnull(actor_filter(good[_i]));
}

static const struct {
	const char *expression;
	int code;
	int position;
	const char *words;
} bad[] = {
	{ "", PMUTRACE_E_SYNTAX, 0, "expected a term at the end" },
	{ "uid", PMUTRACE_E_SYNTAX, 3, "expected ==, !=" },
	{ "uid = 0", PMUTRACE_E_SYNTAX, 4, "before '= 0'" },
	{ "uid && 1", PMUTRACE_E_SYNTAX, 4, "expected ==" },
	{ "uid ==", PMUTRACE_E_SYNTAX, 6, "expected a value" },
	{ "cpu == 0 cpu == 1", PMUTRACE_E_SYNTAX, 9, "expected '&&'" },
	{ "cpu == 0,", PMUTRACE_E_SYNTAX, 9, "expected a term" },
	{ "(cpu == 0", PMUTRACE_E_SYNTAX, 9, "expected ')'" },
	{ "cpu in {}", PMUTRACE_E_SYNTAX, 8, "expected a value" },
	{ "cpu in {1 2}", PMUTRACE_E_SYNTAX, 10, "expected ',' or '}'" },
	{ "cpu in {3-1}", PMUTRACE_E_SYNTAX, 8, "runs backwards" },
	{ "cpu == 1-3", PMUTRACE_E_SYNTAX, 7, "needs a number" },
	{ "pid == -1", PMUTRACE_E_SYNTAX, 7, "needs a number" },
	{ "ip == 18446744073709551616", PMUTRACE_E_SYNTAX, 6, "at most 64 bits" },
	{ "comm < a", PMUTRACE_E_SYNTAX, 5, "expected ==, != or in" },
	{ "comm == 'a", PMUTRACE_E_SYNTAX, 8, "not closed" },
	{ "cpu == 0 || colour == 1", PMUTRACE_E_SYNTAX, 12, "unknown term 'colour'" },
	{ "mem_op == jump", PMUTRACE_E_SYNTAX, 10, "load, store" },
	{ "uid == no-such-user", PMUTRACE_E_NOT_FOUND, 7, "Invalid User: no-such-user" },
	{ "gid == no-such-group", PMUTRACE_E_NOT_FOUND, 7, "Invalid Group: no-such-group" },
	{ "cgroup == /no/such/cgroup", PMUTRACE_E_NOT_FOUND, 10, "cgroup" },
};

TEST_EACH(refuses_with_the_place_and_the_cause, bad)
{
	struct pmutrace_filter *filter = NULL;

	ck_fails(pmutrace_filter_new(NULL, bad[_i].expression, NULL, &filter, &test_error),
		 bad[_i].code, bad[_i].words);
	ck_assert_int_eq(pmutrace_error_position(test_error), bad[_i].position);
	ck_assert_ptr_null(filter);
}

static const struct {
	const char *first, *repeated;
	int times;
	const char *words;
} huge[] = {
	{ "", "(", 33, "32 levels" },
	{ "", "cpu==0,", 257, "256 tests" },
	{ "cpu in {", "1,", 1025, "1024 values" },
	{ "", "!", 65537, "65536 bytes" },
};

TEST_EACH(refuses_what_is_past_a_limit, huge)
{
	static char text[70000];
	struct pmutrace_filter *filter;
	char *end = stpcpy(text, huge[_i].first);

	for (int i = 0; i < huge[_i].times; i++)
		end = stpcpy(end, huge[_i].repeated);
	ck_fails(pmutrace_filter_new(NULL, text, NULL, &filter, &test_error), PMUTRACE_E_LIMIT,
		 huge[_i].words);
}
