/* SPDX-License-Identifier: MIT */
/* perf's MetricExpr language, parsed without looking anything up. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

#define PT_MAX_FORMULA 65536
#define PT_MAX_FORMULA_DEPTH 128

/* In order of how many operands they take. */
enum pt_opcode {
	PT_OP_NUMBER,
	PT_OP_NAME,
	PT_OP_LITERAL,
	PT_OP_SOURCE_COUNT,
	PT_OP_AGGR_NR,
	PT_OP_HAS_EVENT,
	PT_OP_IS_CPU,
	PT_OP_NEGATE,
	PT_OP_OR,
	PT_OP_XOR,
	PT_OP_AND,
	PT_OP_LESS,
	PT_OP_LESS_EQUAL,
	PT_OP_GREATER,
	PT_OP_GREATER_EQUAL,
	PT_OP_ADD,
	PT_OP_SUBTRACT,
	PT_OP_MULTIPLY,
	PT_OP_DIVIDE,
	PT_OP_MODULO,
	PT_OP_MIN,
	PT_OP_MAX,
	PT_OP_RATIO,
	PT_OP_IF, /* operands[0] if operands[1] else operands[2] */
};

struct pt_op {
	enum pt_opcode code;
	uint32_t operands[3]; /* indexes of earlier ops */
	union {
		double number;
		const char *name; /* without escapes or '#', and with '/' for '@' */
		uint32_t input; /* in a program, in place of an event's name */
	};
};

/* Its value is that of its last op. */
struct pt_formula {
	const struct pt_op *ops;
	size_t count;
};

static inline unsigned int pt_op_arity(enum pt_opcode code)
{
	return (code >= PT_OP_NEGATE) + (code > PT_OP_NEGATE) + (code == PT_OP_IF);
}

/* The result is kept in the arena. */
int pt_formula_parse(const char *text, struct pt_arena *arena, struct pt_formula *formula,
		     struct pmutrace_error **err);

/* What an op that has operands makes of their values. */
double pt_op_apply(enum pt_opcode code, const double values[3]);
