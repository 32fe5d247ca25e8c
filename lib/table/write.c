// SPDX-License-Identifier: MIT
#include "base/ascii.h"
#include "base/sized.h"
#include "table/prometheus.h"
#include "table/writer.h"

#define TEXT_ROWS 25

static int write_prometheus(struct pt_table_writer *writer, struct pmutrace_error **err)
{
	if (writer->left != UINT64_MAX)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "Prometheus's format takes no limit on the rows");
	return pt_table_expose(writer->cursor->scan.table, writer->terminal, &writer->text, err);
}

static const struct {
	const char *name;
	const char *files[2]; /* patterns of the names that suggest it */
	int (*write)(struct pt_table_writer *writer, struct pmutrace_error **err);
} formats[] = {
	[PMUTRACE_TABLE_TEXT] = { "text", { NULL }, pt_table_write_text },
	[PMUTRACE_TABLE_CSV] = { "csv", { "*.csv" }, pt_table_write_csv },
	[PMUTRACE_TABLE_JSON] = { "json", { "*.json", "*.jsonl" }, pt_table_write_json },
	[PMUTRACE_TABLE_PROMETHEUS] = { "prometheus", { "*.prom" }, write_prometheus },
};

static bool suggests(const char *path, const char *const files[2])
{
	return (files[0] && pt_glob(files[0], path, true)) ||
	       (files[1] && pt_glob(files[1], path, true));
}

PT_EXPORT int pmutrace_table_format_for(const char *name, const char *path, uint32_t *format,
					struct pmutrace_error **error)
{
	PT_REQUIRE(error, (name || path) && format);
	for (uint32_t i = 0; i < PT_COUNT(formats); i++) {
		if (name ? !pt_casecmp(name, formats[i].name) : suggests(path, formats[i].files)) {
			*format = i;
			return 0;
		}
	}
	return name ? pt_fail(error, PMUTRACE_E_NOT_FOUND,
			      "a table's format is text, csv, json or prometheus, not '%s'", name) :
		      0;
}

static void release(struct pt_table_writer *writer)
{
	pmutrace_cursor_free(writer->cursor);
	pt_output_free(writer->output);
	pt_text_free(&writer->text);
}

static int open_output(struct pt_table_writer *writer, const char *path, struct pmutrace_io *io,
		       struct pmutrace_error **err)
{
	struct pt_output_request request = {
		.path = path,
		.io = io,
		.origins = writer->table->origins.items,
		.origin_count = writer->table->origins.count,
	};

	return pt_output_create(&request, &writer->output, err);
}

PT_EXPORT int pmutrace_table_write(struct pmutrace_table *table, const char *path,
				   const struct pmutrace_table_write_options *options,
				   struct pmutrace_error **error)
{
	PT_CLEANUP(release) struct pt_table_writer writer = { .table = table };
	struct pmutrace_table_write_options chosen;

	PT_REQUIRE(error, table);
	PT_TRY(pt_options(&chosen, options, 0, error));
	PT_REQUIRE(error, (path || chosen.io) && !chosen.reserved);
	if (!options)
		PT_TRY(pmutrace_table_format_for(NULL, path, &chosen.format, error));
	if (chosen.format >= PT_COUNT(formats))
		return pt_fail(error, PMUTRACE_E_INVALID, "unknown table format %u", chosen.format);
	writer.job = chosen.job;
	writer.left = chosen.limit;
	if (!chosen.limit)
		writer.left = chosen.format == PMUTRACE_TABLE_TEXT ? TEXT_ROWS : UINT64_MAX;
	PT_TRY(pt_job_step(writer.job, 0, 0, error));
	PT_TRY(pmutrace_cursor_open(table, &writer.cursor, error));
	PT_TRY(open_output(&writer, path, chosen.io, error));
	writer.terminal = pt_output_is_terminal(writer.output);
	PT_TRY(formats[chosen.format].write(&writer, error));
	if (writer.text.failed)
		return pt_no_memory(error);
	if (writer.text.size)
		PT_TRY(pt_output_write(writer.output, writer.text.data, writer.text.size, error));
	return pt_output_finish(writer.output, error);
}
