// SPDX-License-Identifier: MIT
/* Nodes travel by value until they get a parent, so the kernel's long constants take no memory. */
#include "render/expression.h"

#include <inttypes.h>

#include "base/ascii.h"

#define MAX_DEPTH 100
#define LONG 0 /* as a size in the tables: the kernel's */

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH limits it */

static struct pt_node constant(uint64_t number, unsigned int size, bool is_signed)
{
	return (struct pt_node){ .size = size,
				 .is_signed = is_signed,
				 .number = pt_fit(number, size, is_signed) };
}

static struct pt_node unknown(uint64_t fields)
{
	return (struct pt_node){ .size = 8, .unknown = true, .fields = fields };
}

static struct pt_node fail(struct pt_parser *parser, const char *problem)
{
	pt_lexer_fail(&parser->lexer, problem);
	return unknown(0);
}

static bool is_constant(const struct pt_node *node)
{
	return node->operation == PT_OP_CONSTANT && !node->unknown;
}

struct pt_node *pt_node_keep(struct pt_parser *parser, struct pt_node node)
{
	struct pt_node *kept = pt_arena_alloc(parser->arena, sizeof(*kept));

	if (kept)
		*kept = node;
	else
		fail(parser, pt_problem_no_memory);
	return kept;
}

/* Give a node the children that it points to, or work it out if they are all constants. */
static struct pt_node join(struct pt_parser *parser, struct pt_node node)
{
	struct pt_node **children[] = { &node.a, &node.b, &node.c };
	struct pt_evaluation evaluation = { 0 };
	bool fixed = node.kind == PT_VALUE_NUMBER;

	for (size_t i = 0; i < 3 && *children[i]; i++) {
		const struct pt_node *child = *children[i];

		fixed &= is_constant(child);
		node.unknown |= child->unknown;
		node.fields |= child->fields;
		node.height = PT_MAX(node.height, child->height + 1);
	}
	if (node.height > MAX_DEPTH)
		return fail(parser, "it nests too deeply");
	if (node.unknown)
		return unknown(node.fields);

	uint64_t value = fixed ? pt_evaluate_number(&evaluation, &node) : 0;

	if (fixed && !evaluation.unfit)
		return constant(value, node.size, node.is_signed);
	for (size_t i = 0; i < 3 && *children[i]; i++)
		if (!(*children[i] = pt_node_keep(parser, **children[i])))
			return unknown(0);
	return node;
}

/* A value of the wrong kind, such as an array used as its address, becomes unknown. */
static struct pt_node need(struct pt_node node, enum pt_value_kind kind)
{
	return node.kind == kind ? node : unknown(node.fields);
}

static struct pt_node as_truth(struct pt_node node)
{
	return node.kind == PT_VALUE_BYTES ? constant(1, 4, true) : need(node, PT_VALUE_NUMBER);
}

struct pt_node pt_node_as_text(struct pt_parser *parser, struct pt_node node)
{
	if (node.kind != PT_VALUE_NUMBER)
		return node;
	if (is_constant(&node) && !node.number)
		return (struct pt_node){ PT_OP_LITERAL, PT_VALUE_BYTES, 1, .text = "(null)" };
	return join(parser, (struct pt_node){ PT_OP_STRING_AT, PT_VALUE_BYTES, 1, .a = &node });
}

struct pt_node pt_node_of_field(const struct pt_parser *parser, const struct pt_field *field)
{
	return (struct pt_node){
		.operation = PT_OP_FIELD,
		.kind = field->info.type == PMUTRACE_FIELD_INTEGER ? PT_VALUE_NUMBER :
								     PT_VALUE_BYTES,
		.size = field->info.element_size,
		.is_signed = field->info.flags & PMUTRACE_FIELD_SIGNED,
		.fields = 1ULL << PT_MIN(field - parser->format->fields, 63),
		.field = field,
	};
}

