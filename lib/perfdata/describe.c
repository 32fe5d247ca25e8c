// SPDX-License-Identifier: MIT
#include "perfdata/describe.h"

#include <inttypes.h>

#include "symbol/traced.h"

static int load_tracing(struct pt_scan *scan, struct pmutrace_error **err)
{
	struct pt_perf_header *header = &scan->header;
	struct pmutrace_reader *reader = scan->input.reader;
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;

	if (reader->tracing || !header->tracing.size || scan->files.items->plain.payload)
		return 0;

	int rc = pt_tracing_parse(header->tracing.data, header->tracing.size, &reader->tracing,
				  &fault);

	pt_text_free(&header->tracing);
	if (!rc)
		return 0;
	pt_error_prefix(&fault, "in the tracing data at offset %" PRIu64, header->tracing_offset);
	pt_error_position(&fault, (int64_t)header->tracing_offset);
	return pt_reader_damaged(reader, &fault, err);
}

/* Each sample of the event that `perf record --off-cpu` adds is a wait, and its period the length.
 */
static void note_off_cpu(struct pt_layout *layout, struct pt_reader_event *event)
{
	struct pt_attr *attr = &event->attr;

	if (attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_BPF_OUTPUT ||
	    strcmp(event->name, "offcpu-time") != 0)
		return;
	event->unit = "ns";
	layout->off_cpu = attr->sample_type & PERF_SAMPLE_RAW;
	if (layout->off_cpu)
		attr->sample_type ^= PERF_SAMPLE_RAW | (~attr->sample_type & PERF_SAMPLE_CALLCHAIN);
}

static int name_event(struct pt_scan *scan, size_t index, struct pt_text *name,
		      struct pmutrace_error **err)
{
	const struct pt_perf_header *header = &scan->header;
	const struct pt_attr *attr = &header->decoder.layouts.items[index].attr;
	struct pt_tracing *tracing = scan->input.reader->tracing;
	const char *given = index < header->names.count ? header->names.items[index] : NULL;
	const struct pt_event_format *format = NULL;

	if (!given && attr->type == PERF_TYPE_TRACEPOINT && tracing)
		PT_TRY(pt_tracing_format(tracing, attr->config, &format, err));
	if (given)
		pt_text_puts(name, given);
	else if (format)
		pt_text_printf(name, "%s:%s", format->system, format->name);
	else
		pt_perf_default_name(attr, name);
	return name->failed ? pt_no_memory(err) : 0;
}

static int add_event(struct pt_scan *scan, size_t index, struct pmutrace_error **err)
{
	const struct pt_perf_extras *extras = &scan->header.extras;
	struct pt_layout *layout = &scan->header.decoder.layouts.items[index];
	struct pt_reader_event event = { .attr = layout->attr };
	PT_AUTO_TEXT struct pt_text name = { 0 };

	PT_TRY(name_event(scan, index, &name, err));
	event.name = name.data;
	if (index < extras->events.count) {
		event.unit = extras->events.items[index].unit;
		event.scale = extras->events.items[index].scale;
		event.traced = layout->traced =
			extras->events.items[index].traced && layout->tracepoint && !layout->plain;
	}
	note_off_cpu(layout, &event);
	return pt_reader_add_event(scan->input.reader, &event, err);
}

int pt_perf_describe_more(struct pt_scan *scan, struct pmutrace_error **err)
{
	const struct pt_perf_header *header = &scan->header;
	struct pmutrace_reader *reader = scan->input.reader;

	reader->began = header->extras.state.began;
	reader->ended = header->extras.state.ended;
	reader->last_time = header->extras.state.last_time ?: header->last_sample_time;
	PT_TRY(load_tracing(scan, err));
	while (reader->events.count < header->decoder.layouts.count)
		PT_TRY(add_event(scan, reader->events.count, err));
	return 0;
}

/* What perf's own sections have no place for. */
static void describe_source(const struct pt_extra_start *start, struct pmutrace_reader *reader)
{
	reader->info.wall_time_ns = start->wall_time_ns;
	reader->info.clock_time = start->clock_time;
	reader->modified_ns = start->modified_ns ?: reader->modified_ns;
	reader->filters_samples = start->flags & PT_START_FILTERED;
	reader->scope = start->scope <= PT_SCOPE_CPUS ? start->scope : PT_SCOPE_UNKNOWN;
}

int pt_perf_describe(struct pt_scan *scan, struct pmutrace_error **err)
{
	const struct pt_perf_header *header = &scan->header;
	struct pmutrace_reader *reader = scan->input.reader;
	const char *arch = header->arch,
		   *clock = pt_attr_clock(&header->decoder.layouts.items->attr);

	PT_TRY(pt_perf_describe_more(scan, err));

	/* A copy that was made on a machine of the other byte order keeps that of its data. */
	bool big_endian = reader->tracing ? reader->tracing->big_endian : header->big_endian;
	bool wide = !arch || strstr(arch, "64") || !strcmp(arch, "s390x");

	reader->info = (struct pmutrace_source_info){
		.format = "perf.data",
		.compression = header->compressed ? "zstd" : "none",
		.arch = arch ?: "",
		.host = header->hostname ?: "",
		.release = header->release ?: "",
		.command_line = "",
		.wall_time_ns = header->wall_ns,
		.clock_time = header->wall_time,
		.flags = big_endian ? PMUTRACE_SOURCE_BIG_ENDIAN : 0,
		.version = 2,
		.long_size = reader->tracing ? reader->tracing->long_size :
			     wide	     ? 8 :
					       4,
		.cpu_count = header->cpu_count,
	};
	reader->scope = header->follows_tasks ? PT_SCOPE_TASKS : PT_SCOPE_UNKNOWN;
	/* perf's own list of CPUs would not do: it includes those that only give it the side band.
	 */
	if (header->follows_cpus && header->fewest_ids && header->fewest_ids < header->online_cpus)
		reader->scope = PT_SCOPE_CPUS;
	if (header->extras.present) {
		describe_source(&header->extras.start, reader);
		clock = header->extras.clock;
	}

	struct pmutrace_source_option mappings = { header->extras.mappings.data, PT_TRACED_OPTION,
						   header->extras.mappings.size };

	if (mappings.size && header->extras.described && !pt_vec_push(&reader->options, mappings))
		return pt_no_memory(err);
	PT_TRY(pt_reader_name_task(reader, 0, "swapper", err));
	return pt_reader_add_buffer(reader, "", clock, err);
}
