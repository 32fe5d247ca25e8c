// SPDX-License-Identifier: MIT
#include "codec/json.h"

#include <math.h>

#include "base/ascii.h"

#define NUMBER_ROOM 24 /* a comma, a sign, 20 digits and a point */

static void begin_value(struct pt_json *json)
{
	if (json->after_value)
		pt_text_putc(json->text, ',');
	json->after_value = true;
}

void pt_json_open(struct pt_json *json, char bracket)
{
	begin_value(json);
	pt_text_putc(json->text, bracket);
	json->after_value = false;
}

void pt_json_close(struct pt_json *json, char bracket)
{
	pt_text_putc(json->text, bracket);
	json->after_value = true;
}

void pt_json_key(struct pt_json *json, const char *key)
{
	pt_json_string(json, key);
	pt_text_putc(json->text, ':');
	json->after_value = false;
}

void pt_json_newline(struct pt_json *json)
{
	pt_text_putc(json->text, '\n');
	json->after_value = false;
}

static void escape(struct pt_text *text, uint32_t code)
{
	static const char letters[] = {
		['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't',
	};

	if (code < sizeof(letters) && letters[code])
		pt_text_add(text, (char[]){ '\\', letters[code] }, 2);
	else
		pt_text_printf(text, "\\u%04x", code);
}

void pt_json_bytes(struct pt_json *json, const void *bytes, size_t size)
{
	const uint8_t *from = bytes;
	size_t start = 0;

	begin_value(json);
	pt_text_putc(json->text, '"');
	for (size_t at = 0; at < size;) {
		uint8_t byte = from[at];

		if (pt_likely(byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\')) {
			at++;
			continue;
		}

		size_t length = pt_utf8_length(from + at, size - at);

		if (length > 1 && pt_is_printable(pt_utf8_decode(from + at, length))) {
			at += length;
			continue;
		}
		pt_text_add(json->text, from + start, at - start);
		if (length)
			escape(json->text, pt_utf8_decode(from + at, length));
		else
			pt_text_puts(json->text, PT_UTF8_REPLACEMENT);
		start = at += PT_MAX(length, 1);
	}
	if (start < size)
		pt_text_add(json->text, from + start, size - start);
	pt_text_putc(json->text, '"');
}

void pt_json_string(struct pt_json *json, const char *string)
{
	pt_json_bytes(json, string, strlen(string));
}

static inline void number(struct pt_json *json, bool negative, uint64_t value,
			  unsigned int decimals)
{
	/* Twice the room, so that the copy can have a constant size. */
	char digits[2 * NUMBER_ROOM] = { 0 }, *end = digits + NUMBER_ROOM, *at = end;
	struct pt_text *text = json->text;

	for (; decimals; decimals--, value /= 10)
		if (at != end || value % 10)
			*--at = (char)('0' + value % 10);
	if (at != end)
		*--at = '.';
	do
		*--at = (char)('0' + value % 10);
	while (value /= 10);
	if (negative)
		*--at = '-';
	if (json->after_value)
		*--at = ',';
	json->after_value = true;
	if (!pt_text_reserve(text, NUMBER_ROOM))
		return;
	memcpy(text->data + text->size, at, NUMBER_ROOM);
	text->size += end - at;
	text->data[text->size] = '\0';
}

void pt_json_u64(struct pt_json *json, uint64_t value)
{
	number(json, false, value, 0);
}

void pt_json_i64(struct pt_json *json, int64_t value)
{
	number(json, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

void pt_json_fixed(struct pt_json *json, int64_t value, unsigned int decimals)
{
	number(json, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, decimals);
}

void pt_json_double(struct pt_json *json, double value)
{
	char buffer[PT_DOUBLE_TEXT];

	pt_json_raw(json, isfinite(value) ? pt_format_double(buffer, value) : "null");
}

void pt_json_raw(struct pt_json *json, const char *literal)
{
	begin_value(json);
	pt_text_puts(json->text, literal);
}
