/* SPDX-License-Identifier: MIT */
/* A growing string of bytes. */
#pragma once

#include <stdarg.h>
#include <string.h>

#include "base/util.h"

/*
 * Starts zeroed. A failed allocation sets "failed" and later additions are dropped, so one check
 * at the end is enough. Once data is not NULL, a NUL follows the last byte.
 */
struct pt_text {
	char *data;
	size_t size;
	size_t capacity;
	bool failed;
};

bool pt_text_grow(struct pt_text *text, size_t more);

/* Make room for that many more bytes and the NUL. */
static inline bool pt_text_reserve(struct pt_text *text, size_t more)
{
	return pt_likely(more < text->capacity - text->size) || pt_text_grow(text, more);
}

static inline void pt_text_add(struct pt_text *text, const void *bytes, size_t size)
{
	if (!pt_text_reserve(text, size))
		return;
	if (size)
		memcpy(text->data + text->size, bytes, size);
	text->size += size;
	text->data[text->size] = '\0';
}

static inline void pt_text_puts(struct pt_text *text, const char *string)
{
	pt_text_add(text, string, strlen(string));
}

static inline void pt_text_putc(struct pt_text *text, char c)
{
	pt_text_add(text, &c, 1);
}

/* Not for floating point, which would follow the locale: see pt_format_double(). */
PT_PRINTF(2, 3) void pt_text_printf(struct pt_text *text, const char *fmt, ...);
PT_PRINTF(2, 0) void pt_text_vprintf(struct pt_text *text, const char *fmt, va_list args);

/* Empty it, keeping the memory. */
void pt_text_clear(struct pt_text *text);
/* Hand the string over and leave the text zeroed. NULL if any allocation failed. */
char *pt_text_take(struct pt_text *text);
void pt_text_free(struct pt_text *text);
#define PT_AUTO_TEXT PT_CLEANUP(pt_text_free)

/* A new string, or NULL. */
PT_PRINTF(1, 2) char *pt_format(const char *fmt, ...);
