// SPDX-License-Identifier: MIT
/*
 * The kernel's verdicts beside a plain evaluator's. Each of four actors faults 1, 2 and 4 times on
 * three pages, so its sum spells which of them passed. A set of those twelve cases is a bit mask.
 */
#include <inttypes.h>
#include <stdarg.h>

#include "tallies.h"

#define ACTORS 4
#define PAGES 3
#define CASES (ACTORS * PAGES)
#define ALL ((1U << CASES) - 1)
#define CHOOSE(array) (array)[draw(sizeof(array) / sizeof((array)[0]))]

enum term {
	UID,
	GID,
	PID,
	TID,
	CPU,
	ADDR,
	PERIOD,
	IP,
	COMM,
	CGROUP
};
static const char *const terms[] = { "uid",  "gid",    "pid", "tid",  "cpu",
				     "addr", "period", "ip",  "comm", "cgroup" };
/* The first four are the actors'. The lengths lie on each side of a word, and of the limit. */
static const char *const names[] = { "a",     "seven77",   "seven778",	      "fifteen-letters",
				     "seven", "seven7789", "fifteen-letterz", "" };
static const char *cgroups[ACTORS];

static struct actor actors[ACTORS];
static struct actor_role roles[ACTORS];
static char text[1 << 16];
static size_t length;
static uint64_t seed;

static uint32_t draw(uint32_t limit)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return (seed >> 33) % limit;
}

__attribute__((format(printf, 1, 2))) static void say(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	length += vsnprintf(text + length, sizeof(text) - length, fmt, args);
	va_end(args);
	ck_assert_uint_lt(length, sizeof(text));
}

static uint64_t fact(enum term term, int which)
{
	const struct actor_role *role = &roles[which / PAGES];
	uint64_t pid = actors[which / PAGES].pid;
	const uint64_t facts[] = { role->uid, role->gid,	 pid,
				   pid,	      role->cpu,	 actor_page(which % PAGES),
				   1,	      actor_code_start() };

	return facts[term];
}

static uint64_t draw_number(enum term term)
{
	const uint64_t edges[] = { 0,	       INT32_MAX,  1U << 31,  UINT32_MAX,
				   1ULL << 32, 1ULL << 63, UINT64_MAX };

	if (!draw(5))
		return CHOOSE(edges);
	/* Only the function of the ip is known, so its numbers lie outside that. */
	if (term == IP)
		return draw(2) ? actor_code_start() - 1 : actor_code_end();
	return fact(term, (int)draw(CASES)) + (draw(2) ? 0 : (uint64_t)draw(3) - 1);
}

/* These write a part of an expression, and return the cases in which it is true. */
static uint32_t member(enum term term, bool in_set)
{
	const char *name = term == CGROUP ? CHOOSE(cgroups) : CHOOSE(names);
	uint64_t low = term < COMM ? draw_number(term) : 0, high = low;
	uint32_t mask = 0;

	if (term < COMM && in_set && draw(2))
		high = draw_number(term);
	if (term >= COMM)
		say("'%s'", name);
	else if (high > low)
		say("%" PRIu64 "-%#" PRIx64, low, high);
	else
		say("%" PRIu64, high = low);
	for (int i = 0; i < CASES; i++) {
		const struct actor_role *role = &roles[i / PAGES];

		if (term == COMM)
			mask |= !strcmp(role->name, name) << i;
		else if (term == CGROUP)
			mask |= !strncmp(role->cgroup, name, strlen(name)) << i;
		else
			mask |= (fact(term, i) >= low && fact(term, i) <= high) << i;
	}
	return mask;
}

static uint32_t comparison(enum term term)
{
	static const char *const symbols[] = { "<", "<=", ">", ">=", "&" };
	uint32_t op = draw(term == IP ? 4 : 5), mask = 0;
	uint64_t number = op == 4 && draw(2) ? 1ULL << draw(48) : draw_number(term);

	say("%s %#" PRIx64, symbols[op], number);
	for (int i = 0; i < CASES; i++) {
		uint64_t value = fact(term, i);
		const bool results[] = { (value < number), value <= number, (value > number),
					 value >= number, value & number };

		mask |= results[op] << i;
	}
	return mask;
}

static uint32_t one_test(void)
{
	enum term term = draw(test_in_guest() ? CGROUP + 1 : CGROUP);
	uint32_t form = draw(term < COMM ? 6 : 3), mask = 0;

	say("%s ", terms[term]);
	if (form > 2)
		return comparison(term);
	if (form < 2) {
		say(form ? "!= " : "== ");
		return member(term, false) ^ (form ? ALL : 0);
	}
	say("in {");
	for (uint32_t left = 1 + draw(4); left--;) {
		mask |= member(term, true);
		say(left ? ", " : "}");
	}
	return mask;
}

