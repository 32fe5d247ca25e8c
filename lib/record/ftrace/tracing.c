// SPDX-License-Identifier: MIT
/* The tracing headers: their sections as files store them, and the formats in them. */
#include "record/ftrace/tracing.h"

#include "record/put.h"

static const char *const section_names[PT_SECTION_COUNT] = {
	"page and event headers", "ftrace formats", "event formats",
	"kernel symbols",	  "printk formats", "task names",
};

static const enum pt_tracing_section section_of_text[PT_TEXT_COUNT] = {
	PT_SECTION_HEADERS, PT_SECTION_HEADERS,	 PT_SECTION_KALLSYMS,
	PT_SECTION_PRINTK,  PT_SECTION_CMDLINES,
};

static const char *const header_tags[] = { "header_page", "header_event" };

int pt_tracing_new(bool big_endian, unsigned int long_size, uint32_t page_size,
		   struct pt_tracing **tracing, struct pmutrace_error **err)
{
	struct pt_tracing *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	made->big_endian = big_endian;
	made->swap = big_endian != PT_HOST_BIG_ENDIAN;
	made->long_size = long_size;
	made->page_size = page_size;
	for (int i = 0; i < PT_TEXT_COUNT; i++)
		made->texts[i].data = "";
	*tracing = made;
	return 0;
}

void pt_tracing_free(struct pt_tracing *tracing)
{
	if (!tracing)
		return;
	pt_vec_for_each (block, &tracing->owned)
		free(*block);
	pt_vec_free(&tracing->owned);
	pt_vec_free(&tracing->formats);
	pt_vec_free(&tracing->symbols.entries);
	pt_vec_free(&tracing->printks.entries);
	pt_vec_free(&tracing->task_names);
	pt_map_free(&tracing->format_index);
	pt_map_free(&tracing->task_index);
	pt_arena_free(&tracing->arena);
	free(tracing);
}

static bool keep_text(struct pt_tracing *tracing, enum pt_tracing_text which, struct pt_span text)
{
	const char *copy = pt_arena_copy(&tracing->arena, text.data, text.size);

	if (copy)
		tracing->texts[which] = (struct pt_span){ copy, text.size };
	return copy;
}

static bool identify(struct pt_tracing *tracing, struct pt_event_format *format, const char *system,
		     struct pt_span text)
{
	format->system = system;
	format->text =
		(struct pt_span){ pt_arena_copy(&tracing->arena, text.data, text.size), text.size };
	return system && format->text.data && pt_event_format_identify(format, &tracing->arena);
}

/* Of two formats with one id, the first is used, and both are stored again. */
static bool keep_format(struct pt_tracing *tracing, const struct pt_event_format *format)
{
	struct pt_event_format *kept = pt_arena_alloc(&tracing->arena, sizeof(*kept));

	if (!kept || !pt_vec_reserve(&tracing->formats, 1))
		return false;
	*kept = *format;
	if (kept->id != PT_NONE && pt_map_get(&tracing->format_index, kept->id) == PT_NONE &&
	    !pt_map_set(&tracing->format_index, kept->id, tracing->formats.count))
		return false;
	return pt_vec_push(&tracing->formats, kept);
}

static struct pt_span take_text(struct pt_cursor *cursor, bool wide)
{
	uint64_t size = wide ? pt_cursor_u64(cursor) : pt_cursor_u32(cursor);
	const char *data = pt_cursor_bytes(cursor, size);

	return data ? (struct pt_span){ data, size } : (struct pt_span){ "", 0 };
}

static bool take_formats(struct pt_tracing *tracing, const char *name, struct pt_cursor *cursor)
{
	const char *system = pt_arena_strdup(&tracing->arena, name);

	for (uint32_t left = pt_cursor_u32(cursor); left && !cursor->failed; left--) {
		struct pt_span text = take_text(cursor, true);
		struct pt_event_format format = { 0 };

		if (text.size &&
		    (!identify(tracing, &format, system, text) || !keep_format(tracing, &format)))
			return false;
	}
	return true;
}

/* False if memory ran out. Bad data makes the cursor fail. */
static bool take_section(struct pt_tracing *tracing, enum pt_tracing_section section,
			 struct pt_cursor *cursor)
{
	if (section == PT_SECTION_FTRACE)
		return take_formats(tracing, "ftrace", cursor);
	if (section == PT_SECTION_EVENTS) {
		for (uint32_t left = pt_cursor_u32(cursor); left && !cursor->failed; left--)
			if (!take_formats(tracing, pt_cursor_string(cursor), cursor))
				return false;
		return true;
	}
	for (int which = 0; which < PT_TEXT_COUNT; which++) {
		bool header = section == PT_SECTION_HEADERS;

		if (section_of_text[which] != section)
			continue;
		if (header && strcmp(pt_cursor_string(cursor), header_tags[which]) != 0)
			cursor->failed = true;
		if (!keep_text(tracing, which,
			       take_text(cursor, header || section == PT_SECTION_CMDLINES)))
			return false;
	}
	return true;
}

