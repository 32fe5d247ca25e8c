// SPDX-License-Identifier: MIT
#include "describe.h"

#include "table.h"

void describe_source(struct pmutrace_reader *reader, bool json)
{
	struct pmutrace_table_write_options options = { sizeof(options),
							.format = json ? PMUTRACE_TABLE_JSON :
									 PMUTRACE_TABLE_TEXT };

	cli_check(pmutrace_reader_describe(reader, "/dev/stdout", &options, &cli_error));
}
