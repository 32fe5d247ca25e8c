/* SPDX-License-Identifier: MIT */
/* The tokens of a print format, which is C after preprocessing. */
#pragma once

#include "record/ftrace/format.h"

enum pt_token_kind {
	PT_TOKEN_END,
	PT_TOKEN_WORD,
	PT_TOKEN_NUMBER,
	PT_TOKEN_STRING,
	PT_TOKEN_MARK
};

/* After a problem the token is always the end, so a parser checks once, when it is done. */
struct pt_lexer {
	enum pt_token_kind kind;
	struct pt_span text; /* of a string: with its quotes, and with any that it is joined to */
	uint64_t number;
	bool is_unsigned;
	uint8_t longs; /* how many L follow the number */
	const char *problem;
};

extern const char pt_problem_no_memory[];

/* The text ends with a NUL. */
void pt_lexer_start(struct pt_lexer *lexer, const char *text);
void pt_lexer_next(struct pt_lexer *lexer);
/* The first problem is kept. */
void pt_lexer_fail(struct pt_lexer *lexer, const char *problem);
bool pt_lexer_is(const struct pt_lexer *lexer, const char *text);
/* Step over the token if it is this one. */
bool pt_lexer_take(struct pt_lexer *lexer, const char *text);
void pt_lexer_expect(struct pt_lexer *lexer, const char *text);
/* Step over a string, and give its value; "" after a problem. */
const char *pt_lexer_string(struct pt_lexer *lexer, struct pt_arena *arena);