static struct pt_node binary(struct pt_parser *parser, enum pt_operation operation,
			     struct pt_node a, struct pt_node b)
{
	struct pt_node node = { operation, PT_VALUE_NUMBER, 4, true, .a = &a, .b = &b };

	b = operation <= PT_OP_OR_ELSE ? as_truth(b) : need(b, PT_VALUE_NUMBER);
	if (operation == PT_OP_ADD && a.kind == PT_VALUE_BYTES)
		return join(parser, (struct pt_node){ PT_OP_ADVANCE, PT_VALUE_BYTES, a.size,
						      a.is_signed, .a = &a, .b = &b });
	a = operation <= PT_OP_OR_ELSE ? as_truth(a) : need(a, PT_VALUE_NUMBER);
	if (operation >= PT_OP_SHIFT_LEFT)
		pt_common_type(&a, operation <= PT_OP_SHIFT_RIGHT ? &a : &b, &node.size,
			       &node.is_signed);
	return join(parser, node);
}

static struct pt_node choice(struct pt_parser *parser, struct pt_node test, struct pt_node yes,
			     struct pt_node no)
{
	struct pt_node node = { PT_OP_CHOICE, PT_MAX(yes.kind, no.kind), 1, .a = &test, .b = &yes,
				.c = &no };

	test = as_truth(test);
	if (node.kind == PT_VALUE_NUMBER) {
		pt_common_type(&yes, &no, &node.size, &node.is_signed);
	} else {
		yes = pt_node_as_text(parser, yes);
		no = pt_node_as_text(parser, no);
	}
	if (!is_constant(&test))
		return join(parser, node);
	if (node.kind != PT_VALUE_NUMBER)
		return test.number ? yes : no;
	return join(parser, (struct pt_node){ PT_OP_CAST, PT_VALUE_NUMBER, node.size,
					      node.is_signed, .a = test.number ? &yes : &no });
}

static struct pt_node element(struct pt_parser *parser, struct pt_node bytes)
{
	bytes = need(bytes, PT_VALUE_BYTES);
	return join(parser, (struct pt_node){ PT_OP_ELEMENT, PT_VALUE_NUMBER, bytes.size,
					      bytes.is_signed, .a = &bytes });
}

static struct pt_node take_field(struct pt_parser *parser)
{
	for (uint32_t i = 0; i < parser->format->field_count; i++)
		if (pt_lexer_take(&parser->lexer, parser->format->fields[i].info.name))
			return pt_node_of_field(parser, &parser->format->fields[i]);
	return fail(parser, "it names a field that the event lacks");
}

struct type {
	uint8_t size; /* 0 if it is not known */
	bool is_signed, is_bool;
	unsigned int stars;
};

static void note_type_word(const struct pt_parser *parser, struct type *type, unsigned int *longs)
{
	static const struct {
		const char *words;
		uint8_t size;
		bool is_signed;
	} types[] = {
		{ " u8 __u8 uint8_t bool _Bool ", 1, false },
		{ " char s8 __s8 int8_t ", 1, true },
		{ " u16 __u16 uint16_t __be16 __le16 umode_t ", 2, false },
		{ " short s16 __s16 int16_t ", 2, true },
		{ " u32 __u32 uint32_t __be32 __le32 uint gfp_t dev_t ", 4, false },
		{ " int signed unsigned s32 __s32 int32_t pid_t ", 4, true },
		{ " u64 __u64 uint64_t __be64 __le64 ", 8, false },
		{ " s64 __s64 int64_t loff_t ktime_t ", 8, true },
		{ " size_t uintptr_t ulong pgoff_t ", LONG, false },
		{ " long ssize_t ", LONG, true },
	};
	const struct pt_lexer *lexer = &parser->lexer;
	char word[16] = " ";

	if (lexer->text.size > sizeof(word) - 3)
		return;
	*(char *)mempcpy(word + 1, lexer->text.data, lexer->text.size) = ' ';
	for (size_t i = 0; i < PT_COUNT(types); i++) {
		/* In "long int" and "char unsigned", the first word gives the size. */
		if (strstr(types[i].words, word) && (!type->size || types[i].size != 4)) {
			type->size = types[i].size ?: parser->long_size;
			type->is_signed = types[i].is_signed;
		}
	}
	if (pt_lexer_is(lexer, "long") && ++*longs > 1)
		type->size = 8;
	type->is_bool |= pt_lexer_is(lexer, "bool") || pt_lexer_is(lexer, "_Bool");
}

