// SPDX-License-Identifier: MIT
/* Rust's v0 symbols, printed as the compiler does but without the crates' hashes. */
#include <inttypes.h>

#include "base/ascii.h"
#include "symbol/demangle.h"

#define MAX_DEPTH 100
#define MAX_STEPS 100000
#define MAX_IDENTIFIER 128 /* characters, for one that is not ASCII */

struct parser {
	const char *symbol; /* after "_R", which is where back references count from */
	size_t at, length;
	struct pt_text *text;
	unsigned int depth, steps, muted;
	uint64_t lifetimes; /* bound by the enclosing "for<…>"s */
	bool failed;
};

struct identifier {
	const char *bytes;
	size_t length;
	bool punycode;
};

static void path(struct parser *p, bool in_value);
static void type(struct parser *p);

static char next(struct parser *p)
{
	p->failed |= p->at >= p->length;
	return p->failed ? '\0' : p->symbol[p->at++];
}

static bool eat(struct parser *p, char c)
{
	bool found = !p->failed && p->symbol[p->at] == c;

	p->at += found;
	return found;
}

static PT_PRINTF(2, 3) void say(struct parser *p, const char *fmt, ...)
{
	va_list args;

	if (p->muted || p->failed)
		return;
	va_start(args, fmt);
	pt_text_vprintf(p->text, fmt, args);
	va_end(args);
	p->failed |= p->text->size > PT_MAX_DEMANGLED;
}

/* Call before each item of a list that ends with 'E'. */
static bool more(struct parser *p, int index, const char *separator)
{
	if (p->failed || eat(p, 'E'))
		return false;
	say(p, "%s", index ? separator : "");
	return true;
}

static bool enter(struct parser *p)
{
	p->failed |= ++p->depth > MAX_DEPTH || ++p->steps > MAX_STEPS;
	return !p->failed;
}

