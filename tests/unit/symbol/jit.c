// SPDX-License-Identifier: MIT
/* A name of generated code belongs to one process and one time. */
#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "common.h"

#define MAP "root/tmp/perf-4242424.map"
#define CHILD (PID + 1)

static void map_code(int32_t pid, uint64_t address)
{
	map(pid, 0,
	    (struct pmutrace_record_map){ .start = address, .length = 4096, .path = "//anon" });
}

static void start_jit(bool live, const char *lines)
{
	test_write_text(lines ? MAP : "root/tmp/other", lines ? lines : "");
	start((struct pt_symbolizer_options){ .live = live, .monotonic = true, .symfs = "root" });
	map_code(PID, 0x1000);
}

static uint32_t sample_at(uint64_t time, uint64_t address)
{
	struct pmutrace_record sample = {
		.type = PMUTRACE_RECORD_SAMPLE, .time = time, .pid = PID, .tid = PID, .ip = address
	};
	struct pt_stack stack;

	ck_ok(pt_symbolizer_stack(symbolizer, &sample, &stack, &test_error));
	return stack.locations[0];
}

static const char *name_of(uint32_t location)
{
	return pt_symbolizer_location(symbolizer, location)->functions[0].name ?: "?";
}

/* A time that is well apart from the dates of what is written before and after. */
static uint64_t moment(void)
{
	usleep(40000);

	uint64_t now = pt_monotonic_ns();

	usleep(40000);
	return now;
}

TEST(map_as_compilers_write_it)
{
	start_jit(false,
		  "\xef\xbb\xbf"
		  "1000 10 JS:^fib a.js:1\r\n\r\n"
		  "0x1100 0x10 JS:~fib a.js:1\n1100 10 JS:*fib a.js:1\njunk\n1A00 8 Ljava/A;::b");
	ck_assert_str_eq(name_at(PID, 0x1001), "JS:fib a.js:1");
	ck_assert_str_eq(name_at(PID, 0x1101), "JS:fib a.js:1");
	ck_assert_str_eq(name_at(PID, 0x1a07), "Ljava/A;::b");
	ck_assert_int_eq(at(PID, 0x1a08)->unnamed, PMUTRACE_UNNAMED_JIT_UNLISTED);
	ck_assert_int_eq(at(PID, 0x1a08)->origin, PT_ORIGIN_JIT);
}

TEST(new_code_replaces_older_code_that_starts_elsewhere)
{
	start_jit(true, "1010 10 old\n1020 40 older\n1000 30 new\n1008 4 newest\n");
	moment();
	ck_assert_str_eq(name_at(PID, 0x1009), "newest");
	ck_assert_str_eq(name_at(PID, 0x1011), "new");
	ck_assert_uint_eq(at(PID, 0x1011)->function_start, 0x1000);
	ck_assert_str_eq(name_at(PID, 0x102f), "new");
	ck_assert_str_eq(name_at(PID, 0x1030), "older");
}

TEST(half_written_line_waits)
{
	start_jit(true, "1000 10 one\n1100 10 tw");
	ck_assert_str_eq(name_at(PID, 0x1100), "?");
	test_shell("echo o >>" MAP);
	ck_assert_str_eq(name_at(PID, 0x1100), "two");
}

TEST(samples_that_are_read_late_keep_the_name_of_their_time)
{
	start_jit(true, "1000 10 first\n");
	ck_assert_str_eq(name_of(sample_at(moment(), 0x1000)), "first");

	uint64_t before = moment();

	test_shell("echo 1000 10 second >>" MAP);

	uint64_t after = moment();

	ck_assert_str_eq(name_of(sample_at(before, 0x1000)), "first");
	ck_assert_str_eq(name_of(sample_at(after, 0x1000)), "second");

	/* Only the last line has a date, so this sample may be of either function. */
	before = moment();
	test_shell("printf '1000 10 third\\n1100 10 other\\n' >>" MAP);
	after = moment();
	ck_assert_int_eq(pt_symbolizer_location(symbolizer, sample_at(before, 0x1000))->unnamed,
			 PMUTRACE_UNNAMED_JIT_REPLACED);
	ck_assert_str_eq(name_of(sample_at(after, 0x1000)), "third");
}