/* Levels 0, 1 and 2 join their parts by a comma, "||" and "&&", with no parentheses to help. */
static uint32_t expression(int level, int depth)
{
	static const char *const joins[] = { ", ", " || ", " && " };
	uint32_t mask;

	if (level < 3) {
		mask = expression(level + 1, depth);
		while (!draw(level == 1 ? 3 : 5)) {
			say("%s", joins[level]);

			uint32_t next = expression(level + 1, depth);

			mask = level == 1 ? mask | next : mask & next;
		}
	} else if (!draw(5)) {
		say("!");
		mask = expression(level, depth) ^ ALL;
	} else if (depth && !draw(3)) {
		say("(");
		mask = expression(0, depth - 1);
		say(")");
	} else {
		mask = one_test();
	}
	return mask;
}

static void fault_on_each_page(long unused)
{
	for (int page = 0; page < PAGES; page++)
		actor_fault(page, 1 << page);
}

static uint32_t ask_kernel(void)
{
	int32_t pids[ACTORS];
	uint32_t mask = 0;

	for (int i = 0; i < ACTORS; i++)
		pids[i] = actors[i].pid;

	struct pmutrace_tally *tally = START_TALLY(
		"page-faults", .max_keys = ACTORS,
		.target = actor_target(
			(struct pmutrace_target_options){ .pids = pids, .pid_count = ACTORS }),
		.filter = actor_filter(test_format("%s, %s", text, actor_pages_filter())));

	for (int i = 0; i < ACTORS; i++)
		actor_begin(actors[i], fault_on_each_page, 0);
	for (int i = 0; i < ACTORS; i++)
		actor_wait(actors[i]);

	const struct sheet *sheet = finish_tally(tally);

	/* Another program's use of a BPF map can make the kernel drop a sample. */
	if (sheet->totals[0].lost)
		return ask_kernel();
	for (int i = 0; i < ACTORS; i++)
		mask |= SUM_WHERE(sheet, pid, pids[i]) << PAGES * i;
	return mask;
}

static void start_actors(void)
{
	static const char *const paths[ACTORS] = { "a", "a/below", "a/below/further", "b" };

	for (int i = 0; i < ACTORS; i++) {
		cgroups[i] = test_in_guest() ? test_cgroup(paths[i]) : NULL;
		/* One has ids that would be negative if they were taken as signed. */
		roles[i] = (struct actor_role){ test_uid(i) | (uint32_t)(i == 3) << 31,
						test_uid(i / 2) | (uint32_t)(i == 0) << 31,
						names[i],
						cgroups[i],
						true,
						test_cpu(i) };
		actors[i] = actor_start(roles[i]);
	}
}

static void compare(uint64_t first, int count)
{
	int mixed = 0;

	start_actors();
	for (uint64_t i = first; i < first + count; i++) {
		seed = i * 0x9e3779b97f4a7c15;
		length = 0;

		uint32_t expected = expression(0, 2), found = ask_kernel();

		ck_assert_msg(found == expected, "seed %" PRIu64 ": %#x, not %#x, for %.1500s", i,
			      found, expected, text);
		mixed += expected && expected != ALL;
	}
	ck_assert_int_ge(mixed, count / 5);
}

TEST(random_expressions_agree_with_a_plain_evaluator)
{
	test_need_bpf();
	compare(1, getenv("PMUTRACE_TEST_SLOW") ? 1200 : test_in_guest() ? 25 : 200);
}

static void compare_a_few(void)
{
	compare(5000, test_in_guest() ? 5 : 60);
}

TEST(they_agree_inside_a_pid_namespace)
{
	test_need_bpf();
	test_in_pid_namespace(compare_a_few);
}

TEST(the_largest_expression_loads)
{
	test_need_bpf();
	start_actors();
	/* With the pages' own test, this is at both limits. */
	for (int i = 0; i < 254; i++)
		say(i % 2 ? "addr in {%d00000000000-%d00000000009, 0x7000000000000-0x7000000000009, 0x8000000000000-0x8000000000009, 0x9000000000000-0x9000000000009} || " :
			    "comm in {long-name-%d, long-name-%d-b, long-name-c, long-name-d} || ",
		    10000 + i, 10000 + i);
	say("comm in {b, c, d, e, f, g, seven77}");
	ck_assert_uint_eq(ask_kernel(), 7 << PAGES);
}
