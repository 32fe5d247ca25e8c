// SPDX-License-Identifier: MIT
#include "common.h"

bool slow(void)
{
	const char *value = getenv("PMUTRACE_TEST_SLOW");

	return value && !strcmp(value, "1");
}

void need_slow(void)
{
	if (!slow())
		test_skip("slow: set PMUTRACE_TEST_SLOW=1");
}

void need_both_methods(void)
{
	if (PT_HAVE_ZSTD + PT_HAVE_ZLIB < 2)
		test_skip("built without zstd or zlib");
}

const char *corpus(const char *name)
{
	const char *stem = test_format("%s/%s.dat", test_shared("traces"), name);
	bool big = !strcmp(name, "big");

	need_both_methods();
	if (!access(stem, R_OK))
		return stem;
	test_need_program(big ? "zstd" : "xz");
	ck_assert_int_eq(
		test_shell(big ? "zstd -dc '%s.zst' >%s.dat" : "xz -dc '%s.xz' >%s.dat", stem, name)
			.status,
		0);
	return test_format("%s.dat", name);
}

struct pmutrace_reader *open_trace(const char *path, uint32_t flags)
{
	static uint32_t turn;
	struct pmutrace_reader_options options = { sizeof(options), flags, .threads = turn++ % 3 };
	struct pmutrace_reader *reader;

	ck_ok(pmutrace_reader_open(NULL, path, &options, &reader, &test_error));
	return reader;
}

int try_copy(struct pmutrace_reader *reader, const char *to, uint32_t version, uint32_t method)
{
	static uint32_t turn;
	struct pmutrace_writer_options options = { sizeof(options), 0, version, method,
						   ++turn % 4 };

	return pmutrace_reader_copy(reader, to, &options, &test_error);
}

void copy(const char *from, const char *to, uint32_t version, uint32_t method)
{
	struct pmutrace_reader *reader = open_trace(from, 0);

	ck_ok(try_copy(reader, to, version, method));
	pmutrace_reader_free(reader);
}

struct pmutrace_source_info info_of(struct pmutrace_reader *reader)
{
	struct pmutrace_source_info info;

	ck_ok(pmutrace_reader_info(reader, &info, sizeof(info), &test_error));
	return info;
}

struct pmutrace_source_buffer buffer_of(struct pmutrace_reader *reader, uint32_t index)
{
	struct pmutrace_source_buffer buffer;

	ck_ok(pmutrace_reader_buffer(reader, index, &buffer, sizeof(buffer), &test_error));
	return buffer;
}

size_t read_some(struct pmutrace_reader *reader, struct pmutrace_record *records, size_t capacity)
{
	size_t count;

	ck_ok(pmutrace_reader_read(reader, records, sizeof(*records), capacity, 0, &count,
				   &test_error));
	return count;
}

int drain(struct pmutrace_reader *reader, uint64_t *records)
{
	struct pmutrace_record batch[256];
	size_t count;
	int rc;

	*records = 0;
	while (!(rc = pmutrace_reader_read(reader, batch, sizeof(*batch), COUNT(batch), 0, &count,
					   &test_error)) &&
	       count)
		while (count--)
			*records += batch[count].type == PMUTRACE_RECORD_TRACE;
	return rc;
}

uint64_t count_records(const char *path)
{
	struct pmutrace_reader *reader = open_trace(path, 0);
	uint64_t count;

	ck_ok(drain(reader, &count));
	pmutrace_reader_free(reader);
	return count;
}

const char *peer_report(const char *path)
{
	test_need_program("trace-cmd");
	ck_assert_int_eq(
		test_shell("LC_ALL=C trace-cmd report -N -t -R -i '%s' >report", path).status, 0);
	return test_shell("sha256sum <report").out;
}

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	uint64_t value = *seed += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return (value ^ value >> 31) % limit;
}
