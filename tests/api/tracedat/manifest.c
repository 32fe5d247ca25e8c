// SPDX-License-Identifier: MIT
/* Real files against the results that their manifest lists, before and after each conversion. */
#include "common.h"

#define FILES 52

static const char *header, *row;

static const char *column(const char *name)
{
	const char *title = header, *value = row;

	while (strncmp(title, name, strlen(name)) != 0 || title[strlen(name)] != '\t') {
		title = strchr(title, '\t') + 1;
		value = strchr(value, '\t') + 1;
	}
	return test_format("%.*s", (int)strcspn(value, "\t"), value);
}

/* The name of the file in that row, with no suffix. */
static const char *choose_row(int index)
{
	row = header = test_read_file(test_shared("traces/manifest.tsv"), NULL);
	for (int i = 0; i <= index; i++)
		row = strchr(row, '\n') + 1;
	if (index == FILES - 1)
		ck_assert_str_eq(strchr(row, '\n'), "\n");
	if (!index)
		need_slow();
	return test_format("%.*s", (int)strcspn(row, "."), row);
}

struct tally {
	FILE *dump;
	uint64_t records, lost_pages, uncounted, lost;
};

static void dump(struct tally *tally, const char *buffer, const struct pmutrace_record *record)
{
	const uint8_t *data = record->data;

	if (record->type == PMUTRACE_RECORD_TEXT) {
		fwrite(data, 1, record->data_size, tally->dump);
	} else if (record->type == PMUTRACE_RECORD_LOST) {
		tally->lost_pages++;
		tally->uncounted += !!(record->flags & PMUTRACE_RECORD_UNCOUNTED);
		tally->lost += record->period;
	} else {
		tally->records++;
		fprintf(tally->dump, "%s %d %" PRIu64 " ", *buffer ? buffer : "-", record->cpu,
			record->time);
		for (size_t i = 0; i < 2 * record->data_size; i++)
			putc_unlocked("0123456789abcdef"[data[i / 2] >> (i % 2 ? 0 : 4) & 15],
				      tally -> dump);
		putc_unlocked('\n', tally->dump);
	}
}

/* Returns the buffer as the manifest describes it. */
static const char *dump_buffer(struct pmutrace_reader *reader, struct tally *tally,
			       struct pmutrace_source_buffer buffer)
{
	struct pmutrace_record records[512];
	uint64_t before = tally->records;
	const char *cpus = "";

	for (uint32_t i = 0; i < buffer.cpu_count || (!i && buffer.flags & PMUTRACE_BUFFER_TEXT);
	     i++) {
		struct pmutrace_selection one = { sizeof(one), .buffers = &buffer.name,
						  .buffer_count = 1 };

		if (buffer.cpus) {
			one.cpus = &buffer.cpus[i];
			one.cpu_count = 1;
			cpus = test_format("%s%s%u", cpus, i ? "," : "", buffer.cpus[i]);
		}
		ck_ok(pmutrace_reader_select(reader, &one, &test_error));
		for (size_t count; (count = read_some(reader, records, COUNT(records)));)
			for (size_t k = 0; k < count; k++)
				dump(tally, buffer.name, &records[k]);
	}
	if (buffer.flags & PMUTRACE_BUFFER_TEXT)
		return "-";
	return test_format("%s:%s:%u:%s:%" PRIu64, *buffer.name ? buffer.name : "-",
			   *buffer.clock ? buffer.clock : "?", buffer.page_size, cpus,
			   tally->records - before);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct pmutrace_source_buffer *)a)->name,
		      ((const struct pmutrace_source_buffer *)b)->name);
}

static void check_records(struct pmutrace_reader *reader, bool repacked)
{
	struct tally tally = { fopen("dump", "w") };
	struct pmutrace_source_info info = info_of(reader);
	struct pmutrace_source_buffer buffers[8];
	bool text = strcmp(column("text_sha256"), "-") != 0;
	const char *all = "";

	for (uint32_t i = 0; i < info.buffer_count; i++)
		buffers[i] = buffer_of(reader, i);
	qsort(buffers, info.buffer_count, sizeof(*buffers), by_name);
	if (repacked)
		buffers[0].page_size = 4096;
	for (uint32_t i = 0; i < info.buffer_count; i++)
		all = test_format("%s%s%s", all, i ? ";" : "",
				  dump_buffer(reader, &tally, buffers[i]));
	ck_assert_int_eq(fclose(tally.dump), 0);
	ck_assert_str_eq(all, column("buffers"));
	ck_contains(test_shell("sha256sum <dump").out,
		    column(text ? "text_sha256" : "dump_sha256"));
	ck_assert_int_eq(tally.records, atoll(column("records")));
	ck_assert_int_eq(tally.lost_pages, atoll(column("lost_pages")));
	ck_assert_int_eq(tally.uncounted, atoll(column("lost_pages_uncounted")));
	ck_assert_int_eq(tally.lost, atoll(column("lost_events")));
	ck_assert_int_eq(info.long_size, atoll(column("long_size")));
	ck_assert_int_eq(info.cpu_count, atoll(column("cpu_count")));
	ck_assert_str_eq(info.flags & PMUTRACE_SOURCE_BIG_ENDIAN ? "big" : "little",
			 column("endian"));
}

