// SPDX-License-Identifier: MIT
/* Records as JSON lines. */
#include "codec/json.h"

#include <linux/perf_event.h>

#include "render/digits.h"
#include "render/renderer.h"

static void put_string(struct pt_json *json, const char *key, const char *value)
{
	pt_json_key(json, key);
	pt_json_string(json, value);
}

static void put_number(struct pt_json *json, const char *key, uint64_t value, bool known)
{
	pt_json_key(json, key);
	if (known)
		pt_json_u64(json, value);
	else
		pt_json_raw(json, "null");
}

/* As text, because many readers of JSON round numbers to 53 bits. */
static void put_address(struct pt_json *json, uint64_t address)
{
	char text[PT_DIGITS_ROOM];

	pt_json_bytes(json, text, pt_put_hex(text, address) - text);
}

static void put_integer(struct pt_json *json, const struct pt_field *field, const char *at)
{
	if (field->info.flags & PMUTRACE_FIELD_SIGNED)
		pt_json_i64(json, pt_field_load(field, at));
	else
		pt_json_u64(json, pt_field_load(field, at));
}

static void put_value(struct pt_json *json, const struct pt_field *field, struct pt_span bytes)
{
	size_t each = field->info.element_size;

	if (field->info.type == PMUTRACE_FIELD_INTEGER) {
		put_integer(json, field, bytes.data);
	} else if (field->info.type == PMUTRACE_FIELD_STRING) {
		pt_json_bytes(json, bytes.data, strnlen(bytes.data, bytes.size));
	} else {
		pt_json_open(json, '[');
		for (size_t at = 0; at + each <= bytes.size; at += each)
			put_integer(json, field, bytes.data + at);
		pt_json_close(json, ']');
	}
}

static void put_fields(struct pt_json *json, const struct pt_shown_event *event,
		       const struct pmutrace_record *record)
{
	size_t limit = json->text->size + PT_MAX_LINE;

	pt_json_key(json, "fields");
	pt_json_open(json, '{');
	for (uint32_t i = 0; record->data && i < event->field_count; i++) {
		const struct pt_field *field = &event->fields[i].field;
		struct pt_span bytes;

		pt_json_key(json, field->info.name);
		if (pt_render_locate(field, record, &bytes) && json->text->size < limit)
			put_value(json, field, bytes);
		else
			pt_json_raw(json, "null");
	}
	pt_json_close(json, '}');
}

static void put_sample(struct pt_json *json, const struct pmutrace_record *record)
{
	const struct pmutrace_record_sample *sample = record->detail;

	pt_json_key(json, "ip");
	put_address(json, record->ip);
	if (!sample || !sample->stack_depth)
		return;
	pt_json_key(json, "stack");
	pt_json_open(json, '[');
	for (uint32_t i = 0; i < sample->stack_depth; i++)
		if (sample->stack[i] < (uint64_t)PERF_CONTEXT_MAX)
			put_address(json, sample->stack[i]);
	pt_json_close(json, ']');
}

static void put_name(struct pt_json *json, const char *key, const char *name)
{
	pt_json_key(json, key);
	if (name)
		pt_json_string(json, name);
	else
		pt_json_raw(json, "null");
}

static void put_frames(struct pt_json *json, const struct pmutrace_renderer *renderer)
{
	put_name(json, "function", renderer->frames.items[0].function);
	pt_json_key(json, "frames");
	pt_json_open(json, '[');
	pt_vec_for_each (frame, &renderer->frames) {
		pt_json_open(json, '{');
		put_name(json, "function", frame->function);
		put_name(json, "library", frame->library);
		pt_json_key(json, "address");
		put_address(json, frame->address);
		put_name(json, "file", frame->file);
		put_number(json, "line", frame->line, frame->line);
		pt_json_key(json, "inlined");
		pt_json_raw(json, frame->flags & PMUTRACE_CODE_INLINED ? "true" : "false");
		pt_json_close(json, '}');
	}
	pt_json_close(json, ']');
}

static int put_event(struct pt_json *json, struct pmutrace_renderer *renderer,
		     const struct pt_shown_event *event, const struct pmutrace_record *record,
		     struct pmutrace_error **err)
{
	const char *task;

	PT_TRY(pt_render_task_name(renderer, record, &task, err));

	const struct pmutrace_source_buffer *buffer =
		&renderer->reader->buffers.items[record->buffer];

	put_string(json, "event", event->info.name ?: "unknown");
	if (!event->info.name)
		put_number(json, "id", record->event, true);
	put_string(json, "buffer", buffer->name);
	put_number(json, "cpu", record->cpu, record->cpu >= 0);
	put_number(json, buffer->flags & PMUTRACE_BUFFER_NANOSECONDS ? "time_ns" : "time",
		   record->time, true);
	put_number(json, "pid", record->pid, record->pid >= 0);
	put_number(json, "tid", record->tid, record->tid >= 0);
	pt_json_key(json, "comm");
	pt_json_bytes(json, task, strnlen(task, PT_MAX_SHOWN_NAME));
	put_number(json, "period", record->period, true);
	if (record->type == PMUTRACE_RECORD_SAMPLE)
		put_sample(json, record);
	if (renderer->frames.count)
		put_frames(json, renderer);
	put_fields(json, event, record);
	if (!event->format && record->data) {
		pt_json_key(json, "data");
		pt_json_raw(json, "\"");
		pt_render_hex(json->text, record);
		pt_text_putc(json->text, '"');
	}
	return 0;
}

int pt_render_json(struct pmutrace_renderer *renderer, const struct pt_shown_event *event,
		   const struct pmutrace_record *record, struct pmutrace_error **err)
{
	const char *buffer = renderer->reader->buffers.items[record->buffer].name;
	struct pt_json json = { &renderer->out };

	pt_json_open(&json, '{');
	if (event) {
		PT_TRY(put_event(&json, renderer, event, record, err));
	} else if (record->type == PMUTRACE_RECORD_LOST) {
		put_string(&json, "event", "lost");
		put_number(&json, "cpu", record->cpu, record->cpu >= 0);
		put_number(&json, "count", record->period,
			   !(record->flags & PMUTRACE_RECORD_UNCOUNTED));
	} else {
		const char *line = record->data ?: "";
		size_t size = record->data ? record->data_size : 0;

		put_string(&json, "event", "text");
		pt_json_key(&json, "text");
		pt_json_bytes(&json, line, size - (size && line[size - 1] == '\n'));
	}
	if (!event && *buffer)
		put_string(&json, "buffer", buffer);
	pt_json_close(&json, '}');
	pt_json_newline(&json);
	return 0;
}
