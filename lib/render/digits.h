/* SPDX-License-Identifier: MIT */
/* Numbers written straight into room that the caller reserved. Each returns the new end. */
#pragma once

#include <string.h>

#include "base/util.h"

#define PT_DIGITS_ROOM 24

static inline unsigned int pt_decimal_length(uint64_t value)
{
	unsigned int length = 1;

	for (; value >= 10000; value /= 10000)
		length += 4;
	return length + (value >= 10) + (value >= 100) + (value >= 1000);
}

/* Exactly that many digits. */
static inline char *pt_put_digits(char *to, uint64_t value, unsigned int length)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";
	char *at = to + length;

	for (; at - to >= 2; value /= 100)
		memcpy(at -= 2, &pairs[value % 100 * 2], 2);
	if (at > to)
		*to = '0' + value;
	return to + length;
}

static inline char *pt_put_unsigned(char *to, uint64_t value)
{
	return pt_put_digits(to, value, pt_decimal_length(value));
}

static inline char *pt_put_signed(char *to, int64_t value)
{
	*to = '-';
	return pt_put_unsigned(to + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static inline char *pt_put_hex_digits(char *to, uint64_t value, unsigned int length)
{
	for (unsigned int i = length; i--; value >>= 4)
		to[i] = "0123456789abcdef"[value & 15];
	return to + length;
}

/* With 0x before it. */
static inline char *pt_put_hex(char *to, uint64_t value)
{
	*to++ = '0';
	*to++ = 'x';
	return pt_put_hex_digits(to, value, (67 - __builtin_clzll(value | 1)) / 4);
}

static inline char *pt_put_bytes(char *to, const void *bytes, size_t size)
{
	return (char *)memcpy(to, bytes, size) + size;
}
#define pt_put_literal(to, literal) pt_put_bytes(to, literal, sizeof(literal) - 1)
