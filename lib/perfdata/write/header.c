// SPDX-License-Identifier: MIT
#include "perfdata/write/header.h"

#include "symbol/traced.h"

/* "PERFILE2" on a little-endian machine. */
#define MAGIC 0x32454c4946524550
#define MOST_NAME 4096
#define MAPPINGS_PIECE ((size_t)32 << 10)

/* The head is built whole before it is written, so a place in it is also an offset in the file. */
struct head {
	struct pt_perf_plan *plan;
	struct pt_text out;
};

static void put_counted_string(struct pt_text *out, const char *string)
{
	size_t length = strnlen(string, MOST_NAME), size = PT_ROUND_UP(length + 1, 64);

	pt_put32(out, size, false);
	pt_text_add(out, string, length);
	pt_perf_put_zeros(out, size - length);
}

static void put_feature(struct head *head, unsigned int feature, const void *bytes, size_t size)
{
	size_t start = pt_perf_begin(&head->out, PT_PERF_FEATURE, 0);

	pt_perf_put(&head->out, feature);
	head->plan->features[feature] = (struct pt_perf_section){ head->out.size, size };
	pt_text_add(&head->out, bytes, size);
	pt_perf_end(&head->out, start);
}

static void put_string_feature(struct head *head, unsigned int feature, const char *string)
{
	PT_AUTO_TEXT struct pt_text body = { 0 };

	if (!string || !*string)
		return;
	put_counted_string(&body, string);
	head->out.failed |= body.failed;
	put_feature(head, feature, body.data, body.size);
}

static void put_machine(struct head *head, const struct pmutrace_source_info *info,
			const struct pt_attr *attr)
{
	struct {
		uint32_t version, clock;
		uint64_t wall_time_ns, clock_time;
	} clock = { 1, attr->clockid, info->wall_time_ns, info->clock_time };
	uint32_t cpus[] = { info->cpu_count, info->cpu_count };

	put_string_feature(head, PT_FEATURE_HOSTNAME, info->host);
	put_string_feature(head, PT_FEATURE_RELEASE, info->release);
	put_string_feature(head, PT_FEATURE_ARCH, info->arch);
	if (info->cpu_count)
		put_feature(head, PT_FEATURE_CPU_COUNT, cpus, sizeof(cpus));
	if (attr->use_clockid && info->clock_time)
		put_feature(head, PT_FEATURE_CLOCK, &clock, sizeof(clock));
}

static void put_compression(struct head *head)
{
	struct {
		uint32_t version, method, level, ratio, room;
	} zstd = { 0, 1, PT_PERF_ZSTD_LEVEL, 1, 2 * PT_PERF_SLICE };

	put_feature(head, PT_FEATURE_COMPRESSION, &zstd, sizeof(zstd));
}

static void put_attrs(struct head *head, const struct pt_declared *declared)
{
	struct pt_text *out = &head->out;

	head->plan->first_attr = out->size;
	for (size_t i = 0; i < declared->events.count; i++) {
		const struct pt_attr *attr = &declared->events.items[i].attr;
		size_t start = pt_perf_begin(out, PT_PERF_ATTR, 0);

		pt_text_add(out, attr, attr->size);
		pt_perf_put(out, i + 1);
		pt_perf_end(out, start);
	}
	for (size_t i = 0; i < declared->events.count; i++) {
		size_t start = pt_perf_begin(out, PT_PERF_EVENT_UPDATE, 0);

		pt_perf_put(out, PT_PERF_UPDATE_NAME);
		pt_perf_put(out, i + 1);
		pt_perf_put_string(out, declared->events.items[i].name, MOST_NAME);
		pt_perf_end(out, start);
	}
}

/* The data follows its record, and is not part of that record's size. */
static int put_tracing(struct head *head, struct pt_tracing *tracing, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text data = { 0 };

	pt_text_add(&data, PT_TRACING_MAGIC, PT_TRACING_MAGIC_SIZE);
	pt_put_string(&data, "0.6");
	pt_text_add(&data, (uint8_t[]){ tracing->big_endian, tracing->long_size }, 2);
	pt_put32(&data, tracing->page_size, tracing->swap);
	for (int section = 0; section < PT_SECTION_COUNT; section++)
		PT_TRY(pt_tracing_store(tracing, section, &data, err));
	pt_perf_put_zeros(&data, -data.size % 8);
	if (data.failed)
		return pt_no_memory(err);
	if (data.size > PT_PERF_MAX_SECTION)
		return pt_fail(err, PMUTRACE_E_LIMIT,
			       "the tracing data is over the limit of %zu MiB",
			       PT_PERF_MAX_SECTION >> 20);

	size_t start = pt_perf_begin(&head->out, PT_PERF_TRACING_DATA, 0);

	pt_perf_put_pair(&head->out, data.size, 0);
	pt_perf_end(&head->out, start);
	head->plan->features[PT_FEATURE_TRACING] =
		(struct pt_perf_section){ head->out.size, data.size };
	pt_text_add(&head->out, data.data, data.size);
	return 0;
}

