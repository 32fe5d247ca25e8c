// SPDX-License-Identifier: MIT
#include "base/printable.h"

#include <pmutrace/table.h>

#define LONGEST_ESCAPE 4

size_t pt_utf8_length(const void *bytes, size_t size)
{
	const uint8_t *at = bytes;

	if (at[0] < 0x80)
		return 1;

	size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
	/* The second byte's range rules out overlong forms, surrogates and all past U+10FFFF. */
	uint8_t low = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
	uint8_t high = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;

	if (at[0] < 0xc2 || at[0] > 0xf4 || size < length || at[1] < low || at[1] > high)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((at[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

void pt_utf8_add(struct pt_text *text, const void *bytes, size_t size)
{
	const char *from = bytes;
	size_t start = 0;

	for (size_t at = 0; at < size;) {
		size_t length = pt_likely((uint8_t)from[at] < 0x80) ?
					1 :
					pt_utf8_length(from + at, size - at);

		if (length) {
			at += length;
			continue;
		}
		pt_text_add(text, from + start, at - start);
		pt_text_puts(text, PT_UTF8_REPLACEMENT);
		start = ++at;
	}
	if (start < size)
		pt_text_add(text, from + start, size - start);
}

uint32_t pt_utf8_decode(const void *bytes, size_t length)
{
	const uint8_t *at = bytes;
	uint32_t code = length == 1 ? at[0] : at[0] & 0x7f >> length;

	for (size_t i = 1; i < length; i++)
		code = code << 6 | (at[i] & 0x3f);
	return code;
}

bool pt_is_printable(uint32_t code)
{
	bool controls = code < ' ' || (code >= 0x7f && code <= 0x9f);
	/* The line and paragraph separators, then the embeddings, overrides and isolates. */
	bool rearranges = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	return !controls && !rearranges;
}

size_t pt_printable_span(const void *bytes, size_t size)
{
	const uint8_t *from = bytes;
	size_t at = 0;

	while (at < size) {
		if (pt_likely(from[at] >= ' ' && from[at] < 0x7f)) {
			at++;
			continue;
		}

		size_t length = pt_utf8_length(from + at, size - at);

		if (!length || !pt_is_printable(pt_utf8_decode(from + at, length)))
			break;
		at += length;
	}
	return at;
}

/* Returns the escape's length. */
static size_t escape(char to[LONGEST_ESCAPE], uint8_t byte)
{
	to[0] = '\\';
	to[1] = byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte == '\t' ? 't' : 'x';
	to[2] = "0123456789abcdef"[byte >> 4];
	to[3] = "0123456789abcdef"[byte & 15];
	return to[1] == 'x' ? 4 : 2;
}

void pt_printable_add(struct pt_text *text, const void *bytes, size_t size)
{
	const char *from = bytes;
	char escaped[LONGEST_ESCAPE];

	for (;;) {
		size_t span = pt_printable_span(from, size);

		pt_text_add(text, from, span);
		if (span == size)
			return;
		pt_text_add(text, escaped, escape(escaped, from[span]));
		from += span + 1;
		size -= span + 1;
	}
}

/* The main blocks of combining marks, and of East Asian characters and emoji. */
static size_t character_width(uint32_t code)
{
	static const struct {
		uint32_t first, last, width;
	} blocks[] = {
		{ 0x300, 0x36f, 0 },	 { 0x1100, 0x115f, 2 }, { 0x200b, 0x200f, 0 },
		{ 0x2e80, 0xa4cf, 2 },	 { 0xac00, 0xd7a3, 2 }, { 0xf900, 0xfaff, 2 },
		{ 0xfe00, 0xfe0f, 0 },	 { 0xff01, 0xff60, 2 }, { 0x1f300, 0x1faff, 2 },
		{ 0x20000, 0x3fffd, 2 },
	};

	for (size_t i = 0; i < PT_COUNT(blocks) && code >= blocks[i].first; i++)
		if (code <= blocks[i].last)
			return blocks[i].width;
	return 1;
}

size_t pt_printable_width(const char *bytes, size_t size)
{
	size_t width = 0;

	for (size_t at = 0; at < size;) {
		size_t length = pt_utf8_length(bytes + at, size - at);

		width += length > 1 ? character_width(pt_utf8_decode(bytes + at, length)) : 1;
		at += PT_MAX(length, 1);
	}
	return width;
}

PT_EXPORT size_t pmutrace_printable(const char *bytes, size_t size, char *buffer, size_t capacity)
{
	size_t total = 0, stored = 0;

	for (size_t at = 0; bytes && at < size;) {
		char escaped[LONGEST_ESCAPE];
		size_t taken = pt_utf8_length(bytes + at, size - at);
		bool plain = taken && pt_is_printable(pt_utf8_decode(bytes + at, taken));
		size_t length = plain ? taken : escape(escaped, bytes[at]);

		if (buffer && total + length < capacity) {
			memcpy(buffer + total, plain ? bytes + at : escaped, length);
			stored = total + length;
		}
		total += length;
		at += plain ? taken : 1;
	}
	if (buffer && capacity)
		buffer[stored] = '\0';
	return total;
}