/*
 * "(TYPE)", if that comes next. A lone name that may be a value is a type only before an operand.
 */
static bool take_type(struct pt_parser *parser, struct type *type)
{
	struct pt_lexer *lexer = &parser->lexer, start = *lexer;
	unsigned int words = 0, longs = 0;
	bool is_unsigned = false;

	*type = (struct type){ 0 };
	if (!pt_lexer_take(lexer, "("))
		return false;
	for (; lexer->kind == PT_TOKEN_WORD; pt_lexer_next(lexer), words++) {
		is_unsigned |= pt_lexer_is(lexer, "unsigned");
		note_type_word(parser, type, &longs);
	}
	while (pt_lexer_take(lexer, "*") || pt_lexer_take(lexer, "const"))
		type->stars++;
	type->is_signed &= !is_unsigned;
	if (words && pt_lexer_take(lexer, ")") &&
	    (type->size || type->stars || words > 1 ||
	     (lexer->kind != PT_TOKEN_END &&
	      (lexer->kind != PT_TOKEN_MARK || pt_lexer_is(lexer, "(") || pt_lexer_is(lexer, "~") ||
	       pt_lexer_is(lexer, "!")))))
		return true;
	*lexer = start;
	return false;
}

static struct pt_node cast(struct pt_parser *parser, struct type type, struct pt_node value)
{
	struct pt_node node = { PT_OP_CAST, value.kind, type.size, type.is_signed, .a = &value };

	if (value.kind == PT_VALUE_HELPER)
		return value;
	if (value.kind == PT_VALUE_BYTES) {
		node.size = type.stars > 1 ? parser->long_size : type.size ?: 1U;
		return type.stars ? join(parser, node) : unknown(value.fields);
	}
	if (type.stars) {
		node.size = parser->long_size;
		node.is_signed = false;
	} else if (type.is_bool) {
		return binary(parser, PT_OP_UNEQUAL, value, constant(0, 4, true));
	}
	/*
	 * Other types are the kernel's enums and names for masks, which hold what they are given.
	 */
	return node.size ? join(parser, node) : value;
}

static struct pt_node take_argument(struct pt_parser *parser, enum pt_value_kind kind)
{
	pt_lexer_expect(&parser->lexer, ",");
	return need(pt_parse_expression(parser), kind);
}

static void add_quoted(struct pt_parser *parser, struct pt_text *table, const char *string)
{
	for (const char *at = string; *at; at++)
		if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
			fail(parser, "a name in a table is not plain text");
	pt_text_printf(table, "\"%s\"", string);
}

/* A row whose value only the kernel knew is left out, so that value shows as a number. */
static struct pt_node take_table(struct pt_parser *parser, struct pt_node node)
{
	PT_AUTO_TEXT struct pt_text table = { 0 };
	struct pt_lexer *lexer = &parser->lexer;
	struct pt_node value = need(pt_parse_expression(parser), PT_VALUE_NUMBER);
	bool flags = node.operation == PT_OP_FLAGS, ended = false;