static void forget_formats(struct pt_tracing *tracing, size_t from)
{
	for (size_t i = from; i < tracing->formats.count; i++)
		if (pt_map_get(&tracing->format_index, tracing->formats.items[i]->id) == i)
			pt_map_remove(&tracing->format_index, tracing->formats.items[i]->id);
	tracing->formats.count = from;
}

/* The symbols take megabytes, so they stay in the block that they were loaded into. */
static int adopt_symbols(struct pt_tracing *tracing, struct pt_text *stored,
			 struct pt_cursor *cursor, struct pmutrace_error **err)
{
	struct pt_span text = take_text(cursor, false);

	if (!text.size)
		return 0;
	stored->data[cursor->at] = '\0';
	if (!pt_vec_push(&tracing->owned, pt_text_take(stored)))
		return pt_no_memory(err);
	tracing->texts[PT_TEXT_KALLSYMS] = text;
	return 0;
}

static int load(struct pt_tracing *tracing, enum pt_tracing_section section,
		struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text stored = { 0 };
	size_t before = tracing->formats.count;

	if (tracing->loaded[section])
		return 0;
	if (tracing->load)
		PT_TRY(tracing->load(tracing->source, section, &stored, err));

	struct pt_cursor cursor = pt_cursor(stored.data, stored.size, tracing->swap);
	int rc = 0;

	if (stored.size && section == PT_SECTION_KALLSYMS)
		rc = adopt_symbols(tracing, &stored, &cursor, err);
	else if (stored.size && !take_section(tracing, section, &cursor))
		rc = pt_no_memory(err);
	if (!rc && cursor.failed && tracing->damaged)
		rc = tracing->damaged(tracing->source, section, section_names[section], cursor.at,
				      err);
	else if (!rc && cursor.failed)
		rc = pt_fail(err, PMUTRACE_E_CORRUPT, "the %s are damaged at their byte %zu",
			     section_names[section], cursor.at);
	if (rc)
		forget_formats(tracing, before);
	tracing->loaded[section] = !rc;
	return rc;
}

int pt_tracing_parse(const void *bytes, size_t size, struct pt_tracing **tracing,
		     struct pmutrace_error **err)
{
	PT_AUTO_TRACING struct pt_tracing *made = NULL;
	struct pt_cursor cursor = pt_cursor(bytes, size, false);
	const void *magic = pt_cursor_bytes(&cursor, PT_TRACING_MAGIC_SIZE);
	const char *version = pt_cursor_string(&cursor);
	bool big_endian = pt_cursor_u8(&cursor);
	unsigned int long_size = pt_cursor_u8(&cursor);
	/* The task names came with version 0.6. */
	int sections = strcmp(version, "0.5") != 0 ? PT_SECTION_COUNT : PT_SECTION_CMDLINES;

	if (!magic || memcmp(magic, PT_TRACING_MAGIC, PT_TRACING_MAGIC_SIZE) != 0 ||
	    (long_size != 4 && long_size != 8))
		return pt_fail(err, PMUTRACE_E_CORRUPT, "the tracing data has a damaged header");
	cursor.swap = big_endian != PT_HOST_BIG_ENDIAN;
	PT_TRY(pt_tracing_new(big_endian, long_size, pt_cursor_u32(&cursor), &made, err));
	for (int section = 0; section < sections; section++) {
		if (!take_section(made, section, &cursor))
			return pt_no_memory(err);
		if (cursor.failed)
			return pt_fail(err, PMUTRACE_E_CORRUPT,
				       "the %s are damaged at byte %zu of the tracing data",
				       section_names[section], cursor.at);
	}
	*tracing = pt_take(made);
	return 0;
}

int pt_tracing_set_text(struct pt_tracing *tracing, enum pt_tracing_text which, const char *text,
			size_t size, struct pmutrace_error **err)
{
	PT_TRY(load(tracing, section_of_text[which], err));
	if (!keep_text(tracing, which, (struct pt_span){ text, size }))
		return pt_no_memory(err);
	tracing->kernel_long = 0;
	tracing->symbols.parsed &= which != PT_TEXT_KALLSYMS;
	tracing->printks.parsed &= which != PT_TEXT_PRINTK;
	tracing->tasks_parsed &= which != PT_TEXT_CMDLINES;
	return 0;
}

int pt_tracing_text(struct pt_tracing *tracing, enum pt_tracing_text which, struct pt_span *text,
		    struct pmutrace_error **err)
{
	PT_TRY(load(tracing, section_of_text[which], err));
	*text = tracing->texts[which];
	return 0;
}

int pt_tracing_load_formats(struct pt_tracing *tracing, struct pmutrace_error **err)
{
	PT_TRY(load(tracing, PT_SECTION_FTRACE, err));
	return load(tracing, PT_SECTION_EVENTS, err);
}

