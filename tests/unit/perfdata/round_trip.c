// SPDX-License-Identifier: MIT
/* What is written is read back: from each kind of output, and from the files of earlier releases.
 */
#include <fcntl.h>
#include <pmutrace/io.h>
#include <pmutrace/job.h>
#include <pmutrace/symbolizer.h>
#include <pmutrace/writer.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "story.h"

#define LENGTH 3000
#define FIXTURE_LENGTH 30

static const uint32_t packings[] = { PMUTRACE_COMPRESSION_NONE, PMUTRACE_COMPRESSION_DEFAULT };

/* Takes the reader over. */
static void write_all(struct pmutrace_reader *reader, const char *path,
		      const struct pmutrace_perfdata_options *options)
{
	struct pmutrace_perfdata *writer;

	ck_ok(pmutrace_perfdata_open(&reader, 1, path, options, &writer, &test_error));
	pmutrace_reader_free(reader);
	ck_ok(pmutrace_perfdata_drain(writer, -1, &test_error));
	ck_ok(pmutrace_perfdata_finish(writer, &test_error));
	ck_fails(pmutrace_perfdata_finish(writer, &test_error), PMUTRACE_E_INVALID, "finished");
	pmutrace_perfdata_free(writer);
}

static struct pmutrace_reader *open_file(const char *path, struct pmutrace_io *io)
{
	struct pmutrace_reader_options options = { sizeof(options), .io = io };
	struct pmutrace_reader *reader;

	ck_ok(pmutrace_reader_open(NULL, path, &options, &reader, &test_error));
	return reader;
}

/* Takes the reader over. */
static void check_whole(struct pmutrace_reader *reader, uint64_t length)
{
	struct pmutrace_source_totals totals;
	struct pmutrace_source_event event;

	ck_assert_uint_eq(story_check(reader), length);
	ck_ok(pmutrace_reader_totals(reader, &totals, sizeof(totals), &test_error));
	ck_assert(totals.lost == 37 && totals.uncounted_losses == 1 && totals.throttled == 1);
	ck_assert(totals.filtered == 5 && totals.dropped == 6 && totals.gaps == 7);
	ck_ok(pmutrace_reader_event(reader, 0, &event, sizeof(event), &test_error));
	ck_assert_str_eq(test_format("%s %g %s", event.name, event.scale, event.unit),
			 "loads 0.25 MiB");
	ck_ok(pmutrace_reader_event(reader, 1, &event, sizeof(event), &test_error));
	ck_contains(event.format, "count=%llu");
	ck_assert_str_eq(reader->buffers.items->clock, "mono");
	ck_assert_str_eq(reader->info.host, "story");
	ck_assert_uint_eq(reader->info.wall_time_ns - reader->info.clock_time, 1699999999999999500);
	ck_assert_uint_eq(reader->began, STORY_BEGAN);
	ck_assert_uint_eq(reader->ended, story_record(length).time);
	ck_assert(reader->scope == PT_SCOPE_TASKS && reader->filters_samples && !reader->unread);
	pmutrace_reader_free(reader);
}

TEST_EACH(every_kind_of_record_survives_a_recording_and_a_copy_over_it, packings)
{
	struct stat status;

	write_all(story_new(LENGTH), "run.data", PERFDATA_OPTIONS(.compression = packings[_i]));
	ck_assert(!stat("run.data", &status) && !(status.st_mode & 077));
	ck_assert(access("run.data.partial", F_OK));
	check_whole(open_file("run.data", NULL), LENGTH);
	write_all(open_file("run.data", NULL), "run.data",
		  PERFDATA_OPTIONS(.compression = packings[!_i]));
	check_whole(open_file("run.data", NULL), LENGTH);
}

TEST(a_file_starts_again_from_anywhere)
{
	struct pmutrace_record record;
	size_t count;

	write_all(story_new(LENGTH), "run.data", NULL);

	struct pmutrace_reader *reader = open_file("run.data", NULL);

	ck_ok(pmutrace_reader_read(reader, &record, sizeof(record), 1, 0, &count, &test_error));
	ck_ok(pmutrace_reader_rewind(reader, &test_error));
	ck_assert_uint_eq(story_check(reader), LENGTH);
	ck_ok(pmutrace_reader_rewind(reader, &test_error));
	check_whole(reader, LENGTH);
}

