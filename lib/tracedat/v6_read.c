// SPDX-License-Identifier: MIT
/* Reading version 6, where each part follows the one before it. */
#include "tracedat/file.h"

#define TAG_SIZE 10

struct instance {
	size_t buffer;
	uint64_t offset;
};

struct parser {
	struct pt_trace_file *file;
	struct pt_trace_scan *scan;
	PT_VEC(struct instance) instances;
};

static void free_parser(struct parser *parser)
{
	pt_vec_free(&parser->instances);
}

static void skip_sized(struct pt_trace_scan *scan, size_t width)
{
	pt_trace_scan_skip(scan, pt_trace_scan_number(scan, width));
}

static void skip_formats(struct pt_trace_scan *scan)
{
	for (uint32_t left = pt_trace_scan_number(scan, 4); left && !scan->failed; left--)
		skip_sized(scan, 8);
}

static void skip_section(struct pt_trace_scan *scan, enum pt_tracing_section section)
{
	switch (section) {
	case PT_SECTION_HEADERS:
		for (int i = 0; i < 2; i++) {
			pt_trace_scan_string(scan);
			skip_sized(scan, 8);
		}
		break;
	case PT_SECTION_FTRACE:
		skip_formats(scan);
		break;
	case PT_SECTION_EVENTS:
		for (uint32_t left = pt_trace_scan_number(scan, 4); left && !scan->failed; left--) {
			pt_trace_scan_string(scan);
			skip_formats(scan);
		}
		break;
	default:
		skip_sized(scan, section == PT_SECTION_CMDLINES ? 8 : 4);
	}
}

static bool take_tag(struct pt_trace_scan *scan, const char *tag)
{
	if (!memcmp(pt_trace_scan_bytes(scan, TAG_SIZE), tag, TAG_SIZE))
		return true;
	if (!scan->failed)
		scan->at -= TAG_SIZE;
	return false;
}

static int add_instance(struct parser *parser, const struct pt_text *option, uint64_t at,
			struct pmutrace_error **err)
{
	struct pt_trace *trace = &parser->file->trace;
	struct pt_cursor cursor = pt_cursor(option->data, option->size, trace->swap);
	struct instance instance = { trace->buffers.count, pt_cursor_u64(&cursor) };
	const char *name = pt_cursor_string(&cursor);
	struct pt_trace_buffer *buffer;

	if (!*name)
		return pt_corrupt(&parser->file->input, at, err, "an instance has no name");
	PT_TRY(pt_trace_add_buffer(trace, name, "", trace->page_size, &buffer, err));
	return pt_vec_push(&parser->instances, instance) ? 0 : pt_no_memory(err);
}

/* An instance may have options too, but only to give its own count of CPUs. */
static int read_options(struct parser *parser, bool top, uint32_t *cpu_count,
			struct pmutrace_error **err)
{
	struct pt_trace_file *file = parser->file;
	PT_AUTO_TEXT struct pt_text data = { 0 };
	struct pt_trace_scan *scan = parser->scan;

	if (!take_tag(scan, "options  "))
		return 0;
	for (uint16_t id; (id = pt_trace_scan_number(scan, 2));) {
		struct pt_extent extent = { .size = pt_trace_scan_number(scan, 4) };

		extent.offset = scan->at;
		pt_trace_scan_skip(scan, extent.size);
		PT_TRY(pt_trace_scan_check(scan, "its options", err));
		pt_text_clear(&data);
		PT_TRY(pt_input_section(&file->input, &extent, &data, err));
		if (id == PT_OPTION_CPUCOUNT && data.size == 4 &&
		    pt_load32(data.data, file->trace.swap) <= PT_MAX_TRACE_CPUS)
			*cpu_count = pt_load32(data.data, file->trace.swap);
		if (top && id == PT_OPTION_BUFFER)
			PT_TRY(pt_tolerate(file, err,
					   add_instance(parser, &data, extent.offset, &fault)));
		else if (top)
			PT_TRY(pt_trace_add_option(&file->trace, id, data.data, data.size, err));
	}
	return pt_trace_scan_check(scan, "its options", err);
}

