// SPDX-License-Identifier: MIT
#include "tracedat/v7_layout.h"

#include "codec/compress.h"
#include "record/put.h"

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

void pt_v7_put_section_header(struct pt_text *text, const struct pt_trace *trace, uint16_t id,
			      bool packed, uint64_t size)
{
	uint32_t description = 0;

	for (size_t i = 0; i < id; i++)
		description += descriptions[i] ? strlen(descriptions[i]) + 1 : 0;
	pt_put16(text, id, trace->swap);
	pt_put16(text, packed ? PT_SECTION_PACKED : 0, trace->swap);
	pt_put32(text, description, trace->swap);
	pt_put64(text, size, trace->swap);
}

void pt_v7_put_descriptions(struct pt_text *text)
{
	for (size_t i = 0; i < PT_COUNT(descriptions); i++)
		if (descriptions[i])
			pt_put_string(text, descriptions[i]);
}

uint64_t pt_v7_put_start(struct pt_text *text, const struct pt_trace *trace, uint32_t compression)
{
	pt_put_file_header(text, trace, "7");
	pt_put_string(text, pt_compression_name(compression));
	pt_put_string(text, pt_compression_version(compression));

	uint64_t link = text->size;

	pt_put64(text, 0, trace->swap);
	return link;
}

static void begin_option(struct pt_text *text, const struct pt_trace *trace, uint16_t id,
			 size_t size)
{
	pt_put16(text, id, trace->swap);
	pt_put32(text, size, trace->swap);
}

void pt_v7_put_option(struct pt_text *text, const struct pt_trace *trace, uint16_t id,
		      const void *data, size_t size)
{
	begin_option(text, trace, id, size);
	pt_text_add(text, data, size);
}

void pt_v7_put_offset(struct pt_text *text, const struct pt_trace *trace, uint16_t id,
		      uint64_t offset)
{
	begin_option(text, trace, id, sizeof(offset));
	pt_put64(text, offset, trace->swap);
}

void pt_v7_put_buffer(struct pt_text *text, const struct pt_trace *trace,
		      const struct pt_trace_buffer *buffer, uint64_t section)
{
	size_t size = 8 + strlen(buffer->name) + 1 + strlen(buffer->clock) + 1;

	begin_option(text, trace, pt_v7_buffer_id(buffer),
		     size + (buffer->text ? 0 : 8 + PT_V7_CPU_ENTRY * buffer->cpus.count));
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
