// SPDX-License-Identifier: MIT
#include "render/template.h"

#include "base/ascii.h"

#define MAX_SLOTS 1024
#define STRING "__data_loc char[]"
#define BYTES "__data_loc u8[]"
#define NUMBER "u64"

struct builder {
	struct pt_parser *parser;
	struct pt_template *template;
	struct pt_piece **end;
	bool packed; /* the arguments are in the record */
	uint64_t shown, hidden; /* the fields in the arguments that are known, and in the others */
	struct pt_text fields, format, arguments;
};

static void fail(struct builder *builder, const char *problem)
{
	pt_lexer_fail(&builder->parser->lexer, problem);
}

static uint32_t add_field(struct builder *builder, const char *type, unsigned int size,
			  bool is_array)
{
	uint32_t slot = builder->template->slot_count;

	builder->template->slot_count += PT_ROUND_UP(size, PT_SLOT_SIZE) / PT_SLOT_SIZE;
	if (slot >= MAX_SLOTS)
		fail(builder, "it has too many values");
	pt_text_printf(&builder->fields, "\tfield:%s v%u", type, slot);
	if (is_array)
		pt_text_printf(&builder->fields, "[%u]", size);
	pt_text_printf(&builder->fields, ";\toffset:%u;\tsize:%u;\tsigned:0;\n",
		       slot * PT_SLOT_SIZE, size);
	return slot;
}

