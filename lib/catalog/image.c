// SPDX-License-Identifier: MIT
#include "catalog/image.h"

#include <math.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/map.h"
#include "base/vec.h"

#define SWAP PT_HOST_BIG_ENDIAN
#define TABLE_HEADER_SIZE 24
#define MAX_TABLES ((size_t)4 * PT_IMAGE_MAX_SOURCES)

#define EVENT(member) offsetof(struct pt_catalog_event, member)
const uint8_t pt_image_event_strings[] = {
	EVENT(name),	    EVENT(where.pmu), EVENT(where.compat), EVENT(terms), EVENT(unit),
	EVENT(description), EVENT(topic),     EVENT(file),	   EVENT(error),
};

#define METRIC(member) offsetof(struct pt_catalog_metric, member)
const uint8_t pt_image_metric_strings[] = {
	METRIC(name),	     METRIC(where.pmu), METRIC(where.compat), METRIC(expression),
	METRIC(threshold),   METRIC(groups),	METRIC(constraint),   METRIC(unit),
	METRIC(description), METRIC(file),	METRIC(error),
};

struct table {
	uint32_t slots; /* where the index starts */
	uint32_t slot_count;
	uint32_t events;
	uint32_t events_size;
	uint32_t metrics;
	uint32_t metrics_size;
	uint32_t metric_count;
	const struct pt_catalog_metric *decoded_metrics;
};

/* The entries that have one name: one for each PMU or core type. */
struct group {
	const struct pt_catalog_event *entries;
	uint32_t count;
	uint32_t size;
};

struct pt_image {
	const char *name;
	int fd;
	struct pt_text bytes; /* the whole file, if there is no descriptor */
	uint64_t id;
	uint32_t block_count;
	struct pt_map block_index; /* from a block's number to its place in blocks */
	PT_VEC(const uint8_t *) blocks;
	PT_VEC(uint8_t *) buffers; /* blocks that were read, and copies of ranges */
	struct pt_map group_index; /* from an offset to its place in groups */
	PT_VEC(struct group) groups;
	PT_VEC(struct table) tables;
	PT_VEC(struct pt_image_choice) choices;
	struct pt_arena arena;
};

/* FNV-1a, without case. */
uint32_t pt_image_name_hash(const char *name)
{
	uint32_t hash = 2166136261;

	for (; *name; name++)
		hash = (hash ^ (uint8_t)pt_lower(*name)) * 16777619;
	return hash;
}

/* Each step is reversible, so damage within any one word always changes the sum. */
static uint64_t checksum(uint64_t sum, const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at + 8 <= size; at += 8) {
		sum = (sum ^ pt_load64(bytes + at, SWAP)) * 0x9e3779b97f4a7c15;
		sum = sum << 29 | sum >> 35;
	}
	return sum;
}

/* With the id and the number in it, a block from another catalog or another place is caught. */
static uint64_t block_checksum(uint64_t id, uint32_t number, const uint8_t *block)
{
	return checksum(id + number + 1, block, PT_IMAGE_PAYLOAD);
}

int pt_image_seal(struct pt_text *contents, struct pt_text *blocks, struct pmutrace_error **err)
{
	size_t count = (contents->size + PT_IMAGE_PAYLOAD - 1) / PT_IMAGE_PAYLOAD;
	size_t padding = count * PT_IMAGE_PAYLOAD - contents->size;

	if (count > PT_IMAGE_MAX_SIZE / PT_IMAGE_BLOCK)
		return pt_fail(err, PMUTRACE_E_LIMIT, "the catalog would be larger than 1 GiB");
	if (contents->failed || !pt_text_reserve(contents, padding) ||
	    !pt_text_reserve(blocks, count * PT_IMAGE_BLOCK))
		return pt_no_memory(err);

	uint8_t *from = (uint8_t *)contents->data;

	memset(from + contents->size, 0, padding + 1);
	pt_store32(from + PT_IMAGE_AT_BLOCKS, count, SWAP);
	pt_store64(from + PT_IMAGE_AT_ID, 0, SWAP);

	uint64_t id = checksum(0, from, count * PT_IMAGE_PAYLOAD);

	pt_store64(from + PT_IMAGE_AT_ID, id, SWAP);
	for (size_t number = 0; number < count; number++, from += PT_IMAGE_PAYLOAD) {
		uint8_t sum[8];

		pt_store64(sum, block_checksum(id, number, from), SWAP);
		pt_text_add(blocks, from, PT_IMAGE_PAYLOAD);
		pt_text_add(blocks, sum, sizeof(sum));
	}
	return 0;
}

