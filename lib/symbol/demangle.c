// SPDX-License-Identifier: MIT
#include "symbol/demangle.h"

#include <setjmp.h>

#include "base/ascii.h"

#if PT_HAVE_DEMANGLE
/* From libsupc++. Unlike __cxa_demangle() it allocates nothing, so it can be left midway. */
int __gcclibcxx_demangle_callback(const char *symbol, void (*put)(const char *, size_t, void *),
				  void *data);

struct sink {
	struct pt_text *text;
	jmp_buf too_long;
};

static void put(const char *bytes, size_t size, void *data)
{
	struct sink *sink = data;

	pt_text_add(sink->text, bytes, size);
	if (sink->text->size > PT_MAX_DEMANGLED || sink->text->failed)
		longjmp(sink->too_long, 1);
}

static bool demangle_cxx(const char *symbol, struct pt_text *text)
{
	struct sink sink = { .text = text };

	if (!pt_skip_prefix(symbol, "_Z"))
		return false;
	if (setjmp(sink.too_long))
		return false;
	return !__gcclibcxx_demangle_callback(symbol, put, &sink);
}
#else
static bool demangle_cxx(const char *symbol, struct pt_text *text)
{
	return false;
}
#endif

/* Append what "$LT$" or "$u20$" stands for, and return what follows it; NULL if it is neither. */
static const char *unescape(const char *at, struct pt_text *text)
{
	static const struct {
		char code[5], c;
	} escapes[] = { { "$SP$", '@' }, { "$BP$", '*' }, { "$RF$", '&' }, { "$LT$", '<' },
			{ "$GT$", '>' }, { "$LP$", '(' }, { "$RP$", ')' }, { "$C$", ',' } };
	const char *rest;
	uint64_t code;

	for (size_t i = 0; i < PT_COUNT(escapes); i++) {
		if ((rest = pt_skip_prefix(at, escapes[i].code))) {
			pt_text_putc(text, escapes[i].c);
			return rest;
		}
	}
	if (!(rest = pt_skip_prefix(at, "$u")) || !(rest = pt_scan_u64(rest, 16, &code)) ||
	    *rest != '$' || !pt_demangle_put_code(text, code))
		return NULL;
	return rest + 1;
}

bool pt_demangle_put_code(struct pt_text *text, uint64_t code)
{
	static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	if (code < 0x20 || code > 0x10ffff)
		return false;
	pt_text_putc(text, lead[more] | code >> 6 * more);
	while (more--)
		pt_text_putc(text, 0x80 | (code >> 6 * more & 0x3f));
	return true;
}

static void put_legacy_part(const char *at, const char *end, struct pt_text *text)
{
	/* A part cannot start with a dollar, so the compiler put this before it. */
	at += at[0] == '_' && at[1] == '$';
	while (at < end) {
		const char *rest = *at == '$' ? unescape(at, text) : NULL;

		if (rest) {
			at = rest;
		} else if (at[0] == '.' && at[1] == '.') {
			pt_text_puts(text, "::");
			at += 2;
		} else {
			pt_text_putc(text, *at++);
		}
	}
}

/* It is a C++ nested name whose last part is "h" and a hash of 16 digits. */
bool pt_demangle_rust_legacy(const char *symbol, struct pt_text *text)
{
	const char *first = pt_skip_prefix(symbol, "_ZN");
	uint64_t length;

	for (const char *at = first; at;) {
		const char *part = pt_scan_u64(at, 10, &length);

		if (!part || !length || strnlen(part, length) < length)
			return false;
		if (at != first && length == 17 && part[0] == 'h' && part[17] == 'E' &&
		    strspn(part + 1, "0123456789abcdef") == 16)
			return !part[18] || part[18] == '.';
		if (at != first)
			pt_text_puts(text, "::");
		at = part + length;
		put_legacy_part(part, at, text);
	}
	return false;
}

void pt_demangle(const char *symbol, struct pt_text *text)
{
	static bool (*const schemes[])(const char *, struct pt_text *) = { pt_demangle_rust_legacy,
									   pt_demangle_rust_v0,
									   demangle_cxx };
	size_t length = strcspn(symbol, "@");
	bool demangled = false;
	char bare[2048];

	pt_text_clear(text);
	if (symbol[0] == '_' && length < sizeof(bare)) {
		memcpy(bare, symbol, length);
		bare[length] = '\0';
		for (size_t i = 0; i < PT_COUNT(schemes) && !demangled && !text->failed; i++) {
			pt_text_clear(text);
			demangled = schemes[i](bare, text);
		}
	}
	if (!demangled && !text->failed) {
		pt_text_clear(text);
		pt_text_add(text, symbol, length);
	}
	if (!strcmp(symbol + length, "@plt"))
		pt_text_puts(text, "@plt");
}
