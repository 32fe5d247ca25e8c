// SPDX-License-Identifier: MIT
#include "render/renderer.h"

#include "base/sized.h"
#include "render/digits.h"
#include "symbol/traced.h"

#define NAME_COLUMN 20
/* Each record repeats its event's names, so their size must be bounded. */
#define MAX_FORMAT_TEXT (512 << 10)

/* Takes the text over. */
static bool keep(struct pmutrace_renderer *renderer, char *text, struct pt_span *kept)
{
	*kept = (struct pt_span){ text ? pt_arena_strdup(&renderer->arena, text) : NULL,
				  text ? strlen(text) : 0 };
	free(text);
	return kept->data;
}

static enum pt_event_role role_of(const struct pt_event_format *format)
{
	if (strcmp(format->system, "ftrace") != 0)
		return PT_ROLE_PLAIN;
	if (!strcmp(format->name, "kernel_stack"))
		return PT_ROLE_KERNEL_STACK;
	if (!strcmp(format->name, "user_stack"))
		return PT_ROLE_USER_STACK;
	return strcmp(format->name, "bprint") ? PT_ROLE_PLAIN : PT_ROLE_PRINTK;
}

static bool describe_fields(struct pmutrace_renderer *renderer, struct pt_shown_event *event)
{
	const struct pt_event_format *format = event->format;

	event->role = role_of(format);
	event->fields =
		pt_arena_alloc(&renderer->arena, format->field_count * sizeof(*event->fields));
	if (!event->fields)
		return false;
	for (uint32_t i = 0; i < format->field_count; i++) {
		const struct pmutrace_field_info *info = &format->fields[i].info;
		struct pt_shown_field *shown = &event->fields[event->field_count];

		if (info->flags & PMUTRACE_FIELD_COMMON)
			continue;
		shown->field = format->fields[i];
		if (pt_is_stack(event) && info->type == PMUTRACE_FIELD_ARRAY)
			shown->field.place = PT_FIELD_TAIL;
		shown->in_hex = (info->flags & PMUTRACE_FIELD_POINTER) ||
				(!(info->flags & PMUTRACE_FIELD_SIGNED) &&
				 strstr(info->declaration, "long"));
		if (!keep(renderer, pt_format(" %s=", info->name), &shown->label))
			return false;
		event->field_count++;
	}
	return true;
}

static int describe(struct pmutrace_renderer *renderer, uint32_t id, struct pt_shown_event **made,
		    struct pmutrace_error **err)
{
	PT_AUTO_ERROR struct pmutrace_error *failure = NULL;
	struct pmutrace_source_event info = { 0 };
	int rc = pmutrace_reader_event(renderer->reader, id, &info, sizeof(info), &failure);

	if (rc < 0 && rc != PMUTRACE_E_NOT_FOUND)
		return pt_error_move(err, &failure);

	struct pt_shown_event *event = pt_arena_alloc(&renderer->arena, sizeof(*event));

	if (!event)
		return pt_no_memory(err);
	event->info = info;
	if (info.name)
		PT_TRY(pt_reader_format(renderer->reader, id, &event->format, err));
	if (event->format && event->format->text.size > MAX_FORMAT_TEXT)
		*event = (struct pt_shown_event){ 0 };

	const char *name = event->format ? event->format->name : event->info.name ?: "unknown";
	int padding = NAME_COLUMN - (int)strnlen(name, NAME_COLUMN);

	if (!keep(renderer, pt_format(": %s: %*s", name, padding, ""), &event->column) ||
	    (event->format && !describe_fields(renderer, event)) ||
	    !pt_vec_push(&renderer->events, event) ||
	    !pt_map_set(&renderer->event_index, id, renderer->events.count - 1))
		return pt_no_memory(err);
	*made = event;
	return 0;
}

int pt_render_task_name(struct pmutrace_renderer *renderer, const struct pmutrace_record *record,
			const char **name, struct pmutrace_error **err)
{
	*name = "<idle>";
	if (record->tid)
		PT_TRY(pt_reader_task_name_at(renderer->reader, record->buffer, record->tid,
					      record->time, name, err));
	*name = *name ?: "<...>";
	return 0;
}

void pt_render_hex(struct pt_text *out, const struct pmutrace_record *record)
{
	for (size_t i = 0; record->data && i < record->data_size; i++) {
		char digits[2];

		pt_put_hex_digits(digits, ((const uint8_t *)record->data)[i], 2);
		pt_text_add(out, digits, 2);
	}
}

static int render(struct pmutrace_renderer *renderer, const struct pmutrace_record *record,
		  struct pmutrace_error **err)
{
	struct pt_shown_event *event = NULL;
	uint32_t index;

