// SPDX-License-Identifier: MIT
/* From an expression to a tree. */
#include "base/ascii.h"
#include "base/sized.h"
#include "filter/expression.h"

struct parser {
	struct pmutrace_filter *filter;
	struct pmutrace_error **err;
	const char *text;
	const char *at;
	struct pt_text word;
	unsigned int depth;
	unsigned int tests;
};

/* From the loosest to the tightest. The comma is perf's "and". */
static const struct {
	const char *symbol;
	enum pt_node_kind kind;
} connectives[] = { { ",", PT_NODE_AND }, { "||", PT_NODE_OR }, { "&&", PT_NODE_AND } };

/* A symbol comes before those that it begins with. */
static const struct {
	const char *symbol;
	enum pt_operator op;
	bool negated;
} operators[] = {
	{ "==", PT_OP_IN }, { "!=", PT_OP_IN, true }, { "<=", PT_OP_LE },  { ">=", PT_OP_GE },
	{ "<", PT_OP_LT },  { ">", PT_OP_GT },	      { "&", PT_OP_BITS },
};

/* Say where the error that was just stored lies. */
static int locate(const struct parser *p, const char *where, int code)
{
	if (code != PMUTRACE_E_NO_MEMORY) {
		pt_error_prefix(p->err, "filter, column %td", where - p->text + 1);
		pt_error_position(p->err, where - p->text);
	}
	return code;
}

static int expected(const struct parser *p, const char *what)
{
	if (*p->at)
		pt_error_set(p->err, PMUTRACE_E_SYNTAX, 0, -1, "expected %s before '%.20s'", what,
			     p->at);
	else
		pt_error_set(p->err, PMUTRACE_E_SYNTAX, 0, -1, "expected %s at the end", what);
	return locate(p, p->at, PMUTRACE_E_SYNTAX);
}

static int too_many(const struct parser *p, int limit, const char *what)
{
	return locate(p, p->at, pt_fail(p->err, PMUTRACE_E_LIMIT, "more than %d %s", limit, what));
}

static void advance(struct parser *p, const char *to)
{
	while (pt_is_space(*to))
		to++;
	p->at = to;
}

static bool take(struct parser *p, const char *symbol)
{
	const char *after = pt_skip_prefix(p->at, symbol);

	if (after)
		advance(p, after);
	return after;
}

/* A run of ordinary characters, or anything between quotes. */
static int take_word(struct parser *p, const char *what)
{
	const char *start = p->at, *end = start + strcspn(start, " \t\n\v\f\r(){},!=<>&|\"'");
	bool quoted = *start == '"' || *start == '\'';

	if (quoted)
		end = strchr(start + 1, *start);
	if (!end)
		return locate(p, start,
			      pt_fail(p->err, PMUTRACE_E_SYNTAX, "the quote is not closed"));
	if (end == start)
		return expected(p, what);
	pt_text_clear(&p->word);
	pt_text_add(&p->word, start + quoted, end - start - quoted);
	advance(p, end + quoted);
	return p->word.failed ? pt_no_memory(p->err) : 0;
}

/* These return the index of a node, or an error code. */
static int add_node(struct parser *p, struct pt_node node)
{
	if (!pt_vec_push(&p->filter->nodes, node))
		return pt_no_memory(p->err);
	return (int)p->filter->nodes.count - 1;
}

static int negate(struct parser *p, int node)
{
	return node < 0 ? node : add_node(p, (struct pt_node){ PT_NODE_NOT, node });
}

static int take_value(struct parser *p, struct pt_node *test, bool in_set)
{
	const char *start = p->at;

	if (p->filter->values.count == PT_FILTER_MAX_VALUES)
		return too_many(p, PT_FILTER_MAX_VALUES, "values");
	PT_TRY(take_word(p, "a value"));
	test->value_count++;

	int rc = pt_filter_add_value(p->filter, test->term, p->word.data, in_set, p->err);

	/* Scripts know perf's words for an unknown user, so nothing is put before them. */
	if (rc == PMUTRACE_E_NOT_FOUND && test->term->source == PT_FROM_UID) {
		pt_error_position(p->err, start - p->text);
		return rc;
	}
	return rc < 0 ? locate(p, start, rc) : 0;
}

