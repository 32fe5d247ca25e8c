/* SPDX-License-Identifier: MIT */
/* UTF-8, and names from outside made safe for a terminal. */
#pragma once

#include "base/text.h"

/* The length of the well-formed UTF-8 character that starts the bytes, or 0. size is not 0. */
size_t pt_utf8_length(const void *bytes, size_t size);
/* The code point of a well-formed character of that length. */
uint32_t pt_utf8_decode(const void *bytes, size_t length);
#define PT_UTF8_REPLACEMENT "\xef\xbf\xbd"
/* Append bytes, with U+FFFD for each one that is not UTF-8. */
void pt_utf8_add(struct pt_text *text, const void *bytes, size_t size);

/* False for a control character, and for one that breaks or reorders a line. */
bool pt_is_printable(uint32_t code);
/* How many of the first bytes need no escape. It is size for nearly every name. */
size_t pt_printable_span(const void *bytes, size_t size);
/* Append bytes, with the escapes that pmutrace_printable() describes. At most four for each. */
void pt_printable_add(struct pt_text *text, const void *bytes, size_t size);
/* The columns of a terminal that printable UTF-8 takes, whatever the locale. */
size_t pt_printable_width(const char *bytes, size_t size);

static inline void pt_printable_puts(struct pt_text *text, const char *string)
{
	pt_printable_add(text, string, strlen(string));
}