TEST(memory_and_pipes_take_a_recording_and_give_it_back)
{
	struct pmutrace_io *io;
	int ends[2];

	ck_ok(pmutrace_io_from_memory(NULL, 0, &io, &test_error));
	write_all(story_new(LENGTH), NULL, PERFDATA_OPTIONS(.io = io));
	check_whole(open_file(NULL, io), LENGTH);
	pmutrace_io_free(io);

	ck_assert(!pipe(ends));
	ck_ok(pmutrace_io_from_fd(ends[1], &io, &test_error));
	write_all(story_new(FIXTURE_LENGTH), NULL, PERFDATA_OPTIONS(.io = io));
	pmutrace_io_free(io);
	close(ends[1]);
	ck_ok(pmutrace_io_from_fd(ends[0], &io, &test_error));

	struct pmutrace_reader *reader = open_file(NULL, io);

	ck_fails(pmutrace_reader_rewind(reader, &test_error), PMUTRACE_E_UNSUPPORTED, "pipe");
	check_whole(reader, FIXTURE_LENGTH);
	pmutrace_io_free(io);
}

TEST(perf_prints_the_same_samples)
{
	const char *script = "perf script -f -i run.data -F time,period,event --ns | tr -s ' '";
	char *wanted;
	size_t size;
	FILE *lines = open_memstream(&wanted, &size);

	test_need_program("perf");
	write_all(story_new(LENGTH), "run.data", NULL);
	for (uint64_t i = 0; i < LENGTH; i++) {
		struct pmutrace_record record = story_record(i);

		if (record.type == PMUTRACE_RECORD_SAMPLE)
			fprintf(lines, " 0.%09lu: %lu %s: \n", record.time, record.period,
				record.event ? "story:step" : "loads");
	}
	fclose(lines);

	struct test_output output = test_shell("%s", script);

	ck_contains(output.err, "lost 1 chunks");
	ck_assert_msg(!strstr(output.err, "rror"), "%s", output.err);
	ck_assert_msg(!strcmp(output.out, wanted), "perf printed %.500s", output.out);
	free(wanted);
}

TEST(the_files_of_release_1_1_are_read_whole)
{
	check_whole(open_file(test_source("tests/abi/fixtures/perf-1.1.data"), NULL),
		    FIXTURE_LENGTH);
	if (!PT_HAVE_ZSTD)
		return;
	ck_assert_uint_eq(story_check_file(test_source("tests/abi/fixtures/perf-1.1.data.partial")),
			  FIXTURE_LENGTH);
}

/* Run with --tag fixtures when a release changes the format, and keep the files under new names. */
TEST_TAGGED(make_fixtures, "fixtures")
{
	const char *path = test_built("perf.data");
	struct pmutrace_reader *reader = story_new(FIXTURE_LENGTH);
	struct pmutrace_perfdata *writer;

	write_all(story_new(FIXTURE_LENGTH), path,
		  PERFDATA_OPTIONS(.compression = PMUTRACE_COMPRESSION_NONE));
	ck_ok(pmutrace_perfdata_open(&reader, 1, path, NULL, &writer, &test_error));
	ck_ok(pmutrace_perfdata_drain(writer, -1, &test_error));
	usleep(500000);
	ck_ok(pmutrace_perfdata_append(writer, reader, NULL, sizeof(struct pmutrace_record), 0,
				       &test_error));
	pmutrace_perfdata_free(writer);
	pmutrace_reader_free(reader);
}

static void append(struct pmutrace_perfdata *writer, struct pmutrace_reader *reader,
		   struct pmutrace_record record)
{
	ck_ok(pmutrace_perfdata_append(writer, reader, &record, sizeof(record), 1, &test_error));
}

/* The function of a file's first sample, and the depth of that sample's call chain. */
static const char *first_function(const char *path, uint32_t *depth)
{
	PT_AUTO_READER struct pmutrace_reader *reader = open_file(path, NULL);
	static struct pmutrace_symbolizer_frame frames[8192];
	struct pmutrace_symbolizer *symbolizer;
	struct pmutrace_record record = { 0 };
	size_t count;

	ck_ok(pmutrace_symbolizer_open_reader(reader, NULL, &symbolizer, &test_error));
	while (record.type != PMUTRACE_RECORD_SAMPLE) {
		ck_ok(pmutrace_reader_read(reader, &record, sizeof(record), 1, 0, &count,
					   &test_error));
		ck_assert(count);
	}
	ck_ok(pmutrace_symbolizer_stack(symbolizer, &record, sizeof(record), frames,
					sizeof(*frames), PT_COUNT(frames), &count, &test_error));
	*depth = ((const struct pmutrace_record_sample *)record.detail)->stack_depth;

	const char *name = test_format("%s", frames->function ?: "none");

	pmutrace_symbolizer_free(symbolizer);
	return name;
}