	if (flags) {
		pt_lexer_expect(lexer, ",");
		add_quoted(parser, &table, pt_lexer_string(lexer, parser->arena));
		pt_text_putc(&table, ',');
	}
	while (pt_lexer_take(lexer, ",") && pt_lexer_take(lexer, "{")) {
		if (pt_lexer_take(lexer, "}"))
			continue;

		struct pt_node key = pt_parse_expression(parser);
		struct pt_node name = take_argument(parser, PT_VALUE_BYTES);
		uint64_t number = pt_fit(key.number, node.size, false);

		pt_lexer_take(lexer, ",");
		pt_lexer_expect(lexer, "}");
		ended |= name.operation != PT_OP_LITERAL;
		/* libtraceevent takes a mask with the top bit for the name of zero. */
		if (ended || !is_constant(&key) || (flags && number > INT64_MAX))
			continue;
		pt_text_printf(&table, "{%" PRIu64 ",", number);
		add_quoted(parser, &table, name.text);
		pt_text_puts(&table, "},");
	}
	/* libtraceevent refuses an empty table, so add a row that changes no output. */
	pt_text_puts(&table, "{0,\"0x0\"}");
	node.text = table.failed ? NULL : pt_arena_strdup(parser->arena, table.data);
	node.a = &value;
	return node.text ? join(parser, node) : fail(parser, pt_problem_no_memory);
}

static struct pt_node take_arguments(struct pt_parser *parser, struct pt_node node)
{
	struct pt_node a, b, c;

	if (node.operation == PT_OP_FLAGS || node.operation == PT_OP_SYMBOLIC)
		return take_table(parser, node);
	node.a = &a;
	switch (node.operation) {
	case PT_OP_FIELD:
		return need(take_field(parser), PT_VALUE_BYTES);
	case PT_OP_LENGTH:
	case PT_OP_BITMASK:
	case PT_OP_CPUMASK:
		a = need(take_field(parser), PT_VALUE_BYTES);
		break;
	case PT_OP_SWAP:
		a = need(pt_parse_expression(parser), PT_VALUE_NUMBER);
		break;
	case PT_OP_CAST: /* __builtin_expect() */
		a = pt_parse_expression(parser);
		take_argument(parser, PT_VALUE_NUMBER);
		return a;
	case PT_OP_CONSTANT: /* __builtin_constant_p() */
		pt_parse_expression(parser);
		return constant(0, 4, true);
	default:
		a = need(pt_parse_expression(parser), PT_VALUE_BYTES);
		b = take_argument(parser, PT_VALUE_NUMBER);
		c = node.operation == PT_OP_ARRAY ? take_argument(parser, PT_VALUE_NUMBER) :
						    constant(1, 4, true);
		node.b = &b;
		node.c = &c;
	}
	return join(parser, node);
}

/* It is __print_array() of a field, with as many elements as that holds. */
static struct pt_node take_dynamic_array(struct pt_parser *parser)
{
	struct pt_node bytes = need(take_field(parser), PT_VALUE_BYTES);
	struct pt_node each = take_argument(parser, PT_VALUE_NUMBER);
	struct pt_node length =
		join(parser, (struct pt_node){ PT_OP_LENGTH, PT_VALUE_NUMBER, 4, .a = &bytes });
	struct pt_node count = binary(parser, PT_OP_DIVIDE, length, each);

	return join(parser, (struct pt_node){ PT_OP_ARRAY, PT_VALUE_HELPER, parser->long_size,
					      .a = &bytes, .b = &count, .c = &each });
}