static int damaged(const struct pt_image *image, uint64_t position, const char *what,
		   struct pmutrace_error **err)
{
	int rc = pt_fail_at(err, PMUTRACE_E_CORRUPT, (int64_t)position,
			    "%s: the catalog is damaged at offset %llu: %s", image->name,
			    (unsigned long long)position, what);

	pt_error_hint(err, "compile it again with pmutrace-catalog");
	return rc;
}

static int malformed(const struct pt_image *image, uint64_t offset, struct pmutrace_error **err)
{
	return damaged(image,
		       offset / PT_IMAGE_PAYLOAD * PT_IMAGE_BLOCK + offset % PT_IMAGE_PAYLOAD,
		       "its contents make no sense", err);
}

static uint8_t *new_buffer(struct pt_image *image, size_t size)
{
	uint8_t *buffer = pt_vec_reserve(&image->buffers, 1) ? malloc(size) : NULL;

	if (buffer)
		image->buffers.items[image->buffers.count++] = buffer;
	return buffer;
}

static void forget_blocks(struct pt_image *image)
{
	while (image->buffers.count)
		free(image->buffers.items[--image->buffers.count]);
	image->blocks.count = 0;
	pt_map_free(&image->block_index);
}

/* Read a block, without checking its sum. *size is less than a block if the file ends early. */
static int read_block(struct pt_image *image, uint32_t number, const uint8_t **block, size_t *size,
		      struct pmutrace_error **err)
{
	uint64_t position = (uint64_t)number * PT_IMAGE_BLOCK;

	if (image->fd < 0) {
		position = PT_MIN(position, image->bytes.size);
		*block = (const uint8_t *)image->bytes.data + position;
		*size = PT_MIN(image->bytes.size - position, PT_IMAGE_BLOCK);
		return 0;
	}

	uint8_t *buffer = new_buffer(image, PT_IMAGE_BLOCK);

	if (!buffer)
		return pt_no_memory(err);

	ssize_t got = pt_pread(image->fd, buffer, PT_IMAGE_BLOCK, position);

	if (got < 0)
		return pt_fail_errno(err, errno, "cannot read %s", image->name);
	*block = buffer;
	*size = got;
	return 0;
}

static int keep_block(struct pt_image *image, uint32_t number, const uint8_t *block, size_t size,
		      struct pmutrace_error **err)
{
	uint64_t position = (uint64_t)number * PT_IMAGE_BLOCK;

	if (size < PT_IMAGE_BLOCK)
		return damaged(image, position + size, "it is cut short", err);
	if (block_checksum(image->id, number, block) != pt_load64(block + PT_IMAGE_PAYLOAD, SWAP))
		return damaged(image, position, "a block's checksum is wrong", err);
	if (!pt_vec_push(&image->blocks, block) ||
	    !pt_map_set(&image->block_index, number, image->blocks.count - 1))
		return pt_no_memory(err);
	return 0;
}

static int get_block(struct pt_image *image, uint32_t number, const uint8_t **block,
		     struct pmutrace_error **err)
{
	uint32_t place = pt_map_get(&image->block_index, number);
	size_t size;

	if (pt_likely(place != PT_NONE)) {
		*block = image->blocks.items[place];
		return 0;
	}
	PT_TRY(read_block(image, number, block, &size, err));
	return keep_block(image, number, *block, size, err);
}

/* A range of the contents, which lasts as long as its blocks. Copied only if it spans blocks. */
static int get_range(struct pt_image *image, uint64_t offset, uint32_t size,
		     struct pt_cursor *range, struct pmutrace_error **err)
{
	uint32_t number = offset / PT_IMAGE_PAYLOAD, skip = offset % PT_IMAGE_PAYLOAD;
	const uint8_t *block;

