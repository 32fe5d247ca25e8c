/* SPDX-License-Identifier: MIT */
/* Characters and numbers, read and written alike in every locale. */
#pragma once

#include "base/util.h"

static inline bool pt_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool pt_is_alpha(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool pt_is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline const char *pt_skip_space(const char *at)
{
	while (pt_is_space(*at))
		at++;
	return at;
}

static inline char pt_lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c | 0x20 : c;
}

/* A hexadecimal digit's value, or -1. */
static inline int pt_hex_digit(char c)
{
	if (pt_is_digit(c))
		return c - '0';
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

int pt_casecmp(const char *a, const char *b);
int pt_ncasecmp(const char *a, const char *b, size_t limit);
/* What follows the prefix, or NULL if the text does not start with it. */
const char *pt_skip_prefix(const char *text, const char *prefix);
/* Match the whole text against a pattern with *, ? and [sets]. */
bool pt_glob(const char *pattern, const char *text, bool ignore_case);

/*
 * The scanners read a number at the start of a string, and return what follows it, or NULL if
 * there is none or it overflows. Base 0 is decimal, or hexadecimal after 0x; never octal.
 */
const char *pt_scan_u64(const char *text, unsigned int base, uint64_t *value);
const char *pt_scan_double(const char *text, double *value);
/* The whole string must be the number. */
bool pt_parse_u64(const char *text, unsigned int base, uint64_t *value);

#define PT_DOUBLE_TEXT 32
/* Short text that reads back as the same value. Returns the buffer. */
char *pt_format_double(char buffer[PT_DOUBLE_TEXT], double value);