/* A new slot, whose name goes into the arguments between two texts. */
static uint32_t add_slot(struct builder *builder, const char *type, const char *before,
			 const char *after)
{
	uint32_t slot = add_field(builder, type, strcmp(type, NUMBER) ? 4 : 8, false);

	pt_text_printf(&builder->arguments, "%sv%u%s", before, slot, after);
	return slot;
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser limits a node's height */
static void add_text_argument(struct builder *builder, struct pt_node *node)
{
	static const char *const calls[] = {
		"__print_flags(REC->",
		"__print_symbolic(REC->",
		"__print_hex(__get_dynamic_array(",
		"__print_hex_str(__get_dynamic_array(",
		"__print_array(__get_dynamic_array(",
		"__get_bitmask(",
		"__get_cpumask(",
	};

	if (node->kind == PT_VALUE_BYTES) {
		node->slot = add_slot(builder, STRING, "__get_str(", ")");
	} else if (node->operation == PT_OP_CHOICE) {
		node->slot = add_slot(builder, NUMBER, "(REC->", " ? ");
		add_text_argument(builder, node->b);
		pt_text_puts(&builder->arguments, " : ");
		add_text_argument(builder, node->c);
		pt_text_puts(&builder->arguments, ")");
	} else if (node->operation <= PT_OP_SYMBOLIC) {
		node->slot = add_slot(builder, NUMBER, calls[node->operation - PT_OP_FLAGS], ",");
		pt_text_printf(&builder->arguments, "%s)", node->text);
	} else {
		node->slot = add_slot(builder, BYTES, calls[node->operation - PT_OP_FLAGS], ")");
		if (node->operation <= PT_OP_ARRAY)
			add_slot(builder, NUMBER, ",REC->",
				 node->operation == PT_OP_ARRAY ? "" : ")");
		if (node->operation == PT_OP_ARRAY)
			add_slot(builder, NUMBER, ",REC->", ")");
	}
}

static void add_widths(struct builder *builder, const struct pt_piece *piece, bool is_number)
{
	pt_text_printf(&builder->format, "%%%s%s", piece->left ? "-" : "",
		       piece->zero && is_number ? "0" : "");
	if (piece->width > 0)
		pt_text_printf(&builder->format, "%d", piece->width);
	if (piece->precision >= 0)
		pt_text_printf(&builder->format, ".%d", piece->precision);
}

/* pointer is the spelling of a conversion that starts with p, or NULL. */
static void add_piece(struct builder *builder, struct pt_piece piece, struct pt_node value,
		      const char *pointer)
{
	struct pt_piece *kept = pt_arena_alloc(builder->parser->arena, sizeof(*kept));

	piece.value = pt_node_keep(builder->parser, value);
	if (!kept || !piece.value) {
		fail(builder, pt_problem_no_memory);
		return;
	}
	builder->shown |= value.fields;
	piece.slot = builder->template->slot_count;
	pt_text_putc(&builder->arguments, ',');
	if (pointer)
		pt_text_puts(&builder->format, pointer);
	else if (piece.kind <= PT_PIECE_TEXT)
		add_widths(builder, &piece, piece.kind == PT_PIECE_NUMBER);
	switch (piece.kind) {
	case PT_PIECE_NUMBER:
		if (!pointer)
			pt_text_printf(&builder->format, "ll%c", piece.letter);
		add_slot(builder, NUMBER, "REC->", "");
		break;
	case PT_PIECE_TEXT:
		pt_text_putc(&builder->format, 's');
		add_text_argument(builder, piece.value);
		break;
	case PT_PIECE_FIXED:
		pt_text_printf(&builder->arguments, "REC->v%u",
			       add_field(builder, "u8", piece.size, true));
		break;
	case PT_PIECE_BUFFER:
		pt_text_printf(&builder->arguments, "%d,", PT_MAX_WIDTH);
		add_slot(builder, BYTES, "__get_dynamic_array(", ")");
		break;
	default:
		pt_text_puts(&builder->format, "%s");
		add_slot(builder, STRING, "__get_str(", ")");
	}
	*kept = piece;
	*builder->end = kept;
	builder->end = &kept->next;
}

static struct pt_node next_argument(struct builder *builder, enum pt_value_kind kind,
				    unsigned int size)
{
	if (builder->packed)
		return (struct pt_node){ PT_OP_PACKED, kind, size, true };
	if (!pt_lexer_take(&builder->parser->lexer, ","))
		fail(builder, "it has too few arguments");
	return pt_parse_expression(builder->parser);
}

/* A value that only the kernel knew shows as '?', if the fields in it are shown elsewhere. */
static void add_known(struct builder *builder, struct pt_piece piece, struct pt_node value,
		      bool is_known, const char *pointer)
{
	if (is_known && !value.unknown) {
		add_piece(builder, piece, value, pointer);
	} else {
		builder->hidden |= value.fields;
		pt_text_putc(&builder->format, '?');
	}
}

static const char *take_width(struct builder *builder, const char *at, int *width,
			      struct pt_node **from)
{
	if (*at == '*') {
		struct pt_node node = next_argument(builder, PT_VALUE_NUMBER, 4);

		if (node.unknown || node.kind != PT_VALUE_NUMBER)
			fail(builder, "a width is not known");
		*from = pt_node_keep(builder->parser, node);
		return at + 1;
	}
	for (; pt_is_digit(*at) && *width <= PT_MAX_WIDTH; at++)
		*width = 10 * PT_MAX(*width, 0) + *at - '0';
	if (*width > PT_MAX_WIDTH)
		fail(builder, "a width is too large");
	return at;
}

/* Returns the piece's spelling for libtraceevent, if it reads the bytes that are pointed to. */
static const char *find_pointer_form(const char *letters, size_t length, struct pt_piece *piece)
{
	static const struct {
		const char *form;
		uint8_t size;
	} forms[] = {
		{ "%pM", 6 },	{ "%pMR", 6 },	 { "%pMF", 6 },	  { "%pm", 6 },	    { "%pmR", 6 },
		{ "%pI4", 4 },	{ "%pi4", 4 },	 { "%pI4h", 4 },  { "%pI4n", 4 },   { "%pI4l", 4 },
		{ "%pI4b", 4 }, { "%pI6", 16 },	 { "%pi6", 16 },  { "%pI6c", 16 },  { "%pIS", 28 },
		{ "%piS", 28 }, { "%pISc", 28 }, { "%pISp", 28 }, { "%pISpc", 28 }, { "%pU", 16 },
		{ "%pUb", 16 }, { "%pUB", 16 },	 { "%pUl", 16 },  { "%pUL", 16 },   { "%*ph", 0 },
		{ "%*phC", 0 }, { "%*phD", 0 },	 { "%*phN", 0 },
	};

	/* The kernel takes these flags in any order. */
	if (length == 4 && !memcmp(letters, "IScp", length))
		letters = "ISpc";
	for (size_t i = 0; i < PT_COUNT(forms); i++) {
		const char *own = strchr(forms[i].form, 'p') + 1;

		if (strlen(own) == length && !memcmp(own, letters, length)) {
			piece->size = forms[i].size;
			piece->kind = piece->size ? PT_PIECE_FIXED : PT_PIECE_BUFFER;
			return forms[i].form;
		}
	}
	return NULL;
}

static void add_pointer(struct builder *builder, struct pt_piece piece, const char *letters,
			size_t length)
{
	struct pt_parser *parser = builder->parser;
	struct pt_node value = next_argument(builder, PT_VALUE_NUMBER, parser->long_size);
	bool is_symbol = length && strchr("sSfFB", *letters) && (length == 1 || letters[1] != 'w');
	bool is_plain = !length || strchr("xKe", *letters);
	const char *form = NULL;

	piece.letter = length ? *letters : 0;
	piece.size = parser->long_size;
	if (builder->packed && !is_plain && (!is_symbol || *letters == 'B')) {
		piece.kind = PT_PIECE_PACKED_POINTER;
		add_piece(builder, piece, value, NULL);
	} else if (!is_symbol && !is_plain && (form = find_pointer_form(letters, length, &piece))) {
		add_known(builder, piece, value, value.kind == PT_VALUE_BYTES, form);
	} else if (piece.letter == 'a' && value.operation == PT_OP_FIELD &&
		   value.field->info.type == PMUTRACE_FIELD_INTEGER) {
		/* %pa is given the address of the number. */
		value.kind = PT_VALUE_NUMBER;
		add_piece(builder,
			  (struct pt_piece){ PT_PIECE_ODD_NUMBER, 'x', .zero = true, .prefix = true,
					     .size = value.size, .width = 2 + 2 * value.size,
					     .precision = -1 },
			  value, NULL);
	} else {
		piece.kind = is_symbol ? PT_PIECE_SYMBOL : PT_PIECE_NUMBER;
		piece.letter = is_symbol ? piece.letter : 'p';
		add_known(builder, piece, value, value.kind == PT_VALUE_NUMBER,
			  is_symbol ? NULL : "%p");
	}
}

static const char *take_size(const char *at, unsigned int long_size, uint8_t *size)
{
	static const struct {
		const char *letters;
		uint8_t size;
	} sizes[] = { { "hh", 1 }, { "h", 2 }, { "ll", 8 }, { "L", 8 }, { "j", 8 },
		      { "l", 0 },  { "z", 0 }, { "Z", 0 },  { "t", 0 }, { "", 4 } };
	const char *rest;
	size_t i = 0;

	while (!(rest = pt_skip_prefix(at, sizes[i].letters)))
		i++;
	*size = sizes[i].size ?: long_size;
	return rest;
}

/* From just after the '%'. */
static const char *add_conversion(struct builder *builder, const char *at)
{
	struct pt_piece piece = { .width = -1, .precision = -1 };
	struct pt_node value;

	for (; *at && strchr("-+ 0#", *at); at++) {
		piece.left |= *at == '-';
		piece.plus |= *at == '+';
		piece.space |= *at == ' ';
		piece.zero |= *at == '0';
		piece.prefix |= *at == '#';
	}
	at = take_width(builder, at, &piece.width, &piece.width_from);
	if (*at == '.') {
		piece.precision = 0;
		at = take_width(builder, at + 1, &piece.precision, &piece.precision_from);
	}
	at = take_size(at, builder->parser->long_size, &piece.size);
	piece.letter = *at;

	bool starred = piece.width_from || piece.precision_from;

	if (*at == 'p') {
		const char *letters = ++at;

		while (pt_is_alpha(*at) || pt_is_digit(*at))
			at++;
		add_pointer(builder, piece, letters, at - letters);
		return at;
	}
	if (*at == 's') {
		value = pt_node_as_text(builder->parser, next_argument(builder, PT_VALUE_BYTES, 1));
		piece.kind =
			starred && value.kind == PT_VALUE_BYTES ? PT_PIECE_ODD_TEXT : PT_PIECE_TEXT;
		add_known(builder, piece, value, true, NULL);
	} else if (*at && strchr("cdiouxX", *at)) {
		value = next_argument(builder, PT_VALUE_NUMBER, *at == 'c' ? 1 : piece.size);
		/* The kernel's printf() differs from the C library's on a zero. */
		if (starred || piece.plus || piece.space || piece.prefix || *at == 'c' ||
		    !piece.precision)
			piece.kind = PT_PIECE_ODD_NUMBER;
		add_known(builder, piece, value, value.kind == PT_VALUE_NUMBER, NULL);
	} else {
		fail(builder, "it has an unknown conversion");
		return at;
	}
	return at + 1;
}

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

static const char *add_odd_characters(struct builder *builder, const char *at)
{
	const char *end = at;

	while (*end && !is_plain(*end))
		end++;

	struct pt_node text = { PT_OP_LITERAL, PT_VALUE_BYTES, 1,
				.text = pt_arena_copy(builder->parser->arena, at, end - at) };

	if (!text.text)
		fail(builder, pt_problem_no_memory);
	add_piece(builder, (struct pt_piece){ PT_PIECE_TEXT, .precision = -1 }, text, NULL);
	return end;
}

static void add_format(struct builder *builder, const char *at)
{
	while (*at && !builder->parser->lexer.problem) {
		if (at[0] == '%' && at[1] == '%') {
			pt_text_puts(&builder->format, "%%");
			at += 2;
		} else if (*at == '%') {
			at = add_conversion(builder, at + 1);
		} else if (*at == '\n') {
			pt_text_puts(&builder->format, "\\n");
			at++;
		} else if (is_plain(*at)) {
			pt_text_putc(&builder->format, *at++);
		} else {
			at = add_odd_characters(builder, at);
		}
	}
}

static struct builder start(struct pt_parser *parser, struct pt_template *template)
{
	struct builder builder = { parser, template, &template->pieces };

	/* The first slot holds the event's id, and the second keeps the list from being empty. */
	template->slot_count = 1;
	add_field(&builder, NUMBER, 8, false);
	return builder;
}

static void finish(struct builder *builder, struct pt_text *description)
{
	if (builder->hidden & ~(builder->shown & INT64_MAX))
		fail(builder, "it needs a function or a value that only the kernel has");
	pt_text_printf(
		description,
		"name: event\nID: 1\nformat:\n"
		"\tfield:u64 common_type;\toffset:0;\tsize:8;\tsigned:0;\n\n%s\nprint fmt: \"%s\"%s\n",
		builder->fields.data ?: "", builder->format.data ?: "",
		builder->arguments.data ?: "");
	if (builder->fields.failed || builder->format.failed || builder->arguments.failed ||
	    description->failed)
		fail(builder, pt_problem_no_memory);
	pt_text_free(&builder->fields);
	pt_text_free(&builder->format);
	pt_text_free(&builder->arguments);
}

void pt_template_parse(struct pt_parser *parser, struct pt_template *template,
		       struct pt_text *description)
{
	struct builder builder = start(parser, template);

	add_format(&builder, pt_lexer_string(&parser->lexer, parser->arena));
	while (pt_lexer_take(&parser->lexer, ","))
		pt_parse_expression(parser);
	if (parser->lexer.kind != PT_TOKEN_END)
		fail(&builder, "it is not a list of plain C expressions");
	finish(&builder, description);
}

void pt_template_printk(struct pt_parser *parser, const char *format, struct pt_template *template,
			struct pt_text *description)
{
	struct builder builder = start(parser, template);

	/* The lexer holds the caller's address, the only argument that is not in the record's
	 * buffer. */
	add_format(&builder, "%ps: ");
	builder.packed = true;
	add_format(&builder, format);
	finish(&builder, description);
}