TEST(a_jit_name_that_comes_after_its_samples_is_known_before_them)
{
	struct pmutrace_record_map map = { sizeof(map), PROT_EXEC, 0x7000, 0x1000,
					   .path = "//anon" };
	struct pmutrace_record record = {
		.type = PMUTRACE_RECORD_MAP, .pid = getpid(), .tid = getpid(), .detail = &map
	};
	const char *map_path = test_format("/tmp/perf-%d.map", getpid());
	PT_AUTO_READER struct pmutrace_reader *reader = story_new(0);
	struct pmutrace_perfdata_totals totals;
	struct pmutrace_perfdata *writer;
	uint32_t depth;

	unlink(map_path);
	ck_ok(pmutrace_perfdata_open(&reader, 1, "run.data", NULL, &writer, &test_error));
	append(writer, reader, record);
	record = (struct pmutrace_record){ 1, PMUTRACE_RECORD_SAMPLE, .pid = getpid(),
					   .tid = getpid(), .ip = 0x7010 };
	/* More than a reader looks ahead when it opens the file. */
	for (; record.time < 20000; record.time++)
		append(writer, reader, record);
	test_write_text(map_path, "7000 100 Late::name()\n");

	int rc = pmutrace_perfdata_finish(writer, &test_error);

	unlink(map_path);
	ck_ok(rc);
	ck_ok(pmutrace_perfdata_totals(writer, &totals, sizeof(totals), &test_error));
	ck_assert(totals.samples == 19999 && !totals.unnamed);
	pmutrace_perfdata_free(writer);
	ck_assert_str_eq(first_function("run.data", &depth), "Late::name()");
}

TEST(a_stack_that_no_record_can_hold_keeps_its_inner_end)
{
	static uint64_t chain[8000] = { PERF_CONTEXT_USER };
	struct pmutrace_record_sample detail = { sizeof(detail), PT_COUNT(chain), chain };
	PT_AUTO_READER struct pmutrace_reader *reader = story_new(0);
	struct pmutrace_perfdata *writer;
	uint32_t depth;

	for (size_t i = 1; i < PT_COUNT(chain); i++)
		chain[i] = 0x1000 + i;
	ck_ok(pmutrace_perfdata_open(&reader, 1, "run.data", NULL, &writer, &test_error));
	append(writer, reader,
	       (struct pmutrace_record){ 1, PMUTRACE_RECORD_SAMPLE, .pid = STORY_PID, .ip = 0x1001,
					 .detail = &detail });
	ck_ok(pmutrace_perfdata_finish(writer, &test_error));
	pmutrace_perfdata_free(writer);
	first_function("run.data", &depth);
	ck_assert(depth > 5000 && depth < PT_COUNT(chain));
}

TEST(what_cannot_be_honoured_is_refused_and_leaves_no_file)
{
	struct pmutrace_reader *readers[] = { story_new(5), story_new(5) };
	struct pmutrace_record record = story_record(0);
	struct pmutrace_perfdata *writer;
	struct pmutrace_job *job;

	ck_fails(pmutrace_perfdata_open(readers, 2, "run.data", NULL, &writer, &test_error),
		 PMUTRACE_E_UNSUPPORTED, "a tracer's");
	ck_fails(pmutrace_perfdata_open(readers, 1, "run.data",
					PERFDATA_OPTIONS(.compression = PMUTRACE_COMPRESSION_ZLIB),
					&writer, &test_error),
		 PMUTRACE_E_UNSUPPORTED, "only with zstd");
	ck_fails(pmutrace_perfdata_open(readers, 1, "run.data",
					PERFDATA_OPTIONS(.symfs = "missing"), &writer, &test_error),
		 PMUTRACE_E_NOT_FOUND, "missing");
	ck_ok(pmutrace_job_new(NULL, &job, &test_error));
	ck_ok(pmutrace_perfdata_open(readers, 1, "run.data", PERFDATA_OPTIONS(.job = job), &writer,
				     &test_error));
	ck_fails(pmutrace_perfdata_append(writer, readers[1], &record, sizeof(record), 1,
					  &test_error),
		 PMUTRACE_E_INVALID, "reader");
	record = (struct pmutrace_record){ .type = PMUTRACE_RECORD_LABEL,
					   .data = "key",
					   .data_size = 4 };
	ck_fails(pmutrace_perfdata_append(writer, readers[0], &record, sizeof(record), 1,
					  &test_error),
		 PMUTRACE_E_INVALID, "lacks the data");
	pmutrace_job_cancel(job);
	ck_fails(pmutrace_perfdata_drain(writer, -1, &test_error), PMUTRACE_E_CANCELLED, "cancel");
	pmutrace_perfdata_free(writer);
	ck_assert_str_eq(test_shell("ls").out, "");
	pmutrace_job_free(job);
	pmutrace_reader_free(readers[0]);
	pmutrace_reader_free(readers[1]);
}
