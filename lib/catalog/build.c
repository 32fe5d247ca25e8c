// SPDX-License-Identifier: MIT
#include "catalog/build.h"

#include "base/ascii.h"
#include "base/cursor.h"

#define SWAP PT_HOST_BIG_ENDIAN

void pt_builder_free(struct pt_builder *builder)
{
	pt_text_free(&builder->contents);
	pt_text_free(&builder->directory);
	pt_vec_free(&builder->events);
	pt_vec_free(&builder->metrics);
	pt_arena_free(&builder->arena);
}

char *pt_builder_keep(struct pt_builder *builder, const char *text)
{
	if (!text)
		return NULL;

	size_t length = strlen(text);

	while (length && pt_is_space(text[length - 1]))
		length--;

	char *copy = pt_arena_copy(&builder->arena, text, length);

	builder->no_memory |= !copy;
	return copy;
}

const char *pt_builder_format(struct pt_builder *builder, const char *fmt, ...)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	va_list args;

	va_start(args, fmt);
	pt_text_vprintf(&text, fmt, args);
	va_end(args);
	builder->no_memory |= text.failed;
	return pt_builder_keep(builder, text.data);
}

static void put32(struct pt_text *out, uint32_t value)
{
	uint8_t bytes[4];

	pt_store32(bytes, value, SWAP);
	pt_text_add(out, bytes, sizeof(bytes));
}

static void put64(struct pt_text *out, uint64_t value)
{
	put32(out, value);
	put32(out, value >> 32);
}

static void put_double(struct pt_text *out, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	put64(out, bits);
}

static void put_string(struct pt_text *out, const char *text)
{
	pt_text_add(out, text, strlen(text) + 1);
}

static void put_zeros(struct pt_text *out, size_t count)
{
	if (!pt_text_reserve(out, count))
		return;
	memset(out->data + out->size, 0, count + 1);
	out->size += count;
}

static void patch32(struct pt_text *out, size_t offset, uint32_t value)
{
	if (!out->failed)
		pt_store32(out->data + offset, value, SWAP);
}

static void start_contents(struct pt_text *out)
{
	if (out->size)
		return;
	pt_text_puts(out, PT_IMAGE_MAGIC);
	put32(out, PT_IMAGE_VERSION);
	put_zeros(out, PT_IMAGE_HEADER_SIZE - PT_IMAGE_AT_BLOCKS);
}

/* Stands for an event or a metric while the table is put in order. */
struct item {
	const char *name;
	const struct pt_catalog_unit *where;
	void *record;
};

static int compare_names(const struct item *a, const struct item *b)
{
	int order = pt_casecmp(a->name, b->name);

	if (!order)
		order = strcmp(a->where->pmu, b->where->pmu);
	return order ? order : strcmp(a->where->compat, b->where->compat);
}

/* Ties go by arrival, so that the bytes do not depend on the host's qsort(). */
static int compare_items(const void *left, const void *right)
{
	const struct item *a = left, *b = right;
	int order = compare_names(a, b);

	return order ? order : PT_COMPARE(a->record, b->record);
}

static void fill_strings(void *record, const uint8_t *offsets, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!*pt_image_string(record, offsets[i]))
			*pt_image_string(record, offsets[i]) = "";
}

static void note_fault(struct pt_builder *builder, const char *file, const char *name,
		       const char *error)
{
	if (!*error)
		return;
	builder->summary.faulty++;
	pt_log(builder->ctx, builder->cpuid ? PMUTRACE_LOG_DEBUG : PMUTRACE_LOG_WARNING,
	       "%s: %s: %s", file, name, error);
}

static void note_repeat(struct pt_builder *builder, const char *file, const char *name)
{
	builder->summary.repeated++;
	pt_log(builder->ctx, builder->cpuid ? PMUTRACE_LOG_DEBUG : PMUTRACE_LOG_INFO,
	       "%s: %s: left out, as the table already has this name", file, name);
}

