// SPDX-License-Identifier: MIT
#include "table.h"

#include <string.h>

uint32_t cli_format_named(const char *name)
{
	uint32_t format;

	if (pmutrace_table_format_for(name, NULL, &format, &cli_error))
		cli_usage("%s", pmutrace_error_message(cli_error));
	return format;
}

bool cli_table_option(struct cli_table *output, int option, const char *value)
{
	if (option == CLI_OPTION_FORMAT) {
		output->format = cli_format_named(value);
		output->has_format = true;
	} else if (option == 'n') {
		output->limit = cli_number("-n", value, 0, UINT64_MAX) ?: UINT64_MAX;
	} else if (option == 'o') {
		if (output->path)
			cli_usage("a table has one output, and -o is given twice");
		output->path = value;
	}
	return option == CLI_OPTION_FORMAT || option == 'n' || option == 'o';
}

void cli_write_table(const struct cli_table *output, struct pmutrace_table *table)
{
	const char *path =
		output->path && strcmp(output->path, "-") != 0 ? output->path : "/dev/stdout";
	struct pmutrace_table_write_options options = {
		.size = sizeof(options),
		.format = output->format,
		.limit = output->limit,
		.job = cli_interrupted ? NULL : cli_job(), /* Ctrl-C keeps what was measured */
	};

	if (!output->has_format)
		cli_check(pmutrace_table_format_for(NULL, path, &options.format, &cli_error));
	cli_hide_progress();
	fflush(stdout);
	cli_check(pmutrace_table_write(table, path, &options, &cli_error));
	/* Only text has a place for the notes. */
	for (const char *line = pmutrace_table_notes(table);
	     *line && options.format != PMUTRACE_TABLE_TEXT; line = strchr(line, '\n') + 1)
		cli_warn("%.*s", (int)strcspn(line, "\n"), line);
}
