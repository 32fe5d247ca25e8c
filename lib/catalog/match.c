// SPDX-License-Identifier: MIT
/* Which CPUs a key means, and which PMUs a unit means. */
#include "catalog/match.h"

#include <string.h>

#include "base/ascii.h"
#include "catalog/catalog.h"

#define MAX_TEXT 127
#define MAX_DEPTH 16
#define MAX_STEPS 20000

/*
 * A set of positions in the text: bit n is set if the pattern so far can end after n bytes. Each
 * step maps one set to the next, so all ways of matching advance together and nothing backtracks.
 */
typedef unsigned __int128 places;

/* One pass over a pattern. bad is set once the pattern proves malformed or too costly. */
struct walk {
	const char *at;
	const char *text;
	size_t length;
	unsigned int depth;
	unsigned int steps;
	bool bad;
};

static const struct {
	const char *name;
	const char *ranges;
} classes[] = {
	{ "[:xdigit:]", "09afAF" }, { "[:digit:]", "09" }, { "[:alnum:]", "09azAZ" },
	{ "[:alpha:]", "azAZ" },    { "[:upper:]", "AZ" }, { "[:lower:]", "az" },
	{ "[:space:]", "\t\r  " },
};

/* Vendors' files and people differ in the case of hexadecimal digits, so case is ignored. */
static places step_over(const struct walk *w, places from, char low, char high)
{
	places to = 0;

	for (; from; from &= from - 1) {
		size_t i =
			(uint64_t)from ? __builtin_ctzll(from) : 64 + __builtin_ctzll(from >> 64);

		if (i == w->length)
			break;

		char c = w->text[i], other = (char)(pt_is_alpha(c) ? c ^ 0x20 : c);

		if ((c >= low && c <= high) || (other >= low && other <= high))
			to |= (places)2 << i;
	}
	return to;
}

static places step_any(const struct walk *w, places from)
{
	return (from & (((places)1 << w->length) - 1)) << 1;
}

static places named_class(struct walk *w, places from)
{
	for (size_t i = 0; i < PT_COUNT(classes); i++) {
		const char *rest = pt_skip_prefix(w->at, classes[i].name);
		places to = 0;

		if (!rest)
			continue;
		for (const char *range = classes[i].ranges; *range; range += 2)
			to |= step_over(w, from, range[0], range[1]);
		w->at = rest;
		return to;
	}
	w->bad = true;
	return 0;
}

static places bracket(struct walk *w, places from)
{
	bool negated = *w->at == '^';
	places to = 0;

	w->at += negated;
	do {
		const char *at = w->at;

		if (!*at || ++w->steps > MAX_STEPS) {
			w->bad = true;
		} else if (at[0] == '[' && at[1] == ':') {
			to |= named_class(w, from);
		} else {
			bool range = at[1] == '-' && at[2] && at[2] != ']';

			to |= step_over(w, from, at[0], at[range ? 2 : 0]);
			w->at += range ? 3 : 1;
		}
	} while (!w->bad && *w->at != ']');
	w->at += !w->bad;
	return negated ? step_any(w, from) & ~to : to;
}

static places alternatives(struct walk *w, places from, places reached);

static places atom(struct walk *w, places from)
{
	char c = *w->at++;

	w->bad |= ++w->steps > MAX_STEPS;
	switch (c) {
	case '(':
		from = alternatives(w, from, from);
		w->bad |= *w->at != ')';
		w->at += !w->bad;
		return from;
	case '[':
		return bracket(w, from);
	case '.':
		return step_any(w, from);
	case '^':
		return from & 1;
	case '$':
		return from & (places)1 << w->length;
	case '*':
	case '+':
	case '?':
	case '{':
		w->bad = true;
		return 0;
	case '\\':
		c = *w->at;
		w->bad |= !c;
		w->at += !w->bad;
		return step_over(w, from, c, c);
	default:
		return step_over(w, from, c, c);
	}
}

/* Read what follows an atom: how often it may occur. NULL if that is malformed. */
static const char *bounds(const char *at, uint64_t *least, uint64_t *most)
{
	*least = *at != '*' && *at != '?';
	*most = *at == '*' || *at == '+' ? UINT64_MAX : 1;
	if (*at != '{')
		return at + (*at == '*' || *at == '+' || *at == '?');
	if (!(at = pt_scan_u64(at + 1, 10, least)))
		return NULL;
	*most = *least;
	if (*at == ',' && *++at == '}')
		*most = UINT64_MAX;
	else if (at[-1] == ',')
		at = pt_scan_u64(at, 10, most);
	return at && *at == '}' && *least <= *most ? at + 1 : NULL;
}

static places piece(struct walk *w, places from)
{
	const char *start = w->at;
	places reached = atom(w, from);
	uint64_t least, most;
	const char *end = bounds(w->at, &least, &most);

	if (!end) {
		w->bad = true;
		return 0;
	}

	places to = least ? 0 : from;

	for (uint64_t times = 1; times <= most && reached && !w->bad; times++) {
		if (times >= least) {
			reached &= ~to;
			to |= reached;
		}
		if (times < most) {
			w->at = start;
			reached = atom(w, reached);
		}
	}
	w->at = end;
	return to;
}

