// SPDX-License-Identifier: MIT
/* Descriptors and memory in place of paths, and reading a file more than once. */
#include <pmutrace/io.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common.h"

static uint64_t write_trace(const char *path)
{
	struct model model = random_model(3);
	uint64_t records = 0;

	write_model(&model, path);
	for (size_t i = 0; i < model.item_count; i++)
		records += !!model.items[i].size;
	ck_assert_uint_gt(records, 100);
	return records;
}

/* Takes the io over. */
static struct pmutrace_reader *open_io(struct pmutrace_io *io)
{
	struct pmutrace_reader_options options = { sizeof(options), .io = io };
	struct pmutrace_reader *reader;

	ck_ok(pmutrace_reader_open(NULL, NULL, &options, &reader, &test_error));
	pmutrace_io_free(io);
	return reader;
}

static uint64_t rest_of(struct pmutrace_reader *reader)
{
	uint64_t records;

	ck_ok(drain(reader, &records));
	return records;
}

TEST(memory_gives_and_gets_the_same_bytes_as_a_file)
{
	struct pmutrace_writer_options options = { sizeof(options) };
	uint64_t records = write_trace("t.dat");
	size_t size, copied_size;
	const void *data = test_read_file("t.dat", &size);
	struct pmutrace_io *io;

	ck_ok(pmutrace_io_from_memory(data, size, &io, &test_error));

	struct pmutrace_reader *reader = open_io(io);

	ck_assert_uint_eq(rest_of(reader), records);
	ck_fails(pmutrace_reader_copy(reader, NULL, &options, &test_error), PMUTRACE_E_INVALID,
		 "needs a path");
	ck_ok(pmutrace_reader_copy(reader, "copy.dat", &options, &test_error));
	ck_ok(pmutrace_io_from_memory(NULL, 0, &options.io, &test_error));
	ck_ok(pmutrace_reader_copy(reader, NULL, &options, &test_error));
	ck_ok(pmutrace_io_bytes(options.io, &data, &size, &test_error));

	const char *copied = test_read_file("copy.dat", &copied_size);

	ck_assert(size == copied_size && !memcmp(data, copied, size));
	pmutrace_io_free(options.io);
	pmutrace_reader_free(reader);
}

TEST(a_trace_crosses_a_socket_that_does_not_block)
{
	struct pmutrace_writer_options options = { sizeof(options), .compression = NONE };
	uint64_t records = write_trace("t.dat");
	struct pmutrace_io *io;
	int ends[2], status, least = 1;

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
	ck_assert_int_eq(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &least, sizeof(least)), 0);
	if (!fork())
		_exit(pmutrace_io_from_fd(ends[1], &options.io, NULL) ||
		      pmutrace_reader_copy(open_trace("t.dat", 0), NULL, &options, NULL));
	close(ends[1]);
	ck_ok(pmutrace_io_from_fd(ends[0], &io, &test_error));

	struct pmutrace_reader *reader = open_io(io);

	ck_assert(wait(&status) > 0 && !status);
	ck_assert_uint_eq(rest_of(reader), records);
	ck_assert_int_eq(close(ends[0]), 0);
	pmutrace_reader_free(reader);
}

TEST(a_clone_has_its_own_place_and_selection)
{
	struct pmutrace_selection one = { sizeof(one), .events = (const char *[]){ "app:one" }, 1 };
	uint64_t records = write_trace("t.dat");
	struct pmutrace_reader *reader = open_trace("t.dat", 0), *clone;

	ck_ok(pmutrace_reader_select(reader, &one, &test_error));

	uint64_t selected = rest_of(reader);

	ck_assert(selected && selected < records && !unlink("t.dat"));
	ck_ok(pmutrace_reader_clone(reader, &clone, &test_error));
	ck_assert_uint_eq(rest_of(clone), selected);
	ck_ok(pmutrace_reader_select(clone, NULL, &test_error));
	ck_assert_int_eq(pmutrace_reader_at_end(reader), 1);
	ck_ok(pmutrace_reader_rewind(reader, &test_error));
	ck_assert_uint_eq(rest_of(reader), selected);
	pmutrace_reader_free(reader);
	ck_assert_uint_eq(rest_of(clone), records);
	pmutrace_reader_free(clone);
}

TEST(a_reader_with_a_fault_to_deliver_is_not_at_its_end)
{
	struct pmutrace_record record;
	size_t size, count;
	int rc = 0;

	write_trace("t.dat");
	copy("t.dat", "t.dat", 6, NONE);
	test_read_file("t.dat", &size);

	struct pmutrace_reader *reader = open_trace("t.dat", 0);

	ck_assert_int_eq(truncate("t.dat", (off_t)size - 100), 0);
	while (!rc && !pmutrace_reader_at_end(reader))
		rc = pmutrace_reader_read(reader, &record, sizeof(record), 1, 0, &count, NULL);
	ck_assert(rc == PMUTRACE_E_CORRUPT && !pmutrace_reader_at_end(reader));
	pmutrace_reader_free(reader);
}
