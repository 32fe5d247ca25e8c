/* SPDX-License-Identifier: MIT */
/* The arguments of a print format, with C's types, and their values in a record. */
#pragma once

#include <pmutrace/record.h>

#include "record/ftrace/tracing.h"
#include "render/token.h"

enum pt_operation {
	/* Numbers. */
	PT_OP_CONSTANT,
	PT_OP_PACKED, /* the next of trace_printk()'s arguments; it may be a string too */
	PT_OP_FIELD, /* it may be bytes too */
	PT_OP_CAST, /* the same */
	PT_OP_CHOICE, /* a ? b : c, of any kind */
	PT_OP_ELEMENT,
	PT_OP_LENGTH,
	PT_OP_SWAP,
	PT_OP_AND_THEN,
	PT_OP_OR_ELSE,
	PT_OP_EQUAL,
	PT_OP_UNEQUAL,
	PT_OP_LESS,
	PT_OP_AT_MOST,
	PT_OP_MORE,
	PT_OP_AT_LEAST,
	PT_OP_SHIFT_LEFT,
	PT_OP_SHIFT_RIGHT,
	PT_OP_OR,
	PT_OP_XOR,
	PT_OP_AND,
	PT_OP_ADD,
	PT_OP_SUBTRACT,
	PT_OP_MULTIPLY,
	PT_OP_DIVIDE,
	PT_OP_REMAINDER,
	/* Bytes. */
	PT_OP_LITERAL,
	PT_OP_ADVANCE,
	PT_OP_STRING_AT, /* a kernel address */
	/* The kernel's helpers. */
	PT_OP_FLAGS,
	PT_OP_SYMBOLIC,
	PT_OP_HEX,
	PT_OP_HEX_STRING,
	PT_OP_ARRAY,
	PT_OP_BITMASK,
	PT_OP_CPUMASK,
};

enum pt_value_kind {
	PT_VALUE_NUMBER,
	PT_VALUE_BYTES,
	PT_VALUE_HELPER
};

struct pt_node {
	enum pt_operation operation;
	enum pt_value_kind kind;
	uint8_t size; /* of the number, or of one element of the bytes */
	bool is_signed;
	bool unknown; /* it needs something that only the running kernel had */
	uint16_t height;
	uint32_t slot; /* for the template's use */
	uint64_t fields; /* a bit for each that it reads; the last bit stands for the rest */
	struct pt_node *a, *b, *c;
	union {
		uint64_t number;
		const struct pt_field *field;
		/* A literal; or for a table, its delimiter and rows, spelled with plain numbers. */
		const char *text;
	};
};

struct pt_parser {
	struct pt_lexer lexer;
	const struct pt_event_format *format;
	struct pt_arena *arena;
	unsigned int long_size;
	unsigned int depth;
};

/* Each leaves any problem in the lexer, and then returns a node that must not be evaluated. */
struct pt_node pt_parse_expression(struct pt_parser *parser);
struct pt_node *pt_node_keep(struct pt_parser *parser, struct pt_node node);
/* A number becomes the string at that address. */
struct pt_node pt_node_as_text(struct pt_parser *parser, struct pt_node node);
struct pt_node pt_node_of_field(const struct pt_parser *parser, const struct pt_field *field);

struct pt_evaluation {
	const struct pmutrace_record *record;
	struct pt_tracing *tracing;
	struct pt_cursor packed;
	bool unfit; /* a value lies outside the record, or is undefined; it was given as 0 */
	int status; /* of the first look-up that failed */
	struct pmutrace_error **err;
	char address[24];
};

uint64_t pt_evaluate_number(struct pt_evaluation *evaluation, const struct pt_node *node);
struct pt_span pt_evaluate_bytes(struct pt_evaluation *evaluation, const struct pt_node *node);

/* The value after a cast to an integer of that size. */
static inline uint64_t pt_fit(uint64_t value, unsigned int size, bool is_signed)
{
	unsigned int spare = 64 - 8 * size;

	return is_signed ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}

/* The type in which C works on two numbers. */
static inline void pt_common_type(const struct pt_node *a, const struct pt_node *b, uint8_t *size,
				  bool *is_signed)
{
	*size = a->size == 8 || b->size == 8 ? 8 : 4;
	*is_signed = (a->is_signed || a->size < *size) && (b->is_signed || b->size < *size);
}