int pt_tracing_add_format(struct pt_tracing *tracing, const char *system, const char *text,
			  size_t size, uint32_t *id, struct pmutrace_error **err)
{
	struct pt_event_format format = { 0 };

	PT_TRY(pt_tracing_load_formats(tracing, err));
	if (!identify(tracing, &format, pt_arena_strdup(&tracing->arena, system),
		      (struct pt_span){ text, size }))
		return pt_no_memory(err);
	if (format.id == PT_NONE)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "the format of %s:%s has no ID", system,
			       format.name);

	uint32_t index = pt_map_get(&tracing->format_index, format.id);

	if (index == PT_NONE && !keep_format(tracing, &format))
		return pt_no_memory(err);
	if (index != PT_NONE &&
	    strcmp(tracing->formats.items[index]->text.data, format.text.data) != 0)
		return pt_fail(err, PMUTRACE_E_INVALID, "%s:%s and %s both have the ID %u", system,
			       format.name, tracing->formats.items[index]->name, format.id);
	if (id)
		*id = format.id;
	return 0;
}

int pt_tracing_kernel_long(struct pt_tracing *tracing, unsigned int *size,
			   struct pmutrace_error **err)
{
	if (!tracing->kernel_long) {
		PT_AUTO_ARENA struct pt_arena arena = { 0 };
		struct pt_event_format page = { 0 };

		PT_TRY(pt_tracing_text(tracing, PT_TEXT_HEADER_PAGE, &page.text, err));
		if (!pt_event_format_parse(&page, tracing->long_size, tracing->swap, &arena))
			return pt_no_memory(err);

		const struct pt_field *commit = pt_event_format_field(&page, "commit");
		bool usable = commit && (commit->info.size == 4 || commit->info.size == 8);

		tracing->kernel_long = usable ? commit->info.size : tracing->long_size;
	}
	*size = tracing->kernel_long;
	return 0;
}

int pt_tracing_format(struct pt_tracing *tracing, uint32_t id,
		      const struct pt_event_format **format, struct pmutrace_error **err)
{
	PT_TRY(pt_tracing_load_formats(tracing, err));

	uint32_t index = pt_map_get(&tracing->format_index, id);
	struct pt_event_format *found = index == PT_NONE ? NULL : tracing->formats.items[index];
	unsigned int long_size;

	if (found && !found->parsed) {
		PT_TRY(pt_tracing_kernel_long(tracing, &long_size, err));
		if (!pt_event_format_parse(found, long_size, tracing->swap, &tracing->arena))
			return pt_no_memory(err);
	}
	*format = found;
	return 0;
}

static void put_text(struct pt_text *stored, struct pt_span text, bool wide, bool swap)
{
	if (wide)
		pt_put64(stored, text.size, swap);
	else
		pt_put32(stored, text.size, swap);
	pt_text_add(stored, text.data, text.size);
}

/* Where a count will go once it is known. */
static size_t begin_count(struct pt_text *stored)
{
	pt_put32(stored, 0, false);
	return stored->size - 4;
}

static void count_one(struct pt_text *stored, size_t at, bool swap)
{
	if (!stored->failed)
		pt_store32(stored->data + at, pt_load32(stored->data + at, swap) + 1, swap);
}

/* The formats keep their order, so a system is listed once for each run of its events. */
static void put_formats(const struct pt_tracing *tracing, bool ftrace, struct pt_text *stored)
{
	size_t systems = begin_count(stored), formats = systems;
	const char *system = "ftrace";

	pt_vec_for_each (format, &tracing->formats) {
		if ((strcmp((*format)->system, "ftrace") == 0) != ftrace)
			continue;
		if (strcmp((*format)->system, system) != 0) {
			system = (*format)->system;
			count_one(stored, systems, tracing->swap);
			pt_put_string(stored, system);
			formats = begin_count(stored);
		}
		count_one(stored, formats, tracing->swap);
		put_text(stored, (*format)->text, true, tracing->swap);
	}
}

int pt_tracing_store(struct pt_tracing *tracing, enum pt_tracing_section section,
		     struct pt_text *stored, struct pmutrace_error **err)
{
	bool header = section == PT_SECTION_HEADERS;

	if (section == PT_SECTION_FTRACE || section == PT_SECTION_EVENTS) {
		PT_TRY(pt_tracing_load_formats(tracing, err));
		put_formats(tracing, section == PT_SECTION_FTRACE, stored);
	}
	PT_TRY(load(tracing, section, err));
	for (int which = 0; which < PT_TEXT_COUNT; which++) {
		if (section_of_text[which] != section)
			continue;
		if (header)
			pt_put_string(stored, header_tags[which]);
		put_text(stored, tracing->texts[which], header || section == PT_SECTION_CMDLINES,
			 tracing->swap);
	}
	return stored->failed ? pt_no_memory(err) : 0;
}
