// SPDX-License-Identifier: MIT
/* A recording that is killed, runs out of room, or goes on for long. */
#include <malloc.h>
#include <pmutrace/writer.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "perfdata/format.h"
#include "story.h"

#define RECORDERS 8
#define STEP 10
#define MOST_STEPS 100000

static const uint32_t packings[] = { PMUTRACE_COMPRESSION_NONE, PMUTRACE_COMPRESSION_DEFAULT };

/* A fixed sequence, so that a failure comes again. */
static uint64_t draw(uint64_t below)
{
	static uint64_t drawn;

	return pt_hash_u64(++drawn * 7919) % below;
}

static int append(struct pmutrace_perfdata *writer, struct pmutrace_reader *reader, uint64_t number)
{
	struct pmutrace_record record = story_record(number);

	return pmutrace_perfdata_append(writer, reader, &record, sizeof(record), 1, &test_error);
}

/* When each step of a recorder began, for as many as it has completed. */
struct progress {
	volatile size_t steps;
	volatile uint64_t began_ns[MOST_STEPS];
};

static _Noreturn void record_until_killed(const char *path, uint32_t packing,
					  struct progress *progress)
{
	struct pmutrace_reader *reader = story_new(0);
	struct pmutrace_perfdata *writer;

	if (pmutrace_perfdata_open(&reader, 1, path, PERFDATA_OPTIONS(.compression = packing),
				   &writer, NULL))
		_exit(1);
	for (; progress->steps < MOST_STEPS; progress->steps++) {
		usleep(2000);
		progress->began_ns[progress->steps] = pt_monotonic_ns();
		for (int i = 0; i < STEP; i++)
			if (append(writer, reader, progress->steps * STEP + i))
				_exit(1);
	}
	_exit(1);
}

TEST(a_recorder_that_is_killed_at_any_time_loses_less_than_a_second)
{
	struct progress *progress = mmap(NULL, RECORDERS * sizeof(*progress),
					 PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t children[RECORDERS];
	uint64_t safe = 0;
	int status;

	for (int i = 0; i < RECORDERS; i++)
		if (!(children[i] = fork()))
			record_until_killed(test_format("%d.data", i), packings[i % 2],
					    &progress[i]);
	for (int i = 0; i < RECORDERS; i++) {
		while (progress[i].steps < 1 + 80 * (size_t)i &&
		       !waitpid(children[i], NULL, WNOHANG))
			usleep(1000);
		usleep(draw(100000));
		kill(children[i], SIGKILL);
		ck_assert(waitpid(children[i], &status, 0) > 0 && WIFSIGNALED(status));
	}
	for (int i = 0; i < RECORDERS; i++) {
		const volatile uint64_t *began = progress[i].began_ns;

		safe = 0;
		while (began[safe + 1] &&
		       began[safe + 1] + PT_NS_PER_S < began[progress[i].steps - 1])
			safe++;
		ck_assert_uint_ge(story_check_file(test_format("%d.data.partial", i)), safe * STEP);
		ck_assert(access(test_format("%d.data", i), F_OK));
	}
	ck_assert_uint_gt(safe, 0);
}

/* Record until the disk is full at that size, and return how many records the file then has. */
static uint64_t fill_disk(uint32_t packing, uint64_t length, rlim_t room, bool *finished)
{
	struct pmutrace_perfdata_options options = { sizeof(options),
						     PMUTRACE_PERFDATA_OVERWRITE_PARTIAL, packing };
	PT_AUTO_READER struct pmutrace_reader *reader = story_new(length);
	struct pmutrace_perfdata *writer;
	struct rlimit limit;

	ck_ok(pmutrace_perfdata_open(&reader, 1, "run.data", &options, &writer, &test_error));
	pmutrace_error_free(pt_take(test_error));
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ room, limit.rlim_max });
	*finished = !pmutrace_perfdata_drain(writer, -1, &test_error) &&
		    !pmutrace_perfdata_finish(writer, &test_error);
	setrlimit(RLIMIT_FSIZE, &limit);
	pmutrace_perfdata_free(writer);
	if (*finished)
		return story_check_file("run.data");
	ck_contains(pmutrace_error_describe(test_error), "is in run.data.partial");
	return story_check_file("run.data.partial");
}

TEST_EACH(a_disk_that_fills_at_any_size_keeps_what_fitted, packings)
{
	/* What the last piece holds is lost, if it is packed and does not fit whole. */
	const uint64_t length = 6000, piece = 400;
	struct stat whole;
	bool finished;

	ck_assert_uint_eq(fill_disk(packings[_i], length, 1 << 30, &finished), length);
	ck_assert(finished && !stat("run.data", &whole));
	for (int i = 0; i < 25; i++) {
		uint64_t room = 2000 + draw(whole.st_size * 9 / 10);

		ck_assert_uint_ge(fill_disk(packings[_i], length, room, &finished) + 2 * piece,
				  length * room / whole.st_size);
		ck_assert(!finished);
	}
	/* There is room for every record, but not for the sections after them. */
	ck_assert_uint_eq(fill_disk(packings[_i], length, whole.st_size - 300, &finished), length);
	ck_assert(!finished);
	ck_assert_uint_eq(story_check_file("run.data"), length);
}