	if (offset + size > (uint64_t)image->block_count * PT_IMAGE_PAYLOAD)
		return malformed(image, offset, err);
	*range = pt_cursor(NULL, 0, SWAP);
	if (!size)
		return 0;
	PT_TRY(get_block(image, number, &block, err));
	*range = pt_cursor(block + skip, size, SWAP);
	if (pt_likely(size <= PT_IMAGE_PAYLOAD - skip))
		return 0;

	uint8_t *copy = new_buffer(image, size);

	if (!copy)
		return pt_no_memory(err);
	for (uint32_t done = 0; done < size; skip = 0) {
		uint32_t part = PT_MIN(size - done, PT_IMAGE_PAYLOAD - skip);

		PT_TRY(get_block(image, number++, &block, err));
		memcpy(copy + done, block + skip, part);
		done += part;
	}
	range->data = copy;
	return 0;
}

static int use_table(struct pt_image *image, uint32_t offset, struct pmutrace_error **err)
{
	struct table table = { .slots = offset + TABLE_HEADER_SIZE };
	struct pt_cursor in;

	PT_TRY(get_range(image, offset, TABLE_HEADER_SIZE, &in, err));
	table.slot_count = pt_cursor_u32(&in);
	table.events = pt_cursor_u32(&in);
	table.events_size = pt_cursor_u32(&in);
	table.metrics = pt_cursor_u32(&in);
	table.metrics_size = pt_cursor_u32(&in);
	table.metric_count = pt_cursor_u32(&in);
	/* Tables are aligned to 8 bytes, so that no slot of the index lies across two blocks. */
	if (offset % 8 || !table.slot_count || image->tables.count == MAX_TABLES ||
	    table.metric_count > table.metrics_size / PT_COUNT(pt_image_metric_strings))
		return malformed(image, offset, err);
	return pt_vec_push(&image->tables, table) ? 0 : pt_no_memory(err);
}

static int choose_tables(struct pt_image *image, const uint8_t *header, const char *cpuid,
			 struct pmutrace_error **err)
{
	uint32_t offset = pt_load32(header + PT_IMAGE_AT_DIRECTORY, SWAP);
	struct pt_image_choice *choice = NULL;
	bool chosen = false;
	struct pt_cursor in;

	PT_TRY(get_range(image, offset, pt_load32(header + PT_IMAGE_AT_DIRECTORY_SIZE, SWAP), &in,
			 err));
	while (pt_cursor_left(&in)) {
		uint8_t kind = pt_cursor_u8(&in);
		uint32_t table = pt_cursor_u32(&in);
		const char *key = pt_cursor_string(&in);
		const char *name = pt_cursor_string(&in);

		if (in.failed || (!choice && kind != PT_IMAGE_ROW_SOURCE))
			return malformed(image, offset, err);
		if (kind == PT_IMAGE_ROW_SOURCE) {
			if (!(choice = pt_vec_add(&image->choices)))
				return pt_no_memory(err);
			*choice = (struct pt_image_choice){ "", "" };
			chosen = false;
			continue;
		}
		if ((kind == PT_IMAGE_ROW_CPU ? chosen : kind != PT_IMAGE_ROW_SYSTEM) ||
		    (*key && !pt_catalog_cpu_matches(key, cpuid)))
			continue;
		chosen |= kind == PT_IMAGE_ROW_CPU;
		if (table && kind == PT_IMAGE_ROW_CPU)
			*choice = (struct pt_image_choice){ pt_arena_strdup(&image->arena, name),
							    pt_arena_strdup(&image->arena, key) };
		if (!choice->table || !choice->key)
			return pt_no_memory(err);
		if (table)
			PT_TRY(use_table(image, table, err));
	}
	return 0;
}

