// SPDX-License-Identifier: MIT
#include "base/ascii.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

int pt_ncasecmp(const char *a, const char *b, size_t limit)
{
	for (size_t i = 0; i < limit; i++) {
		int difference = (unsigned char)pt_lower(a[i]) - (unsigned char)pt_lower(b[i]);

		if (difference || !a[i])
			return difference;
	}
	return 0;
}

int pt_casecmp(const char *a, const char *b)
{
	return pt_ncasecmp(a, b, SIZE_MAX);
}

const char *pt_skip_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) ? NULL : text + length;
}

/* If the pattern's first element matches c, return the rest of the pattern. */
static const char *match_one(const char *pattern, char c, bool ignore_case)
{
	char other = ignore_case && pt_is_alpha(c) ? c ^ 0x20 : c;
	bool negated = pattern[0] == '[' && (pattern[1] == '!' || pattern[1] == '^');
	const char *set = pattern + 1 + negated;
	const char *end = pattern[0] == '[' && *set ? strchr(set + 1, ']') : NULL;
	bool found = false;

	if (!end)
		return *pattern == '?' || *pattern == c || *pattern == other ? pattern + 1 : NULL;
	for (; set < end; set++) {
		char low = *set;

		if (set[1] == '-' && set + 2 < end)
			set += 2;
		found |= (c >= low && c <= *set) || (other >= low && other <= *set);
	}
	return found != negated ? end + 1 : NULL;
}

/* Only the last star is ever retried, so the time is at most the product of the lengths. */
bool pt_glob(const char *pattern, const char *text, bool ignore_case)
{
	const char *after_star = NULL, *retry = NULL;

	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = text;
		} else if ((pattern = match_one(pattern, *text, ignore_case))) {
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

const char *pt_scan_u64(const char *text, unsigned int base, uint64_t *value)
{
	uint64_t sum = 0;
	const char *at;
	int digit;

	if ((!base || base == 16) && text[0] == '0' && pt_lower(text[1]) == 'x' &&
	    pt_hex_digit(text[2]) >= 0) {
		base = 16;
		text += 2;
	} else if (!base) {
		base = 10;
	}
	for (at = text; (digit = pt_hex_digit(*at)) >= 0 && (unsigned int)digit < base; at++)
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, (unsigned int)digit, &sum))
			return NULL;
	if (at == text)
		return NULL;
	*value = sum;
	return at;
}

bool pt_parse_u64(const char *text, unsigned int base, uint64_t *value)
{
	uint64_t parsed;
	const char *end = pt_scan_u64(text, base, &parsed);

	if (!end || *end)
		return false;
	*value = parsed;
	return true;
}

/* glibc and musl both return a static object for the C locale, so this cannot fail. */
static locale_t c_locale(void)
{
	return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

const char *pt_scan_double(const char *text, double *value)
{
	const char *digits = text + (*text == '-' || *text == '+');
	char *end;

	/* strtod() would also take spaces, "inf" and "nan". */
	if (!pt_is_digit(digits[*digits == '.']))
		return NULL;

	locale_t locale = c_locale();
	double parsed = strtod_l(text, &end, locale);

	freelocale(locale);
	if (!isfinite(parsed))
		return NULL;
	*value = parsed;
	return end;
}

char *pt_format_double(char buffer[PT_DOUBLE_TEXT], double value)
{
	locale_t locale = c_locale();
	locale_t callers = uselocale(locale);

	for (int digits = 15; digits <= 17; digits++) {
		snprintf(buffer, PT_DOUBLE_TEXT, "%.*g", digits, value);
		if (strtod(buffer, NULL) == value)
			break;
	}
	uselocale(callers);
	freelocale(locale);
	return buffer;
}