static struct pt_node take_call(struct pt_parser *parser, const struct pt_lexer *name)
{
	static const struct {
		const char *name;
		enum pt_operation operation;
		uint8_t size;
	} functions[] = {
		{ "__get_str", PT_OP_FIELD },
		{ "__get_rel_str", PT_OP_FIELD },
		{ "__get_dynamic_array", PT_OP_FIELD },
		{ "__get_rel_dynamic_array", PT_OP_FIELD },
		{ "__get_sockaddr", PT_OP_FIELD },
		{ "__get_rel_sockaddr", PT_OP_FIELD },
		{ "__get_dynamic_array_len", PT_OP_LENGTH, 4 },
		{ "__get_rel_dynamic_array_len", PT_OP_LENGTH, 4 },
		{ "__get_bitmask", PT_OP_BITMASK },
		{ "__get_rel_bitmask", PT_OP_BITMASK },
		{ "__get_cpumask", PT_OP_CPUMASK },
		{ "__get_rel_cpumask", PT_OP_CPUMASK },
		{ "__print_flags", PT_OP_FLAGS, LONG },
		{ "__print_flags_u64", PT_OP_FLAGS, 8 },
		{ "__print_symbolic", PT_OP_SYMBOLIC, LONG },
		{ "__print_symbolic_u64", PT_OP_SYMBOLIC, 8 },
		{ "__print_hex", PT_OP_HEX },
		{ "__print_hex_str", PT_OP_HEX_STRING },
		{ "__print_array", PT_OP_ARRAY },
		{ "__builtin_expect", PT_OP_CAST },
		{ "__builtin_constant_p", PT_OP_CONSTANT },
		{ "__builtin_bswap16", PT_OP_SWAP, 2 },
		{ "__builtin_bswap32", PT_OP_SWAP, 4 },
		{ "__builtin_bswap64", PT_OP_SWAP, 8 },
		{ "__fswab16", PT_OP_SWAP, 2 },
		{ "__fswab32", PT_OP_SWAP, 4 },
		{ "__fswab64", PT_OP_SWAP, 8 },
	};
	uint64_t fields = 0;

	if (pt_lexer_is(name, "__print_dynamic_array"))
		return take_dynamic_array(parser);
	for (size_t i = 0; i < PT_COUNT(functions); i++)
		if (pt_lexer_is(name, functions[i].name))
			return take_arguments(
				parser, (struct pt_node){ functions[i].operation,
							  functions[i].operation >= PT_OP_FLAGS ?
								  PT_VALUE_HELPER :
								  PT_VALUE_NUMBER,
							  functions[i].size ?: parser->long_size });
	if (!pt_lexer_is(&parser->lexer, ")"))
		do
			fields |= pt_parse_expression(parser).fields;
		while (pt_lexer_take(&parser->lexer, ","));
	return unknown(fields);
}

static struct pt_node take_word(struct pt_parser *parser)
{
	/* Names that kernels have left in their formats, and whose values have never changed. */
	static const struct {
		const char *name;
		uint8_t value;
	} names[] = {
		{ "false", 0 },
		{ "true", 1 },
		{ "NULL", 0 },
		{ "HI_SOFTIRQ", 0 },
		{ "TIMER_SOFTIRQ", 1 },
		{ "NET_TX_SOFTIRQ", 2 },
		{ "NET_RX_SOFTIRQ", 3 },
		{ "BLOCK_SOFTIRQ", 4 },
		{ "BLOCK_IOPOLL_SOFTIRQ", 5 },
		{ "IRQ_POLL_SOFTIRQ", 5 },
		{ "TASKLET_SOFTIRQ", 6 },
		{ "SCHED_SOFTIRQ", 7 },
		{ "HRTIMER_SOFTIRQ", 8 },
		{ "RCU_SOFTIRQ", 9 },
		{ "HRTIMER_NORESTART", 0 },
		{ "HRTIMER_RESTART", 1 },
		{ "HRTIMER_MODE_ABS", 0 },
		{ "HRTIMER_MODE_REL", 1 },
		{ "HRTIMER_MODE_ABS_PINNED", 2 },
		{ "HRTIMER_MODE_REL_PINNED", 3 },
		{ "HRTIMER_MODE_ABS_SOFT", 4 },
		{ "HRTIMER_MODE_REL_SOFT", 5 },
		{ "HRTIMER_MODE_ABS_PINNED_SOFT", 6 },
		{ "HRTIMER_MODE_REL_PINNED_SOFT", 7 },
		{ "HRTIMER_MODE_ABS_HARD", 8 },
		{ "HRTIMER_MODE_REL_HARD", 9 },
		{ "HRTIMER_MODE_ABS_PINNED_HARD", 10 },
		{ "HRTIMER_MODE_REL_PINNED_HARD", 11 },
	};
	struct pt_lexer *lexer = &parser->lexer, word = *lexer;

