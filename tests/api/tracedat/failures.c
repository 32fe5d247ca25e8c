// SPDX-License-Identifier: MIT
/* Cut and damaged files, outputs that cannot be written, and very large files. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common.h"

static struct model write_plain(uint32_t version, const char *path)
{
	struct model model = { 11, version, false, 8, 8, 4, 2, { 1024, 1024 }, 60 };

	write_model(&model, path);
	return model;
}

/* Open and read the whole file. A failure must say where. */
static int read_all(const char *path, uint32_t flags, uint64_t *records, uint32_t *damage)
{
	struct pmutrace_reader_options options = { sizeof(options), flags, 2 };
	struct pmutrace_reader *reader = NULL;
	int rc = pmutrace_reader_open(NULL, path, &options, &reader, &test_error);

	*records = 0;
	rc = rc ? rc : drain(reader, records);
	*damage = reader ? info_of(reader).damage_count : 0;
	if (rc) {
		ck_assert_int_eq(rc, PMUTRACE_E_CORRUPT);
		ck_contains(pmutrace_error_message(test_error),
			    test_format("offset %" PRId64, pmutrace_error_position(test_error)));
		pmutrace_error_free(test_error);
		test_error = NULL;
	}
	pmutrace_reader_free(reader);
	return rc;
}

/* The records in a copy of what can be salvaged. The copy must read without salvage. */
static uint64_t count_salvaged_copy(const char *path, uint32_t compression)
{
	struct pmutrace_reader *reader = open_trace(path, PMUTRACE_READER_SALVAGE);

	ck_ok(try_copy(reader, "saved.dat", 7, compression));
	pmutrace_reader_free(reader);
	return count_records("saved.dat");
}

/* The first two are laid out as trace-cmd does, and the last two are our copies. */
TEST_WITH(every_cut_fails_and_salvage_keeps_more_of_a_longer_file, NULL, 4)
{
	uint64_t before = 0, records;
	uint32_t damage;
	size_t size;

	write_plain(_i ? 7 : 6, "whole.dat");
	if (_i > 1)
		copy("whole.dat", "whole.dat", _i == 2 ? 6 : 7, PACKED);

	const char *whole = test_read_file("whole.dat", &size);

	for (size_t cut = 0; cut < size;
	     cut += cut < 400 || size - cut < 40 ? 7 : 1 + (size - cut) / 12) {
		test_write_file("cut.dat", whole, cut);
		ck_assert_msg(read_all("cut.dat", 0, &records, &damage), "a cut at %zu passes",
			      cut);
		if (read_all("cut.dat", PMUTRACE_READER_SALVAGE, &records, &damage)) {
			ck_assert_uint_lt(cut, 1024);
			continue;
		}
		ck_assert_uint_gt(damage, 0);
		ck_assert_uint_ge(records, before);
		before = records;
		ck_assert_uint_eq(count_salvaged_copy("cut.dat", NONE), records);
	}
	ck_assert_uint_gt(before, count_records("whole.dat") * 98 / 100);
}

static const struct {
	const char *name;
	int percent;
} real_cuts[] = { { "x64-instances-v6", 70 },
		  { "x64-sched-v7-none", 80 },
		  { "x64-sparse-v7-zstd", 90 },
		  { "x64-instances-v7-zstd", 80 } };

