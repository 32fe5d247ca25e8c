// SPDX-License-Identifier: MIT
#include "base/output.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "test.h"

static const char block[100000];

static struct pt_output *begin(const char *path)
{
	struct pt_output *output;

	ck_ok(pt_output_open(path, &output, &test_error));
	ck_ok(pt_output_write(output, "new", 3, &test_error));
	return output;
}

TEST(replaces_the_file_behind_a_link_and_keeps_its_mode)
{
	struct stat status;

	test_write_text("dir/real", "old");
	ck_assert(!chmod("dir/real", 0600) && !symlink("dir/real", "link"));

	PT_AUTO_OUTPUT struct pt_output *output = begin("link");

	ck_ok(pt_output_patch(output, 0, "f", 1, &test_error));
	ck_assert_str_eq(test_read_file("dir/real", NULL), "old");
	ck_ok(pt_output_finish(output, &test_error));
	ck_assert_str_eq(test_read_file("dir/real", NULL), "few");
	ck_assert(!stat("link", &status) && (status.st_mode & 0777) == 0600);
	ck_assert_str_eq(test_shell("ls -A dir").out, "real\n");
}

TEST(a_kill_leaves_the_old_file)
{
	test_write_text("out", "old");
	if (!fork()) {
		pt_output_write(begin("out"), block, sizeof(block), NULL);
		raise(SIGKILL);
	}
	wait(NULL);
	ck_assert_str_eq(test_read_file("out", NULL), "old");
}

TEST(a_size_limit_is_an_error_not_a_signal)
{
	PT_AUTO_OUTPUT struct pt_output *output = begin("out");

	ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 50000, 50000 }), 0);
	ck_fails(pt_output_write(output, block, sizeof(block), &test_error), PMUTRACE_E_SYSTEM,
		 "too large");
	ck_fails(pt_output_finish(output, &test_error), PMUTRACE_E_SYSTEM, "too large");
	ck_assert_int_ne(access("out", F_OK), 0);
}

TEST(a_closed_pipe_is_an_error_not_a_signal)
{
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);

	PT_AUTO_OUTPUT struct pt_output *output = begin(test_format("/dev/fd/%d", ends[1]));

	close(ends[0]);
	ck_fails(pt_output_finish(output, &test_error), PMUTRACE_E_SYSTEM, "Broken pipe");
}
