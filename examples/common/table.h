/* SPDX-License-Identifier: MIT */
/* The options that say how a table is written, and writing it. */
#pragma once

#include <pmutrace/table.h>

#include "cli.h"

/* Starts zeroed, for the first rows as text on standard output. */
struct cli_table {
	const char *path;
	uint32_t format;
	bool has_format;
	uint64_t limit;
};

#define CLI_TABLE_LETTERS "n:o:"
#define CLI_TABLE_OPTIONS                                         \
	{ "format", required_argument, NULL, CLI_OPTION_FORMAT }, \
		{ "rows", required_argument, NULL, 'n' },         \
	{                                                         \
		"output", required_argument, NULL, 'o'            \
	}
#define CLI_TABLE_HELP                                                                            \
	"      --format FORMAT    text, csv or json; a FILE that ends in .csv or .json chooses\n" \
	"  -n, --rows N           write N rows, or with 0 all; the default is 25 in text\n"       \
	"  -o, --output FILE      write to FILE, not to standard output\n"

/* The PMUTRACE_TABLE_* format with that name. Any other is wrong usage. */
uint32_t cli_format_named(const char *name);
/* True if the option was one of those. */
bool cli_table_option(struct cli_table *output, int option, const char *value);
/* Exits on a failure. The table stays the caller's. */
void cli_write_table(const struct cli_table *output, struct pmutrace_table *table);
