/* SPDX-License-Identifier: MIT */
/* Tests on top of Check: they register themselves, can skip with a reason, and report in TAP. */
#pragma once

#include <check.h>
#include <pmutrace/error.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/*
 * Each test runs in a process of its own, in a new empty directory that is removed afterwards.
 * usage: PROGRAM [--tag TAG] [PATTERN...]. Tests with a tag run only when it is asked for.
 */
#define TEST(name) TEST_WITH(name, NULL, 1)
/* Runs once for each item of an array; _i is the index. */
#define TEST_EACH(name, array) TEST_WITH(name, NULL, sizeof(array) / sizeof((array)[0]))
#define TEST_TAGGED(name, tag) TEST_WITH(name, tag, 1)
#define TEST_WITH(name, tag, count)                                      \
	static void test_##name(int _i);                                 \
	__attribute__((constructor)) static void register_##name(void)   \
	{                                                                \
		test_register(__FILE__, #name, tag, count, test_##name); \
	}                                                                \
	static void test_##name(int _i)

/*
 * Put before a test of any kind that measures real time, to run it with nothing beside it.
 * PMUTRACE_TEST_ALONE=1 chooses only such tests, and 0 only the others.
 */
#define RUN_ALONE(name)                                             \
	static void test_##name(int _i);                            \
	__attribute__((constructor)) static void alone_##name(void) \
	{                                                           \
		test_register_alone(test_##name);                   \
	}                                                           \
	static void test_##name(int _i)

void test_register_alone(void (*body)(int));
void test_register(const char *file, const char *name, const char *tag, int count,
		   void (*body)(int));
/* Decide from a probe below, never from what the library says. .ci/skips lists what CI allows. */
_Noreturn void test_skip(const char *why);

/* For the last argument of a call under ck_ok() or ck_fails(). */
extern struct pmutrace_error *test_error;
#define ck_ok(call)                                                        \
	do {                                                               \
		int status_ = (call);                                      \
		if (status_)                                               \
			ck_abort_msg("%s gave %d: %s", #call, status_,     \
				     pmutrace_error_describe(test_error)); \
	} while (0)
/* The call must fail with the code, and say the words. The error stays in test_error. */
#define ck_fails(call, code, words)                                                           \
	do {                                                                                  \
		pmutrace_error_free(test_error);                                              \
		test_error = NULL;                                                            \
		int status_ = (call);                                                         \
		ck_assert_msg(status_ == (code) && pmutrace_error_code(test_error) == (code), \
			      "%s gave %d, not %s: %s", #call, status_, #code,                \
			      pmutrace_error_describe(test_error));                           \
		ck_contains(pmutrace_error_describe(test_error), words);                      \
	} while (0)
#define ck_contains(text, words) \
	ck_assert_msg(strstr(text, words), "'%s' is not in '%.1500s'", words, text)

/* The strings that these return are freed when the test ends. */
__attribute__((format(printf, 1, 2))) const char *test_format(const char *fmt, ...);
/* A path in the reference data, without which the test is skipped. */
const char *test_shared(const char *path);
/* A path in the source tree, or in the build directory. */
const char *test_source(const char *path);
const char *test_built(const char *path);
/* The whole file, with a NUL after it. size may be NULL. */
const char *test_read_file(const char *path, size_t *size);

/* These make the directories on the way. */
void test_write_file(const char *path, const void *bytes, size_t size);
void test_write_text(const char *path, const char *text);

struct test_output {
	int status; /* 128 plus the signal, if one ended it */
	const char *out;
	const char *err;
};
/* Run a shell command. The pmutrace-* programs that were just built come first on PATH. */
__attribute__((format(printf, 1, 2))) struct test_output test_shell(const char *fmt, ...);
/* Skip unless the program is on PATH. */
void test_need_program(const char *name);
void test_need_root(void);
/* Skip unless the kernel lets this user measure its own user space, the kernel, or whole CPUs. */
void test_need_user_events(void);
void test_need_kernel_events(void);
void test_need_cpu_events(void);
void test_need_host_pids(void);
/* Whether the kernel counts cycles. */
bool test_has_pmu(void);
/* Enter a private mount namespace with tracefs at /sys/kernel/tracing, or skip. */
void test_need_tracefs(void);
int test_count_fds(void);

/* Called by the runner as each test ends. */
void test_release_strings(void);