TEST(date_of_a_map_places_its_last_line_in_a_recording)
{
	test_write_text(MAP, "1000 10 first\n1000 10 second\n");
	test_shell("touch -d @1000 " MAP);
	start((struct pt_symbolizer_options){ .symfs = "root",
					      .ended_ns = 2000ULL * PT_NS_PER_S,
					      .to_date_ns = 999LL * PT_NS_PER_S });
	map_code(PID, 0x1000);
	ck_assert_str_eq(name_of(sample_at(PT_NS_PER_S - 1, 0x1000)), "first");
	ck_assert_str_eq(name_of(sample_at(PT_NS_PER_S, 0x1000)), "second");
}

TEST(address_that_undated_lines_disagree_on_has_no_name_before_the_date)
{
	test_write_text(MAP, "1000 20 first\n1000 10 second\n1100 10 other\n");
	test_shell("touch -d @1000 " MAP);
	/* The map is from within the recording, and then from after it. */
	for (int after = 0; after < 2; after++) {
		start((struct pt_symbolizer_options){ .symfs = "root",
						      .ended_ns = (after ? 999ULL : 2000ULL) *
								  PT_NS_PER_S,
						      .to_date_ns = 999LL * PT_NS_PER_S });
		map_code(PID, 0x1000);
		ck_assert_int_eq(pt_symbolizer_location(symbolizer, sample_at(1, 0x1000))->unnamed,
				 PMUTRACE_UNNAMED_JIT_REPLACED);
		ck_assert_str_eq(name_of(sample_at(2, 0x1010)), "first");
		ck_assert_str_eq(name_of(sample_at(PT_NS_PER_S, 0x1000)), after ? "?" : "second");
	}
}

static const char *const rewrites[] = {
	"echo 1100 10 new >" MAP,
	"printf '1100 10 new\\n1200 10 longer than before\\n' >" MAP,
	"printf '1100 10 new\\n1200 10 pad\\n' >" MAP,
	"echo 1100 10 new >next; mv next " MAP,
};

TEST_EACH(map_is_rewritten, rewrites)
{
	start_jit(true, "1000 10 one\n1100 10 two\n");
	ck_assert_str_eq(name_of(sample_at(moment(), 0x1100)), "two");
	test_shell("%s", rewrites[_i]);
	ck_assert_str_eq(name_of(sample_at(moment(), 0x1100)), "new");
	ck_assert_str_eq(name_at(PID, 0x1000), "?");
}

TEST(map_is_written_at_exit)
{
	const uint32_t *late;
	size_t count;

	start_jit(true, NULL);

	uint32_t location = sample_at(pt_monotonic_ns(), 0x1004);

	sample_at(pt_monotonic_ns(), 0x1800);
	ck_assert_int_eq(pt_symbolizer_location(symbolizer, location)->unnamed,
			 PMUTRACE_UNNAMED_JIT_NO_MAP);
	test_write_text(MAP, "1000 10 late\n");
	task(PMUTRACE_RECORD_EXIT, 0, PID, PID, 1);
	unlink(MAP);
	ck_ok(pt_symbolizer_late_names(symbolizer, &late, &count, &test_error));
	ck_assert(count == 1 && *late == location);
	ck_assert_str_eq(name_of(location), "late");
	ck_ok(pt_symbolizer_late_names(symbolizer, &late, &count, &test_error));
	ck_assert_uint_eq(count, 0);
}

TEST(child_inherits_the_names_of_the_fork)
{
	start_jit(true, "1000 10 shared\n1100 10 parent's\n9000 10 not mapped yet\n");
	record_time = moment();
	task(PMUTRACE_RECORD_FORK, 0, CHILD, CHILD, PID);
	map_code(CHILD, 0x9000);
	test_shell("sleep 0.02; echo 1000 10 after the fork >>" MAP
		   "; echo 1100 10 own >root/tmp/perf-4242425.map");
	moment();
	ck_assert_str_eq(name_at(PID, 0x1000), "after the fork");
	ck_assert_str_eq(name_at(PID, 0x1100), "parent's");
	task(PMUTRACE_RECORD_EXIT, 0, PID, PID, 1);
	ck_ok(pt_symbolizer_forget(symbolizer, &test_error));
	ck_assert_str_eq(name_at(CHILD, 0x1000), "shared");
	ck_assert_str_eq(name_at(CHILD, 0x1100), "own");
	ck_assert_str_eq(name_at(CHILD, 0x9000), "?");
}

