/* SPDX-License-Identifier: MIT */
/* The parts of a version 7 file, for whoever arranges them. Each call appends to a text. */
#pragma once

#include "base/text.h"
#include "tracedat/model.h"

#define PT_V7_SECTION_HEADER 16
#define PT_V7_OFFSET_OPTION 14 /* the bytes that pt_v7_put_offset() appends */
#define PT_V7_CPU_ENTRY 20 /* the bytes of one CPU in a buffer's option */

/* The file's header. Gives the offset of its pointer to the first options, which is left 0. */
uint64_t pt_v7_put_start(struct pt_text *text, const struct pt_trace *trace, uint32_t compression);
void pt_v7_put_section_header(struct pt_text *text, const struct pt_trace *trace, uint16_t id,
			      bool packed, uint64_t size);
/* The contents of the PT_OPTION_STRINGS section, to which section headers refer. */
void pt_v7_put_descriptions(struct pt_text *text);

void pt_v7_put_option(struct pt_text *text, const struct pt_trace *trace, uint16_t id,
		      const void *data, size_t size);
/* An option that points to a section, or with PT_OPTION_DONE to the next options. */
void pt_v7_put_offset(struct pt_text *text, const struct pt_trace *trace, uint16_t id,
		      uint64_t offset);
/* A buffer's option, with the offset of its section and the extents of its CPUs. */
void pt_v7_put_buffer(struct pt_text *text, const struct pt_trace *trace,
		      const struct pt_trace_buffer *buffer, uint64_t section);

static inline uint16_t pt_v7_buffer_id(const struct pt_trace_buffer *buffer)
{
	return buffer->text ? PT_OPTION_BUFFER_TEXT : PT_OPTION_BUFFER;
}
