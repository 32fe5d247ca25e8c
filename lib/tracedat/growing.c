// SPDX-License-Identifier: MIT
#include "tracedat/growing.h"

#include "base/file.h"
#include "record/put.h"
#include "tracedat/v7_layout.h"

/*
 * The size of the data's section, whose end is not known. It ends any walk from section to section.
 */
#define ENDLESS (1ULL << 62)
#define OPTIONS_ROOM (16U << 10)

/* The data of one CPU of one buffer, which the trace's entry for it has as its origin. */
struct cpu_data {
	struct pt_region region;
	struct pt_text waiting; /* pages, fewer than a chunk */
	uint32_t chunks;
	bool changed; /* since its count of chunks was written */
};

void pt_growing_init(struct pt_growing *growing, int fd, const char *name, struct pt_trace *trace)
{
	growing->file = (struct pt_region_file){ fd, trace->page_size, trace->page_size };
	growing->name = name;
	growing->trace = trace;
	/* zlib is too slow to keep up with a busy kernel. */
	growing->compression = PT_HAVE_ZSTD ? PMUTRACE_COMPRESSION_ZSTD : PMUTRACE_COMPRESSION_NONE;
}

void pt_growing_free(struct pt_growing *growing)
{
	if (!growing->trace)
		return;
	pt_vec_for_each (buffer, &growing->trace->buffers)
		pt_vec_for_each (cpu, &buffer->cpus)
			pt_text_free(&((struct cpu_data *)cpu->origin)->waiting);
	pt_region_file_free(&growing->file);
	pt_compressor_free(&growing->compressor);
	pt_text_free(&growing->block);
	pt_text_free(&growing->new_options);
	pt_map_free(&growing->cpu_index);
}

static bool packs(const struct pt_growing *growing)
{
	return growing->compression != PMUTRACE_COMPRESSION_NONE;
}

static int failed(const struct pt_growing *growing, int errnum, struct pmutrace_error **err)
{
	return errnum ? pt_fail_errno(err, errnum, "cannot write %s", growing->name) : 0;
}

static int write_at(const struct pt_growing *growing, uint64_t offset, const struct pt_text *text,
		    struct pmutrace_error **err)
{
	if (text->failed)
		return pt_no_memory(err);
	return failed(growing, pt_write(growing->file.fd, text->data, text->size, (int64_t)offset),
		      err);
}

/* The offset is within one page, so that a kill cannot tear the pointer. */
static int point(const struct pt_growing *growing, uint64_t offset, uint64_t target,
		 struct pmutrace_error **err)
{
	pt_store64(&target, target, growing->trace->swap);
	return failed(growing, pt_write(growing->file.fd, &target, sizeof(target), (int64_t)offset),
		      err);
}

static int put_bytes(struct pt_growing *growing, const void *bytes, size_t size, struct pt_text *to,
		     struct pmutrace_error **err)
{
	if (packs(growing))
		return pt_put_block(&growing->compressor, growing->compression,
				    growing->trace->swap, size ? bytes : "", size, to, err);
	pt_text_add(to, bytes, size);
	return to->failed ? pt_no_memory(err) : 0;
}

static int append_chunk(struct pt_growing *growing, struct cpu_data *data, const void *pages,
			size_t size, struct pmutrace_error **err)
{
	struct pt_text *block = &growing->block;

	pt_text_clear(block);
	/* The count of chunks comes first, and a commit fills it in. */
	if (packs(growing) && !data->chunks)
		pt_put32(block, 0, false);
	PT_TRY(put_bytes(growing, pages, size, block, err));
	PT_TRY(failed(growing,
		      pt_region_append(&growing->file, &data->region, block->data, block->size),
		      err));
	data->chunks++;
	data->changed = true;
	return 0;
}

static int append_waiting(struct pt_growing *growing, struct cpu_data *data,
			  struct pmutrace_error **err)
{
	if (data->waiting.size)
		PT_TRY(append_chunk(growing, data, data->waiting.data, data->waiting.size, err));
	pt_text_clear(&data->waiting);
	return 0;
}

static struct cpu_data *find_data(struct pt_growing *growing, uint32_t index, uint32_t cpu)
{
	struct pt_trace_buffer *buffer = &growing->trace->buffers.items[index];
	uint64_t key = (uint64_t)index << 32 | cpu;
	uint32_t known = pt_map_get(&growing->cpu_index, key);

	if (known != PT_NONE)
		return buffer->cpus.items[known].origin;

	struct cpu_data *data = pt_arena_alloc(&growing->trace->arena, sizeof(*data));

