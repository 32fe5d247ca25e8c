// SPDX-License-Identifier: MIT
#include "event/syntax.h"

#include <linux/hw_breakpoint.h>

#include "base/ascii.h"
#include "base/text.h"
#include "event/events.h"

/* In the order of enum pt_modifier. */
#define MODIFIER_BITS "ukhGHIPSDWebX"
#define MODIFIER_LETTERS MODIFIER_BITS "pR"
#define MAX_PRECISE 3
#define QUOTED_AROUND 60
#define LONGEST_PROBE_PART 4095

struct parser {
	const char *text;
	const char *at;
	struct pt_specs *specs;
	struct pmutrace_error **err;
};

#define fail(parser, at, ...) \
	pt_fail_in((parser)->err, PMUTRACE_E_SYNTAX, (parser)->text, at, __VA_ARGS__)

void pt_error_in_text(struct pmutrace_error **err, int code, const char *text, const char *at,
		      const char *fmt, ...)
{
	PT_AUTO_TEXT struct pt_text what = { 0 };
	va_list args;

	if (!err)
		return;
	va_start(args, fmt);
	pt_text_vprintf(&what, fmt, args);
	va_end(args);

	const char *from = at - PT_MIN(at - text, QUOTED_AROUND);
	size_t shown = at - from + strnlen(at, QUOTED_AROUND);

	pt_error_set(err, code, 0, at - text, "%s, at column %td of '%s%.*s%s'",
		     what.failed ? "bad input" : what.data, at - text + 1, from > text ? "..." : "",
		     (int)shown, from, from[shown] ? "..." : "");
}

static bool is_name_start(char c)
{
	return pt_is_alpha(c) || pt_is_digit(c) || c == '_' || c == '*' || c == '?' || c == '[';
}

static struct pt_span scan_name(const char *at)
{
	const char *end = at;

	if (is_name_start(*at))
		while (is_name_start(*end) || *end == '.' || *end == '-' || *end == ']' ||
		       *end == '!')
			end++;
	return (struct pt_span){ at, end - at };
}

static const char *end_of(struct pt_span span)
{
	return span.at + span.length;
}

static int expected(struct parser *parser, const char *what)
{
	const char *at = parser->at;

	if (!*at)
		return fail(parser, at, "expected %s, but the text ends", what);
	if (*at < ' ' || *at > '~')
		return fail(parser, at, "expected %s, not the byte 0x%02x", what, (uint8_t)*at);
	return fail(parser, at, "expected %s, not '%c'", what, *at);
}

static int take_name(struct parser *parser, const char *what, struct pt_span *name)
{
	*name = scan_name(parser->at);
	if (!name->length)
		return expected(parser, what);
	if (name->length > PT_MAX_NAME)
		return pt_fail_in(parser->err, PMUTRACE_E_LIMIT, parser->text, name->at,
				  "a name is longer than %d bytes", PT_MAX_NAME);
	parser->at = end_of(*name);
	return 0;
}

static bool is_number(struct pt_span span, uint64_t *number)
{
	return pt_scan_u64(span.at, 0, number) == end_of(span);
}

static int take_value(struct parser *parser, struct pt_term *term)
{
	const char *at = parser->at;

	term->is_number = false;
	if (*at == '\'' || *at == '"') {
		const char *close = strchr(at + 1, *at);

		if (!close)
			return fail(parser, at, "the quote is not closed");
		term->value = (struct pt_span){ at + 1, close - at - 1 };
		parser->at = close + 1;
		return term->value.length ? 0 : fail(parser, at, "the value is empty");
	}

	/* Nearly every value is a number, and most are read while a vendor's name resolves. */
	const char *end = pt_scan_u64(at, 0, &term->number);

	if (end && (!*end || *end == ',' || *end == '/' || pt_is_space(*end))) {
		term->is_number = true;
		term->value = (struct pt_span){ at, end - at };
		parser->at = end;
		return 0;
	}
	PT_TRY(take_name(parser, "a value", &term->value));
	/* As in name=cycles:u. */
	while (*parser->at == ':')
		parser->at = end_of(scan_name(parser->at + 1));
	term->value.length = parser->at - at;
	return 0;
}

int pt_term_next(const char *text, const char **at, struct pt_term *term,
		 struct pmutrace_error **err)
{
	struct parser parser = { .text = text, .at = pt_skip_space(*at), .err = err };

	if (!*parser.at || *parser.at == '/') {
		*at = parser.at;
		return 0;
	}
	*term = (struct pt_term){ .is_number = true, .number = 1 };
	PT_TRY(take_name(&parser, "a term", &term->name));
	parser.at = pt_skip_space(parser.at);
	if (*parser.at == '=') {
		parser.at = pt_skip_space(parser.at + 1);
		PT_TRY(take_value(&parser, term));
		parser.at = pt_skip_space(parser.at);
	}
	if (*parser.at == ',') {
		parser.at = pt_skip_space(parser.at + 1);
		if (!is_name_start(*parser.at))
			return expected(&parser, "a term");
	} else if (*parser.at && *parser.at != '/') {
		return expected(&parser, "',' or '/'");
	}
	*at = parser.at;
	return 1;
}

