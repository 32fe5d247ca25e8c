// SPDX-License-Identifier: MIT
/* What can be probed in a file, as a table. */
#include <pmutrace/probes.h>

#include "base/ascii.h"
#include "probe/locate.h"
#include "probe/names.h"
#include "probe/usdt.h"
#include "table/table.h"

static const struct pmutrace_column columns[] = {
	{ "event", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_KEY },
	{ "kind", PMUTRACE_CELL_TEXT },
	{ "name", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_DETAIL },
	{ "file", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_DETAIL },
	{ "offset", PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_DETAIL },
	{ "arguments", PMUTRACE_CELL_TEXT },
};

struct lister {
	const char *path, *pattern;
	const struct pt_probe_file *file;
	struct pt_rows *rows;
	struct pt_text event, name;
};

static void lister_done(struct lister *lister)
{
	pt_text_free(&lister->event);
	pt_text_free(&lister->name);
}

static void add_part(struct pt_text *event, const char *part, const char *needs_quotes)
{
	const char *quote = strpbrk(part, needs_quotes) ? "\"" : "";

	pt_text_printf(event, ":%s%s%s", quote, part, quote);
}

/* The name is in the lister. provider and arguments are NULL for a function. */
static void add_row(struct lister *lister, const char *kind, uint64_t address, const char *provider,
		    const char *last, const char *arguments)
{
	const char *name = lister->name.data, *pattern = lister->pattern;
	uint64_t offset;

	if (lister->name.failed || !pt_probe_file_offset(lister->file, address, true, &offset) ||
	    !(strstr(name, pattern) || pt_glob(pattern, name, false) || !strcmp(pattern, kind)))
		return;
	pt_text_clear(&lister->event);
	pt_text_puts(&lister->event, provider ? "usdt" : "uprobe");
	add_part(&lister->event, lister->path, ":, ");
	if (provider)
		add_part(&lister->event, provider, ":, ");
	add_part(&lister->event, last, ":, /{}");
	pt_rows_text(lister->rows, lister->event.data);
	pt_rows_text(lister->rows, kind);
	pt_rows_text(lister->rows, name);
	pt_rows_text(lister->rows, lister->file->path);
	pt_rows_unsigned(lister->rows, offset);
	pt_rows_text(lister->rows, arguments);
}

/* A debug file repeats the file's own symbols. */
static void list_file(struct lister *lister)
{
	struct pt_cursor notes = pt_binary_bytes(lister->file->binary, ".note.stapsdt");
	const struct pt_probe_function *last = NULL;

	for (struct pt_usdt usdt; pt_usdt_next(&notes, &usdt);) {
		pt_text_clear(&lister->name);
		pt_text_printf(&lister->name, "%s:%s", usdt.provider, usdt.name);
		add_row(lister, "usdt", usdt.address, usdt.provider, usdt.name, usdt.arguments);
	}
	pt_vec_for_each (function, &lister->file->functions) {
		size_t length = strcspn(function->symbol, "@");

		if (pt_probe_is_cold(function->symbol) ||
		    (last && last->address == function->address &&
		     strcspn(last->symbol, "@") == length &&
		     !strncmp(last->symbol, function->symbol, length)))
			continue;
		last = function;
		pt_probe_name(function->symbol, true, &lister->name);
		add_row(lister, function->indirect ? "indirect" : "function", function->address,
			NULL, lister->name.data, NULL);
	}
}

PT_EXPORT int pmutrace_target_probes_table(const struct pmutrace_target *target, const char *path,
					   const char *pattern, struct pmutrace_table **table,
					   struct pmutrace_error **error)
{
	PT_AUTO_PROBE_FILES struct pt_probe_files files = { 0 };
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;

	PT_REQUIRE(error, path && *path && table);
	PT_TRY(pt_probe_locate(target, path, &files, error));
	PT_TRY(pt_table_new(columns, PT_COUNT(columns), &made, error));

	PT_CLEANUP(lister_done) struct lister lister = { path, pattern ?: "", NULL, &made->rows };

	pt_vec_for_each (file, &files.all) {
		PT_TRY(pt_probe_file_load(*file, true, error));
		lister.file = *file;
		list_file(&lister);
	}
	if (lister.event.failed || lister.name.failed)
		return pt_no_memory(error);
	return pt_table_finish(&made, table, error);
}