	if (!data || !pt_vec_reserve(&buffer->cpus, 1) ||
	    !pt_map_set(&growing->cpu_index, key, buffer->cpus.count))
		return NULL;
	buffer->cpus.items[buffer->cpus.count++] = (struct pt_trace_cpu){ cpu, .origin = data };
	return data;
}

int pt_growing_pages(struct pt_growing *growing, uint32_t buffer, uint32_t cpu, const void *pages,
		     size_t size, struct pmutrace_error **err)
{
	size_t chunk = (size_t)PT_CHUNK_PAGES * growing->trace->buffers.items[buffer].page_size;
	struct cpu_data *data = find_data(growing, buffer, cpu);

	if (!data)
		return pt_no_memory(err);
	for (size_t at = 0, part; at < size; at += part) {
		part = PT_MIN(size - at, chunk - data->waiting.size);
		if (part == chunk) {
			PT_TRY(append_chunk(growing, data, (const char *)pages + at, part, err));
			continue;
		}
		pt_text_add(&data->waiting, (const char *)pages + at, part);
		if (data->waiting.failed)
			return pt_no_memory(err);
		if (data->waiting.size == chunk)
			PT_TRY(append_waiting(growing, data, err));
	}
	return 0;
}

static int write_count(struct pt_growing *growing, struct cpu_data *data,
		       struct pmutrace_error **err)
{
	uint32_t count;

	if (!packs(growing) || !data->changed)
		return 0;
	data->changed = false;
	pt_store32(&count, data->chunks, growing->trace->swap);
	return failed(
		growing,
		pt_write(growing->file.fd, &count, sizeof(count), (int64_t)data->region.offset),
		err);
}

/* Every CPU is tried, so that one failure does not cost the pages of the others. */
int pt_growing_flush(struct pt_growing *growing, struct pmutrace_error **err)
{
	int rc = 0;

	pt_vec_for_each (buffer, &growing->trace->buffers) {
		pt_vec_for_each (cpu, &buffer->cpus) {
			struct cpu_data *data = cpu->origin;
			int appended = append_waiting(growing, data, rc ? NULL : err);
			int counted = write_count(growing, data, rc || appended ? NULL : err);

			if (!counted)
				cpu->data = (struct pt_extent){ data->region.offset,
								data->region.size, packs(growing) };
			rc = rc ?: appended ?: counted;
		}
	}
	return rc;
}

/* Write to the place that is not in use, which gets at least that much room, and then use it. */
static int alternate(struct pt_growing *growing, struct pt_alternating *pair,
		     const struct pt_text *text, struct pmutrace_error **err)
{
	struct pt_extent *place = &pair->places[!pair->current];

	if (place->size < text->size) {
		place->size = place->size ? 2 * text->size : text->size;
		place->offset = pt_region_reserve(&growing->file, place->size);
	}
	PT_TRY(write_at(growing, place->offset, text, err));
	pair->current = !pair->current;
	return 0;
}

static uint64_t in_use(const struct pt_alternating *pair)
{
	return pair->places[pair->current].offset;
}

static int put_section(struct pt_growing *growing, uint16_t id, const struct pt_text *bytes,
		       struct pt_text *to, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text body = { 0 };

	if (bytes->failed)
		return pt_no_memory(err);
	PT_TRY(put_bytes(growing, bytes->data, bytes->size, &body, err));
	pt_v7_put_section_header(to, growing->trace, id, packs(growing), body.size);
	pt_text_add(to, body.data, body.size);
	return 0;
}

int pt_growing_section(struct pt_growing *growing, enum pt_tracing_section section,
		       const struct pt_text *bytes, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };

	PT_TRY(put_section(growing, PT_OPTION_FIRST_SECTION + section, bytes, &text, err));
	return alternate(growing, &growing->sections[section], &text, err);
}

void pt_growing_option(struct pt_growing *growing, uint16_t id, const void *data, size_t size)
{
	pt_v7_put_option(&growing->new_options, growing->trace, id, data, size);
}

static void put_options_section(struct pt_text *to, const struct pt_trace *trace,
				const struct pt_text *options, uint64_t next)
{
	to->failed |= options->failed;
	pt_v7_put_section_header(to, trace, PT_OPTION_DONE, false,
				 options->size + PT_V7_OFFSET_OPTION);
	pt_text_add(to, options->data, options->size);
	pt_v7_put_offset(to, trace, PT_OPTION_DONE, next);
}

/*
 * Small sections share a room, so that the busiest CPU's region can stay the last. The room is
 * written before it is needed, so that the last names still fit when the disk is full.
 */
