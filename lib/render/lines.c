// SPDX-License-Identifier: MIT
/* Lines in trace-cmd's layout. They are written without printf(), which would take most of the
 * time. */
#include <inttypes.h>

#include "base/printable.h"
#include "render/digits.h"
#include "render/renderer.h"

#define TASK_COLUMN 16
#define COLUMNS_ROOM 128 /* for all but the names */

/* It writes up to 16 bytes, whatever the count. */
static inline char *pad(char *to, size_t used, size_t width)
{
	memset(to, ' ', TASK_COLUMN);
	return to + (used < width ? width - used : 0);
}

static void put_buffer(struct pmutrace_renderer *renderer, const struct pmutrace_record *record)
{
	const char *name = renderer->reader->buffers.items[record->buffer].name;
	size_t width = renderer->buffer_width, length = strnlen(name, width);
	struct pt_text *out = &renderer->out;

	if (!pt_text_reserve(out, width + 2))
		return;
	memset(out->data + out->size, ' ', width - length);
	out->size += width - length;
	pt_text_add(out, name, length);
	pt_text_add(out, length ? ": " : "  ", 2);
}

static inline char *put_seconds(char *to, uint64_t seconds, uint64_t fraction, unsigned int digits)
{
	unsigned int length = pt_decimal_length(seconds);

	to = pt_put_digits(pad(to, length, 5), seconds, length);
	*to++ = '.';
	return pt_put_digits(to, fraction, digits);
}

static char *put_time(char *to, const struct pmutrace_renderer *renderer,
		      const struct pmutrace_record *record)
{
	uint64_t time = record->time;

	if (!(renderer->reader->buffers.items[record->buffer].flags & PMUTRACE_BUFFER_NANOSECONDS))
		return pt_put_unsigned(pad(to, pt_decimal_length(time), 12), time);
	*to++ = ' ';
	if (renderer->options.flags & PMUTRACE_RENDER_NANOSECONDS)
		return put_seconds(to, time / 1000000000, time % 1000000000, 9);
	time = time / 1000 + (time % 1000 >= 500);
	return put_seconds(to, time / 1000000, time % 1000000, 6);
}

static int put_columns(struct pmutrace_renderer *renderer, const struct pt_shown_event *event,
		       const struct pmutrace_record *record, struct pmutrace_error **err)
{
	struct pt_text *out = &renderer->out;
	const char *task;

	PT_TRY(pt_render_task_name(renderer, record, &task, err));

	/* Any task can give itself a name with a newline, so that never reaches even a file. */
	size_t length = PT_MIN((size_t)(strchrnul(task, '\n') - task), PT_MAX_SHOWN_NAME);

	if (!pt_text_reserve(out, length + event->column.size + COLUMNS_ROOM))
		return pt_no_memory(err);

	char *to = pt_put_bytes(pad(out->data + out->size, length, TASK_COLUMN), task, length);
	const char *tid = to = pt_put_literal(to, "-");

	to = pt_put_signed(to, record->tid);
	to = pt_put_literal(pad(to, to - tid, 5), " [");
	if (record->cpu < 0)
		to = pt_put_literal(to, "---");
	else if (record->cpu < 1000)
		to = pt_put_digits(to, record->cpu, 3);
	else
		to = pt_put_unsigned(to, record->cpu);
	to = put_time(pt_put_literal(to, "]"), renderer, record);
	out->size = pt_put_bytes(to, event->column.data, event->column.size) - out->data;
	return 0;
}

static char *put_value(char *to, const struct pt_shown_field *shown, struct pt_span bytes)
{
	const struct pt_field *field = &shown->field;

	if (field->info.type == PMUTRACE_FIELD_INTEGER) {
		uint64_t value = pt_field_load(field, bytes.data);

		if (shown->in_hex)
			return pt_put_hex(to, value);
		return field->info.flags & PMUTRACE_FIELD_SIGNED ? pt_put_signed(to, value) :
								   pt_put_unsigned(to, value);
	}
	if (field->info.type == PMUTRACE_FIELD_STRING)
		return pt_put_bytes(to, bytes.data, strnlen(bytes.data, bytes.size));
	to = pt_put_literal(to, "ARRAY[");
	for (size_t i = 0; i < bytes.size; i++)
		to = pt_put_hex_digits(i ? pt_put_literal(to, ", ") : to, (uint8_t)bytes.data[i],
				       2);
	return pt_put_literal(to, "]");
}

