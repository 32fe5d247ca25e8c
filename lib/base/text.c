// SPDX-License-Identifier: MIT
#include "base/text.h"

#include <stdio.h>

static bool give_up(struct pt_text *text)
{
	/* With no room left, the inline check sends every later addition here. */
	text->capacity = text->size;
	text->failed = true;
	return false;
}

bool pt_text_grow(struct pt_text *text, size_t more)
{
	if (text->failed || more > SIZE_MAX / 4 - text->size)
		return give_up(text);

	size_t capacity = PT_MAX(text->size + more + 1, PT_MAX(text->capacity * 2, 128));
	char *data = realloc(text->data, capacity);

	if (!data)
		return give_up(text);
	data[text->size] = '\0';
	text->data = data;
	text->capacity = capacity;
	return true;
}

void pt_text_vprintf(struct pt_text *text, const char *fmt, va_list args)
{
	size_t wanted = 0;

	while (pt_text_reserve(text, wanted)) {
		size_t room = text->capacity - text->size;
		va_list copy;

		va_copy(copy, args);
		int length = vsnprintf(text->data + text->size, room, fmt, copy);
		va_end(copy);
		if (length >= 0 && (size_t)length < room) {
			text->size += length;
			return;
		}
		text->data[text->size] = '\0';
		wanted = length < 0 ? SIZE_MAX : (size_t)length;
	}
}

void pt_text_printf(struct pt_text *text, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	pt_text_vprintf(text, fmt, args);
	va_end(args);
}

void pt_text_clear(struct pt_text *text)
{
	if (text->failed)
		pt_text_free(text);
	text->size = 0;
	if (text->data)
		text->data[0] = '\0';
}

char *pt_text_take(struct pt_text *text)
{
	char *data = NULL;

	if (!text->failed && pt_text_reserve(text, 0))
		data = pt_take(text->data);
	pt_text_free(text);
	return data;
}

void pt_text_free(struct pt_text *text)
{
	free(text->data);
	*text = (struct pt_text){ 0 };
}

char *pt_format(const char *fmt, ...)
{
	struct pt_text text = { 0 };
	va_list args;

	va_start(args, fmt);
	pt_text_vprintf(&text, fmt, args);
	va_end(args);
	return pt_text_take(&text);
}