/*
 * Match A|B|... from the positions in from, up to a ')' or the end. A starts at reached, which
 * differs from from only if the caller has already matched the start of A.
 */
static places alternatives(struct walk *w, places from, places reached)
{
	places to = 0;

	w->bad |= ++w->depth > MAX_DEPTH;
	while (!w->bad && *w->at && *w->at != ')') {
		if (*w->at == '|') {
			w->at++;
			w->bad |= ++w->steps > MAX_STEPS;
			to |= reached;
			reached = from;
		} else {
			reached = piece(w, reached);
		}
	}
	w->depth--;
	return to | reached;
}

static bool is_plain(char c)
{
	return pt_is_alpha(c) || pt_is_digit(c) || c == '-';
}

/*
 * The length of the pattern's leading literal text that the text also starts with. A byte with a
 * quantifier after it is left for the general walk.
 */
static size_t plain_start(const char *pattern, const char *text, size_t length)
{
	size_t same = 0;

	while (same < length && is_plain(pattern[same]) && pattern[same] == text[same])
		same++;
	return same && strchr("*+?{", pattern[same]) ? same - 1 : same;
}

int pt_pattern_match(const char *pattern, const char *text, size_t length)
{
	size_t same = plain_start(pattern, text, PT_MIN(length, MAX_TEXT));
	struct walk w = { .at = pattern + same, .text = text, .length = PT_MIN(length, MAX_TEXT) };
	places ends = alternatives(&w, 1, (places)1 << same);

	if (w.bad || *w.at)
		return -1;
	return length <= MAX_TEXT && (ends >> length & 1);
}

static bool parse_midr(const char *text, uint64_t *midr)
{
	return strlen(text) == sizeof("0x00000000410fd400") - 1 && pt_parse_u64(text, 0, midr);
}

static size_t count_dashes(const char *text)
{
	size_t count = 0;
	bool in_bracket = false;

	for (; *text; text++) {
		in_bracket = *text == '[' || (in_bracket && *text != ']');
		count += *text == '-' && !in_bracket;
	}
	return count;
}

/*
 * A quick refusal: most keys start with literal text, such as a vendor's name, that this CPU's id
 * does not have.
 */
static bool starts_otherwise(const char *key, const char *cpuid)
{
	size_t same = 0;

	while (is_plain(key[same]) && pt_lower(key[same]) == pt_lower(cpuid[same]))
		same++;
	return is_plain(key[same]) && !strpbrk(key + same, "|*?{");
}

bool pt_catalog_cpu_matches(const char *key, const char *cpuid)
{
	/* A MIDR's variant and revision, which a key gives as a minimum. */
	const uint64_t version = 0x00f0000f;
	uint64_t wanted, midr;
	size_t length = strlen(cpuid);

	if (parse_midr(key, &wanted))
		return cpuid[0] == '0' && pt_parse_u64(cpuid, 0, &midr) &&
		       !((wanted ^ midr) & ~version) && (midr & version) >= (wanted & version);
	if (starts_otherwise(key, cpuid))
		return false;
	/* An x86 stepping counts only if the key has one. */
	if (count_dashes(cpuid) == 3 && count_dashes(key) < 3)
		length = strrchr(cpuid, '-') - cpuid;
	return pt_pattern_match(key, cpuid, length) == 1;
}

/* What may follow a unit in the name of one of its boxes: "3", "_3", "_0_1", or an address. */
static bool is_box_suffix(const char *rest)
{
	if (pt_is_digit(*rest))
		return !rest[strspn(rest, "0123456789_")];
	if (*rest != '_')
		return !*rest;
	return rest[1] && !rest[strspn(rest, "0123456789abcdef_")] && strpbrk(rest, "0123456789");
}

static bool names_pmu(const char *unit, const char *pmu)
{
	const char *bare = pt_skip_prefix(unit, "uncore_");

	/* Drivers outside x86 do not use the prefix. */
	if (bare && !pt_skip_prefix(pmu, "uncore_"))
		unit = bare;
	/* "hisi_sccl,ddrc" means hisi_sccl1_ddrc0. */
	for (;;) {
		size_t length = strcspn(unit, ",");

		if (strncmp(pmu, unit, length) != 0)
			return false;
		pmu += length;
		/* uncore_imc_1 is not a way to name uncore_imc_10. */
		if (!unit[length])
			return is_box_suffix(pmu) &&
			       !(length && pt_is_digit(pmu[-1]) && pt_is_digit(*pmu));
		unit += length + 1;
		pmu += strspn(pmu, "0123456789_");
	}
}

bool pt_catalog_applies(const struct pt_catalog_unit *where, const char *pmu, const char *alias,
			const char *identifier, bool is_core)
{
	if (*where->compat &&
	    (!identifier || pt_pattern_match(where->compat, identifier, strlen(identifier)) != 1))
		return false;
	if (!*where->pmu)
		return is_core;
	return names_pmu(where->pmu, pmu) || (alias && names_pmu(where->pmu, alias));
}
