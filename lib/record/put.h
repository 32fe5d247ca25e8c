/* SPDX-License-Identifier: MIT */
/* Appending integers in either byte order: the reverse of a cursor. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"

#define PT_DEFINE_PUT(bits)                                                                    \
	static inline void pt_put##bits(struct pt_text *text, uint##bits##_t value, bool swap) \
	{                                                                                      \
		pt_store##bits(&value, value, swap);                                           \
		pt_text_add(text, &value, sizeof(value));                                      \
	}
PT_DEFINE_PUT(16)
PT_DEFINE_PUT(32)
PT_DEFINE_PUT(64)

/* With its NUL. */
static inline void pt_put_string(struct pt_text *text, const char *string)
{
	pt_text_add(text, string, strlen(string) + 1);
}