	pt_lexer_next(lexer);
	if (pt_lexer_is(&word, "REC")) {
		pt_lexer_expect(lexer, "->");
		return take_field(parser);
	}
	if (pt_lexer_take(lexer, "(")) {
		struct pt_node result = take_call(parser, &word);

		pt_lexer_expect(lexer, ")");
		return result;
	}
	for (size_t i = 0; i < PT_COUNT(names); i++)
		if (pt_lexer_is(&word, names[i].name))
			return constant(names[i].value, 4, true);
	return unknown(0);
}

static struct pt_node take_number(struct pt_parser *parser)
{
	struct pt_lexer token = parser->lexer;
	bool is_decimal = *token.text.data != '0';
	uint64_t most = is_decimal && !token.is_unsigned ? INT32_MAX : UINT32_MAX;
	unsigned int size = token.longs > 1 || token.number > most ? 8 :
			    token.longs				   ? parser->long_size :
								     4;

	pt_lexer_next(&parser->lexer);
	return constant(token.number, size,
			!token.is_unsigned && !(token.number >> (8 * size - 1)));
}

/* Statements are not run. What matters is which fields they would have shown. */
static struct pt_node skip_block(struct pt_parser *parser)
{
	struct pt_lexer *lexer = &parser->lexer;
	uint64_t fields = 0;

	for (size_t open = 1; open && lexer->kind != PT_TOKEN_END;) {
		open += pt_lexer_is(lexer, "{") - pt_lexer_is(lexer, "}");
		if (!pt_lexer_take(lexer, "REC"))
			pt_lexer_next(lexer);
		else if (pt_lexer_take(lexer, "->"))
			fields |= take_field(parser).fields;
		else
			fields = UINT64_MAX;
	}
	return unknown(fields);
}

static struct pt_node take_primary(struct pt_parser *parser)
{
	struct pt_lexer *lexer = &parser->lexer;

	if (lexer->kind == PT_TOKEN_NUMBER)
		return take_number(parser);
	if (lexer->kind == PT_TOKEN_WORD)
		return take_word(parser);
	if (lexer->kind == PT_TOKEN_STRING)
		return (struct pt_node){ PT_OP_LITERAL, PT_VALUE_BYTES, 1,
					 .text = pt_lexer_string(lexer, parser->arena) };
	pt_lexer_expect(lexer, "(");

	struct pt_lexer inside = *lexer;

	if (pt_lexer_take(lexer, "REC") && pt_lexer_take(lexer, ")") && pt_lexer_take(lexer, "->"))
		return take_field(parser);
	*lexer = inside;

	struct pt_node node =
		pt_lexer_take(lexer, "{") ? skip_block(parser) : pt_parse_expression(parser);

	pt_lexer_expect(lexer, ")");
	return node;
}

static struct pt_node take_unary(struct pt_parser *parser);

static struct pt_node take_size(struct pt_parser *parser)
{
	struct type type;
	unsigned int size;

	if (take_type(parser, &type)) {
		size = type.stars ? parser->long_size : type.size;
	} else {
		struct pt_node node = take_unary(parser);

		size = node.kind == PT_VALUE_NUMBER && !node.unknown ? node.size : 0;
		if (node.operation == PT_OP_FIELD && node.field->place == PT_FIELD_FIXED)
			size = node.field->info.size;
	}
	return size ? constant(size, parser->long_size, false) : unknown(0);
}

static struct pt_node address_of(struct pt_node node)
{
	if (node.operation == PT_OP_ELEMENT)
		return *node.a;
	if (node.operation == PT_OP_FIELD)
		node.kind = PT_VALUE_BYTES;
	return need(node, PT_VALUE_BYTES);
}

static struct pt_node take_operand(struct pt_parser *parser)
{
	struct pt_lexer *lexer = &parser->lexer;
	struct type type;

