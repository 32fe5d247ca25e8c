// SPDX-License-Identifier: MIT
#include "table/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define DOUBLE_ROOM 340 /* a sign, 309 digits, a locale's decimal point and the decimals */

static void add_digits(struct pt_text *text, const char *digits, size_t count, bool grouped)
{
	for (size_t i = 0; i < count; i++) {
		if (grouped && i && (count - i) % 3 == 0)
			pt_text_putc(text, ',');
		pt_text_putc(text, digits[i]);
	}
}

void pt_number_fixed(struct pt_text *text, double value, int decimals, bool grouped)
{
	char buffer[DOUBLE_ROOM];
	int length = snprintf(buffer, sizeof(buffer), "%.*f", decimals, fabs(value));

	if (value < 0)
		pt_text_putc(text, '-');
	if (!isfinite(value)) {
		pt_text_puts(text, buffer);
		return;
	}
	/* The digits are taken from either side of the locale's decimal point. */
	add_digits(text, buffer, strspn(buffer, "0123456789"), grouped);
	if (decimals)
		pt_text_printf(text, ".%s", buffer + length - decimals);
}

void pt_number_grouped(struct pt_text *text, uint64_t value)
{
	char buffer[24];

	add_digits(text, buffer, snprintf(buffer, sizeof(buffer), "%" PRIu64, value), true);
}

static void add_scaled(struct pt_text *text, double value, double step, const char *const *units)
{
	bool whole = value == floor(value);

	for (; value >= 999.5 && units[1]; units++, whole = false)
		value /= step;
	pt_number_fixed(text, value, whole || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, true);
	pt_text_printf(text, " %s", *units);
}

void pt_number_duration(struct pt_text *text, double ns)
{
	add_scaled(text, ns, 1000, (const char *[]){ "ns", "us", "ms", "s", NULL });
}

void pt_number_bytes(struct pt_text *text, double bytes)
{
	add_scaled(text, bytes, 1024, (const char *[]){ "B", "KiB", "MiB", "GiB", "TiB", NULL });
}

void pt_number_hex(struct pt_text *text, const void *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	for (const uint8_t *at = bytes; size; at++, size--)
		pt_text_add(text, (char[]){ digits[*at >> 4], digits[*at & 15] }, 2);
}