static void check_time_order(const char *path)
{
	struct pmutrace_reader *reader = open_trace(path, 0);
	struct pmutrace_record records[512];
	struct pmutrace_source_totals totals;
	uint64_t first = 0, last = 0;

	for (size_t count; (count = read_some(reader, records, COUNT(records)));) {
		for (size_t i = 0; i < count; i++) {
			if (records[i].time < last)
				ck_abort_msg("time goes back after %" PRIu64, last);
			last = records[i].time;
			first = first ? first : last;
		}
	}
	ck_assert_int_eq(first, atoll(column("first_ts_adjusted")));
	ck_assert_int_eq(last, atoll(column("last_ts_adjusted")));
	ck_ok(pmutrace_reader_totals(reader, &totals, sizeof(totals), &test_error));
	ck_assert_int_eq(totals.lost, atoll(column("lost_events")));
	pmutrace_reader_free(reader);
}

/* A copy may gain a count of CPUs and a clock after the original's options. */
static void check_options(struct pmutrace_reader *original, struct pmutrace_reader *reader)
{
	struct pmutrace_source_option before, after;

	ck_assert_uint_le(info_of(reader).option_count, info_of(original).option_count + 2);
	for (uint32_t i = 0; i < info_of(original).option_count; i++) {
		ck_ok(pmutrace_reader_option(original, i, &before, sizeof(before), &test_error));
		ck_ok(pmutrace_reader_option(reader, i, &after, sizeof(after), &test_error));
		ck_assert(before.id == after.id && before.size == after.size &&
			  !memcmp(before.data, after.data, before.size));
	}
}

/* One path through all sixteen conversions; all four forms lie within its first steps. */
static const uint32_t tour[] = { 0, 2, 2, 1, 3, 0, 0, 1, 1, 2, 3, 3, 2, 0, 3, 1, 0 };

TEST_WITH(each_file_has_its_digest_before_and_after_conversions, NULL, FILES)
{
	const char *name = choose_row(_i), *path = corpus(name);
	struct pmutrace_reader *original = open_trace(path, PMUTRACE_READER_RAW_TIME);

	ck_assert_int_eq(info_of(original).version, atoll(column("version")));
	ck_assert_str_eq(info_of(original).compression, column("compression"));
	check_records(original, false);
	check_time_order(path);
	/* zlib takes long over a full list of symbols, so only some files meet it by default. */
	for (size_t step = 0; step < (slow() && _i ? COUNT(tour) : _i % 9 ? 4 : 6); step++) {
		copy(step ? "copy.dat" : path, "copy.dat", tour[step] ? 7 : 6, tour[step]);

		struct pmutrace_reader *reader = open_trace("copy.dat", PMUTRACE_READER_RAW_TIME);

		check_records(reader, strstr(name, "subbufmix"));
		check_options(original, reader);
		pmutrace_reader_free(reader);
	}
	pmutrace_reader_free(original);
}

TEST_WITH(trace_cmd_prints_a_copy_as_it_prints_the_original, NULL, FILES)
{
	const char *name = choose_row(_i);

	if (!strcmp(column("report_316_sha256"), "-") || strstr(name, "subbufmix") ||
	    strstr(name, "latency"))
		test_skip("trace-cmd misreads such a file");
	if (_i % 4 != 2)
		need_slow();

	const char *path = corpus(name), *expected = peer_report(path);

	/* Debian's trace-cmd has no zlib. */
	for (uint32_t form = 0; form < 3; form++) {
		if (!slow() && form != _i / 4 % 3U)
			continue;
		copy(path, "copy.dat", form ? 7 : 6, form);
		ck_assert_str_eq(peer_report("copy.dat"), expected);
	}
}

TEST(trace_cmd_prints_latency_text_and_repacked_pages_in_full)
{
	const char *latency = corpus("rt-latency-v6"), *expected = peer_report(latency);

	copy(latency, "copy.dat", 7, PACKED);
	copy("copy.dat", "copy.dat", 6, NONE);
	ck_assert_str_eq(peer_report("copy.dat"), expected);
	copy(corpus("k612-subbufmix-v7-zstd"), "copy.dat", 6, NONE);
	peer_report("copy.dat");
	ck_assert_str_eq(test_shell("wc -l <report").out, "2393\n");
}

TEST(trace_cmd_finds_the_lost_events_of_a_cut)
{
	struct pmutrace_reader *reader = open_trace(corpus("i386-lost-v6"), 0);
	struct pmutrace_selection late = { sizeof(late), .start = 1 };
	const char *expected = peer_report("i386-lost-v6.dat");

	ck_contains(test_read_file("report", NULL), "EVENTS DROPPED");
	ck_ok(pmutrace_reader_select(reader, &late, &test_error));
	ck_ok(try_copy(reader, "cut.dat", 7, PACKED));
	ck_assert_str_eq(peer_report("cut.dat"), expected);
	pmutrace_reader_free(reader);
}

TEST(the_machine_and_the_date_come_from_the_options)
{
	struct pmutrace_reader *reader = open_trace(corpus("x64-date-v7-zstd"), 0);
	struct pmutrace_source_info info = info_of(reader);
	struct pmutrace_record first;

	ck_assert_str_eq(test_format("%s %s %s", info.host, info.release, info.arch),
			 "guest 6.1.0-50-amd64 x86_64");
	ck_assert_uint_eq(read_some(reader, &first, 1), 1);
	ck_assert_uint_lt(info.wall_time_ns - first.time, 10000000000);
	pmutrace_reader_free(reader);
	for (int raw = 0; raw < 2; raw++) {
		reader = open_trace(corpus("x64-tsc2nsec-v7-zstd"),
				    raw ? PMUTRACE_READER_RAW_TIME : 0);
		ck_assert_uint_eq(buffer_of(reader, 0).flags,
				  raw ? 0 : PMUTRACE_BUFFER_NANOSECONDS);
		pmutrace_reader_free(reader);
	}
}