TEST_EACH(a_partial_file_that_is_cut_at_any_byte_gives_its_whole_records, packings)
{
	PT_AUTO_READER struct pmutrace_reader *reader = story_new(0);
	struct pmutrace_perfdata_totals head, totals;
	struct pmutrace_perfdata *writer;
	uint64_t kept = UINT64_MAX;

	ck_ok(pmutrace_perfdata_open(&reader, 1, "run.data",
				     PERFDATA_OPTIONS(.compression = packings[_i]), &writer,
				     &test_error));
	ck_ok(pmutrace_perfdata_totals(writer, &head, sizeof(head), &test_error));
	for (uint64_t i = 0; i < STORY_OPENING; i++)
		ck_ok(append(writer, reader, i));
	usleep(500000);
	ck_ok(append(writer, reader, STORY_OPENING));
	ck_ok(pmutrace_perfdata_totals(writer, &totals, sizeof(totals), &test_error));
	pmutrace_perfdata_free(writer);
	for (uint64_t size = totals.bytes; size >= head.bytes; size--) {
		ck_assert(!truncate("run.data.partial", size));

		uint64_t now = story_check_file("run.data.partial");

		ck_assert(size == totals.bytes ? now == STORY_OPENING + 1 : now <= kept);
		kept = now;
	}
	ck_assert_uint_eq(kept, 0);
}

TEST(a_changed_byte_among_packed_records_gives_an_error_or_changes_nothing)
{
	struct pmutrace_record records[64];
	size_t size, count, errors = 0;
	bool finished;

	if (!PT_HAVE_ZSTD)
		test_skip("needs a build with ZSTD");
	fill_disk(PMUTRACE_COMPRESSION_ZSTD, 1000, 1 << 30, &finished);

	char *bytes = (char *)test_read_file("run.data", &size);
	const char *first = memmem(bytes, size, "\x28\xb5\x2f\xfd", 4);
	/* The records end with a state, which is not packed. */
	size_t start = first - bytes, end = pt_load64(bytes + 40, false) +
					    pt_load64(bytes + 48, false) - PT_EXTRA_HEADER_SIZE -
					    sizeof(struct pt_extra_state);

	for (size_t i = 0; i < 300; i++) {
		PT_AUTO_READER struct pmutrace_reader *reader = NULL;
		size_t at = i < 16 ? start + i - 8 : start + draw(end - start);
		char bit = (char)(1 << draw(8));

		bytes[at] ^= bit;
		test_write_file("bad.data", bytes, size);
		bytes[at] ^= bit;

		int rc = pmutrace_reader_open(NULL, "bad.data", NULL, &reader, NULL);

		while (!rc && !pmutrace_reader_at_end(reader))
			rc = pmutrace_reader_read(reader, records, sizeof(*records),
						  PT_COUNT(records), 0, &count, NULL);
		errors += rc != 0;
		if (!rc)
			ck_assert_uint_eq(story_check_file("bad.data"), 1000);
	}
	ck_assert_uint_gt(errors, 250);
}

TEST(a_later_recording_does_not_overwrite_a_partial_file_unasked)
{
	PT_AUTO_READER struct pmutrace_reader *reader = story_new(0);
	struct pmutrace_perfdata *writer;

	test_write_text("run.data.partial", "precious");
	ck_fails(pmutrace_perfdata_open(&reader, 1, "run.data", NULL, &writer, &test_error),
		 PMUTRACE_E_BUSY, "run.data.partial");
	ck_assert_str_eq(test_read_file("run.data.partial", NULL), "precious");
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);

static size_t heap_size(void)
{
	struct mallinfo2 heap = mallinfo2();

	return __sanitizer_get_current_allocated_bytes ? __sanitizer_get_current_allocated_bytes() :
							 heap.uordblks + heap.hblkhd;
}

/* Each has JIT code of its own, so nothing that is kept of one serves the next. */
static size_t most_heap_over_processes(struct pmutrace_perfdata *writer,
				       struct pmutrace_reader *reader, int32_t first, int32_t end)
{
	struct pmutrace_record_task task = { sizeof(task), STORY_PID - 1, STORY_PID - 1 };
	struct pmutrace_record_map map = { sizeof(map), PROT_EXEC, 0x7000, 0x1000,
					   .path = "//anon" };
	size_t most = 0;

	for (int32_t i = first; i < end; i++) {
		struct pmutrace_record life[] = {
			{ .type = PMUTRACE_RECORD_FORK, .detail = &task },
			{ .type = PMUTRACE_RECORD_MAP, .detail = &map },
			{ .type = PMUTRACE_RECORD_SAMPLE, .ip = 0x7010 },
			{ .type = PMUTRACE_RECORD_EXIT, .detail = &task },
		};

		for (size_t j = 0; j < PT_COUNT(life); j++) {
			life[j].time = i * (uint64_t)PT_NS_PER_MS + j + 1;
			life[j].pid = life[j].tid = STORY_PID + i;
		}
		ck_ok(pmutrace_perfdata_append(writer, reader, life, sizeof(*life), PT_COUNT(life),
					       &test_error));
		if (i % 64 == 0)
			most = PT_MAX(most, heap_size());
	}
	return most;
}

TEST(memory_is_flat_while_processes_come_and_go)
{
	PT_AUTO_READER struct pmutrace_reader *reader = story_new(0);
	struct pmutrace_perfdata *writer;

	ck_ok(pmutrace_perfdata_open(&reader, 1, "run.data", NULL, &writer, &test_error));

	size_t early = most_heap_over_processes(writer, reader, 0, 4000);
	size_t late = most_heap_over_processes(writer, reader, 4000, 40000);

	ck_assert_uint_le(late, early + early / 10);
	pmutrace_perfdata_free(writer);
}