static void put_source(struct pt_text *out, const struct pt_declared *declared,
		       const struct pmutrace_reader *reader)
{
	bool some_cpus = reader->selection.cpus.count;
	struct pt_extra_start source = {
		.flags = (reader->info.flags & PMUTRACE_SOURCE_LIVE ? PT_START_RECORDING : 0) |
			 (reader->filters_samples ? PT_START_FILTERED : 0),
		.scope = some_cpus ? PT_SCOPE_CPUS : reader->scope,
		.wall_time_ns = reader->info.wall_time_ns,
		.clock_time = reader->info.clock_time,
		.modified_ns = reader->modified_ns,
	};
	size_t start = pt_perf_begin_extra(out, PT_EXTRA_START);

	pt_text_add(out, &source, sizeof(source));
	pt_perf_put_string(out, declared->clock, MOST_NAME);
	pt_perf_end(out, start);
	for (uint32_t i = 0; i < declared->events.count; i++) {
		const struct pt_declared_event *event = &declared->events.items[i];
		struct pt_extra_event extra = { i, event->traced, event->scale };

		start = pt_perf_begin_extra(out, PT_EXTRA_EVENT);
		pt_text_add(out, &extra, sizeof(extra));
		pt_perf_put_string(out, event->unit, MOST_NAME);
		pt_perf_end(out, start);
	}
}

/* What names a trace's user stacks. Its options are one list, which may be cut anywhere. */
static void put_mappings(struct pt_text *out, const struct pmutrace_reader *reader)
{
	uint64_t offset = 0;

	pt_vec_for_each (option, &reader->options) {
		for (size_t at = 0; option->id == PT_TRACED_OPTION && at < option->size;) {
			size_t size = PT_MIN(option->size - at, MAPPINGS_PIECE);
			size_t start = pt_perf_begin_extra(out, PT_EXTRA_MAPPINGS);

			pt_perf_put(out, offset);
			pt_put32(out, size, false);
			pt_text_add(out, (const char *)option->data + at, size);
			pt_perf_end(out, start);
			offset += size;
			at += size;
		}
	}
}

static void free_head(struct head *head)
{
	pt_text_free(&head->out);
}

int pt_perf_write_head(struct pt_perf_plan *plan, struct pt_perf_stream *stream,
		       const struct pt_declared *declared, const struct pmutrace_reader *reader,
		       struct pmutrace_error **err)
{
	PT_CLEANUP(free_head) struct head head = { plan };

	pt_perf_put(&head.out, MAGIC);
	pt_perf_put(&head.out, PT_PERF_PIPE_HEADER_SIZE);

	size_t room = pt_perf_begin_extra(&head.out, PT_EXTRA_ROOM);

	pt_perf_put_zeros(&head.out, PT_PERF_FILE_HEADER_SIZE - head.out.size);
	pt_perf_end(&head.out, room);
	put_attrs(&head, declared);
	put_machine(&head, &reader->info, &declared->events.items->attr);
	if (stream->packs)
		put_compression(&head);
	if (declared->tracing)
		PT_TRY(put_tracing(&head, declared->tracing, err));
	plan->data_start = head.out.size;
	put_source(&head.out, declared, reader);
	put_mappings(&head.out, reader);
	return pt_perf_write_plain(stream, &head.out, err);
}

static void put_event_names(struct pt_text *out, const struct pt_declared *declared)
{
	pt_perf_put_pair(out, declared->events.count, declared->events.items->attr.size);
	for (size_t i = 0; i < declared->events.count; i++) {
		const struct pt_declared_event *event = &declared->events.items[i];

		pt_text_add(out, &event->attr, event->attr.size);
		pt_put32(out, 1, false);
		put_counted_string(out, event->name);
		pt_perf_put(out, i + 1);
	}
}

/* Each attr is followed by the place of its ids: the last 8 bytes of its ATTR record. */
static void put_attr_table(struct pt_text *out, const struct pt_declared *declared, uint64_t record)
{
	pt_vec_for_each (event, &declared->events) {
		record += PT_PERF_HEADER_SIZE + event->attr.size + 8;
		pt_text_add(out, &event->attr, event->attr.size);
		pt_perf_put(out, record - 8);
		pt_perf_put(out, 8);
	}
}

int pt_perf_write_file_form(struct pt_perf_plan *plan, struct pt_perf_stream *stream,
			    const struct pt_declared *declared, const uint64_t times[2],
			    struct pmutrace_error **err)
{
	struct pt_perf_section *features = plan->features;
	uint64_t end = pt_output_size(stream->output), at = end;
	struct {
		uint64_t magic, size, attr_size;
		struct pt_perf_section attrs, data, unused;
		uint64_t features[4];
	} header = { MAGIC, PT_PERF_FILE_HEADER_SIZE,
		     declared->events.items->attr.size + sizeof(*features),
		     .data = { plan->data_start, end - plan->data_start } };
	PT_AUTO_TEXT struct pt_text names = { 0 };
	PT_AUTO_TEXT struct pt_text out = { 0 };

	put_event_names(&names, declared);
	if (names.failed)
		return pt_no_memory(err);
	features[PT_FEATURE_EVENT_NAMES].size = names.size;
	features[PT_FEATURE_SAMPLE_TIMES].size = 2 * sizeof(*times);
	for (int i = 0; i < PT_FEATURE_COUNT; i++) {
		header.features[0] |= (uint64_t) !!features[i].size << i;
		at += features[i].size ? sizeof(*features) : 0;
	}
	features[PT_FEATURE_EVENT_NAMES].offset = at;
	features[PT_FEATURE_SAMPLE_TIMES].offset = at + names.size;
	for (int i = 0; i < PT_FEATURE_COUNT; i++)
		if (features[i].size)
			pt_text_add(&out, &features[i], sizeof(*features));
	pt_text_add(&out, names.data, names.size);
	pt_text_add(&out, times, 2 * sizeof(*times));
	header.attrs.offset = end + out.size;
	header.attrs.size = declared->events.count * header.attr_size;
	put_attr_table(&out, declared, plan->first_attr);
	PT_TRY(pt_perf_write_plain(stream, &out, err));
	return pt_output_patch(stream->output, 0, &header, sizeof(header), err);
}
