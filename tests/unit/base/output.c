// SPDX-License-Identifier: MIT
#include "base/output.h"

#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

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

TEST(a_pipe_that_may_not_be_opened_again_is_written_through_its_descriptor)
{
	char got[8] = "";
	int ends[2], status;

	ck_assert(!pipe(ends) && !fchmod(ends[1], 0));
	if (!fork()) {
		if (!geteuid() && setuid(65534))
			_exit(2);
		_exit(!!pt_output_finish(begin(test_format("/proc/self/fd/%d", ends[1])), NULL));
	}
	close(ends[1]);
	ck_assert(wait(&status) > 0 && !status);
	ck_assert_int_eq(read(ends[0], got, sizeof(got)), 3);
	ck_assert_str_eq(got, "new");
	close(ends[0]);
}

static mode_t mode_of(const char *path)
{
	struct stat status;

	ck_assert_int_eq(stat(path, &status), 0);
	return status.st_mode & 0777;
}

static void write_whole(const struct pt_output_request *request)
{
	PT_AUTO_OUTPUT struct pt_output *output = NULL;

	ck_ok(pt_output_create(request, &output, &test_error));
	ck_ok(pt_output_write(output, "new", 3, &test_error));
	if (request->flags & PT_OUTPUT_PATCHED)
		ck_ok(pt_output_patch(output, 0, "f", 1, &test_error));
	ck_ok(pt_output_finish(output, &test_error));
}

static struct pt_provenance origin_with_mode(const char *path, mode_t mode)
{
	test_write_text(path, "old");
	ck_assert_int_eq(chmod(path, mode), 0);

	PT_AUTOCLOSE int fd = open(path, O_RDONLY);
	struct pt_provenance origin = pt_provenance_of(fd, NULL);

	origin.format = "trace.dat";
	return origin;
}

static const mode_t copied_modes[][2] = {
	{ 0644, 0644 }, { 0666, 0644 }, { 0640, 0600 }, { 0604, 0600 }, { 0600, 0600 },
};

TEST_EACH(a_copy_is_no_more_readable_than_its_source, copied_modes)
{
	struct pt_provenance origin = origin_with_mode("in", copied_modes[_i][0]);

	umask(022);
	origin_with_mode("older", 0644);
	write_whole(&(struct pt_output_request){ "new", .origins = &origin, 1 });
	write_whole(&(struct pt_output_request){ "older", .origins = &origin, 1 });
	write_whole(&(struct pt_output_request){ "in", .origins = &origin, 1, "trace.dat" });
	ck_assert_int_eq(mode_of("new"), copied_modes[_i][1]);
	ck_assert_int_eq(mode_of("older"), copied_modes[_i][1]);
	ck_assert_int_eq(mode_of("in"), copied_modes[_i][0]);
}

TEST(the_input_is_not_replaced_by_less)
{
	struct pt_provenance origin = origin_with_mode("in", 0644);
	struct pt_output_request request = { "link", .origins = &origin, 1, "perf.data" };
	PT_AUTO_OUTPUT struct pt_output *output = NULL;

	ck_assert_int_eq(symlink("in", "link"), 0);
	ck_fails(pt_output_create(&request, &output, &test_error), PMUTRACE_E_INVALID,
		 "another format");
	request.format = "trace.dat";
	ck_ok(pt_output_create(&request, &output, &test_error));
	ck_fails(pt_output_check_kept(output, false, 0, &test_error), PMUTRACE_E_INVALID,
		 "no records");
	ck_fails(pt_output_check_kept(output, true, 1, &test_error), PMUTRACE_E_INVALID, "lacks");
	ck_ok(pt_output_check_kept(output, true, 0, &test_error));
}

/* The kernel's form of an ACL by which only the owner and user 64123 may read. */
static const struct {
	uint32_t version;
	struct {
		uint16_t tag, permissions;
		uint32_t id;
	} entries[5];
} one_reader = { 2, { { 1, 6, -1 }, { 2, 4, 64123 }, { 4, 0, -1 }, { 16, 4, -1 }, { 32, 0, -1 } } };

