// SPDX-License-Identifier: MIT
/* Writing version 7. Its one section of options comes before the data, so a cut file keeps it. */
#include "record/put.h"
#include "tracedat/sink.h"

#define SECTION_HEADER 16

static const char *const descriptions[] = {
	[PT_OPTION_DONE] = "options",
	[PT_OPTION_BUFFER] = "buffer flyrecord",
	[PT_OPTION_STRINGS] = "strings",
	"headers",
	"ftrace events",
	"events format",
	"kallsyms",
	"printk",
	"command lines",
	[PT_OPTION_BUFFER_TEXT] = "buffer latency",
	[PT_OPTION_BTF] = "btf",
	[PT_OPTION_MODULES] = "modules",
};

static void put_header(struct pt_text *text, const struct pt_trace *trace, uint16_t id, bool packed,
		       uint64_t size)
{
	uint32_t description = 0;

	for (size_t i = 0; i < id; i++)
		description += descriptions[i] ? strlen(descriptions[i]) + 1 : 0;
	pt_put16(text, id, trace->swap);
	pt_put16(text, packed ? PT_SECTION_PACKED : 0, trace->swap);
	pt_put32(text, description, trace->swap);
	pt_put64(text, size, trace->swap);
}

static int write_section(struct pt_sink *sink, const struct pt_trace *trace, uint16_t id,
			 struct pt_text *bytes, bool packed, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text header = { 0 };

	put_header(&header, trace, id, packed, bytes->size);
	PT_TRY(pt_sink_append(sink, &header, err));
	return pt_sink_append(sink, bytes, err);
}

static void put_option(struct pt_text *text, const struct pt_trace *trace, uint16_t id, size_t size)
{
	pt_put16(text, id, trace->swap);
	pt_put32(text, size, trace->swap);
}

static uint16_t buffer_id(const struct pt_trace_buffer *buffer)
{
	return buffer->text ? PT_OPTION_BUFFER_TEXT : PT_OPTION_BUFFER;
}

static void put_buffer(struct pt_text *text, const struct pt_trace *trace,
		       const struct pt_trace_buffer *buffer, uint64_t section)
{
	size_t size = 8 + strlen(buffer->name) + 1 + strlen(buffer->clock) + 1;

	put_option(text, trace, buffer_id(buffer),
		   size + (buffer->text ? 0 : 8 + 20 * buffer->cpus.count));
	pt_put64(text, section, trace->swap);
	pt_put_string(text, buffer->name);
	pt_put_string(text, buffer->clock);
	if (buffer->text)
		return;
	pt_put32(text, buffer->page_size, trace->swap);
	pt_put32(text, buffer->cpus.count, trace->swap);
	pt_vec_for_each (cpu, &buffer->cpus) {
		pt_put32(text, cpu->id, trace->swap);
		pt_put64(text, cpu->data.offset, trace->swap);
		pt_put64(text, cpu->data.size, trace->swap);
	}
}

/* places has the offset of each section, and then of each buffer's. */
static void put_options(struct pt_text *text, const struct pt_trace *trace, const uint64_t *places)
{
	pt_vec_for_each (section, &trace->sections) {
		put_option(text, trace, section->id, 8);
		pt_put64(text, *places++, trace->swap);
	}
	pt_vec_for_each (option, &trace->options) {
		put_option(text, trace, option->id, option->size);
		pt_text_add(text, option->data, option->size);
	}
	pt_vec_for_each (buffer, &trace->buffers)
		put_buffer(text, trace, buffer, *places++);
	put_option(text, trace, PT_OPTION_DONE, 8);
	pt_put64(text, 0, trace->swap);
}

static int write_buffer(struct pt_sink *sink, const struct pt_trace *trace,
			struct pt_trace_buffer *buffer, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text header = { 0 };
	uint64_t start = pt_output_size(sink->output);
	bool packed = sink->packs && (buffer->cpus.count || !buffer->text);

	PT_TRY(write_section(sink, trace, buffer_id(buffer), &header, packed, err));
	pt_vec_for_each (cpu, &buffer->cpus)
		PT_TRY(pt_sink_cpu(sink, buffer, cpu, err));
	put_header(&header, trace, buffer_id(buffer), packed,
		   pt_output_size(sink->output) - start - SECTION_HEADER);
	return pt_sink_patch(sink, start, &header, err);
}

static int write_metadata(struct pt_sink *sink, const struct pt_trace *trace, size_t index,
			  struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text bytes = { 0 };
	bool packed = false;

	PT_TRY(sink->supplier->section(sink->supplier, index, &bytes, &packed, err));
	if (sink->packs && !packed)
		PT_TRY(pt_sink_pack(sink, &bytes, err));
	return write_section(sink, trace, trace->sections.items[index].id, &bytes, sink->packs,
			     err);
}

static int write_descriptions(struct pt_sink *sink, const struct pt_trace *trace,
			      struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text bytes = { 0 };

	for (size_t i = 0; i < PT_COUNT(descriptions); i++)
		if (descriptions[i])
			pt_put_string(&bytes, descriptions[i]);
	if (sink->packs)
		PT_TRY(pt_sink_pack(sink, &bytes, err));
	return write_section(sink, trace, PT_OPTION_STRINGS, &bytes, sink->packs, err);
}

int pt_v7_write(struct pt_sink *sink, struct pt_trace *trace, struct pmutrace_error **err)
{
	PT_AUTOFREE uint64_t *places =
		calloc(trace->sections.count + trace->buffers.count, sizeof(*places));
	PT_AUTO_TEXT struct pt_text text = { 0 };
	uint64_t *place = places;

	if (!places)
		return pt_no_memory(err);
	pt_vec_for_each (option, &trace->options)
		if (pt_option_is_structural(option->id))
			return pt_fail(
				err, PMUTRACE_E_UNSUPPORTED,
				"version 7 cannot hold option %u, whose number it uses itself",
				option->id);
	pt_put_file_header(&text, trace);
	pt_put_string(&text, pt_compression_name(sink->compression));
	pt_put_string(&text, pt_compression_version(sink->compression));

	uint64_t link = text.size;

	pt_put64(&text, 0, trace->swap);
	PT_TRY(pt_sink_append(sink, &text, err));
	for (size_t i = 0; i < trace->sections.count; i++) {
		*place++ = pt_output_size(sink->output);
		PT_TRY(write_metadata(sink, trace, i, err));
	}

	uint64_t options = pt_output_size(sink->output);

	put_options(&text, trace, places);
	PT_TRY(write_section(sink, trace, PT_OPTION_DONE, &text, false, err));
	pt_vec_for_each (buffer, &trace->buffers) {
		*place++ = pt_output_size(sink->output);
		PT_TRY(write_buffer(sink, trace, buffer, err));
	}
	PT_TRY(write_descriptions(sink, trace, err));
	put_options(&text, trace, places);
	PT_TRY(pt_sink_patch(sink, options + SECTION_HEADER, &text, err));
	pt_put64(&text, options, trace->swap);
	return pt_sink_patch(sink, link, &text, err);
}
