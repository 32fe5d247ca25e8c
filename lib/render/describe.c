// SPDX-License-Identifier: MIT
/* A sheet of facts about a source, as lines of "key: value" or as one JSON object. */
#include <inttypes.h>
#include <pmutrace/table.h>

#include "base/job.h"
#include "base/output.h"
#include "codec/json.h"
#include "record/reader.h"

struct sheet {
	struct pt_text *out;
	bool json;
	const char *before; /* the next key */
	const char *between; /* two keys, in text */
};

/* The events and samples of one buffer. */
struct extent {
	uint64_t records, first, last;
};

static void put_key(struct sheet *sheet, const char *key)
{
	pt_text_printf(sheet->out, sheet->json ? "%s\"%s\":" : "%s%s: ", sheet->before, key);
	sheet->before = sheet->json ? "," : sheet->between;
}

static void put_text(struct sheet *sheet, const char *key, const char *text)
{
	if (!*text && !sheet->json)
		return;
	put_key(sheet, key);
	if (sheet->json)
		pt_json_string(&(struct pt_json){ sheet->out }, text);
	else
		pt_printable_puts(sheet->out, text);
}

static void put_number(struct sheet *sheet, const char *key, uint64_t number)
{
	put_key(sheet, key);
	pt_text_printf(sheet->out, "%" PRIu64, number);
}

static int measure(struct pmutrace_reader *reader, struct extent *extents, struct pmutrace_job *job,
		   struct pmutrace_error **err)
{
	struct pmutrace_record records[256];
	size_t count;

	do {
		PT_TRY(pt_job_step(job, 0, 0, err));
		PT_TRY(pmutrace_reader_read(reader, records, sizeof(*records), PT_COUNT(records), 0,
					    &count, err));
		for (const struct pmutrace_record *record = records; record < records + count;
		     record++) {
			struct extent *extent = &extents[record->buffer];

			if (record->type != PMUTRACE_RECORD_TRACE &&
			    record->type != PMUTRACE_RECORD_SAMPLE)
				continue;
			if (!extent->records++ || record->time < extent->first)
				extent->first = record->time;
			extent->last = PT_MAX(extent->last, record->time);
		}
	} while (count);
	return 0;
}

static void put_buffer(struct pt_text *out, const struct pmutrace_source_buffer *buffer,
		       const struct extent *extent, bool json)
{
	struct sheet sheet = { out, json, json ? "{" : "\n  ", ", " };
	struct pt_json list = { out };

	put_text(&sheet, "name", *buffer->name || json ? buffer->name : "(top)");
	put_text(&sheet, "holds", buffer->flags & PMUTRACE_BUFFER_TEXT ? "latency text" : "events");
	put_text(&sheet, "clock", buffer->clock);
	put_number(&sheet, "page_size", buffer->page_size);
	put_key(&sheet, "cpus");
	pt_json_open(&list, '[');
	for (size_t i = 0; i < buffer->cpu_count; i++)
		pt_json_u64(&list, buffer->cpus[i]);
	pt_json_close(&list, ']');
	put_number(&sheet, "records", extent->records);
	if (extent->records) {
		put_number(&sheet, "first_time", extent->first);
		put_number(&sheet, "last_time", extent->last);
	}
	pt_text_puts(out, json ? "}" : "");
}

/* A run of options of one kind is listed once. */
static void put_options(struct sheet *sheet, const struct pmutrace_reader *reader)
{
	const struct pmutrace_source_option *options = reader->options.items;
	struct pt_json list = { sheet->out };

	put_key(sheet, "options");
	pt_json_open(&list, '[');
	for (size_t i = 0; i < reader->options.count; i++)
		if (!i || options[i].id != options[i - 1].id)
			pt_json_u64(&list, options[i].id);
	pt_json_close(&list, ']');
}

static int put_source(struct pt_text *out, struct pmutrace_reader *reader,
		      const struct extent *extents, bool json, struct pmutrace_error **err)
{
	struct sheet sheet = { out, json, json ? "{" : "", "\n" };
	struct pmutrace_source_totals totals;
	struct pmutrace_source_info info;
	uint64_t records = 0;

	PT_TRY(pmutrace_reader_info(reader, &info, sizeof(info), err));
	PT_TRY(pmutrace_reader_totals(reader, &totals, sizeof(totals), err));
	for (uint32_t i = 0; i < info.buffer_count; i++)
		records += extents[i].records;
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
	put_options(&sheet, reader);
	put_number(&sheet, "records", records);
	put_number(&sheet, "lost", totals.lost);
	put_number(&sheet, "uncounted_losses", totals.uncounted_losses);
	pt_text_puts(out, json ? ",\"buffers\":[" : "\nbuffers:");
	for (uint32_t i = 0; i < info.buffer_count; i++) {
		pt_text_puts(out, json && i ? "," : "");
		put_buffer(out, &reader->buffers.items[i], &extents[i], json);
	}
	pt_text_puts(out, json ? "]}\n" : "\n");
	return out->failed ? pt_no_memory(err) : 0;
}

PT_EXPORT int pmutrace_reader_describe(struct pmutrace_reader *reader, const char *path,
				       const struct pmutrace_table_write_options *options,
				       struct pmutrace_error **error)
{
	PT_AUTO_OUTPUT struct pt_output *output = NULL;
	PT_AUTO_TEXT struct pt_text text = { 0 };
	PT_AUTOFREE struct extent *extents = NULL;
	struct pmutrace_table_write_options chosen;

	PT_TRY(pt_options(&chosen, options, 0, error));
	PT_REQUIRE(error, reader && (path || chosen.io) && !chosen.reserved && !chosen.limit);
	if (chosen.format != PMUTRACE_TABLE_TEXT && chosen.format != PMUTRACE_TABLE_JSON)
		return pt_fail(error, PMUTRACE_E_INVALID, "a source is described in text or JSON");

	struct pt_output_request request = { path, chosen.io, .origins = &reader->origin,
					     .origin_count = 1 };

	extents = calloc(reader->buffers.count, sizeof(*extents));
	if (!extents)
		return pt_no_memory(error);
	PT_TRY(pt_output_create(&request, &output, error));
	/* First, as a stream tells some things only as it is read. */
	PT_TRY(measure(reader, extents, chosen.job, error));
	PT_TRY(put_source(&text, reader, extents, chosen.format == PMUTRACE_TABLE_JSON, error));
	PT_TRY(pt_output_write(output, text.data, text.size, error));
	return pt_output_finish(output, error);
}