	renderer->frames.count = 0;
	if (renderer->symbolizer)
		PT_TRY(pmutrace_symbolizer_observe(renderer->symbolizer, record,
						   renderer->record_size, err));
	switch (record->type) {
	case PMUTRACE_RECORD_TRACE:
	case PMUTRACE_RECORD_SAMPLE:
		index = pt_map_get(&renderer->event_index, record->event);
		if (pt_likely(index != PT_NONE))
			event = renderer->events.items[index];
		else
			PT_TRY(describe(renderer, record->event, &event, err));
		break;
	case PMUTRACE_RECORD_LOST:
	case PMUTRACE_RECORD_TEXT:
		break;
	default:
		return 0;
	}
	if (pt_unlikely(record->buffer >= renderer->reader->buffers.count))
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "the record is of buffer %u, which the reader lacks",
			       record->buffer);
	if (event && (record->type == PMUTRACE_RECORD_SAMPLE || event->role == PT_ROLE_USER_STACK))
		PT_TRY(pt_render_find_frames(renderer, record, err));
	return renderer->options.style == PMUTRACE_RENDER_JSON ?
		       pt_render_json(renderer, event, record, err) :
		       pt_render_line(renderer, event, record, err);
}

PT_EXPORT int pmutrace_renderer_render(struct pmutrace_renderer *renderer,
				       const struct pmutrace_record *records, size_t record_size,
				       size_t count, const char **text, size_t *size,
				       struct pmutrace_error **err)
{
	PT_REQUIRE(err, renderer && (records || !count) && text);
	PT_TRY(pt_record_size_check(record_size, err));
	renderer->record_size = record_size;
	if (renderer->out.failed)
		pt_text_free(&renderer->out);
	pt_text_clear(&renderer->out);
	for (size_t i = 0; i < count; i++)
		PT_TRY(render(renderer, (const void *)((const char *)records + i * record_size),
			      err));
	pt_text_add(&renderer->out, "", 0);
	if (renderer->out.failed)
		return pt_no_memory(err);
	*text = renderer->out.data;
	if (size)
		*size = renderer->out.size;
	return 0;
}

/* Opening a symbolizer for any other source would read the kernel's symbols for nothing. */
static bool has_user_code(const struct pmutrace_reader *reader)
{
	return reader->events.count || pt_traced_has_mappings(reader);
}

PT_EXPORT int pmutrace_renderer_new(struct pmutrace_reader *reader,
				    const struct pmutrace_renderer_options *options,
				    struct pmutrace_renderer **renderer,
				    struct pmutrace_error **err)
{
	struct pmutrace_renderer_options ours;

	PT_REQUIRE(err, reader && renderer);
	PT_TRY(pt_options(&ours, options,
			  PMUTRACE_RENDER_NANOSECONDS | PMUTRACE_RENDER_NO_COLUMNS |
				  PMUTRACE_RENDER_PRINTABLE,
			  err));
	PT_REQUIRE(err, ours.style <= PMUTRACE_RENDER_JSON && !ours.reserved);
	if (!PT_HAVE_TRACEEVENT && ours.style == PMUTRACE_RENDER_TEXT) {
		pt_error_set(err, PMUTRACE_E_UNSUPPORTED, 0, -1,
			     "print formats are unsupported: this build lacks libtraceevent");
		pt_error_hint(err, "ask for raw fields or JSON");
		return PMUTRACE_E_UNSUPPORTED;
	}

	struct pmutrace_renderer *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	made->reader = pt_reader_ref(reader);
	made->options = ours;
	pt_vec_for_each (buffer, &reader->buffers)
		made->buffer_width =
			PT_MAX(made->buffer_width, strnlen(buffer->name, PT_MAX_SHOWN_NAME));

	int rc = ours.names && has_user_code(reader) ?
			 pmutrace_symbolizer_open_reader(reader, ours.names, &made->symbolizer,
							 err) :
			 0;

	if (rc) {
		pmutrace_renderer_free(made);
		return rc;
	}
	*renderer = made;
	return 0;
}

PT_EXPORT void pmutrace_renderer_free(struct pmutrace_renderer *renderer)
{
	if (!renderer)
		return;
	pt_printer_free(renderer->printer);
	pmutrace_symbolizer_free(renderer->symbolizer);
	pt_vec_free(&renderer->frames);
	pt_text_free(&renderer->unescaped);
	pt_text_free(&renderer->out);
	pt_vec_free(&renderer->events);
	pt_map_free(&renderer->event_index);
	pt_arena_free(&renderer->arena);
	pmutrace_reader_free(renderer->reader);
	free(renderer);
}
