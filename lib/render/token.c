// SPDX-License-Identifier: MIT
#include "render/token.h"

#include "base/ascii.h"

const char pt_problem_no_memory[] = "memory ran out";

void pt_lexer_fail(struct pt_lexer *lexer, const char *problem)
{
	*lexer = (struct pt_lexer){ .text = { "", 0 }, .problem = lexer->problem ?: problem };
}

/* One character of a literal, which is not its NUL. */
static const char *scan_character(const char *at, char *value)
{
	static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
	unsigned int base = 8, digits = 0, number = 0;

	if (*at == '\\' && at[1]) {
		const char *letter = strchr(letters, *++at);

		if (letter) {
			*value = meanings[letter - letters];
			return at + 1;
		}
		if (*at == 'x' && pt_hex_digit(at[1]) >= 0) {
			base = 16;
			at++;
		}
		for (; digits < 3 && (unsigned int)pt_hex_digit(*at) < base; digits++)
			number = number * base + pt_hex_digit(*at++);
	}
	*value = digits ? (char)number : *at++;
	return at;
}

/* Adjacent literals are one string. to may be NULL. Returns NULL if a quote is not closed. */
static const char *scan_string(const char *at, char *to)
{
	for (char ignored;; at = pt_skip_space(at)) {
		for (at++; *at != '"'; at = scan_character(at, to ? to++ : &ignored))
			if (!*at)
				return NULL;
		if (*pt_skip_space(++at) != '"')
			return at;
	}
}

static const char *scan_number(struct pt_lexer *lexer, const char *at)
{
	bool octal = at[0] == '0' && pt_is_digit(at[1]);
	char character;

	if (*at == '\'') {
		at = at[1] ? scan_character(at + 1, &character) : NULL;
		lexer->number = at ? (uint8_t)character : 0;
		return at && *at == '\'' ? at + 1 : NULL;
	}
	if (octal)
		for (; *at >= '0' && *at <= '7'; at++)
			lexer->number = lexer->number << 3 | (*at - '0');
	else
		at = pt_scan_u64(at, 0, &lexer->number);
	for (; at && (pt_lower(*at) == 'u' || pt_lower(*at) == 'l'); at++) {
		lexer->is_unsigned |= pt_lower(*at) == 'u';
		lexer->longs += pt_lower(*at) == 'l';
	}
	return at;
}

void pt_lexer_next(struct pt_lexer *lexer)
{
	static const char pairs[][3] = { "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||" };
	const char *at = pt_skip_space(lexer->text.data + lexer->text.size), *end = at;

	*lexer = (struct pt_lexer){ .problem = lexer->problem };
	if (pt_is_digit(*at) || *at == '\'') {
		lexer->kind = PT_TOKEN_NUMBER;
		end = scan_number(lexer, at);
	} else if (pt_is_alpha(*at) || *at == '_') {
		lexer->kind = PT_TOKEN_WORD;
		while (pt_is_alpha(*end) || pt_is_digit(*end) || *end == '_')
			end++;
	} else if (*at == '"') {
		lexer->kind = PT_TOKEN_STRING;
		end = scan_string(at, NULL);
	} else if (*at) {
		lexer->kind = PT_TOKEN_MARK;
		end++;
		for (size_t i = 0; i < PT_COUNT(pairs); i++)
			end += at[0] == pairs[i][0] && at[1] == pairs[i][1];
	}
	if (end)
		lexer->text = (struct pt_span){ at, end - at };
	else
		pt_lexer_fail(lexer, "a literal is malformed");
}

void pt_lexer_start(struct pt_lexer *lexer, const char *text)
{
	*lexer = (struct pt_lexer){ .text = { text, 0 } };
	pt_lexer_next(lexer);
}

bool pt_lexer_is(const struct pt_lexer *lexer, const char *text)
{
	return *lexer->text.data == *text && !strncmp(lexer->text.data, text, lexer->text.size) &&
	       !text[lexer->text.size];
}

bool pt_lexer_take(struct pt_lexer *lexer, const char *text)
{
	if (!pt_lexer_is(lexer, text))
		return false;
	pt_lexer_next(lexer);
	return true;
}

void pt_lexer_expect(struct pt_lexer *lexer, const char *text)
{
	if (!pt_lexer_take(lexer, text))
		pt_lexer_fail(lexer, "it is not a list of plain C expressions");
}

const char *pt_lexer_string(struct pt_lexer *lexer, struct pt_arena *arena)
{
	char *value = NULL;

	if (lexer->kind != PT_TOKEN_STRING)
		pt_lexer_fail(lexer, "a string is missing");
	else if (!(value = pt_arena_alloc(arena, lexer->text.size)))
		pt_lexer_fail(lexer, pt_problem_no_memory);
	else
		scan_string(lexer->text.data, value);
	pt_lexer_next(lexer);
	return value ?: "";
}