/* The clock in use is the one in brackets. */
static int name_clock(struct pt_trace *trace, struct pt_trace_buffer *buffer, const char *text,
		      size_t size, struct pmutrace_error **err)
{
	const char *open = memchr(text, '[', size);
	const char *close = open ? memchr(open, ']', text + size - open) : NULL;
	const char *name =
		close ? pt_arena_copy(&trace->arena, open + 1, close - open - 1) : buffer->clock;

	if (!name)
		return pt_no_memory(err);
	buffer->clock = name;
	return 0;
}

static int read_table(struct parser *parser, struct pt_trace_buffer *buffer, uint32_t cpu_count,
		      struct pmutrace_error **err)
{
	struct pt_trace_file *file = parser->file;
	struct pt_trace_scan *scan = parser->scan;

	scan->failed |= !take_tag(scan, "flyrecord");
	for (uint32_t id = 0; id < cpu_count && !scan->failed; id++) {
		struct pt_extent data = { .offset = pt_trace_scan_number(scan, 8) };

		data.size = pt_trace_scan_number(scan, 8);
		PT_TRY(pt_file_add_cpu(file, buffer, id, data, err));
	}

	/* Old writers stored nonsense as the clock's text; the clock from the option is then kept.
	 */
	uint64_t size = pt_trace_option(&file->trace, PT_OPTION_TRACECLOCK) ?
				pt_trace_scan_number(scan, 8) :
				0;

	if (size < PT_MAX_NAME)
		PT_TRY(name_clock(&file->trace, buffer, pt_trace_scan_bytes(scan, size), size,
				  err));
	return pt_trace_scan_check(scan, "a table of CPUs", err);
}

static int read_instance(struct parser *parser, const struct instance *instance,
			 struct pmutrace_error **err)
{
	struct pt_trace *trace = &parser->file->trace;
	uint32_t cpu_count = trace->cpu_count;

	parser->scan->at = instance->offset;
	PT_TRY(read_options(parser, false, &cpu_count, err));
	return read_table(parser, &trace->buffers.items[instance->buffer], cpu_count, err);
}

int pt_v6_read(struct pt_trace_file *file, struct pt_trace_scan *scan, struct pmutrace_error **err)
{
	PT_CLEANUP(free_parser) struct parser parser = { file, scan };
	struct pt_trace *trace = &file->trace;

	for (int section = 0; section < PT_SECTION_COUNT; section++) {
		uint64_t start = scan->at;

		skip_section(scan, section);
		trace->sections.items[section].data = (struct pt_extent){ start, scan->at - start };
	}
	trace->cpu_count = pt_trace_scan_number(scan, 4);
	PT_TRY(pt_trace_scan_check(scan, "its formats, symbols or task names", err));
	if (trace->cpu_count > PT_MAX_TRACE_CPUS)
		return pt_corrupt(&file->input, scan->at - 4, err, "the file claims %u CPUs",
				  trace->cpu_count);
	PT_TRY(read_options(&parser, true, &trace->cpu_count, err));

	const struct pmutrace_source_option *clock = pt_trace_option(trace, PT_OPTION_TRACECLOCK);
	struct pt_trace_buffer *top = trace->buffers.items;

	if (clock)
		PT_TRY(name_clock(trace, top, clock->data, PT_MIN(clock->size, PT_MAX_NAME), err));
	top->text = take_tag(scan, "latency  ");
	if (top->text)
		return pt_file_add_cpu(file, top, 0,
				       (struct pt_extent){ scan->at, file->input.size - scan->at },
				       err);
	PT_TRY(pt_tolerate(file, err, read_table(&parser, top, trace->cpu_count, &fault)));

	/* Tables do not overlap, which bounds the work that a small file can ask for. */
	uint64_t room = file->input.size;

	pt_vec_for_each (instance, &parser.instances) {
		PT_TRY(pt_tolerate(file, err, read_instance(&parser, instance, &fault)));
		if (__builtin_sub_overflow(room, scan->at - instance->offset, &room))
			return pt_corrupt(&file->input, instance->offset, err,
					  "the tables of CPUs overlap");
	}
	return 0;
}
