// SPDX-License-Identifier: MIT
/* Runs the registered tests, each through a Check runner of its own, and prints TAP. */
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "test.h"

#define MAX_TESTS 2048
#define REASON_SIZE 256
#define TIMEOUT_SECONDS 300

static struct test {
	char name[160];
	const char *tag;
	int count;
	void (*body)(int);
} tests[MAX_TESTS], *current;
static int test_count;
static void (*alone_bodies[MAX_TESTS])(int);
static int alone_count;

struct pmutrace_error *test_error;
static char *skip_reason; /* shared with the test's process */
static jmp_buf skip_point;

void test_register(const char *file, const char *name, const char *tag, int count,
		   void (*body)(int))
{
	const char *stem = basename(file);

	if (test_count == MAX_TESTS)
		abort();

	struct test *test = &tests[test_count++];

	*test = (struct test){ .tag = tag, .count = count, .body = body };
	snprintf(test->name, sizeof(test->name), "%.*s.%s", (int)strcspn(stem, "."), stem, name);
}

void test_register_alone(void (*body)(int))
{
	alone_bodies[alone_count++] = body;
}

static bool runs_alone(const struct test *test)
{
	for (int i = 0; i < alone_count; i++)
		if (alone_bodies[i] == test->body)
			return true;
	return false;
}

void test_skip(const char *why)
{
	snprintf(skip_reason, REASON_SIZE, "%s", why);
	longjmp(skip_point, 1);
}

START_TEST(run_current)
{
	/* Standard output carries the report. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!setjmp(skip_point))
		current->body(_i);
	pmutrace_error_free(test_error);
	test_release_strings();
}
END_TEST

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	remove(path);
	return 0;
}

static bool run(struct test *test, int index, int number)
{
	const char *tmp = getenv("TMPDIR");
	char dir[PATH_MAX];

	snprintf(dir, sizeof(dir), "%s/pmutrace-test.XXXXXX", tmp ? tmp : "/tmp");
	if (!mkdtemp(dir) || chmod(dir, 0755) || chdir(dir)) {
		perror(dir);
		exit(1);
	}

	Suite *suite = suite_create(test->name);
	TCase *tcase = tcase_create(test->name);

	current = test;
	*skip_reason = '\0';
	tcase_set_timeout(tcase, TIMEOUT_SECONDS);
	tcase_add_loop_test(tcase, run_current, index, index + 1);
	suite_add_tcase(suite, tcase);

	SRunner *runner = srunner_create(suite);

	srunner_run_all(runner, CK_SILENT);

	TestResult **results = srunner_results(runner);
	bool passed = srunner_ntests_run(runner) == 1 && !srunner_ntests_failed(runner);

	printf("%s %d - %s", passed ? "ok" : "not ok", number, test->name);
	if (test->count > 1)
		printf("[%d]", index);
	printf("%s%s\n", passed && *skip_reason ? " # SKIP " : "", passed ? skip_reason : "");
	fflush(stdout);
	if (!passed && srunner_ntests_run(runner))
		fprintf(stderr, "%s:%d: %s[%d]: %s\n", tr_lfile(*results), tr_lno(*results),
			test->name, index, tr_msg(*results));
	free(results);
	srunner_free(runner);
	nftw(dir, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	return passed;
}

/* "NAME[INDEX]", as the report spells it, chooses one case of a test. */
static bool is_named(const struct test *test, int index, const char *pattern)
{
	size_t length = strlen(test->name);

	if (!strncmp(pattern, test->name, length) && pattern[length] == '[')
		return atoi(pattern + length + 1) == index;
	return !fnmatch(pattern, test->name, 0);
}

static bool is_chosen(const struct test *test, int index, const char *tag, char **patterns)
{
	const char *alone = getenv("PMUTRACE_TEST_ALONE");

	if (strcmp(test->tag ? test->tag : "", tag) != 0)
		return false;
	if (alone && runs_alone(test) != (*alone == '1'))
		return false;
	for (char **pattern = patterns; *pattern; pattern++)
		if (is_named(test, index, *pattern))
			return true;
	return !*patterns;
}

int main(int argc, char **argv)
{
	bool tagged = argc > 2 && !strcmp(argv[1], "--tag");
	int number = 0, failed = 0;

	skip_reason =
		mmap(NULL, REASON_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (skip_reason == MAP_FAILED)
		return 1;
	setenv("PATH", test_format("%s:%s", test_built("examples"), getenv("PATH")), 1);
	for (struct test *test = tests; test < tests + test_count; test++)
		for (int index = 0; index < test->count; index++)
			if (is_chosen(test, index, tagged ? argv[2] : "", argv + (tagged ? 3 : 1)))
				failed += !run(test, index, ++number);
	printf("1..%d\n", number);
	return failed != 0;
}