static int take_terms(struct parser *parser, struct pt_spec *spec)
{
	struct pt_term term;
	int rc;

	spec->terms.at = ++parser->at;
	do
		rc = pt_term_next(parser->text, &parser->at, &term, parser->err);
	while (rc > 0);
	PT_TRY(rc);
	if (*parser->at != '/')
		return expected(parser, "'/' to close the terms");
	spec->terms.length = parser->at++ - spec->terms.at;
	return 0;
}

static int take_modifiers(struct parser *parser, struct pt_modifiers *modifiers)
{
	if (!pt_is_alpha(*parser->at))
		return expected(parser, "a modifier");
	for (; pt_is_alpha(*parser->at); parser->at++) {
		const char *at = parser->at, *letters = MODIFIER_BITS;
		const char *known = strchr(letters, *at);

		if (*at == 'R')
			return pt_fail_in(
				parser->err, PMUTRACE_E_UNSUPPORTED, parser->text, at,
				"the modifier R, for retire latency, is only for formulas");
		if (*at == 'p' && ++modifiers->precise > MAX_PRECISE)
			return fail(parser, at, "the modifier p may be given at most 3 times");
		if (*at == 'p')
			continue;
		if (!known)
			return fail(parser, at, "unknown modifier '%c'", *at);
		if (modifiers->bits >> (known - letters) & 1)
			return fail(parser, at, "the modifier %c is given twice", *at);
		modifiers->bits |= 1 << (known - letters);
	}
	return 0;
}

static int take_number(struct parser *parser, const char *what, uint64_t *number)
{
	const char *end = pt_scan_u64(parser->at, 0, number);

	if (!end && pt_is_digit(*parser->at))
		return fail(parser, parser->at, "the number does not fit in 64 bits");
	if (!end)
		return expected(parser, what);
	parser->at = end;
	return 0;
}

static int take_access(struct parser *parser, struct pt_spec *spec)
{
	const char *start = ++parser->at;

	for (; *parser->at && strchr("rwx", *parser->at); parser->at++) {
		uint32_t bit = *parser->at == 'r' ? HW_BREAKPOINT_R :
			       *parser->at == 'w' ? HW_BREAKPOINT_W :
						    HW_BREAKPOINT_X;

		if (spec->type & bit)
			return fail(parser, parser->at, "the access %c is given twice",
				    *parser->at);
		spec->type |= bit;
	}
	if ((spec->type & HW_BREAKPOINT_X) && spec->type != HW_BREAKPOINT_X)
		return fail(parser, start, "a breakpoint cannot watch both code and data");
	return 0;
}

/* ADDRESS[/LENGTH][:ACCESS] */
static int take_breakpoint(struct parser *parser, struct pt_spec *spec)
{
	spec->kind = PT_SPEC_BREAKPOINT;
	PT_TRY(take_number(parser, "an address", &spec->config));
	if (parser->at[0] == '/' && pt_is_digit(parser->at[1])) {
		const char *at = ++parser->at;
		uint64_t length;

		PT_TRY(take_number(parser, "a length", &length));
		if (length != 1 && length != 2 && length != 4 && length != 8)
			return fail(parser, at, "a breakpoint's length is 1, 2, 4 or 8");
		spec->breakpoint_length = length;
	}
	if (parser->at[0] == ':' && parser->at[1] && strchr("rwx", parser->at[1]))
		PT_TRY(take_access(parser, spec));
	return 0;
}

/* One part of a probe, after its colon. The last may hold C++'s "::", and ends at a slash. */
static int take_part(struct parser *parser, const char *what, bool last, struct pt_span *part)
{
	if (*parser->at != ':')
		return expected(parser, what);

	const char *start = ++parser->at, *end = start;
	bool quoted = *start == '"';

	if (quoted && !(end = strchr(++start, '"')))
		return fail(parser, parser->at, "the quote is not closed");
	while (!quoted && *end && !pt_is_space(*end) && !strchr(last ? ",/{}" : ",", *end)) {
		if (*end == ':' && (!last || end[1] != ':'))
			break;
		end += 1 + (*end == ':');
	}
	if (end == start)
		return expected(parser, what);
	if (end - start > LONGEST_PROBE_PART)
		return pt_fail_in(parser->err, PMUTRACE_E_LIMIT, parser->text, start,
				  "a part of a probe is longer than %d bytes", LONGEST_PROBE_PART);
	*part = (struct pt_span){ start, end - start };
	parser->at = end + quoted;
	return 0;
}

