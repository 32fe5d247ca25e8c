/* SPDX-License-Identifier: MIT */
/* Writing protocol buffers onto a text. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"

#define PT_VARINT_MAX 10

enum pt_wire {
	PT_WIRE_VARINT = 0,
	PT_WIRE_64_BITS = 1,
	PT_WIRE_BYTES = 2,
};

/* Gives the end of what it stored. */
static inline char *pt_varint_store(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	return at;
}

static inline void pt_proto_varint(struct pt_text *text, uint64_t value)
{
	if (!pt_text_reserve(text, PT_VARINT_MAX))
		return;
	text->size = pt_varint_store(text->data + text->size, value) - text->data;
	text->data[text->size] = '\0';
}

/* It is written even if it is 0. A negative one is given as its 64 bits. */
static inline void pt_proto_number(struct pt_text *text, unsigned int field, uint64_t value)
{
	pt_proto_varint(text, field << 3 | PT_WIRE_VARINT);
	pt_proto_varint(text, value);
}

static inline void pt_proto_double(struct pt_text *text, unsigned int field, double value)
{
	uint64_t bits = pt_load64(&value, PT_HOST_BIG_ENDIAN);

	pt_proto_varint(text, field << 3 | PT_WIRE_64_BITS);
	pt_text_add(text, &bits, sizeof(bits));
}

static inline void pt_proto_bytes(struct pt_text *text, unsigned int field, const void *bytes,
				  size_t size)
{
	pt_proto_varint(text, field << 3 | PT_WIRE_BYTES);
	pt_proto_varint(text, size);
	pt_text_add(text, bytes, size);
}

static inline void pt_proto_string(struct pt_text *text, unsigned int field, const char *string)
{
	pt_proto_bytes(text, field, string, strlen(string));
}

/* Begin a message in a field. Gives where its contents start, for pt_proto_end(). */
static inline size_t pt_proto_begin(struct pt_text *text, unsigned int field)
{
	pt_proto_varint(text, field << 3 | PT_WIRE_BYTES);
	pt_text_putc(text, 0);
	return text->size;
}

/* One byte was left for the length, so a longer message moves. */
static inline void pt_proto_end(struct pt_text *text, size_t start)
{
	char length[PT_VARINT_MAX];
	size_t size = text->size - start, more = pt_varint_store(length, size) - length - 1;

	if (text->failed || (more && !pt_text_reserve(text, more)))
		return;
	if (more)
		memmove(text->data + start + more, text->data + start, size + 1);
	memcpy(text->data + start - 1, length, more + 1);
	text->size += more;
}