TEST(next_process_with_the_pid_gets_only_its_own_lines)
{
	start_jit(true, "1000 10 earlier\n");
	ck_assert_str_eq(name_at(PID, 0x1000), "earlier");
	record_time = moment();
	task(PMUTRACE_RECORD_FORK, 0, PID, PID, 1);
	map_code(PID, 0x1000);
	ck_assert_int_eq(at(PID, 0x1000)->unnamed, PMUTRACE_UNNAMED_JIT_STALE);
	test_shell("echo 1100 10 appended >>" MAP);
	ck_assert_str_eq(name_at(PID, 0x1100), "appended");
	ck_assert_str_eq(name_at(PID, 0x1000), "?");
}

static const struct {
	const char *command;
	enum pmutrace_unnamed cause;
} plants[] = {
	{ "true", PMUTRACE_UNNAMED_NOT },
	{ "touch -d '1 hour ago' $map", PMUTRACE_UNNAMED_JIT_STALE },
	{ "mv $map real; ln -s $PWD/real $map", PMUTRACE_UNNAMED_JIT_NO_MAP },
	{ "chown 65534 $map", PMUTRACE_UNNAMED_JIT_FOREIGN },
};

TEST_EACH(map_of_a_running_process_is_checked, plants)
{
	const char *path = test_format("root/tmp/perf-%d.map", getpid());

	if (plants[_i].cause == PMUTRACE_UNNAMED_JIT_FOREIGN)
		test_need_root();
	test_write_text(path, "1000 10 planted\n");
	ck_assert_int_eq(test_shell("map=%s; %s", path, plants[_i].command).status, 0);
	start((struct pt_symbolizer_options){ .live = true, .symfs = "root" });
	map_code(getpid(), 0x1000);
	ck_assert_int_eq(at(getpid(), 0x1000)->unnamed, plants[_i].cause);
}

static void put_words(FILE *file, const uint64_t *words, size_t count)
{
	ck_assert_uint_eq(fwrite(words, sizeof(*words), count, file), count);
}

/* Two fields of 32 bits. */
static uint64_t pair(uint32_t first, uint32_t second)
{
	uint32_t halves[] = { first, second };
	uint64_t word;

	memcpy(&word, halves, sizeof(word));
	return word;
}

/* The name has 7 letters. */
static void put_load(FILE *file, uint64_t time, uint64_t address, uint32_t size, uint64_t index,
		     const char *name)
{
	put_words(file, (uint64_t[]){ pair(0, 64 + size), time, 0, address, address, size, index },
		  7);
	fwrite(name, 8, 1, file);
	for (uint32_t i = 0; i < size; i++)
		fputc(0xcc, file);
}

TEST(jitdump_has_times)
{
	FILE *file = fopen("jit-4242.dump", "we");
	char path[PATH_MAX];

	put_words(file, (uint64_t[]){ pair(0x4a695444, 1), pair(40, 62), pair(0, PID), 1, 0 }, 5);
	put_load(file, 100, 0x1000, 16, 1, "initial");
	put_load(file, 150, 0x100000, 200000, 2, "massive");
	put_words(file, (uint64_t[]){ pair(4, 24), 160, 0 }, 3);
	put_load(file, 200, 0x1000, 16, 3, "another");
	put_words(file, (uint64_t[]){ pair(1, 64), 300, 0, 0x1800, 0x1000, 0x1800, 16, 3 }, 8);
	put_words(file, (uint64_t[]){ pair(0, 1000), 400 }, 2);
	fclose(file);
	for (int monotonic = 0; monotonic < 2; monotonic++) {
		start((struct pt_symbolizer_options){ .monotonic = monotonic });
		map_code(PID, 0x1000);
		map(PID, 0,
		    (struct pmutrace_record_map){ .start = BASE,
						  .length = 4096,
						  .path = realpath("jit-4242.dump", path) });
		ck_assert_str_eq(name_of(sample_at(199, 0x1008)), monotonic ? "initial" : "?");
		ck_assert_str_eq(name_of(sample_at(200, 0x1008)), monotonic ? "another" : "?");
		ck_assert_str_eq(name_of(sample_at(300, 0x1808)), "another");
		ck_assert_str_eq(name_of(sample_at(400, 0x1810)), "?");
	}
}