static int take_term(struct parser *p, struct pt_node *test)
{
	PT_AUTO_TEXT struct pt_text names = { 0 };
	const char *start = p->at;

	PT_TRY(take_word(p, "a term"));
	test->position = start - p->text;
	test->term = pt_term_find(p->word.data);
	if (test->term)
		return 0;
	pt_error_set(p->err, PMUTRACE_E_SYNTAX, 0, -1, "unknown term '%.60s'", p->word.data);
	pt_term_list(&names);
	if (!names.failed)
		pt_error_hint(p->err, "the terms are %s", names.data);
	return locate(p, start, PMUTRACE_E_SYNTAX);
}

static int parse_set(struct parser *p, struct pt_node *test)
{
	if (!take(p, "{"))
		return expected(p, "'{'");
	do
		PT_TRY(take_value(p, test, true));
	while (take(p, ","));
	return take(p, "}") ? add_node(p, *test) : expected(p, "',' or '}'");
}

static int parse_test(struct parser *p)
{
	struct pt_node test = { PT_NODE_TEST, .first_value = p->filter->values.count };

	if (++p->tests > PT_FILTER_MAX_TESTS)
		return too_many(p, PT_FILTER_MAX_TESTS, "tests");
	PT_TRY(take_term(p, &test));
	if (!pt_ncasecmp(p->at, "in", 2)) {
		advance(p, p->at + 2);
		return parse_set(p, &test);
	}

	bool named = test.term->source == PT_FROM_COMM || test.term->source == PT_FROM_CGROUP;

	for (size_t i = 0; i < PT_COUNT(operators) && !pt_skip_prefix(p->at, "&&"); i++) {
		test.op = operators[i].op;
		if ((named && test.op != PT_OP_IN) || !take(p, operators[i].symbol))
			continue;
		PT_TRY(take_value(p, &test, false));
		return operators[i].negated ? negate(p, add_node(p, test)) : add_node(p, test);
	}
	return expected(p, named ? "==, != or in" : "==, !=, <, <=, >, >=, & or in");
}

static int parse_level(struct parser *p, size_t level);

static int parse_operand(struct parser *p)
{
	bool negated = false;
	int node;

	while (take(p, "!"))
		negated = !negated;
	if (*p->at == '(' && p->depth == PT_FILTER_MAX_DEPTH)
		return too_many(p, PT_FILTER_MAX_DEPTH, "levels of parentheses");
	if (take(p, "(")) {
		p->depth++;
		PT_TRY(node = parse_level(p, 0));
		p->depth--;
		if (!take(p, ")"))
			return expected(p, "')'");
	} else {
		node = parse_test(p);
	}
	return negated ? negate(p, node) : node;
}

static int parse_level(struct parser *p, size_t level)
{
	if (level == PT_COUNT(connectives))
		return parse_operand(p);

	int left = parse_level(p, level + 1), right;

	while (left >= 0 && take(p, connectives[level].symbol)) {
		PT_TRY(right = parse_level(p, level + 1));
		left = add_node(p, (struct pt_node){ connectives[level].kind, left, right });
	}
	return left;
}

static int parse(struct pmutrace_filter *filter, const char *text, struct pmutrace_error **err)
{
	struct parser p = { filter, err, text, text };

	if (strnlen(text, PT_FILTER_MAX_LENGTH + 1) > PT_FILTER_MAX_LENGTH)
		return too_many(&p, PT_FILTER_MAX_LENGTH, "bytes");
	take(&p, "\xef\xbb\xbf");
	advance(&p, p.at);

	int rc = parse_level(&p, 0);

	if (rc >= 0 && *p.at)
		rc = expected(&p, "'&&', '||' or ','");
	pt_text_free(&p.word);
	return rc;
}

PT_EXPORT int pmutrace_filter_new(struct pmutrace_context *context, const char *expression,
				  const struct pmutrace_filter_options *options,
				  struct pmutrace_filter **filter, struct pmutrace_error **error)
{
	struct pmutrace_filter_options chosen;

	PT_REQUIRE(error, expression && filter);
	PT_TRY(pt_options(&chosen, options, 0, error));

	struct pmutrace_filter *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(error);

	int rc = pt_context_get(context, &made->ctx, error);

	if (rc >= 0)
		rc = parse(made, expression, error);
	if (rc < 0) {
		pmutrace_filter_free(made);
		return rc;
	}
	*filter = made;
	return 0;
}

PT_EXPORT void pmutrace_filter_free(struct pmutrace_filter *filter)
{
	if (!filter || !pt_refs_put(&filter->refs))
		return;
	pt_vec_for_each (fd, &filter->cgroups)
		close(*fd);
	pt_vec_free(&filter->cgroups);
	pt_vec_free(&filter->values);
	pt_vec_free(&filter->nodes);
	pmutrace_context_free(filter->ctx);
	free(filter);
}