static int take_probe(struct parser *parser, enum pt_probe_type kind, struct pt_spec *spec)
{
	spec->kind = PT_SPEC_PROBE;
	spec->type = kind;
	if (kind < PT_PROBE_KERNEL)
		PT_TRY(take_part(parser, "a program or a library", false, &spec->path));
	if (kind == PT_PROBE_USDT)
		PT_TRY(take_part(parser, "':' and a provider", false, &spec->provider));
	PT_TRY(take_part(parser,
			 kind == PT_PROBE_USDT ? "':' and a probe's name" : "':' and a function",
			 true, &spec->tail));
	/* It goes into a command for tracefs. */
	for (size_t i = 0; kind >= PT_PROBE_KERNEL && i < spec->tail.length; i++)
		if (!is_name_start(spec->tail.at[i]) && !strchr(".+-]!:", spec->tail.at[i]))
			return fail(parser, spec->tail.at + i,
				    "no function of the kernel has this character");
	return 0;
}

/* What follows a colon may be modifiers, or the second half of the event. */
static int take_tail(struct parser *parser, struct pt_spec *spec)
{
	/* In the order of enum pt_probe_type. */
	static const char *const probes[] = { "uprobe", "uretprobe", "usdt", "kprobe",
					      "kretprobe" };
	struct pt_span tail = scan_name(parser->at + 1);
	uint64_t type;

	for (size_t i = 0; i < PT_COUNT(probes); i++)
		if (pt_span_is(spec->head, probes[i]))
			return take_probe(parser, i, spec);
	if (pt_span_is(spec->head, "mem")) {
		parser->at++;
		return take_breakpoint(parser, spec);
	}
	if (is_number(spec->head, &type)) {
		if (type > UINT32_MAX)
			return fail(parser, spec->head.at, "the type does not fit in 32 bits");
		spec->kind = PT_SPEC_NUMERIC;
		spec->type = type;
		parser->at++;
		return take_number(parser, "a config", &spec->config);
	}
	if (strspn(tail.at, MODIFIER_LETTERS) == tail.length)
		return 0;
	spec->kind = PT_SPEC_TRACEPOINT;
	parser->at++;
	return take_name(parser, "a tracepoint", &spec->tail);
}

static int take_event(struct parser *parser, uint32_t group)
{
	struct pt_spec *spec = pt_vec_add(&parser->specs->list);

	if (!spec)
		return pt_no_memory(parser->err);
	spec->group = group;
	spec->text.at = parser->at;
	PT_TRY(take_name(parser, "an event", &spec->head));
	if (*parser->at == ':')
		PT_TRY(take_tail(parser, spec));
	if (*parser->at == '/')
		PT_TRY(take_terms(parser, spec));
	if (*parser->at == ':' || (spec->terms.at && pt_is_alpha(*parser->at))) {
		parser->at += *parser->at == ':';
		PT_TRY(take_modifiers(parser, &spec->modifiers));
	}
	if (!group && (spec->modifiers.bits & PT_MOD_WEAK))
		return fail(parser, spec->text.at, "the modifier W is only for groups");
	spec->text.length = parser->at - spec->text.at;
	parser->at = pt_skip_space(parser->at);
	return 0;
}

static int take_group(struct parser *parser)
{
	size_t first = parser->specs->list.count;
	struct pt_modifiers shared = { 0 };

	do {
		parser->at = pt_skip_space(parser->at + 1);
		if (*parser->at == '{')
			return fail(parser, parser->at, "groups do not nest");
		PT_TRY(take_event(parser, first + 1));
	} while (*parser->at == ',');
	if (*parser->at != '}')
		return expected(parser, "',' or '}' to close the group");

	const char *after = ++parser->at;

	if (*after == ':') {
		parser->at++;
		PT_TRY(take_modifiers(parser, &shared));
	}
	for (size_t i = first; i < parser->specs->list.count; i++) {
		struct pt_modifiers *own = &parser->specs->list.items[i].modifiers;

		own->bits |= shared.bits;
		own->precise += shared.precise;
		if (own->precise > MAX_PRECISE)
			return fail(parser, after + 1,
				    "the modifier p is given more than 3 times, with a member's");
	}
	parser->at = pt_skip_space(parser->at);
	return 0;
}

int pt_syntax_parse(const char *text, struct pt_specs *specs, struct pmutrace_error **err)
{
	struct parser parser = { text, text, specs, err };

	if (strnlen(text, PT_MAX_EVENT_TEXT + 1) > PT_MAX_EVENT_TEXT)
		return pt_fail(err, PMUTRACE_E_LIMIT, "the event string is longer than %d bytes",
			       PT_MAX_EVENT_TEXT);
	for (;; parser.at++) {
		parser.at = pt_skip_space(parser.at);

		/* A group may have a name, which means nothing here. */
		const char *after_name = end_of(scan_name(parser.at));

		if (*after_name == '{') {
			parser.at = after_name;
			PT_TRY(take_group(&parser));
		} else {
			PT_TRY(take_event(&parser, 0));
		}
		if (*parser.at != ',')
			return *parser.at ? expected(&parser, "',' or the end") : 0;
	}
}