	if (pt_lexer_take(lexer, "!"))
		return binary(parser, PT_OP_EQUAL, as_truth(take_unary(parser)),
			      constant(0, 4, true));
	if (pt_lexer_take(lexer, "~"))
		return binary(parser, PT_OP_XOR, constant(-1, 4, true), take_unary(parser));
	if (pt_lexer_take(lexer, "-"))
		return binary(parser, PT_OP_SUBTRACT, constant(0, 4, true), take_unary(parser));
	if (pt_lexer_take(lexer, "+"))
		return take_unary(parser);
	if (pt_lexer_take(lexer, "*"))
		return element(parser, take_unary(parser));
	if (pt_lexer_take(lexer, "&"))
		return address_of(take_unary(parser));
	if (pt_lexer_take(lexer, "sizeof"))
		return take_size(parser);
	if (take_type(parser, &type))
		return cast(parser, type, take_unary(parser));

	struct pt_node node = take_primary(parser);

	while (pt_lexer_take(lexer, "[")) {
		node = element(parser,
			       binary(parser, PT_OP_ADD, node, pt_parse_expression(parser)));
		pt_lexer_expect(lexer, "]");
	}
	return node;
}

/* Every recursion of the parser passes through here, so this is where depth is limited. */
static struct pt_node nested(struct pt_parser *parser, struct pt_node (*take)(struct pt_parser *))
{
	if (parser->depth >= MAX_DEPTH)
		fail(parser, "it nests too deeply");
	if (parser->lexer.problem)
		return unknown(0);
	parser->depth++;

	struct pt_node node = take(parser);

	parser->depth--;
	return node;
}

static struct pt_node take_unary(struct pt_parser *parser)
{
	return nested(parser, take_operand);
}

static struct pt_node take_binary(struct pt_parser *parser, unsigned int loosest)
{
	static const struct {
		const char *mark;
		unsigned int binding;
		enum pt_operation operation;
	} operators[] = {
		{ "||", 1, PT_OP_OR_ELSE },	{ "&&", 2, PT_OP_AND_THEN },
		{ "|", 3, PT_OP_OR },		{ "^", 4, PT_OP_XOR },
		{ "&", 5, PT_OP_AND },		{ "==", 6, PT_OP_EQUAL },
		{ "!=", 6, PT_OP_UNEQUAL },	{ "<", 7, PT_OP_LESS },
		{ "<=", 7, PT_OP_AT_MOST },	{ ">", 7, PT_OP_MORE },
		{ ">=", 7, PT_OP_AT_LEAST },	{ "<<", 8, PT_OP_SHIFT_LEFT },
		{ ">>", 8, PT_OP_SHIFT_RIGHT }, { "+", 9, PT_OP_ADD },
		{ "-", 9, PT_OP_SUBTRACT },	{ "*", 10, PT_OP_MULTIPLY },
		{ "/", 10, PT_OP_DIVIDE },	{ "%", 10, PT_OP_REMAINDER },
	};
	struct pt_node node = take_unary(parser);

	for (;;) {
		size_t i = 0;

		while (i < PT_COUNT(operators) && !pt_lexer_is(&parser->lexer, operators[i].mark))
			i++;
		if (i == PT_COUNT(operators) || operators[i].binding < loosest)
			return node;
		pt_lexer_next(&parser->lexer);
		parser->depth++;
		node = binary(parser, operators[i].operation, node,
			      take_binary(parser, operators[i].binding + 1));
		parser->depth--;
	}
}

struct pt_node pt_parse_expression(struct pt_parser *parser)
{
	struct pt_node test = take_binary(parser, 0);

	if (!pt_lexer_take(&parser->lexer, "?"))
		return test;

	/* "a ?: b" would need a twice, and nesting it would double the work each time. */
	struct pt_node yes = nested(parser, pt_parse_expression);

	pt_lexer_expect(&parser->lexer, ":");
	return choice(parser, test, yes, nested(parser, pt_parse_expression));
}

/* NOLINTEND(misc-no-recursion) */
