// SPDX-License-Identifier: MIT
#include "metric/formula.h"

#include <math.h>

#include "base/ascii.h"
#include "event/syntax.h"

/* The functions that parse return the index of the op that they made, or a negative code. */
struct parser {
	const char *text;
	const char *at; /* never at white space */
	unsigned int depth;
	PT_VEC(struct pt_op) ops;
	struct pt_arena *arena;
	struct pmutrace_error **err;
};

static const struct {
	char sign[3];
	uint8_t precedence;
	enum pt_opcode code;
} infixes[] = {
	{ "|", 1, PT_OP_OR },	       { "^", 2, PT_OP_XOR },	 { "&", 3, PT_OP_AND },
	{ "<=", 4, PT_OP_LESS_EQUAL }, { "<", 4, PT_OP_LESS },	 { ">=", 4, PT_OP_GREATER_EQUAL },
	{ ">", 4, PT_OP_GREATER },     { "+", 5, PT_OP_ADD },	 { "-", 5, PT_OP_SUBTRACT },
	{ "*", 6, PT_OP_MULTIPLY },    { "/", 6, PT_OP_DIVIDE }, { "%", 6, PT_OP_MODULO },
};

static const struct {
	const char *name;
	enum pt_opcode code;
} functions[] = {
	{ "min", PT_OP_MIN },
	{ "max", PT_OP_MAX },
	{ "d_ratio", PT_OP_RATIO },
	{ "source_count", PT_OP_SOURCE_COUNT },
	{ "aggr_nr", PT_OP_AGGR_NR },
	{ "has_event", PT_OP_HAS_EVENT },
	{ "strcmp_cpuid_str", PT_OP_IS_CPU },
};

static int parse_conditional(struct parser *parser);

/* Between a pair of '@', the tables write some '=' with no backslash. */
static size_t word_length(const char *start)
{
	bool in_terms = false;

	for (const char *at = start;; at++)
		if (*at == '\\' && at[1] >= ' ' && at[1] <= '~')
			at++;
		else if (*at == '@')
			in_terms = !in_terms;
		else if (!(in_terms && *at == '=') && !pt_is_alpha(*at) && !pt_is_digit(*at) &&
			 !(*at && strchr("_.:?", *at)))
			return at - start;
}

static bool word_is(const char *at, const char *word)
{
	return !pt_ncasecmp(at, word, strlen(word)) && word_length(at) == strlen(word);
}

static bool take_word(struct parser *parser, const char *word)
{
	if (!word_is(parser->at, word))
		return false;
	parser->at = pt_skip_space(parser->at + strlen(word));
	return true;
}

static bool take(struct parser *parser, char sign)
{
	if (*parser->at != sign)
		return false;
	parser->at = pt_skip_space(parser->at + 1);
	return true;
}

static int unexpected(const struct parser *parser, const char *wanted)
{
	const char *at = parser->at;

	if (!*at)
		return pt_fail_in(parser->err, PMUTRACE_E_SYNTAX, parser->text, at,
				  "expected %s, not the end", wanted);
	if (*at < ' ' || *at > '~')
		return pt_fail_in(parser->err, PMUTRACE_E_SYNTAX, parser->text, at,
				  "expected %s, not byte 0x%02x", wanted, (uint8_t)*at);
	return pt_fail_in(parser->err, PMUTRACE_E_SYNTAX, parser->text, at,
			  "expected %s, not '%.*s'", wanted,
			  (int)PT_MIN(word_length(at) ?: 1, PT_MAX_NAME), at);
}

static int emit(struct parser *parser, struct pt_op op)
{
	if (!pt_vec_push(&parser->ops, op))
		return pt_no_memory(parser->err);
	return (int)parser->ops.count - 1;
}

static int nest(struct parser *parser, int (*parse)(struct parser *parser))
{
	if (parser->depth == PT_MAX_FORMULA_DEPTH)
		return pt_fail_in(parser->err, PMUTRACE_E_LIMIT, parser->text, parser->at,
				  "the formula is nested more than %d deep", PT_MAX_FORMULA_DEPTH);
	parser->depth++;

	int result = parse(parser);

	parser->depth--;
	return result;
}

static int parse_name(struct parser *parser, enum pt_opcode code)
{
	const char *end = parser->at + word_length(parser->at);

	if (end == parser->at)
		return unexpected(parser, "a name");

	char *name = pt_arena_alloc(parser->arena, end - parser->at + 1), *to = name;

	if (!name)
		return pt_no_memory(parser->err);
	for (const char *at = parser->at; at < end; at++)
		if (*at == '\\')
			*to++ = *++at;
		else
			*to++ = *at == '@' ? '/' : *at;
	parser->at = pt_skip_space(end);
	return emit(parser, (struct pt_op){ code, .name = name });
}

/* Parse a function's arguments, from after the opening parenthesis. */
static int parse_call(struct parser *parser, enum pt_opcode code)
{
	int first, second;

	if (!pt_op_arity(code)) {
		PT_TRY(first = parse_name(parser, code));
		return take(parser, ')') ? first : unexpected(parser, "')'");
	}
	PT_TRY(first = nest(parser, parse_conditional));
	if (!take(parser, ','))
		return unexpected(parser, "','");
	PT_TRY(second = nest(parser, parse_conditional));
	if (!take(parser, ')'))
		return unexpected(parser, "')'");
	return emit(parser, (struct pt_op){ code, .operands = { first, second } });
}

