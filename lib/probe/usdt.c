// SPDX-License-Identifier: MIT
#include "probe/usdt.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/ascii.h"

#define NOTE_TYPE 3
#define NOTE_OWNER "stapsdt"
#define REGISTER_TEXT 8
#define LONGEST_OPERAND 63

bool pt_usdt_next(struct pt_cursor *notes, struct pt_usdt *usdt)
{
	while (pt_cursor_left(notes)) {
		uint64_t owner_size = pt_cursor_u32(notes), size = pt_cursor_u32(notes);
		uint32_t type = pt_cursor_u32(notes);
		const char *owner = pt_cursor_bytes(notes, PT_ROUND_UP(owner_size, 4));
		struct pt_cursor body = pt_cursor_part(notes, PT_ROUND_UP(size, 4));

		usdt->address = pt_cursor_u64(&body);
		usdt->base = pt_cursor_u64(&body);
		usdt->semaphore = pt_cursor_u64(&body);
		usdt->provider = pt_cursor_string(&body);
		usdt->name = pt_cursor_string(&body);
		usdt->arguments = pt_cursor_string(&body);
		if (!body.failed && type == NOTE_TYPE && owner_size == sizeof(NOTE_OWNER) &&
		    !memcmp(owner, NOTE_OWNER, sizeof(NOTE_OWNER)))
			return true;
	}
	return false;
}

/* These give what follows the part that they read, or NULL if it is not there. */

static const char *scan_signed(const char *at, int64_t *value)
{
	bool negative = *at == '-';
	uint64_t size = 0;

	at = pt_scan_u64(at + negative, 0, &size);
	*value = (int64_t)(negative ? -size : size);
	return at;
}

/* tracefs names a whole register, and reads as many of its low bytes as the type has. */
static const char *scan_x86_register(const char *at, char name[REGISTER_TEXT])
{
	static const char *const old[] = { "ax", "bx", "cx", "dx", "si", "di", "bp", "sp" };
	uint64_t number;

	if (*at++ != '%')
		return NULL;
	if (at[0] == 'r' && pt_is_digit(at[1])) {
		at = pt_scan_u64(at + 1, 10, &number);
		if (!at || number < 8 || number > 15)
			return NULL;
		snprintf(name, REGISTER_TEXT, "%%r%d", (int)number);
		return at + (*at && strchr("dwb", *at));
	}
	at += *at == 'r' || *at == 'e';
	for (size_t i = 0; i < PT_COUNT(old); i++) {
		bool low_byte = i < 4 && at[0] == old[i][0] && at[1] == 'l';

		if (!low_byte && !pt_skip_prefix(at, old[i]))
			continue;
		snprintf(name, REGISTER_TEXT, "%%%s", old[i]);
		return at + 2 + (at[2] == 'l');
	}
	return NULL;
}

static const char *scan_arm64_register(const char *at, char name[REGISTER_TEXT])
{
	uint64_t number;

	if (pt_skip_prefix(at, "sp")) {
		snprintf(name, REGISTER_TEXT, "%%sp");
		return at + 2;
	}
	if ((*at != 'x' && *at != 'w') || !(at = pt_scan_u64(at + 1, 10, &number)) || number > 30)
		return NULL;
	snprintf(name, REGISTER_TEXT, "%%x%d", (int)number);
	return at;
}

/* An operand is a constant, a register, or memory at a constant distance from a register. */
struct operand {
	char base[REGISTER_TEXT]; /* empty for a constant */
	int64_t number;
	bool in_memory;
};

static const char *scan_x86(const char *at, struct operand *operand)
{
	if (*at == '$')
		return scan_signed(at + 1, &operand->number);
	if (*at == '%')
		return scan_x86_register(at, operand->base);
	operand->in_memory = true;
	if (*at != '(')
		at = scan_signed(at, &operand->number);
	if (!at || *at != '(' || !(at = scan_x86_register(at + 1, operand->base)))
		return NULL;
	return pt_skip_prefix(at, ")");
}

static const char *scan_arm64(const char *at, struct operand *operand)
{
	if (*at != '[')
		return scan_arm64_register(at, operand->base) ?:
			       scan_signed(at + (*at == '#'), &operand->number);
	operand->in_memory = true;
	at = scan_arm64_register(at + 1, operand->base);
	if (at && *at == ',') {
		at = pt_skip_space(at + 1);
		at = scan_signed(at + (*at == '#'), &operand->number);
	}
	return at ? pt_skip_prefix(at, "]") : NULL;
}

static void translate(unsigned int machine, const char *text, struct pt_usdt_argument *argument)
{
	struct operand operand = { 0 };
	int64_t size = 8;
	/* The oldest notes give no size. That of a float ends with "f". */
	const char *at = strchr(text, '@') ? scan_signed(text, &size) : text;

	if (at && at != text)
		at = pt_skip_prefix(at, "@");
	if (at)
		at = machine == EM_X86_64 ? scan_x86(at, &operand) : scan_arm64(at, &operand);
	if (!at || *at || size < -8 || size > 8 || __builtin_popcount(abs((int)size)) != 1)
		return;
	argument->size = (int)size;
	if (operand.in_memory)
		snprintf(argument->fetch, sizeof(argument->fetch), "%+" PRId64 "(%s)",
			 operand.number, operand.base);
	else if (*operand.base)
		snprintf(argument->fetch, sizeof(argument->fetch), "%s", operand.base);
	else
		snprintf(argument->fetch, sizeof(argument->fetch), "\\%" PRId64, operand.number);
}

size_t pt_usdt_arguments(unsigned int machine, const char *text,
			 struct pt_usdt_argument arguments[PT_USDT_ARGUMENTS])
{
	size_t count = 0;

	for (; *(text = pt_skip_space(text)) && count < PT_USDT_ARGUMENTS; count++) {
		char one[LONGEST_OPERAND + 1] = "";
		size_t length = 0;

		/* A space after a comma is inside an operand, as in "[sp, 8]". */
		while (text[length] && (!pt_is_space(text[length]) || text[length - 1] == ','))
			length++;
		arguments[count] = (struct pt_usdt_argument){ 0 };
		if (length <= LONGEST_OPERAND)
			translate(machine, memcpy(one, text, length), &arguments[count]);
		text += length;
	}
	return count;
}