TEST_EACH(a_cut_recording_fails_and_salvage_gives_only_its_own_records, real_cuts)
{
	const char *path = corpus(real_cuts[_i].name);
	struct pmutrace_reader *whole = open_trace(path, 0), *reader;
	struct pmutrace_record kept, original;
	uint64_t records = 0;
	size_t size;
	const char *bytes = test_read_file(path, &size);

	test_write_file("cut.dat", bytes, size * real_cuts[_i].percent / 100);
	ck_fails(pmutrace_reader_open(NULL, "cut.dat", NULL, &reader, &test_error),
		 PMUTRACE_E_CORRUPT, "cut short");
	for (reader = open_trace("cut.dat", PMUTRACE_READER_SALVAGE); read_some(reader, &kept, 1);
	     records++) {
		ck_ok(pmutrace_reader_seek(whole, kept.time, &test_error));
		do
			ck_assert(read_some(whole, &original, 1) && original.time == kept.time);
		while (original.data_size != kept.data_size ||
		       memcmp(original.data, kept.data, kept.data_size) != 0);
		for (int skip = 0; skip < 200; skip++)
			records += read_some(reader, &kept, 1);
	}
	ck_assert_uint_gt(records, count_records(path) / 3);
	pmutrace_reader_free(reader);
	pmutrace_reader_free(whole);
}

TEST_WITH(damage_in_the_data_costs_only_what_it_touches, NULL, 2)
{
	uint64_t early, salvaged;
	uint32_t damage;
	size_t size;

	write_plain(6, "t.dat");
	if (_i)
		need_both_methods();
	copy("t.dat", "t.dat", 6 + _i, PACKED);

	uint64_t all = count_records("t.dat");
	char *bytes = (char *)test_read_file("t.dat", &size);
	/* The start of a page, or the header of a chunk that is not its CPU's first. */
	char *place = bytes + size / 2048 * 1024;

	while (_i && (memcmp(place + 8, "\x28\xb5\x2f\xfd", 4) != 0 || (place - bytes) % 1024 == 4))
		place++;
	memset(place, 0x7f, 24);
	test_write_file("t.dat", bytes, size);
	ck_assert(read_all("t.dat", 0, &early, &damage));
	ck_assert_uint_gt(early, 0);
	ck_assert(!read_all("t.dat", PMUTRACE_READER_SALVAGE, &salvaged, &damage));
	ck_assert_uint_eq(damage, 1);
	ck_assert(salvaged < all && salvaged >= all - (_i ? 10 : 1) * 1024 / 20);

	struct pmutrace_reader *reader = open_trace("t.dat", 0);

	test_write_text("old.dat", "older");
	ck_fails(try_copy(reader, "old.dat", 7, PACKED), PMUTRACE_E_CORRUPT, "offset");
	ck_assert_int_eq(pmutrace_error_position(test_error), place - bytes);
	ck_assert_str_eq(test_read_file("old.dat", NULL), "older");
	pmutrace_reader_free(reader);
}

/* The first is laid out as trace-cmd does, and the second is our copy. */
TEST_WITH(a_plain_file_whose_section_claims_to_be_packed_is_salvaged, NULL, 2)
{
	enum {
		METHOD_VERSION = 23,
		SECTION_HEADER = 16,
		BUFFER = 3
	};
	uint64_t records, length;
	uint32_t damage, buffers = 0;
	size_t size;

	struct model model = write_plain(7, "t.dat");

	if (_i)
		copy("t.dat", "t.dat", 7, NONE);

	uint64_t all = count_records("t.dat");
	char *bytes = (char *)test_read_file("t.dat", &size);

	for (size_t at = METHOD_VERSION + strlen(bytes + METHOD_VERSION) + 1 + 8; at < size;
	     at += SECTION_HEADER + length) {
		memcpy(&length, bytes + at + 8, sizeof(length));
		bytes[at + 2] ^= 1;
		test_write_file("bad.dat", bytes, size);
		bytes[at + 2] ^= 1;
		ck_assert(!read_all("bad.dat", PMUTRACE_READER_SALVAGE, &records, &damage));
		if (bytes[at] != BUFFER)
			continue;
		buffers++;
		ck_assert_uint_eq(records, all);
		ck_assert_uint_gt(damage, 0);
		ck_assert(read_all("bad.dat", 0, &records, &damage));
		ck_assert_uint_eq(count_salvaged_copy("bad.dat", PACKED), all);
	}
	ck_assert_uint_eq(buffers, model.buffer_count);
}

