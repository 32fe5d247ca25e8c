// SPDX-License-Identifier: MIT
/* Packets on their way to the output, and the fields of events in them. */
#include <inttypes.h>

#include "export/perfetto/perfetto.h"

#define TRACE_PACKET 1
#define CHUNK (64 * 1024)
#define HIGHEST_ERRNO 4095

size_t pt_packet_begin(struct pt_perfetto *out, uint32_t sequence, uint64_t time)
{
	size_t packet = pt_proto_begin(&out->text, TRACE_PACKET);

	if (time)
		pt_proto_number(&out->text, PT_PACKET_TIME, time);
	pt_proto_number(&out->text, PT_PACKET_SEQUENCE, sequence);
	out->last_written = PT_MAX(out->last_written, time);
	return packet;
}

void pt_packets_flush(struct pt_perfetto *out, bool last)
{
	struct pt_text *text = &out->text;

	pt_perfetto_got(out, !text->failed);
	if (!out->failure && out->gzip)
		pt_gzip_write(out->gzip, out->output, text->data, text->size, last, &out->failure);
	else if (!out->failure)
		pt_output_write(out->output, text->data, text->size, &out->failure);
	pt_text_clear(text);
}

void pt_packet_end(struct pt_perfetto *out, size_t packet)
{
	pt_proto_end(&out->text, packet);
	if (out->text.size >= CHUNK)
		pt_packets_flush(out, false);
}

void pt_put_text_field(struct pt_text *text, const struct pt_field_numbers *numbers,
		       const char *name, struct pt_span value)
{
	size_t field = pt_proto_begin(text, numbers->field);

	pt_proto_string(text, numbers->name, name);
	pt_proto_bytes(text, numbers->text, value.data, value.size);
	pt_proto_end(text, field);
}

/* Events also keep addresses of the kernel in plain unsigned longs. */
static uint64_t load(struct pt_perfetto *out, const struct pt_field *field, const char *at)
{
	uint64_t value = pt_field_load(field, at);

	if (!(field->info.flags & PMUTRACE_FIELD_SIGNED) && value >> 56 == 0xff &&
	    value < (uint64_t)-HIGHEST_ERRNO)
		out->has_pointers = true;
	out->has_pointers |= value && (field->info.flags & PMUTRACE_FIELD_POINTER);
	return value;
}

static struct pt_span array_text(struct pt_perfetto *out, const struct pt_field *field,
				 struct pt_span bytes)
{
	size_t size = field->info.element_size;

	pt_text_clear(&out->scratch);
	for (size_t at = 0; size && at + size <= bytes.size; at += size)
		pt_text_printf(&out->scratch, "%s0x%" PRIx64, at ? " " : "",
			       load(out, field, bytes.data + at) & (UINT64_MAX >> (64 - 8 * size)));
	pt_perfetto_got(out, !out->scratch.failed);
	return (struct pt_span){ out->scratch.data, out->scratch.size };
}

void pt_put_event_fields(struct pt_perfetto *out, struct pt_text *text,
			 const struct pt_field_numbers *numbers,
			 const struct pt_event_format *format, struct pt_span data)
{
	for (uint32_t i = 0; i < format->field_count; i++) {
		const struct pt_field *field = &format->fields[i];
		const struct pmutrace_field_info *info = &field->info;
		struct pt_span bytes;

		if ((info->flags & PMUTRACE_FIELD_COMMON) ||
		    !pt_field_locate(field, data.data, data.size, &bytes))
			continue;
		if (info->type == PMUTRACE_FIELD_STRING) {
			bytes.size = strnlen(bytes.data, bytes.size);
			pt_put_text_field(text, numbers, info->name, bytes);
		} else if (info->type == PMUTRACE_FIELD_ARRAY) {
			pt_put_text_field(text, numbers, info->name, array_text(out, field, bytes));
		} else {
			size_t start = pt_proto_begin(text, numbers->field);

			pt_proto_string(text, numbers->name, info->name);
			pt_proto_number(text,
					info->flags & PMUTRACE_FIELD_SIGNED ?
						numbers->signed_value :
						numbers->unsigned_value,
					load(out, field, bytes.data));
			pt_proto_end(text, start);
		}
	}
}
