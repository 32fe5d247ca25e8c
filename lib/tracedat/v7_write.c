// SPDX-License-Identifier: MIT
/* Writing version 7. Its one section of options comes before the data, so a cut file keeps it. */
#include "record/put.h"
#include "tracedat/sink.h"
#include "tracedat/v7_layout.h"

static int write_section(struct pt_sink *sink, const struct pt_trace *trace, uint16_t id,
			 struct pt_text *bytes, bool packed, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text header = { 0 };

	pt_v7_put_section_header(&header, trace, id, packed, bytes->size);
	PT_TRY(pt_sink_append(sink, &header, err));
	return pt_sink_append(sink, bytes, err);
}

/* places has the offset of each section, and then of each buffer's. */
static void put_options(struct pt_text *text, const struct pt_trace *trace, const uint64_t *places)
{
	pt_vec_for_each (section, &trace->sections)
		pt_v7_put_offset(text, trace, section->id, *places++);
	pt_vec_for_each (option, &trace->options)
		pt_v7_put_option(text, trace, option->id, option->data, option->size);
	pt_vec_for_each (buffer, &trace->buffers)
		pt_v7_put_buffer(text, trace, buffer, *places++);
	pt_v7_put_offset(text, trace, PT_OPTION_DONE, 0);
}

static int write_buffer(struct pt_sink *sink, const struct pt_trace *trace,
			struct pt_trace_buffer *buffer, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text header = { 0 };
	uint64_t start = pt_output_size(sink->output);
	bool packed = sink->packs && (buffer->cpus.count || !buffer->text);

	PT_TRY(write_section(sink, trace, pt_v7_buffer_id(buffer), &header, packed, err));
	pt_vec_for_each (cpu, &buffer->cpus)
		PT_TRY(pt_sink_cpu(sink, buffer, cpu, err));
	pt_v7_put_section_header(&header, trace, pt_v7_buffer_id(buffer), packed,
				 pt_output_size(sink->output) - start - PT_V7_SECTION_HEADER);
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

	pt_v7_put_descriptions(&bytes);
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

	uint64_t link = pt_v7_put_start(&text, trace, sink->compression);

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
	PT_TRY(pt_sink_patch(sink, options + PT_V7_SECTION_HEADER, &text, err));
	pt_put64(&text, options, trace->swap);
	return pt_sink_patch(sink, link, &text, err);
}