TEST(a_file_that_shrinks_while_open_is_an_error)
{
	uint64_t records;

	write_plain(6, "t.dat");

	struct pmutrace_reader *reader = open_trace("t.dat", 0);

	ck_assert_int_eq(truncate("t.dat", 5000), 0);
	ck_fails(drain(reader, &records), PMUTRACE_E_CORRUPT, "cut while it was open");
	pmutrace_reader_free(reader);
}

TEST(what_cannot_be_read_is_named)
{
	struct pmutrace_reader *reader;
	size_t size;

	write_plain(7, "t.dat");

	char *bytes = (char *)test_read_file("t.dat", &size);

	memcpy(bytes + 18, "lz77", 5);
	test_write_file("codec.dat", bytes, size);
	ck_fails(pmutrace_reader_open(NULL, "codec.dat", NULL, &reader, &test_error),
		 PMUTRACE_E_UNSUPPORTED, "'lz77'");
	bytes[10] = '8';
	test_write_file("later.dat", bytes, size);
	ck_fails(pmutrace_reader_open(NULL, "later.dat", NULL, &reader, &test_error),
		 PMUTRACE_E_UNSUPPORTED, "version '8'");
	test_write_text("packed.dat", "\3757zXZ and so on");
	ck_fails(pmutrace_reader_open(NULL, "packed.dat", NULL, &reader, &test_error),
		 PMUTRACE_E_CORRUPT, "xz -d");
	ck_fails(pmutrace_reader_open(NULL, ".", NULL, &reader, &test_error), PMUTRACE_E_SYSTEM,
		 "directory");
	ck_fails(pmutrace_reader_open(NULL, "none.dat", NULL, &reader, &test_error),
		 PMUTRACE_E_NOT_FOUND, "none.dat");
}

TEST(a_write_that_fails_anywhere_leaves_the_older_output)
{
	struct rlimit limit, before;
	size_t size;

	write_plain(6, "t.dat");
	test_write_text("out.dat", "older");
	getrlimit(RLIMIT_FSIZE, &before);

	struct pmutrace_reader *reader = open_trace("t.dat", 0);

	for (uint32_t form = 0; form < 3; form++) {
		ck_ok(try_copy(reader, "whole.dat", form ? 7 : 6, form == 1));
		test_read_file("whole.dat", &size);
		for (size_t part = 0; part <= 6; part++) {
			limit = (struct rlimit){ (size - 1) * part / 6, before.rlim_max };
			setrlimit(RLIMIT_FSIZE, &limit);

			int rc = try_copy(reader, "out.dat", form ? 7 : 6, form == 1);

			setrlimit(RLIMIT_FSIZE, &before);
			ck_assert_int_eq(rc, PMUTRACE_E_SYSTEM);
			ck_contains(pmutrace_error_message(test_error), "cannot write out.dat");
			pmutrace_error_free(test_error);
			test_error = NULL;
		}
	}
	ck_assert_str_eq(test_shell("cat out.dat; ls -A").out, "olderout.dat\nt.dat\nwhole.dat\n");
	pmutrace_reader_free(reader);
}

TEST(a_full_disk_leaves_the_older_output)
{
	test_need_root();
	if (test_shell("unshare -m mount -t tmpfs none .").status)
		test_skip("cannot mount a tmpfs");
	write_plain(6, "t.dat");

	struct test_output run = test_shell(
		"mkdir small && unshare -m sh -c 'mount -t tmpfs -o size=64k none small || exit; "
		"echo older >small/out.dat; pmutrace-convert -i t.dat -o small/out.dat --compression none; "
		"echo $?; ls -A small; cat small/out.dat'");

	ck_assert_str_eq(run.out, "1\nout.dat\nolder\n");
	ck_contains(run.err, "No space left");
}

static void stop_midway(void *job, uint64_t done, uint64_t total)
{
	if (done > total / 2 && *(struct pmutrace_job **)job)
		pmutrace_job_cancel(*(struct pmutrace_job **)job);
	else if (done > total / 2)
		raise(SIGKILL);
}

