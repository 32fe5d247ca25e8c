// SPDX-License-Identifier: MIT
/* Writing version 6. Every table comes before any data, so that a cut file keeps them all. */
#include "record/put.h"
#include "tracedat/sink.h"

static int refuse(struct pmutrace_error **err, const char *what, const char *name)
{
	pt_error_set(err, PMUTRACE_E_UNSUPPORTED, 0, -1, "version 6 cannot hold %s%s", what, name);
	pt_error_hint(err, "write version 7");
	return PMUTRACE_E_UNSUPPORTED;
}

/* It has one page size, which must hold the largest record of any buffer. */
static int fit(struct pt_trace *trace, struct pmutrace_error **err)
{
	uint32_t largest = 0;

	/* BTF only gives types to functions' arguments, and is left out, as trace-cmd does. */
	for (size_t i = PT_SECTION_COUNT; i < trace->sections.count; i++)
		if (trace->sections.items[i].id != PT_OPTION_BTF)
			return refuse(err, "the section of kernel modules", "");
	pt_vec_for_each (buffer, &trace->buffers) {
		if (buffer->text && trace->buffers.count > 1)
			return refuse(err, "latency text together with the instance ",
				      *buffer->name ? buffer->name : trace->buffers.items[1].name);
		if (buffer->cpus.count)
			largest = PT_MAX(largest, buffer->page_size);
	}
	trace->page_size = largest ? largest : trace->page_size;
	pt_vec_for_each (buffer, &trace->buffers)
		buffer->page_size = trace->page_size;
	return 0;
}

static void put_table(struct pt_text *text, const struct pt_trace *trace,
		      const struct pt_trace_buffer *buffer)
{
	struct pt_extent last = { 0 };
	size_t next = 0;

	pt_put_string(text, buffer->text ? "latency  " : "flyrecord");
	if (buffer->text)
		return;
	for (uint32_t id = 0; id < trace->cpu_count; id++) {
		last = (struct pt_extent){ last.offset + last.size };
		if (next < buffer->cpus.count && buffer->cpus.items[next].id == id)
			last = buffer->cpus.items[next++].data;
		pt_put64(text, last.offset, trace->swap);
		pt_put64(text, last.size, trace->swap);
	}
	if (!pt_trace_option(trace, PT_OPTION_TRACECLOCK))
		return;
	pt_put64(text, *buffer->clock ? strlen(buffer->clock) + 2 : 0, trace->swap);
	if (*buffer->clock)
		pt_text_printf(text, "[%s]", buffer->clock);
}

static void put_options(struct pt_text *text, const struct pt_trace *trace, const uint64_t *tables)
{
	if (!trace->options.count && trace->buffers.count == 1)
		return;
	pt_put_string(text, "options  ");
	pt_vec_for_each (option, &trace->options) {
		pt_put16(text, option->id, trace->swap);
		pt_put32(text, option->size, trace->swap);
		pt_text_add(text, option->data, option->size);
	}
	for (size_t i = 1; i < trace->buffers.count; i++) {
		pt_put16(text, PT_OPTION_BUFFER, trace->swap);
		pt_put32(text, 8 + strlen(trace->buffers.items[i].name) + 1, trace->swap);
		pt_put64(text, tables[i], trace->swap);
		pt_put_string(text, trace->buffers.items[i].name);
	}
	pt_put16(text, PT_OPTION_DONE, trace->swap);
}

int pt_v6_write(struct pt_sink *sink, struct pt_trace *trace, struct pmutrace_error **err)
{
	PT_AUTOFREE uint64_t *tables = calloc(trace->buffers.count, sizeof(*tables));
	PT_AUTO_TEXT struct pt_text text = { 0 };
	bool packed = false;

	if (!tables)
		return pt_no_memory(err);
	PT_TRY(fit(trace, err));
	pt_put_file_header(&text, trace, "6");
	PT_TRY(pt_sink_append(sink, &text, err));
	for (size_t i = 0; i < PT_SECTION_COUNT; i++) {
		PT_TRY(sink->supplier->section(sink->supplier, i, &text, &packed, err));
		PT_TRY(pt_sink_append(sink, &text, err));
	}
	pt_text_free(&text);
	pt_put32(&text, trace->cpu_count, trace->swap);

	uint64_t options = pt_output_size(sink->output) + text.size;

	put_options(&text, trace, tables);
	for (size_t i = 0; i < trace->buffers.count; i++) {
		tables[i] = pt_output_size(sink->output) + text.size;
		put_table(&text, trace, &trace->buffers.items[i]);
		PT_TRY(pt_sink_append(sink, &text, err));
	}
	for (size_t i = 0; i < trace->buffers.count; i++) {
		struct pt_trace_buffer *buffer = &trace->buffers.items[i];

		pt_vec_for_each (cpu, &buffer->cpus)
			PT_TRY(pt_sink_cpu(sink, buffer, cpu, err));
		put_table(&text, trace, buffer);
		PT_TRY(pt_sink_patch(sink, tables[i], &text, err));
	}
	put_options(&text, trace, tables);
	return pt_sink_patch(sink, options, &text, err);
}