static int read_header(struct pt_image *image, const char *cpuid, struct pmutrace_error **err)
{
	struct stat status = { .st_size = (off_t)image->bytes.size };
	const uint8_t *header;
	size_t size;

	if (image->fd >= 0 && fstat(image->fd, &status))
		return pt_fail_errno(err, errno, "cannot read %s", image->name);
	PT_TRY(read_block(image, 0, &header, &size, err));
	if (size < PT_IMAGE_HEADER_SIZE)
		return damaged(image, size, "it is cut short", err);

	uint32_t version = pt_load32(header + PT_IMAGE_AT_VERSION, SWAP);

	if (version > PT_IMAGE_VERSION) {
		int rc = pt_fail_at(
			err, PMUTRACE_E_UNSUPPORTED, PT_IMAGE_AT_VERSION,
			"%s: the catalog has format version %u, which is newer than this library's %d",
			image->name, version, PT_IMAGE_VERSION);

		pt_error_hint(err,
			      "upgrade libpmutrace, or compile it again with pmutrace-catalog");
		return rc;
	}
	image->id = pt_load64(header + PT_IMAGE_AT_ID, SWAP);
	image->block_count = pt_load32(header + PT_IMAGE_AT_BLOCKS, SWAP);
	PT_TRY(keep_block(image, 0, header, size, err));
	if (!version || image->block_count > PT_IMAGE_MAX_SIZE / PT_IMAGE_BLOCK)
		return malformed(image, PT_IMAGE_AT_VERSION, err);
	if (status.st_size < (off_t)image->block_count * PT_IMAGE_BLOCK)
		return damaged(image, status.st_size, "it is cut short", err);
	PT_TRY(choose_tables(image, header, cpuid, err));
	/*
	 * Free the directory's blocks, which are not needed again. The first look-up then reuses
	 * their memory, and a page fault on new memory would cost more than a read.
	 */
	forget_blocks(image);
	return 0;
}

int pt_image_open(const char *name, int *fd, struct pt_text *bytes, const char *cpuid,
		  struct pt_image **out, struct pmutrace_error **err)
{
	struct pt_image *image = calloc(1, sizeof(*image));

	if (!image)
		return pt_no_memory(err);
	image->fd = pt_take_fd(fd);
	if (image->fd < 0) {
		image->bytes = *bytes;
		*bytes = (struct pt_text){ 0 };
	}
	image->name = pt_arena_strdup(&image->arena, name);

	int rc = image->name ? read_header(image, cpuid, err) : pt_no_memory(err);

	if (rc)
		pt_image_free(image);
	else
		*out = image;
	return rc;
}

void pt_image_free(struct pt_image *image)
{
	if (!image)
		return;
	pt_close_at(&image->fd);
	pt_text_free(&image->bytes);
	forget_blocks(image);
	pt_vec_free(&image->buffers);
	pt_vec_free(&image->blocks);
	pt_map_free(&image->group_index);
	pt_vec_free(&image->groups);
	pt_vec_free(&image->tables);
	pt_vec_free(&image->choices);
	pt_arena_free(&image->arena);
	free(image);
}

const char *pt_image_name(const struct pt_image *image)
{
	return image->name;
}

size_t pt_image_choices(const struct pt_image *image, const struct pt_image_choice **choices)
{
	*choices = image->choices.items;
	return image->choices.count;
}

size_t pt_image_table_count(const struct pt_image *image)
{
	return image->tables.count;
}

static double read_double(struct pt_cursor *in)
{
	uint64_t bits = pt_cursor_u64(in);
	double value;

	memcpy(&value, &bits, sizeof(value));
	in->failed |= !isfinite(value);
	return value;
}

static void read_event(struct pt_cursor *in, struct pt_catalog_event *event)
{
	uint8_t flags = pt_cursor_u8(in);

	event->per_pkg = flags & PT_IMAGE_PER_PKG;
	event->deprecated = flags & PT_IMAGE_DEPRECATED;
	event->cut_to_32_bits = flags & PT_IMAGE_CUT_TO_32_BITS;
	event->error_code = -pt_cursor_u8(in);
	event->scale = read_double(in);
	event->period = pt_cursor_u64(in);
	event->has_latency = flags & PT_IMAGE_HAS_LATENCY;
	event->latency = event->has_latency ? read_double(in) : 0;
	for (size_t i = 0; i < PT_COUNT(pt_image_event_strings); i++)
		*pt_image_string(event, pt_image_event_strings[i]) = pt_cursor_string(in);
	in->failed |= !*event->error != !event->error_code;
}