static void keep_room_for_options(struct pt_growing *growing)
{
	PT_AUTOFREE char *zeros = NULL;

	if (growing->options_room.size >= OPTIONS_ROOM / 2 || !(zeros = calloc(1, OPTIONS_ROOM)))
		return;

	uint64_t offset = pt_region_reserve(&growing->file, OPTIONS_ROOM);

	if (!pt_write(growing->file.fd, zeros, OPTIONS_ROOM, (int64_t)offset))
		growing->options_room = (struct pt_extent){ offset, OPTIONS_ROOM };
}

static int chain_options(struct pt_growing *growing, struct pmutrace_error **err)
{
	struct pt_extent *room = &growing->options_room;
	PT_AUTO_TEXT struct pt_text text = { 0 };

	if (!growing->new_options.size && !growing->new_options.failed)
		return 0;
	put_options_section(&text, growing->trace, &growing->new_options, 0);

	/* It ends at a multiple of 8, and so does the pointer in its last bytes. */
	uint64_t size = PT_ROUND_UP(text.size, 8);
	uint64_t end = size + (size <= room->size ? room->offset :
						    pt_region_reserve(&growing->file, size));

	PT_TRY(write_at(growing, end - text.size, &text, err));
	if (size <= room->size)
		*room = (struct pt_extent){ end, room->size - size };
	if (growing->last_link)
		PT_TRY(point(growing, growing->last_link, end - text.size, err));
	else
		growing->first_options = end - text.size;
	growing->last_link = end - 8;
	pt_text_clear(&growing->new_options);
	return 0;
}

static void put_table(const struct pt_growing *growing, const struct pt_text *scope,
		      struct pt_text *to)
{
	const struct pt_trace *trace = growing->trace;
	PT_AUTO_TEXT struct pt_text options = { .failed = scope->failed };

	pt_v7_put_option(&options, trace, PT_OPTION_UNFINISHED, NULL, 0);
	pt_v7_put_option(&options, trace, PT_OPTION_SCOPE, scope->data, scope->size);
	for (int i = 0; i < PT_SECTION_COUNT; i++)
		if (in_use(&growing->sections[i]))
			pt_v7_put_offset(&options, trace, PT_OPTION_FIRST_SECTION + i,
					 in_use(&growing->sections[i]));
	pt_vec_for_each (buffer, &trace->buffers)
		pt_v7_put_buffer(&options, trace, buffer, growing->data_section);
	put_options_section(to, trace, &options, growing->first_options);
}

/*
 * Both places for the table are written now, with room for every CPU, so that a commit needs no new
 * disk space when there is none. The header comes last: with it, the file is a trace.
 */
static int write_start(struct pt_growing *growing, const struct pt_text *scope,
		       struct pmutrace_error **err)
{
	const struct pt_trace *trace = growing->trace;
	PT_AUTO_TEXT struct pt_text header = { 0 }, descriptions = { 0 }, table = { 0 };
	uint64_t link = pt_v7_put_start(&header, trace, growing->compression);

	pt_v7_put_descriptions(&descriptions);
	PT_TRY(put_section(growing, PT_OPTION_STRINGS, &descriptions, &header, err));
	growing->data_section = header.size;
	pt_v7_put_section_header(&header, trace, PT_OPTION_BUFFER, packs(growing), ENDLESS);
	if (header.failed)
		return pt_no_memory(err);
	put_table(growing, scope, &table);
	for (size_t i = 0; i < trace->buffers.count * trace->cpu_count; i++)
		pt_text_add(&table, (char[PT_V7_CPU_ENTRY]){ 0 }, PT_V7_CPU_ENTRY);
	for (int i = 0; i < 2; i++)
		PT_TRY(alternate(growing, &growing->table, &table, err));
	pt_store64(header.data + link, in_use(&growing->table), trace->swap);
	PT_TRY(write_at(growing, 0, &header, err));
	growing->link = link;
	return 0;
}

static int write_table(struct pt_growing *growing, const struct pt_text *scope,
		       struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text table = { 0 };

	if (!growing->link)
		return write_start(growing, scope, err);
	put_table(growing, scope, &table);
	PT_TRY(alternate(growing, &growing->table, &table, err));
	return point(growing, growing->link, in_use(&growing->table), err);
}

int pt_growing_commit(struct pt_growing *growing, const struct pt_text *scope,
		      struct pmutrace_error **err)
{
	int chained = chain_options(growing, err);
	int flushed = pt_growing_flush(growing, chained ? NULL : err);
	int written = write_table(growing, scope, chained || flushed ? NULL : err);
	int rc = chained ?: flushed ?: written;

	if (!rc) {
		pt_region_release_vacated(&growing->file);
		keep_room_for_options(growing);
	}
	if (!written)
		pt_vec_for_each (buffer, &growing->trace->buffers)
			pt_vec_for_each (cpu, &buffer->cpus)
				growing->has_events |= cpu->data.size > 0;
	return rc;
}
