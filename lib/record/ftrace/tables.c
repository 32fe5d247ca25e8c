// SPDX-License-Identifier: MIT
/* The tables in the tracing headers that have a line an entry: symbols, strings and tasks. */
#include "base/kallsyms.h"
#include "record/ftrace/tracing.h"

/* Each gets one line without its end, and returns false if memory ran out. */
typedef bool line_parser(struct pt_tracing *tracing, const char *line, const char *end);

static int parse_lines(struct pt_tracing *tracing, enum pt_tracing_text which, line_parser *parse,
		       struct pmutrace_error **err)
{
	struct pt_span text;

	PT_TRY(pt_tracing_text(tracing, which, &text, err));
	for (const char *line = text.data, *end; line < text.data + text.size; line = end + 1) {
		end = strchrnul(line, '\n');
		if (!parse(tracing, line, end - (end > line && end[-1] == '\r')))
			return pt_no_memory(err);
	}
	return 0;
}

static bool parse_symbol(struct pt_tracing *tracing, const char *text, const char *end)
{
	struct pt_kallsyms_line line;

	if (!pt_kallsyms_parse(text, end, &line))
		return true;

	struct pmutrace_source_symbol symbol = {
		.name = pt_arena_copy(&tracing->arena, line.name, line.name_size),
		.module = line.module_size ?
				  pt_arena_copy(&tracing->arena, line.module, line.module_size) :
				  "",
		.address = line.address,
	};

	return symbol.name && symbol.module && pt_vec_push(&tracing->symbols.entries, symbol);
}

/* 0xffffffff82000000 : "text\n" */
static bool parse_printk(struct pt_tracing *tracing, const char *line, const char *end)
{
	struct pmutrace_source_symbol entry = { .module = "" };
	const char *at = pt_scan_u64(line, 0, &entry.address);

	if (!at || !(at = pt_skip_prefix(at, " : ")))
		return true;
	if (end - at >= 2 && *at == '"' && end[-1] == '"') {
		at++;
		end--;
	}

	char *to = pt_arena_alloc(&tracing->arena, end - at + 1);

	if (!to)
		return false;
	for (entry.name = to; at < end; at++) {
		bool escape = *at == '\\' && at + 1 < end && strchr("nt\"", at[1]);

		at += escape;
		*to++ = escape && *at == 'n' ? '\n' : escape && *at == 't' ? '\t' : *at;
	}
	return pt_vec_push(&tracing->printks.entries, entry);
}

/* "1234 name" */
static bool parse_task(struct pt_tracing *tracing, const char *line, const char *end)
{
	uint64_t tid;
	const char *at = pt_scan_u64(line, 10, &tid);

	if (!at || *at != ' ' || tid > INT32_MAX)
		return true;

	const char *name = pt_arena_copy(&tracing->arena, at + 1, end - at - 1);

	return name && pt_vec_push(&tracing->task_names, name) &&
	       pt_map_set(&tracing->task_index, tid, tracing->task_names.count - 1);
}

static int by_address(const void *a, const void *b)
{
	const struct pmutrace_source_symbol *x = a, *y = b;

	return PT_COMPARE(x->address, y->address);
}

/* Sorting needs a copy of the table, and kallsyms is in order but for its modules at the end. */
static void sort_table(struct pt_address_table *table)
{
	struct pmutrace_source_symbol *items = table->entries.items;
	size_t count = table->entries.count, from = 1;
	uint64_t least = UINT64_MAX;

	while (from < count && items[from - 1].address <= items[from].address)
		from++;
	if (from >= count)
		return;
	for (size_t i = from; i < count; i++)
		least = PT_MIN(least, items[i].address);
	while (from && items[from - 1].address > least)
		from--;
	qsort(items + from, count - from, sizeof(*items), by_address);
}

static int find_below(struct pt_tracing *tracing, enum pt_tracing_text which, uint64_t address,
		      const struct pmutrace_source_symbol **found, struct pmutrace_error **err)
{
	bool symbols = which == PT_TEXT_KALLSYMS;
	struct pt_address_table *table = symbols ? &tracing->symbols : &tracing->printks;

	if (!table->parsed) {
		table->entries.count = 0;
		PT_TRY(parse_lines(tracing, which, symbols ? parse_symbol : parse_printk, err));
		sort_table(table);
		table->parsed = true;
	}

	const struct pmutrace_source_symbol *items = table->entries.items;
	size_t low = 0, high = table->entries.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* Of several names for one address, the kernel prints the first. */
	while (low > 1 && items[low - 2].address == items[low - 1].address)
		low--;
	*found = low ? &items[low - 1] : NULL;
	return 0;
}

int pt_tracing_symbol(struct pt_tracing *tracing, uint64_t address,
		      const struct pmutrace_source_symbol **symbol, struct pmutrace_error **err)
{
	return find_below(tracing, PT_TEXT_KALLSYMS, address, symbol, err);
}

int pt_tracing_printk(struct pt_tracing *tracing, uint64_t address, const char **string,
		      struct pmutrace_error **err)
{
	const struct pmutrace_source_symbol *entry;

	PT_TRY(find_below(tracing, PT_TEXT_PRINTK, address, &entry, err));
	*string = entry && entry->address == address ? entry->name : NULL;
	return 0;
}

int pt_tracing_task_name(struct pt_tracing *tracing, int32_t tid, const char **name,
			 struct pmutrace_error **err)
{
	if (!tracing->tasks_parsed) {
		PT_TRY(parse_lines(tracing, PT_TEXT_CMDLINES, parse_task, err));
		tracing->tasks_parsed = true;
	}

	uint32_t index = pt_map_get(&tracing->task_index, (uint32_t)tid);

	*name = index == PT_NONE ? NULL : tracing->task_names.items[index];
	return 0;
}