TEST(replacing_keeps_an_acl_and_adds_none)
{
	char kept[sizeof(one_reader)];

	origin_with_mode("dir/with", 0600);
	origin_with_mode("dir/without", 0640);
	if (setxattr("dir/with", "system.posix_acl_access", &one_reader, sizeof(one_reader), 0))
		test_skip("the file system has no ACLs");
	ck_assert(!setxattr("dir", "system.posix_acl_default", &one_reader, sizeof(one_reader), 0));
	write_whole(&(struct pt_output_request){ "dir/with" });
	write_whole(&(struct pt_output_request){ "dir/without" });
	ck_assert_int_eq(getxattr("dir/with", "system.posix_acl_access", kept, sizeof(kept)),
			 sizeof(kept));
	ck_assert_mem_eq(kept, &one_reader, sizeof(kept));
	ck_assert_int_eq(getxattr("dir/without", "system.posix_acl_access", NULL, 0), -1);
	ck_assert_int_eq(mode_of("dir/without"), 0640);
}

TEST(a_group_that_cannot_be_kept_gives_its_access_to_no_other)
{
	test_need_root();
	origin_with_mode("out", 0640);
	ck_assert(!chown("out", 64123, 64999) && !chmod(".", 0777));
	ck_assert(!setgroups(0, NULL) && !setegid(64124) && !seteuid(64123));
	write_whole(&(struct pt_output_request){ "out" });
	ck_assert(!seteuid(0) && !setegid(0));
	ck_assert_int_eq(mode_of("out"), 0600);
}

TEST(a_partial_file_outlives_its_writer_and_is_not_overwritten_unasked)
{
	struct pt_output_request request = { "out", .flags = PT_OUTPUT_PARTIAL };
	struct pt_output_request forced = { "out", .flags = PT_OUTPUT_PARTIAL |
							    PT_OUTPUT_OVERWRITE_PARTIAL };
	struct pt_output *output, *second;

	origin_with_mode("out", 0644);
	ck_ok(pt_output_create(&request, &output, &test_error));
	ck_ok(pt_output_write(output, "half", 4, &test_error));
	ck_ok(pt_output_flush(output, &test_error));
	ck_fails(pt_output_create(&forced, &second, &test_error), PMUTRACE_E_BUSY,
		 "another recorder");
	pt_output_free(output);
	ck_fails(pt_output_create(&request, &second, &test_error), PMUTRACE_E_BUSY, "not finished");
	ck_assert_str_eq(test_shell("cat out out.partial").out, "oldhalf");
	ck_assert_int_eq(mode_of("out.partial"), 0600);
	write_whole(&forced);
	ck_assert_str_eq(test_shell("ls -A; cat out").out, "out\nnew");
	ck_assert_int_eq(mode_of("out"), 0600);
}

TEST(a_pipe_gets_a_patched_output_at_the_finish)
{
	struct pt_output_request request = { .flags = PT_OUTPUT_PATCHED };
	char got[8] = "";
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);
	ck_ok(pmutrace_io_from_fd(ends[1], &request.io, &test_error));
	write_whole(&request);
	pmutrace_io_free(request.io);
	ck_assert_int_eq(read(ends[0], got, sizeof(got) - 1), 3);
	ck_assert_str_eq(got, "few");
}

TEST(memory_is_replaced_only_by_a_finished_output)
{
	struct pt_output_request request = { 0 };
	struct pt_output *output;
	char page[65536];
	const void *data;
	size_t size;

	memset(page, 'x', sizeof(page));
	ck_ok(pmutrace_io_from_memory(page, sizeof(page), &request.io, &test_error));
	ck_ok(pt_output_create(&request, &output, &test_error));
	ck_ok(pt_output_write(output, block, sizeof(block), &test_error));
	pt_output_free(output);
	ck_ok(pmutrace_io_bytes(request.io, &data, &size, &test_error));
	ck_assert(size == sizeof(page) && strlen(data) == size);
	write_whole(&request);
	ck_ok(pmutrace_io_bytes(request.io, &data, &size, &test_error));
	ck_assert_str_eq(data, "new");
	pmutrace_io_free(request.io);
}
