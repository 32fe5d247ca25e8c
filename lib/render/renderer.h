/* SPDX-License-Identifier: MIT */
/* What the styles share. A failed allocation for the output shows in renderer->out. */
#pragma once

#include <pmutrace/render.h>
#include <pmutrace/symbolizer.h>

#include "record/reader.h"

/* Fields may overlap, so a small record could otherwise give a line of gigabytes. */
#define PT_MAX_LINE (1 << 20)
#define PT_MAX_SHOWN_NAME 255 /* of a task or an instance */

struct pt_shown_field {
	struct pt_field field;
	struct pt_span label; /* " name=" */
	bool in_hex;
};

enum pt_event_role {
	PT_ROLE_PLAIN,
	/* Call chains, which are longer or shorter than their formats say. */
	PT_ROLE_KERNEL_STACK,
	PT_ROLE_USER_STACK,
	PT_ROLE_PRINTK, /* trace_printk(), whose format and arguments are in the record */
};

/* What is worked out once for each event. */
struct pt_shown_event {
	struct pmutrace_source_event info; /* its name is NULL if the source does not know it */
	const struct pt_event_format *format; /* or NULL */
	struct pt_span column; /* ": name: ", padded */
	struct pt_shown_field *fields; /* but for the common ones */
	uint32_t field_count;
	enum pt_event_role role;
	bool compiled;
	struct pt_template *template; /* NULL if the print format is not used */
};

struct pmutrace_renderer {
	struct pmutrace_reader *reader;
	struct pmutrace_renderer_options options;
	struct pt_text out;
	size_t record_size; /* the caller's */
	size_t line_start; /* in out */
	struct pt_text unescaped;
	struct pmutrace_symbolizer *symbolizer; /* NULL unless names were asked for */
	PT_VEC(struct pmutrace_symbolizer_frame) frames; /* of the record at hand */
	size_t buffer_width; /* of the longest instance name */
	PT_VEC(struct pt_shown_event *) events;
	struct pt_map event_index;
	struct pt_printer *printer;
	struct pt_arena arena;
};

static inline bool pt_is_stack(const struct pt_shown_event *event)
{
	return event->role == PT_ROLE_KERNEL_STACK || event->role == PT_ROLE_USER_STACK;
}

/* renderer.c */

/* Never NULL. */
int pt_render_task_name(struct pmutrace_renderer *renderer, const struct pmutrace_record *record,
			const char **name, struct pmutrace_error **err);
void pt_render_hex(struct pt_text *out, const struct pmutrace_record *record);

/* As pt_field_locate(), but a string or an array may be cut short by the end of the record. */
static inline bool pt_render_locate(const struct pt_field *field,
				    const struct pmutrace_record *record, struct pt_span *bytes)
{
	if (!record->data)
		return false;
	if (pt_likely(pt_field_locate(field, record->data, record->data_size, bytes)))
		return true;
	if (field->place != PT_FIELD_FIXED || field->info.type == PMUTRACE_FIELD_INTEGER ||
	    field->info.offset > record->data_size)
		return false;
	*bytes = (struct pt_span){ (const char *)record->data + field->info.offset,
				   record->data_size - field->info.offset };
	return true;
}

/* lines.c and json.c. event is NULL unless the record is a trace event or a sample. */

int pt_render_line(struct pmutrace_renderer *renderer, struct pt_shown_event *event,
		   const struct pmutrace_record *record, struct pmutrace_error **err);
int pt_render_json(struct pmutrace_renderer *renderer, const struct pt_shown_event *event,
		   const struct pmutrace_record *record, struct pmutrace_error **err);

/* End the line that out ends with, making it printable if that was asked for. */
void pt_render_end_line(struct pmutrace_renderer *renderer);

/* frames.c */

/* Fill renderer->frames, leaf first. It stays empty without a symbolizer or a stack. */
int pt_render_find_frames(struct pmutrace_renderer *renderer, const struct pmutrace_record *record,
			  struct pmutrace_error **err);
void pt_render_frame(struct pt_text *out, const struct pmutrace_symbolizer_frame *frame);
/* A line for each frame from that one on. */
void pt_render_frame_lines(struct pmutrace_renderer *renderer, size_t first);

/* printer.c */

/* Add the event's own text and return 1, or add nothing and return 0. */
int pt_printer_print(struct pmutrace_renderer *renderer, struct pt_shown_event *event,
		     const struct pmutrace_record *record, struct pmutrace_error **err);
void pt_printer_free(struct pt_printer *printer);
