/* SPDX-License-Identifier: MIT */
/* A bounds-checked reader of bytes in either byte order. Every binary parser uses it. */
#pragma once

#include <string.h>

#include "base/util.h"

#define PT_HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* Unaligned loads and stores. swap says that the data's byte order is not the host's. */
#define PT_DEFINE_ACCESS(bits)                                                       \
	static inline uint##bits##_t pt_load##bits(const void *from, bool swap)      \
	{                                                                            \
		uint##bits##_t value;                                                \
		memcpy(&value, from, sizeof(value));                                 \
		return swap ? __builtin_bswap##bits(value) : value;                  \
	}                                                                            \
	static inline void pt_store##bits(void *to, uint##bits##_t value, bool swap) \
	{                                                                            \
		value = swap ? __builtin_bswap##bits(value) : value;                 \
		memcpy(to, &value, sizeof(value));                                   \
	}
PT_DEFINE_ACCESS(16)
PT_DEFINE_ACCESS(32)
PT_DEFINE_ACCESS(64)

/*
 * A read past the end sets "failed", gives zero or NULL, and leaves the position where it was.
 * Every later read fails too, so a parser checks once, before it acts on what it read.
 */
struct pt_cursor {
	const uint8_t *data;
	size_t size;
	size_t at;
	bool swap;
	bool failed;
};

static inline struct pt_cursor pt_cursor(const void *data, size_t size, bool swap)
{
	return (struct pt_cursor){ .data = data, .size = size, .swap = swap };
}

static inline size_t pt_cursor_left(const struct pt_cursor *cursor)
{
	return cursor->failed ? 0 : cursor->size - cursor->at;
}

static inline const void *pt_cursor_bytes(struct pt_cursor *cursor, uint64_t size)
{
	if (pt_unlikely(cursor->failed || size > cursor->size - cursor->at)) {
		cursor->failed = true;
		return NULL;
	}
	cursor->at += size;
	return cursor->data ? cursor->data + cursor->at - size : NULL;
}

static inline const void *pt_cursor_array(struct pt_cursor *cursor, uint64_t count, size_t each)
{
	uint64_t size;

	return pt_cursor_bytes(cursor,
			       __builtin_mul_overflow(count, each, &size) ? UINT64_MAX : size);
}

static inline uint8_t pt_cursor_u8(struct pt_cursor *cursor)
{
	const uint8_t *bytes = pt_cursor_bytes(cursor, 1);

	return bytes ? *bytes : 0;
}

static inline uint16_t pt_cursor_u16(struct pt_cursor *cursor)
{
	const void *bytes = pt_cursor_bytes(cursor, 2);

	return bytes ? pt_load16(bytes, cursor->swap) : 0;
}

static inline uint32_t pt_cursor_u32(struct pt_cursor *cursor)
{
	const void *bytes = pt_cursor_bytes(cursor, 4);

	return bytes ? pt_load32(bytes, cursor->swap) : 0;
}

static inline uint64_t pt_cursor_u64(struct pt_cursor *cursor)
{
	const void *bytes = pt_cursor_bytes(cursor, 8);

	return bytes ? pt_load64(bytes, cursor->swap) : 0;
}

/* A string that ends with a NUL inside the data; "" on failure. */
static inline const char *pt_cursor_string(struct pt_cursor *cursor)
{
	size_t left = pt_cursor_left(cursor);
	size_t length = left ? strnlen((const char *)cursor->data + cursor->at, left) : 0;
	const char *string = pt_cursor_bytes(cursor, length + 1);

	return string ? string : "";
}

/* The next bytes as a cursor of their own, which has failed if they are not all there. */
static inline struct pt_cursor pt_cursor_part(struct pt_cursor *cursor, uint64_t size)
{
	const void *bytes = pt_cursor_bytes(cursor, size);
	struct pt_cursor part = pt_cursor(bytes, bytes ? size : 0, cursor->swap);

	part.failed = cursor->failed;
	return part;
}