static void put_event(struct pt_text *out, const struct pt_catalog_event *event)
{
	pt_text_putc(out, (char)(event->per_pkg * PT_IMAGE_PER_PKG |
				 event->deprecated * PT_IMAGE_DEPRECATED |
				 event->cut_to_32_bits * PT_IMAGE_CUT_TO_32_BITS |
				 event->has_latency * PT_IMAGE_HAS_LATENCY));
	pt_text_putc(out, (char)-event->error_code);
	put_double(out, event->scale);
	put64(out, event->period);
	if (event->has_latency)
		put_double(out, event->latency);
	for (size_t i = 0; i < PT_COUNT(pt_image_event_strings); i++)
		put_string(out, *pt_image_string(event, pt_image_event_strings[i]));
}

/* Write the entries that have the first item's name, and return how many items that took. */
static size_t put_group(struct pt_builder *builder, const struct item *items, size_t count)
{
	struct pt_text *out = &builder->contents;
	size_t start = out->size, taken = 0, written = 0;

	put_zeros(out, 8);
	for (; taken < count && !strcmp(items[taken].name, items->name); taken++) {
		const struct pt_catalog_event *event = items[taken].record;

		if (taken && !compare_names(&items[taken - 1], &items[taken])) {
			note_repeat(builder, event->file, event->name);
			continue;
		}
		note_fault(builder, event->file, event->name, event->error);
		put_event(out, event);
		written++;
	}
	builder->summary.events += written;
	patch32(out, start, out->size - start - 8);
	patch32(out, start + 4, written);
	return taken;
}

static void index_name(struct pt_text *out, size_t slots, size_t slot_count, const char *name)
{
	uint32_t hash = pt_image_name_hash(name);
	size_t slot = hash % slot_count;

	while (!out->failed && pt_load32(out->data + slots + slot * 8 + 4, SWAP))
		slot = (slot + 1) % slot_count;
	patch32(out, slots + slot * 8, hash);
	patch32(out, slots + slot * 8 + 4, out->size);
}

/* Names are sorted, so that related events lie together and looking several up reads few blocks. */
static void put_events(struct pt_builder *builder, struct item *items, size_t table)
{
	struct pt_text *out = &builder->contents;
	size_t count = 0, names = 0, slots = out->size;

	pt_vec_for_each (event, &builder->events) {
		fill_strings(event, pt_image_event_strings, PT_COUNT(pt_image_event_strings));
		items[count++] = (struct item){ event->name, &event->where, event };
	}
	qsort(items, count, sizeof(*items), compare_items);
	for (size_t i = 0; i < count; i++)
		names += !i || strcmp(items[i - 1].name, items[i].name) != 0;

	size_t slot_count = names + names / 2 + 1;

	put_zeros(out, slot_count * 8);
	for (size_t i = 0; i < count;) {
		index_name(out, slots, slot_count, items[i].name);
		i += put_group(builder, items + i, count - i);
	}
	patch32(out, table, slot_count);
	patch32(out, table + 4, slots + slot_count * 8);
	patch32(out, table + 8, out->size - slots - slot_count * 8);
}

static void put_metrics(struct pt_builder *builder, struct item *items, size_t table)
{
	struct pt_text *out = &builder->contents;
	size_t count = 0, written = 0, start = out->size;

	pt_vec_for_each (metric, &builder->metrics) {
		fill_strings(metric, pt_image_metric_strings, PT_COUNT(pt_image_metric_strings));
		items[count++] = (struct item){ metric->name, &metric->where, metric };
	}
	qsort(items, count, sizeof(*items), compare_items);
	for (size_t i = 0; i < count; i++) {
		const struct pt_catalog_metric *metric = items[i].record;

		if (i && !compare_names(&items[i - 1], &items[i])) {
			note_repeat(builder, metric->file, metric->name);
			continue;
		}
		note_fault(builder, metric->file, metric->name, metric->error);
		put_double(out, metric->scale);
		for (size_t s = 0; s < PT_COUNT(pt_image_metric_strings); s++)
			put_string(out, *pt_image_string(metric, pt_image_metric_strings[s]));
		written++;
	}
	builder->summary.metrics += written;
	patch32(out, table + 12, start);
	patch32(out, table + 16, out->size - start);
	patch32(out, table + 20, written);
}

