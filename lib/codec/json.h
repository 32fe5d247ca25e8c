/* SPDX-License-Identifier: MIT */
/* Writing compact JSON onto a text, which the caller may empty at any point. */
#pragma once

#include "base/printable.h"

/* Start with { &text }. Commas are added as needed; a failed allocation shows in the text. */
struct pt_json {
	struct pt_text *text;
	bool after_value;
};

/* bracket is '{' or '[' to open, and '}' or ']' to close. */
void pt_json_open(struct pt_json *json, char bracket);
void pt_json_close(struct pt_json *json, char bracket);
void pt_json_key(struct pt_json *json, const char *key);
/* End a line of JSON lines. */
void pt_json_newline(struct pt_json *json);

/* Any bytes give a string that is safe on a terminal. Those that are not UTF-8 become U+FFFD. */
void pt_json_bytes(struct pt_json *json, const void *bytes, size_t size);
void pt_json_string(struct pt_json *json, const char *string);
void pt_json_u64(struct pt_json *json, uint64_t value);
void pt_json_i64(struct pt_json *json, int64_t value);
/* value / 10^decimals, exactly and with no trailing zeros. decimals is at most 18. */
void pt_json_fixed(struct pt_json *json, int64_t value, unsigned int decimals);
/* NaN and the infinities become null. */
void pt_json_double(struct pt_json *json, double value);
/* Text that is JSON already: a value such as null or true, or "key":value members. */
void pt_json_raw(struct pt_json *json, const char *literal);