static uint64_t base62(struct parser *p)
{
	static const char digits[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	uint64_t value = 0;

	if (eat(p, '_'))
		return 0;
	while (!p->failed && !eat(p, '_')) {
		const char *digit = strchr(digits, next(p));

		p->failed |= !digit;
		value = value * 62 + (digit ? digit - digits : 0);
	}
	return value + 1;
}

static uint64_t tagged(struct parser *p, char tag)
{
	return eat(p, tag) ? base62(p) + 1 : 0;
}

/* After a 'B': go to where it points, and return where to come back to. */
static size_t follow(struct parser *p)
{
	size_t tag = p->at - 1;
	uint64_t target = base62(p);
	size_t back = p->at;

	p->failed |= target >= tag;
	if (!p->failed)
		p->at = target;
	return back;
}

static struct identifier identifier(struct parser *p)
{
	struct identifier name = { .bytes = "", .punycode = eat(p, 'u') };
	uint64_t length = 0;

	if (!eat(p, '0')) {
		const char *end = pt_scan_u64(p->symbol + p->at, 10, &length);

		p->failed |= !end;
		p->at = end ? (size_t)(end - p->symbol) : p->at;
	}
	eat(p, '_');
	p->failed |= length > p->length - p->at;
	if (!p->failed) {
		name.bytes = p->symbol + p->at;
		name.length = length;
		p->at += length;
	}
	return name;
}

/* RFC 3492, with '_' in place of '-'. Returns the number of characters, or 0 if it is bad. */
static size_t punycode(struct identifier name, uint32_t codes[MAX_IDENTIFIER])
{
	const char *end = name.bytes + name.length, *mark = memrchr(name.bytes, '_', name.length);
	size_t count = mark ? mark - name.bytes : 0;
	uint64_t code = 128, place = 0, bias = 72, damp = 700;

	if (name.length > MAX_IDENTIFIER)
		return 0;
	for (size_t i = 0; i < count; i++)
		codes[i] = (unsigned char)name.bytes[i];
	for (const char *at = mark ? mark + 1 : name.bytes; at < end; damp = 2) {
		uint64_t delta = 0, weight = 1, k;

		for (k = 36;; k += 36) {
			if (at == end || weight > UINT32_MAX)
				return 0;

			uint64_t digit = (uint8_t)(pt_is_digit(*at) ? *at - '0' + 26 : *at - 'a');
			uint64_t least = k <= bias ? 1 : PT_MIN(k - bias, 26);

			at++;
			delta += digit * weight;
			if (digit < least)
				break;
			weight *= 36 - least;
		}
		count++;
		code += (place + delta) / count;
		place = (place + delta) % count;
		memmove(codes + place + 1, codes + place, (count - 1 - place) * sizeof(*codes));
		codes[place++] = PT_MIN(code, UINT32_MAX);

		delta /= damp;
		delta += delta / count;
		for (k = 0; delta > 455; k += 36)
			delta /= 35;
		bias = k + 36 * delta / (delta + 38);
	}
	return count;
}

static void say_identifier(struct parser *p, struct identifier name)
{
	uint32_t codes[MAX_IDENTIFIER];

	if (!name.punycode || p->muted) {
		say(p, "%.*s", (int)name.length, name.bytes);
		return;
	}

	size_t count = punycode(name, codes);

	p->failed |= !count;
	for (size_t i = 0; i < count; i++)
		p->failed |= !pt_demangle_put_code(p->text, codes[i]);
}

static void say_lifetime(struct parser *p, uint64_t index)
{
	uint64_t depth = p->lifetimes - index;

	p->failed |= index > p->lifetimes;
	if (!index)
		say(p, "'_");
	else if (depth < 26)
		say(p, "'%c", (int)('a' + depth));
	else
		say(p, "'_%" PRIu64, depth);
}

static void binder(struct parser *p)
{
	uint64_t count = tagged(p, 'G');

	p->failed |= count > MAX_DEPTH;
	for (uint64_t i = 0; i < count && !p->failed; i++) {
		say(p, i ? ", " : "for<");
		p->lifetimes++;
		say_lifetime(p, 1);
	}
	say(p, "%s", count ? "> " : "");
}

static void constant(struct parser *p)
{
	char kind = enter(p) ? next(p) : '\0';

	if (kind == 'B') {
		size_t back = follow(p);

		constant(p);
		p->at = back;
	} else if (kind == 'p') {
		say(p, "_");
	} else if (kind && strchr("abchijlmnostxy", kind)) {
		const char *sign = eat(p, 'n') ? "-" : "", *digits = p->symbol + p->at;
		int length = strspn(digits, "0123456789abcdef");
		uint64_t value = 0;

		if (length && !pt_scan_u64(digits, 16, &value))
			say(p, "%s0x%.*s", sign, length, digits);
		else if (kind == 'b')
			say(p, "%s", value ? "true" : "false");
		else if (kind == 'c' && value >= ' ' && value < 0x7f)
			say(p, "'%c'", (int)value);
		else if (kind == 'c')
			say(p, "'\\u{%" PRIx64 "}'", value);
		else
			say(p, "%s%" PRIu64, sign, value);
		p->at += length;
		p->failed |= !eat(p, '_');
	} else {
		p->failed = true;
	}
	p->depth--;
}

/* Leaves the list open. */
static void generic_arguments(struct parser *p)
{
	say(p, "<");
	for (int i = 0; more(p, i, ", "); i++) {
		if (eat(p, 'L'))
			say_lifetime(p, base62(p));
		else if (eat(p, 'K'))
			constant(p);
		else
			type(p);
	}
}

static void nested_path(struct parser *p, bool in_value)
{
	char space = next(p);

	path(p, in_value);

	uint64_t which = tagged(p, 's');
	struct identifier name = identifier(p);

	if (space < 'A' || space > 'Z') {
		say(p, "%s", name.length ? "::" : "");
		say_identifier(p, name);
		return;
	}
	if (space == 'C' || space == 'S')
		say(p, "::{%s", space == 'C' ? "closure" : "shim");
	else
		say(p, "::{%c", space);
	say(p, "%s", name.length ? ":" : "");
	say_identifier(p, name);
	say(p, "#%" PRIu64 "}", which);
}

static void path(struct parser *p, bool in_value)
{
	char kind = enter(p) ? next(p) : '\0';

	if (kind == 'C') {
		tagged(p, 's');
		say_identifier(p, identifier(p));
	} else if (kind == 'N') {
		nested_path(p, in_value);
	} else if (kind == 'M' || kind == 'X' || kind == 'Y') {
		/* Where the impl stands is not part of the name. */
		if (kind != 'Y') {
			tagged(p, 's');
			p->muted++;
			path(p, false);
			p->muted--;
		}
		say(p, "<");
		type(p);
		if (kind != 'M') {
			say(p, " as ");
			path(p, false);
		}
		say(p, ">");
	} else if (kind == 'I') {
		path(p, in_value);
		say(p, "%s", in_value ? "::" : "");
		generic_arguments(p);
		say(p, ">");
	} else if (kind == 'B') {
		size_t back = follow(p);

		path(p, in_value);
		p->at = back;
	} else {
		p->failed = true;
	}
	p->depth--;
}

/* A trait's path. True if its arguments are left open for the associated types. */
static bool open_trait(struct parser *p)
{
	bool open = false;

	if (enter(p) && eat(p, 'B')) {
		size_t back = follow(p);

		open = open_trait(p);
		p->at = back;
	} else {
		open = eat(p, 'I');
		path(p, false);
		if (open)
			generic_arguments(p);
	}
	p->depth--;
	return open;
}

static void dyn_type(struct parser *p)
{
	uint64_t outer = p->lifetimes, lifetime;

	say(p, "dyn ");
	binder(p);
	for (int i = 0; more(p, i, " + "); i++) {
		bool open = open_trait(p);

		for (; eat(p, 'p'); open = true) {
			say(p, "%s", open ? ", " : "<");
			say_identifier(p, identifier(p));
			say(p, " = ");
			type(p);
		}
		say(p, "%s", open ? ">" : "");
	}
	p->lifetimes = outer;
	p->failed |= !eat(p, 'L');
	if ((lifetime = base62(p))) {
		say(p, " + ");
		say_lifetime(p, lifetime);
	}
}

static void function_type(struct parser *p)
{
	uint64_t outer = p->lifetimes;

	binder(p);
	say(p, "%s", eat(p, 'U') ? "unsafe " : "");
	if (eat(p, 'K')) {
		struct identifier abi = eat(p, 'C') ? (struct identifier){ "C", 1 } : identifier(p);

		say(p, "extern \"");
		for (size_t i = 0; i < abi.length; i++)
			say(p, "%c", abi.bytes[i] == '_' ? '-' : abi.bytes[i]);
		say(p, "\" ");
	}
	say(p, "fn(");
	for (int i = 0; more(p, i, ", "); i++)
		type(p);
	say(p, ")");
	if (!eat(p, 'u')) {
		say(p, " -> ");
		type(p);
	}
	p->lifetimes = outer;
}

static void reference_type(struct parser *p, bool is_mutable)
{
	uint64_t lifetime = eat(p, 'L') ? base62(p) : 0;

	say(p, "&");
	if (lifetime) {
		say_lifetime(p, lifetime);
		say(p, " ");
	}
	say(p, "%s", is_mutable ? "mut " : "");
	type(p);
}

static void type(struct parser *p)
{
	static const char basic[26][6] = { "i8",   "bool",  "char",  "f64", "str", "f32", "",
					   "u8",   "isize", "usize", "",    "i32", "u32", "i128",
					   "u128", "_",	    "",	     "",    "i16", "u16", "()",
					   "...",  "",	    "i64",   "u64", "!" };
	char kind = enter(p) ? next(p) : '\0';
	int count = 0;

	if (kind >= 'a' && kind <= 'z') {
		p->failed |= !basic[kind - 'a'][0];
		say(p, "%s", basic[kind - 'a']);
	} else if (kind == 'R' || kind == 'Q') {
		reference_type(p, kind == 'Q');
	} else if (kind == 'P' || kind == 'O') {
		say(p, "*%s ", kind == 'P' ? "const" : "mut");
		type(p);
	} else if (kind == 'A' || kind == 'S') {
		say(p, "[");
		type(p);
		if (kind == 'A') {
			say(p, "; ");
			constant(p);
		}
		say(p, "]");
	} else if (kind == 'T') {
		say(p, "(");
		for (; more(p, count, ", "); count++)
			type(p);
		say(p, "%s)", count == 1 ? "," : "");
	} else if (kind == 'F') {
		function_type(p);
	} else if (kind == 'D') {
		dyn_type(p);
	} else if (kind == 'B') {
		size_t back = follow(p);

		type(p);
		p->at = back;
	} else if (kind) {
		p->at--;
		path(p, false);
	}
	p->depth--;
}

bool pt_demangle_rust_v0(const char *symbol, struct pt_text *text)
{
	struct parser p = { .symbol = pt_skip_prefix(symbol, "_R"), .text = text };

	if (!p.symbol)
		return false;
	p.length = strcspn(p.symbol, ".$");
	path(&p, true);
	/* The crate that made this instance may follow. */
	p.muted++;
	if (p.at < p.length)
		path(&p, false);
	return !p.failed && p.at == p.length;
}