int pt_builder_table(struct pt_builder *builder, uint32_t *offset, struct pmutrace_error **err)
{
	struct pt_text *out = &builder->contents;
	PT_AUTOFREE struct item *items =
		calloc(PT_MAX(builder->events.count, builder->metrics.count) + 1, sizeof(*items));

	if (!items || builder->no_memory)
		return pt_no_memory(err);
	start_contents(out);
	put_zeros(out, -out->size % 8);

	size_t table = out->size;

	put_zeros(out, 24);
	put_events(builder, items, table);
	put_metrics(builder, items, table);
	builder->events.count = builder->metrics.count = 0;
	pt_arena_clear(&builder->arena);
	if (out->failed)
		return pt_no_memory(err);
	if (out->size > PT_IMAGE_MAX_SIZE)
		return pt_fail(err, PMUTRACE_E_LIMIT, "the catalog would be larger than 1 GiB");
	builder->summary.tables++;
	*offset = table;
	return 0;
}

void pt_builder_row(struct pt_builder *builder, enum pt_image_row kind, const char *key,
		    const char *name, uint32_t table)
{
	pt_text_putc(&builder->directory, (char)kind);
	put32(&builder->directory, table);
	put_string(&builder->directory, key);
	put_string(&builder->directory, name);
}

int pt_builder_finish(struct pt_builder *builder, struct pt_text *blocks,
		      struct pmutrace_error **err)
{
	struct pt_text *out = &builder->contents;

	if (builder->directory.failed)
		return pt_no_memory(err);
	start_contents(out);
	patch32(out, PT_IMAGE_AT_DIRECTORY, out->size);
	patch32(out, PT_IMAGE_AT_DIRECTORY_SIZE, builder->directory.size);
	pt_text_add(out, builder->directory.data, builder->directory.size);
	return pt_image_seal(out, blocks, err);
}

int pt_builder_add_json(struct pt_builder *builder, const char *name, struct pt_text *text,
			uint32_t *kind, struct pmutrace_error **err)
{
	PT_AUTO_JSON_LIST struct pt_json_list list = { 0 };
	const char *base = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
	/*
	 * Errors name the source and then the file. When a lone file is opened, not compiled, the
	 * two are the same, so the file's name is left empty.
	 */
	struct pt_vendor_file file = { .name = builder->cpuid ? "" : base };
	uint32_t table;

	PT_TRY(pt_json_list_parse(text, name, &list, err));
	*kind = pt_is_perf_list(&list) ? PMUTRACE_CATALOG_PERF_LIST : PMUTRACE_CATALOG_EVENTS_FILE;
	if (*kind == PMUTRACE_CATALOG_PERF_LIST)
		pt_builder_perf_list(builder, &list, file.name);
	else
		pt_builder_vendor_list(builder, &list, &file);
	if (*kind == PMUTRACE_CATALOG_EVENTS_FILE && (!list.entries || list.count) &&
	    !builder->events.count && !builder->metrics.count && !builder->no_memory)
		return pt_fail(
			err, PMUTRACE_E_CORRUPT,
			"%s: not a list of events: no entry has an EventName or a MetricName",
			name);
	PT_TRY(pt_builder_table(builder, &table, err));
	pt_builder_row(builder, PT_IMAGE_ROW_SOURCE, "", "", 0);
	pt_builder_row(builder, PT_IMAGE_ROW_CPU, "", base, table);
	return 0;
}