static int parse_word(struct parser *parser)
{
	const char *at = parser->at;
	size_t length = word_length(at);

	if (!length || word_is(at, "if") || word_is(at, "else"))
		return unexpected(parser, "a value");
	if (pt_is_digit(at[*at == '.'])) {
		double number;
		const char *end = pt_scan_double(at, &number);

		if (!end)
			return pt_fail_in(parser->err, PMUTRACE_E_SYNTAX, parser->text, at,
					  "the number is out of range");
		/* A name may start with a digit. */
		if (!word_length(end)) {
			parser->at = pt_skip_space(end);
			return emit(parser, (struct pt_op){ PT_OP_NUMBER, .number = number });
		}
	}
	if (take_word(parser, "nan"))
		return emit(parser, (struct pt_op){ PT_OP_NUMBER, .number = NAN });
	if (*pt_skip_space(at + length) != '(')
		return parse_name(parser, PT_OP_NAME);
	for (size_t i = 0; i < PT_COUNT(functions); i++)
		if (take_word(parser, functions[i].name) && take(parser, '('))
			return parse_call(parser, functions[i].code);
	return unexpected(
		parser, "min, max, d_ratio, source_count, aggr_nr, has_event or strcmp_cpuid_str");
}

static int parse_operand(struct parser *parser)
{
	int inner;

	if (take(parser, '-')) {
		PT_TRY(inner = nest(parser, parse_operand));
		return emit(parser, (struct pt_op){ PT_OP_NEGATE, .operands = { inner } });
	}
	if (take(parser, '(')) {
		PT_TRY(inner = nest(parser, parse_conditional));
		return take(parser, ')') ? inner : unexpected(parser, "')'");
	}
	if (*parser->at != '#')
		return parse_word(parser);
	parser->at++;
	return parse_name(parser, PT_OP_LITERAL);
}

static int parse_infix(struct parser *parser, unsigned int least_precedence)
{
	int left = parse_operand(parser), right;

	while (left >= 0) {
		size_t i = 0;

		while (i < PT_COUNT(infixes) && !pt_skip_prefix(parser->at, infixes[i].sign))
			i++;
		if (i == PT_COUNT(infixes) || infixes[i].precedence < least_precedence)
			break;
		parser->at = pt_skip_space(parser->at + strlen(infixes[i].sign));
		PT_TRY(right = parse_infix(parser, infixes[i].precedence + 1));
		left = emit(parser, (struct pt_op){ infixes[i].code, .operands = { left, right } });
	}
	return left;
}

static int parse_conditional(struct parser *parser)
{
	int then = parse_infix(parser, 1), condition, otherwise;

	if (then < 0 || !take_word(parser, "if"))
		return then;
	PT_TRY(condition = parse_infix(parser, 1));
	if (!take_word(parser, "else"))
		return unexpected(parser, "'else'");
	PT_TRY(otherwise = nest(parser, parse_conditional));
	return emit(parser, (struct pt_op){ PT_OP_IF, .operands = { then, condition, otherwise } });
}

static int parse_whole(struct parser *parser, struct pt_formula *formula)
{
	PT_TRY(parse_conditional(parser));
	if (*parser->at)
		return unexpected(parser, "an operator");

	const void *ops = pt_arena_copy(parser->arena, parser->ops.items,
					parser->ops.count * sizeof(struct pt_op));

	if (!ops)
		return pt_no_memory(parser->err);
	*formula = (struct pt_formula){ ops, parser->ops.count };
	return 0;
}

int pt_formula_parse(const char *text, struct pt_arena *arena, struct pt_formula *formula,
		     struct pmutrace_error **err)
{
	if (strnlen(text, PT_MAX_FORMULA + 1) > PT_MAX_FORMULA)
		return pt_fail(err, PMUTRACE_E_LIMIT, "the formula is longer than %d bytes",
			       PT_MAX_FORMULA);

	struct parser parser = { text, pt_skip_space(text), .arena = arena, .err = err };
	int rc = parse_whole(&parser, formula);

	pt_vec_free(&parser.ops);
	return rc;
}

static double unless_nan(double a, double b, bool truth)
{
	return isnan(a) || isnan(b) ? NAN : (double)truth;
}

static bool is_true(double value)
{
	return value < 0 || value > 0;
}

/*
 * min, max, d_ratio and the conditional treat NaN as perf does, because vendors' formulas rely on
 * that.
 */
double pt_op_apply(enum pt_opcode code, const double values[3])
{
	double a = values[0], b = values[1];

	switch (code) {
	case PT_OP_NEGATE:
		return -a;
	case PT_OP_OR:
		return is_true(a) || is_true(b) ? 1 : unless_nan(a, b, false);
	case PT_OP_XOR:
		return unless_nan(a, b, is_true(a) != is_true(b));
	case PT_OP_AND:
		return a == 0 || b == 0 ? 0 : unless_nan(a, b, true);
	case PT_OP_LESS:
		return unless_nan(a, b, a < b);
	case PT_OP_LESS_EQUAL:
		return unless_nan(a, b, a <= b);
	case PT_OP_GREATER:
		return unless_nan(a, b, a > b);
	case PT_OP_GREATER_EQUAL:
		return unless_nan(a, b, a >= b);
	case PT_OP_ADD:
		return a + b;
	case PT_OP_SUBTRACT:
		return a - b;
	case PT_OP_MULTIPLY:
		return a * b;
	case PT_OP_DIVIDE:
		return b == 0 ? NAN : a / b;
	case PT_OP_MODULO:
		return trunc(b) == 0 || isinf(a) ? NAN : fmod(trunc(a), trunc(b));
	case PT_OP_MIN:
		return a < b ? a : b;
	case PT_OP_MAX:
		return a > b ? a : b;
	case PT_OP_RATIO:
		return b == 0 ? 0 : a / b;
	case PT_OP_IF:
		return b == 0 ? values[2] : a;
	default:
		return NAN;
	}
}