static int get_group(struct pt_image *image, uint32_t offset, struct group *group,
		     struct pmutrace_error **err)
{
	uint32_t place = pt_map_get(&image->group_index, offset);
	struct pt_cursor in;

	if (place != PT_NONE) {
		*group = image->groups.items[place];
		return 0;
	}
	PT_TRY(get_range(image, offset, 8, &in, err));
	group->size = pt_cursor_u32(&in);
	group->count = pt_cursor_u32(&in);
	PT_TRY(get_range(image, (uint64_t)offset + 8, group->size, &in, err));
	if (!group->count || group->count > group->size / PT_COUNT(pt_image_event_strings))
		return malformed(image, offset, err);

	struct pt_catalog_event *entries =
		pt_arena_alloc(&image->arena, group->count * sizeof(*entries));

	if (!entries)
		return pt_no_memory(err);
	for (uint32_t i = 0; i < group->count; i++) {
		read_event(&in, &entries[i]);
		entries[i].source = image->name;
	}
	if (in.failed)
		return malformed(image, offset, err);
	group->entries = entries;
	if (!pt_vec_push(&image->groups, *group) ||
	    !pt_map_set(&image->group_index, offset, image->groups.count - 1))
		return pt_no_memory(err);
	return 0;
}

int pt_image_find(struct pt_image *image, size_t number, const char *name,
		  const struct pt_catalog_event **entries, size_t *count,
		  struct pmutrace_error **err)
{
	const struct table *table = &image->tables.items[number];
	uint32_t hash = pt_image_name_hash(name), slot = hash % table->slot_count;

	*entries = NULL;
	*count = 0;
	for (uint32_t left = table->slot_count; left; left--) {
		struct pt_cursor in;
		struct group group;

		PT_TRY(get_range(image, table->slots + (uint64_t)slot * 8, 8, &in, err));

		uint32_t slot_hash = pt_cursor_u32(&in), offset = pt_cursor_u32(&in);

		if (!offset)
			break;
		slot = slot + 1 < table->slot_count ? slot + 1 : 0;
		if (slot_hash != hash)
			continue;
		PT_TRY(get_group(image, offset, &group, err));
		if (!pt_casecmp(group.entries->name, name)) {
			*entries = group.entries;
			*count = group.count;
			break;
		}
	}
	return 0;
}

int pt_image_next(struct pt_image *image, size_t number, uint32_t *position,
		  const struct pt_catalog_event **entries, size_t *count,
		  struct pmutrace_error **err)
{
	const struct table *table = &image->tables.items[number];
	struct group group = { 0 };

	if (*position < table->events_size) {
		PT_TRY(get_group(image, table->events + *position, &group, err));
		*position += 8 + group.size;
	}
	*entries = group.entries;
	*count = group.count;
	return 0;
}

static int read_metrics(struct pt_image *image, struct table *table, struct pmutrace_error **err)
{
	struct pt_cursor in;

	PT_TRY(get_range(image, table->metrics, table->metrics_size, &in, err));

	struct pt_catalog_metric *metrics =
		pt_arena_alloc(&image->arena, table->metric_count * sizeof(*metrics));

	if (!metrics)
		return pt_no_memory(err);
	for (struct pt_catalog_metric *at = metrics; at < metrics + table->metric_count; at++) {
		at->source = image->name;
		at->scale = read_double(&in);
		for (size_t i = 0; i < PT_COUNT(pt_image_metric_strings); i++)
			*pt_image_string(at, pt_image_metric_strings[i]) = pt_cursor_string(&in);
	}
	if (in.failed)
		return malformed(image, table->metrics, err);
	table->decoded_metrics = metrics;
	return 0;
}

int pt_image_metrics(struct pt_image *image, size_t number,
		     const struct pt_catalog_metric **metrics, size_t *count,
		     struct pmutrace_error **err)
{
	struct table *table = &image->tables.items[number];

	if (table->metric_count && !table->decoded_metrics)
		PT_TRY(read_metrics(image, table, err));
	*metrics = table->decoded_metrics;
	*count = table->metric_count;
	return 0;
}
