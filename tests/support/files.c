// SPDX-License-Identifier: MIT
/* Paths, files, commands and privileges for tests. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "test.h"

static char **strings;
static size_t string_count;

static char *keep(char *string)
{
	char **more = realloc(strings, (string_count + 1) * sizeof(*strings));

	if (!more || !string)
		abort();
	strings = more;
	return strings[string_count++] = string;
}

void test_release_strings(void)
{
	while (string_count)
		free(strings[--string_count]);
}

#define FORMAT(fmt)                                       \
	({                                                \
		va_list args;                             \
		char *text;                               \
		va_start(args, fmt);                      \
		int length = vasprintf(&text, fmt, args); \
		va_end(args);                             \
		keep(length < 0 ? NULL : text);           \
	})

const char *test_format(const char *fmt, ...)
{
	return FORMAT(fmt);
}

const char *test_source(const char *path)
{
	return test_format("%s/%s", TEST_SOURCE_DIR, path);
}

const char *test_built(const char *path)
{
	return test_format("%s/%s", TEST_BUILD_DIR, path);
}

const char *test_shared(const char *path)
{
	const char *root = getenv("PMUTRACE_TEST_DATA");
	const char *whole = test_format("%s/%s", root ? root : test_source("../shared"), path);

	if (access(whole, R_OK))
		test_skip("needs the reference data: set PMUTRACE_TEST_DATA");
	return whole;
}

/* Reads from the start, and closes the descriptor. */
static const char *read_all(int fd, size_t *size)
{
	char *text = NULL, block[65536];
	size_t length = 0;
	FILE *memory = open_memstream(&text, &length);

	lseek(fd, 0, SEEK_SET);
	for (ssize_t got; (got = read(fd, block, sizeof(block))) > 0;)
		fwrite(block, 1, got, memory);
	fclose(memory);
	close(fd);
	if (size)
		*size = length;
	return keep(text);
}

const char *test_read_file(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	ck_assert_msg(fd >= 0, "cannot open %s: %s", path, strerror(errno));
	return read_all(fd, size);
}

void test_write_file(const char *path, const void *bytes, size_t size)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		mkdir(test_format("%.*s", (int)(slash - path), path), 0755);

	FILE *file = fopen(path, "we");

	ck_assert_msg(file && fwrite(bytes, 1, size, file) == size && !fclose(file),
		      "cannot write %s: %s", path, strerror(errno));
}

void test_write_text(const char *path, const char *text)
{
	test_write_file(path, text, strlen(text));
}

struct test_output test_shell(const char *fmt, ...)
{
	const char *command = FORMAT(fmt);
	int out = memfd_create("out", MFD_CLOEXEC), err = memfd_create("err", MFD_CLOEXEC), status;
	pid_t child = fork();

	if (!child) {
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		dup2(out, STDOUT_FILENO);
		dup2(err, STDERR_FILENO);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(127);
	}
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	return (struct test_output){
		.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
		.out = read_all(out, NULL),
		.err = read_all(err, NULL),
	};
}

void test_need_program(const char *name)
{
	if (test_shell("command -v %s", name).status)
		test_skip(test_format("needs %s", name));
}

void test_need_root(void)
{
	if (geteuid())
		test_skip("needs root");
}

void test_need_tracefs(void)
{
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		test_skip("needs the right to make a mount namespace");
	if (access("/sys/kernel/tracing/events", F_OK) &&
	    mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, NULL))
		test_skip("needs a kernel with tracefs");
}

int test_count_fds(void)
{
	DIR *dir = opendir("/proc/self/fd");
	int count = 0;

	ck_assert_ptr_nonnull(dir);
	while (readdir(dir))
		count++;
	closedir(dir);
	/* Less ".", ".." and the directory itself. */
	return count - 3;
}
