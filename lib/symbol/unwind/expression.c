// SPDX-License-Identifier: MIT
/* The DWARF expressions that signal frames, realigned stacks and hand-written code use in rules. */
#include "symbol/dwarf/debug.h"
#include "symbol/unwind/frame.h"

/* DW_OP_*. There are no branches among them, so every expression ends. */
enum {
	OP_DEREF = 0x06,
	OP_CONST1U = 0x08,
	OP_CONST8S = 0x0f,
	OP_CONSTU,
	OP_CONSTS,
	OP_DUP,
	OP_DROP,
	OP_OVER,
	OP_AND = 0x1a,
	OP_MINUS = 0x1c,
	OP_MUL = 0x1e,
	OP_OR = 0x21,
	OP_PLUS,
	OP_PLUS_UCONST,
	OP_SHL,
	OP_SHR,
	OP_GE = 0x2a,
	OP_LT = 0x2d,
	OP_LIT0 = 0x30,
	OP_BREG0 = 0x70,
	OP_BREGX = 0x92,
};

struct evaluation {
	const struct pt_frame *frame;
	struct pt_cursor in;
	uint64_t stack[16];
	size_t depth;
	enum pt_step fault;
};

static void push(struct evaluation *e, uint64_t value)
{
	e->in.failed |= e->depth == PT_COUNT(e->stack);
	if (!e->in.failed)
		e->stack[e->depth++] = value;
}

static uint64_t pop(struct evaluation *e)
{
	e->in.failed |= !e->depth;
	return e->depth ? e->stack[--e->depth] : 0;
}

static void push_register(struct evaluation *e, uint64_t number)
{
	uint64_t offset = pt_cursor_leb_slowly(&e->in, true);

	if (number < PT_REGISTERS && pt_frame_knows(e->frame, number))
		push(e, e->frame->registers[number] + offset);
	else
		e->fault = PT_STEP_UNKNOWN_REGISTER;
}

/* The eight operations go in pairs of unsigned and signed, of 1, 2, 4 and 8 bytes. */
static uint64_t take_constant(struct pt_cursor *in, unsigned int which)
{
	unsigned int size = 1U << which / 2, unused = 64 - 8 * size;
	uint64_t value = pt_cursor_sized(in, size);

	return which % 2 ? (uint64_t)((int64_t)(value << unused) >> unused) : value;
}

static void apply_binary(struct evaluation *e, uint8_t op)
{
	uint64_t b = pop(e), a = pop(e);

	switch (op) {
	case OP_OVER:
		push(e, a);
		push(e, b);
		return push(e, a);
	case OP_PLUS:
		return push(e, a + b);
	case OP_MINUS:
		return push(e, a - b);
	case OP_MUL:
		return push(e, a * b);
	case OP_AND:
		return push(e, a & b);
	case OP_OR:
		return push(e, a | b);
	case OP_SHL:
		return push(e, b < 64 ? a << b : 0);
	case OP_SHR:
		return push(e, b < 64 ? a >> b : 0);
	case OP_GE:
		return push(e, (int64_t)a >= (int64_t)b);
	case OP_LT:
		return push(e, (int64_t)a < (int64_t)b);
	default:
		e->in.failed = true;
	}
}

static void apply(struct evaluation *e, uint8_t op)
{
	uint64_t value = 0;

	switch (op) {
	case OP_LIT0 ... OP_LIT0 + 31:
		return push(e, op - OP_LIT0);
	case OP_CONST1U ... OP_CONST8S:
		return push(e, take_constant(&e->in, op - OP_CONST1U));
	case OP_CONSTU:
	case OP_CONSTS:
		return push(e, pt_cursor_leb_slowly(&e->in, op == OP_CONSTS));
	case OP_BREG0 ... OP_BREG0 + 31:
		return push_register(e, op - OP_BREG0);
	case OP_BREGX:
		return push_register(e, pt_cursor_uleb(&e->in));
	case OP_PLUS_UCONST:
		value = pop(e);
		return push(e, value + pt_cursor_uleb(&e->in));
	case OP_DEREF:
		if (!pt_frame_load(e->frame, pop(e), &value))
			e->fault = PT_STEP_OFF_COPY;
		return push(e, value);
	case OP_DUP:
		push(e, value = pop(e));
		return push(e, value);
	case OP_DROP:
		pop(e);
		return;
	default:
		apply_binary(e, op);
	}
}

enum pt_step pt_frame_evaluate(const struct pt_frame *frame, const struct pt_unwind_rule *rule,
			       const struct pt_saved *expression, const uint64_t *cfa,
			       uint64_t *value)
{
	struct evaluation e = {
		.frame = frame,
		.in = pt_cursor(rule->bytes + expression->value, expression->size, false),
	};

	if (cfa)
		push(&e, *cfa);
	while (pt_cursor_left(&e.in) && !e.fault)
		apply(&e, pt_cursor_u8(&e.in));
	*value = pop(&e);
	return e.fault ? e.fault : e.in.failed ? PT_STEP_WRONG : PT_STEP_DONE;
}
