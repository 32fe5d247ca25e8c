// SPDX-License-Identifier: MIT
#include "describe.h"

#include <inttypes.h>
#include <stdlib.h>

#include <pmutrace/record.h>
#include <pmutrace/source.h>

struct sheet {
	bool json;
	const char *before; /* the next key */
	const char *between; /* two keys, in text */
};

struct tally {
	uint64_t records, first, last;
};

static void put_key(struct sheet *sheet, const char *key)
{
	printf(sheet->json ? "%s\"%s\":" : "%s%s: ", sheet->before, key);
	sheet->before = sheet->json ? "," : sheet->between;
}

static void put_text(struct sheet *sheet, const char *key, const char *text)
{
	if (!*text && !sheet->json)
		return;
	put_key(sheet, key);
	(sheet->json ? cli_json_string : cli_print_text)(stdout, text);
}

static void put_number(struct sheet *sheet, const char *key, uint64_t number)
{
	put_key(sheet, key);
	printf("%" PRIu64, number);
}

static void put_numbers(struct sheet *sheet, const char *key, const uint32_t *numbers, size_t count)
{
	put_key(sheet, key);
	printf("[");
	for (size_t i = 0; i < count; i++)
		printf("%s%u", i ? "," : "", numbers[i]);
	printf("]");
}

static void count_records(struct pmutrace_reader *reader, struct tally *tallies)
{
	struct pmutrace_record records[256];
	size_t count;

	do {
		cli_check(pmutrace_reader_read(reader, records, sizeof(records[0]),
					       CLI_COUNT(records), 0, &count, &cli_error));
		for (const struct pmutrace_record *record = records; record < records + count;
		     record++) {
			struct tally *tally = &tallies[record->buffer];

			if (record->type != PMUTRACE_RECORD_TRACE &&
			    record->type != PMUTRACE_RECORD_SAMPLE)
				continue;
			if (!tally->records++ || record->time < tally->first)
				tally->first = record->time;
			if (record->time > tally->last)
				tally->last = record->time;
		}
	} while (count);
}

static void put_buffer(struct pmutrace_reader *reader, uint32_t index, const struct tally *tally,
		       bool json)
{
	struct sheet sheet = { json, json ? "{" : "\n  ", ", " };
	struct pmutrace_source_buffer buffer;

	cli_check(pmutrace_reader_buffer(reader, index, &buffer, sizeof(buffer), &cli_error));
	printf("%s", json && index ? "," : "");
	put_text(&sheet, "name", *buffer.name || json ? buffer.name : "(top)");
	put_text(&sheet, "holds", buffer.flags & PMUTRACE_BUFFER_TEXT ? "latency text" : "events");
	put_text(&sheet, "clock", buffer.clock);
	put_number(&sheet, "page_size", buffer.page_size);
	put_numbers(&sheet, "cpus", buffer.cpus, buffer.cpu_count);
	put_number(&sheet, "records", tally->records);
	if (tally->records) {
		put_number(&sheet, "first_time", tally->first);
		put_number(&sheet, "last_time", tally->last);
	}
	printf("%s", json ? "}" : "");
}

static void put_options(struct sheet *sheet, struct pmutrace_reader *reader, uint32_t count)
{
	uint32_t *ids = cli_alloc(count + 1, sizeof(*ids));
	struct pmutrace_source_option option;
	size_t kept = 0;

	for (uint32_t i = 0; i < count; i++) {
		cli_check(pmutrace_reader_option(reader, i, &option, sizeof(option), &cli_error));
		if (!kept || ids[kept - 1] != option.id)
			ids[kept++] = option.id;
	}
	put_numbers(sheet, "options", ids, kept);
	free(ids);
}

void describe_source(struct pmutrace_reader *reader, bool json)
{
	struct sheet sheet = { json, json ? "{" : "", "\n" };
	struct pmutrace_source_totals totals;
	struct pmutrace_source_info info;
	uint64_t records = 0;

	cli_check(pmutrace_reader_info(reader, &info, sizeof(info), &cli_error));

	struct tally *tallies = cli_alloc(info.buffer_count, sizeof(*tallies));

	count_records(reader, tallies);
	/* A stream tells some of this only as it is read. */
	cli_check(pmutrace_reader_info(reader, &info, sizeof(info), &cli_error));
	cli_check(pmutrace_reader_totals(reader, &totals, sizeof(totals), &cli_error));
	for (uint32_t i = 0; i < info.buffer_count; i++)
		records += tallies[i].records;
	put_text(&sheet, "format", info.format);
	put_number(&sheet, "version", info.version);
	put_text(&sheet, "compression", info.compression);
	put_text(&sheet, "endian", info.flags & PMUTRACE_SOURCE_BIG_ENDIAN ? "big" : "little");
	put_number(&sheet, "long_size", info.long_size);
	put_number(&sheet, "cpu_count", info.cpu_count);
	put_text(&sheet, "arch", info.arch);
	put_text(&sheet, "host", info.host);
	put_text(&sheet, "release", info.release);
	put_text(&sheet, "command_line", info.command_line);
	put_options(&sheet, reader, info.option_count);
	put_number(&sheet, "records", records);
	put_number(&sheet, "lost", totals.lost);
	put_number(&sheet, "uncounted_losses", totals.uncounted_losses);
	printf("%s", json ? ",\"buffers\":[" : "\nbuffers:");
	for (uint32_t i = 0; i < info.buffer_count; i++)
		put_buffer(reader, i, &tallies[i], json);
	printf("%s\n", json ? "]}" : "");
	free(tallies);
}