TEST(a_cancel_or_a_kill_leaves_the_older_output)
{
	struct pmutrace_job *job;
	struct pmutrace_job_options watch = { sizeof(watch), 0, stop_midway, &job };
	struct pmutrace_writer_options options = { sizeof(options), .threads = 2 };
	int status;

	write_plain(6, "t.dat");
	test_write_text("out.dat", "older");
	ck_ok(pmutrace_job_new(&watch, &job, &test_error));
	options.job = job;

	struct pmutrace_reader *reader = open_trace("t.dat", 0);

	if (!fork()) {
		job = NULL;
		_exit(pmutrace_reader_copy(reader, "out.dat", &options, NULL));
	}
	wait(&status);
	ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	ck_fails(pmutrace_reader_copy(reader, "out.dat", &options, &test_error),
		 PMUTRACE_E_CANCELLED, "cancelled");
	ck_assert_str_eq(test_shell("cat out.dat; ls -A").out, "olderout.dat\nt.dat\n");
	pmutrace_reader_free(reader);
	pmutrace_job_free(job);
}

TEST(a_reader_holds_one_descriptor_and_a_forked_child_can_free_it)
{
	struct pmutrace_reader_options options = { sizeof(options), .threads = 4 };
	struct pmutrace_reader *reader;
	struct pmutrace_record first;
	uint64_t records;
	int status;

	write_plain(6, "t.dat");
	copy("t.dat", "t.dat", 7, PACKED);

	int before = test_count_fds();

	ck_ok(pmutrace_reader_open(NULL, "t.dat", &options, &reader, &test_error));
	read_some(reader, &first, 1);
	ck_assert_int_eq(test_count_fds(), before + 1);
	if (!fork()) {
		pmutrace_reader_free(reader);
		_exit(0);
	}
	wait(&status);
	ck_assert_int_eq(status, 0);
	ck_ok(drain(reader, &records));
	ck_assert_uint_eq(records + (first.type == PMUTRACE_RECORD_TRACE), count_records("t.dat"));
	pmutrace_reader_free(reader);
	ck_assert_int_eq(test_count_fds(), before);
}

static const uint64_t huge_sizes[] = { 5ULL << 29, 3ULL << 30, 4ULL << 30, 9ULL << 29 };

/* One CPU: its pages, a hole that reads as empty pages, and its pages again at the far end. */
TEST_EACH(gigabytes_on_one_cpu_convert_and_come_back, huge_sizes)
{
	struct model model = { 3, 6, false, 8, 8, 1, 1, { 4096 }, 40 };
	struct rusage usage;
	uint64_t extent[2];
	size_t size;

	need_slow();
	write_model(&model, "t.dat");

	uint64_t records = count_records("t.dat");
	const char *bytes = test_read_file("t.dat", &size);
	const char *table = (char *)memmem(bytes, size, "flyrecord", 10) + 10;
	int fd = open("t.dat", O_WRONLY);

	ck_assert_uint_gt(records, 0);
	memcpy(extent, table, sizeof(extent));
	ck_assert_int_eq(
		pwrite(fd, bytes + extent[0], extent[1], extent[0] + huge_sizes[_i] - extent[1]),
		extent[1]);
	ck_assert_int_eq(pwrite(fd, &huge_sizes[_i], 8, table + 8 - bytes), 8);
	close(fd);
	ck_assert_int_eq(
		test_shell("pmutrace-convert -i t.dat -o t.dat --threads 2 && "
			   "pmutrace-convert -i t.dat -o back.dat --file-version 6 --threads 2")
			.status,
		0);
	ck_assert_uint_eq(count_records("t.dat"), 2 * records);
	ck_assert_uint_eq(count_records("back.dat"), 2 * records);
	getrusage(RUSAGE_CHILDREN, &usage);
	ck_assert_int_lt(usage.ru_maxrss, 64 << 10);
}