static void put_fields(struct pt_text *out, const struct pt_shown_event *event,
		       const struct pmutrace_record *record)
{
	size_t limit = out->size + PT_MAX_LINE;

	for (uint32_t i = 0; i < event->field_count; i++) {
		const struct pt_shown_field *shown = &event->fields[i];
		struct pt_span bytes = { 0 };
		bool found = pt_render_locate(&shown->field, record, &bytes) && out->size < limit;

		if (!pt_text_reserve(out, shown->label.size + 4 * bytes.size + PT_DIGITS_ROOM))
			return;

		char *to =
			pt_put_bytes(out->data + out->size, shown->label.data, shown->label.size);

		out->size =
			(found ? put_value(to, shown, bytes) : pt_put_literal(to, "?")) - out->data;
	}
}

static int put_event(struct pmutrace_renderer *renderer, struct pt_shown_event *event,
		     const struct pmutrace_record *record, struct pmutrace_error **err)
{
	struct pt_text *out = &renderer->out;
	int printed = 0;

	if (event->format && record->data) {
		if (renderer->options.style == PMUTRACE_RENDER_TEXT)
			PT_TRY(printed = pt_printer_print(renderer, event, record, err));
		if (!printed)
			put_fields(out, event, record);
	} else if (record->type == PMUTRACE_RECORD_SAMPLE) {
		pt_text_printf(out, "period=%" PRIu64 " ip=0x%" PRIx64, record->period, record->ip);
		if (renderer->frames.count) {
			pt_text_putc(out, ' ');
			pt_render_frame(out, renderer->frames.items);
		}
	} else {
		pt_text_printf(out, "id=%u data=", record->event);
		pt_render_hex(out, record);
	}
	return 0;
}

/* A tracepoint's line has its fields in place of the leaf, which alone is not worth a line. */
static void put_callers(struct pmutrace_renderer *renderer, const struct pt_shown_event *event,
			const struct pmutrace_record *record)
{
	size_t count = renderer->frames.count;

	if (!event->format || !record->data)
		pt_render_frame_lines(renderer, 1);
	else if (count && renderer->frames.items[count - 1].index)
		pt_render_frame_lines(renderer, 0);
}

static void put_loss(struct pt_text *out, const struct pmutrace_record *record)
{
	if (record->cpu >= 0)
		pt_text_printf(out, "CPU:%d ", record->cpu);
	if (record->flags & PMUTRACE_RECORD_UNCOUNTED)
		pt_text_puts(out, "[EVENTS DROPPED]");
	else
		pt_text_printf(out, "[%" PRIu64 " EVENTS DROPPED]", record->period);
}

static void make_printable(struct pmutrace_renderer *renderer)
{
	struct pt_text *out = &renderer->out, *line = &renderer->unescaped;
	size_t size = out->size - renderer->line_start;

	if (!size || pt_printable_span(out->data + renderer->line_start, size) == size)
		return;
	pt_text_clear(line);
	pt_text_add(line, out->data + renderer->line_start, size);
	out->size = renderer->line_start;
	for (size_t at = 0, part; at < line->size; at += part + 1) {
		const char *tab = memchr(line->data + at, '\t', line->size - at);

		part = tab ? (size_t)(tab - line->data) - at : line->size - at;
		pt_printable_add(out, line->data + at, part);
		pt_text_add(out, "\t", !!tab);
	}
	if (line->failed) {
		out->failed = true;
		pt_text_free(line);
	}
}

void pt_render_end_line(struct pmutrace_renderer *renderer)
{
	if (renderer->options.flags & PMUTRACE_RENDER_PRINTABLE)
		make_printable(renderer);
	pt_text_putc(&renderer->out, '\n');
	renderer->line_start = renderer->out.size;
}

int pt_render_line(struct pmutrace_renderer *renderer, struct pt_shown_event *event,
		   const struct pmutrace_record *record, struct pmutrace_error **err)
{
	bool columns = !(renderer->options.flags & PMUTRACE_RENDER_NO_COLUMNS);
	struct pt_text *out = &renderer->out;
	size_t start = renderer->line_start = out->size;

	if (columns && renderer->buffer_width && record->type != PMUTRACE_RECORD_TEXT)
		put_buffer(renderer, record);
	if (columns && event)
		PT_TRY(put_columns(renderer, event, record, err));
	if (event)
		PT_TRY(put_event(renderer, event, record, err));
	else if (record->type == PMUTRACE_RECORD_LOST)
		put_loss(out, record);
	else if (record->data)
		pt_text_add(out, record->data, record->data_size);
	if (out->size > renderer->line_start || out->size == start) {
		out->size -= out->size > start && out->data[out->size - 1] == '\n';
		pt_render_end_line(renderer);
	}
	if (event && record->type == PMUTRACE_RECORD_SAMPLE)
		put_callers(renderer, event, record);
	return 0;
}
