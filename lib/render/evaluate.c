// SPDX-License-Identifier: MIT
/* Values by the rules of C, with every access checked against the record. */
#include "render/digits.h"
#include "render/expression.h"
#include "render/renderer.h"

/* NOLINTBEGIN(misc-no-recursion): the parser limits a node's height */

static uint64_t unfit(struct pt_evaluation *evaluation)
{
	evaluation->unfit = true;
	return 0;
}

static struct pt_span no_bytes(struct pt_evaluation *evaluation)
{
	return (struct pt_span){ "", unfit(evaluation) };
}

static uint64_t load(const char *at, unsigned int size, bool swap)
{
	struct pt_field plain = { .info.element_size = size, .swap = swap };

	return pt_field_load(&plain, at);
}

/* The kernel aligns each to its size, but to no more than 4. */
static uint64_t next_packed(struct pt_evaluation *evaluation, unsigned int size)
{
	struct pt_cursor *packed = &evaluation->packed;

	pt_cursor_bytes(packed, -packed->at & (PT_MIN(size, 4) - 1));

	const char *at = pt_cursor_bytes(packed, size);

	return at ? load(at, size, packed->swap) : unfit(evaluation);
}

static uint64_t compare(const struct pt_node *node, uint64_t a, uint64_t b)
{
	uint8_t size;
	bool is_signed;

	pt_common_type(node->a, node->b, &size, &is_signed);
	a = pt_fit(a, size, is_signed);
	b = pt_fit(b, size, is_signed);

	int order = is_signed ? PT_COMPARE((int64_t)a, (int64_t)b) : PT_COMPARE(a, b);
	const bool results[] = { !order,     order != 0,  (order < 0),
				 order <= 0, (order > 0), order >= 0 };

	return results[node->operation - PT_OP_EQUAL];
}

static uint64_t divide(struct pt_evaluation *evaluation, const struct pt_node *node, uint64_t a,
		       uint64_t b)
{
	a = pt_fit(a, node->size, node->is_signed);
	b = pt_fit(b, node->size, node->is_signed);
	if (!b || (node->is_signed && (int64_t)a == INT64_MIN && b == UINT64_MAX))
		return unfit(evaluation);

	uint64_t quotient = node->is_signed ? (uint64_t)((int64_t)a / (int64_t)b) : a / b;

	return node->operation == PT_OP_DIVIDE ? quotient : a - quotient * b;
}

static uint64_t calculate(struct pt_evaluation *evaluation, const struct pt_node *node)
{
	uint64_t a = pt_evaluate_number(evaluation, node->a);
	uint64_t b = pt_evaluate_number(evaluation, node->b);

	switch (node->operation) {
	case PT_OP_SHIFT_LEFT:
		return b < 64 ? a << b : unfit(evaluation);
	case PT_OP_SHIFT_RIGHT:
		if (b >= 64)
			return unfit(evaluation);
		return node->is_signed ? (uint64_t)((int64_t)a >> b) : a >> b;
	case PT_OP_OR:
		return a | b;
	case PT_OP_XOR:
		return a ^ b;
	case PT_OP_AND:
		return a & b;
	case PT_OP_ADD:
		return a + b;
	case PT_OP_SUBTRACT:
		return a - b;
	case PT_OP_MULTIPLY:
		return a * b;
	case PT_OP_DIVIDE:
	case PT_OP_REMAINDER:
		return divide(evaluation, node, a, b);
	default:
		return compare(node, a, b);
	}
}

static uint64_t number_of(struct pt_evaluation *evaluation, const struct pt_node *node)
{
	struct pt_span bytes;

	switch (node->operation) {
	case PT_OP_CONSTANT:
		return node->number;
	case PT_OP_PACKED:
		return next_packed(evaluation, node->size);
	case PT_OP_FIELD:
		return pt_render_locate(node->field, evaluation->record, &bytes) ?
			       pt_field_load(node->field, bytes.data) :
			       unfit(evaluation);
	case PT_OP_CAST:
		return pt_evaluate_number(evaluation, node->a);
	case PT_OP_CHOICE:
		return pt_evaluate_number(
			evaluation, pt_evaluate_number(evaluation, node->a) ? node->b : node->c);
	case PT_OP_ELEMENT:
		bytes = pt_evaluate_bytes(evaluation, node->a);
		return bytes.size >= node->size ?
			       load(bytes.data, node->size, evaluation->tracing->swap) :
			       unfit(evaluation);
	case PT_OP_LENGTH:
		return pt_evaluate_bytes(evaluation, node->a).size;
	case PT_OP_SWAP:
		return __builtin_bswap64(pt_evaluate_number(evaluation, node->a)) >>
		       (64 - 8 * node->size);
	case PT_OP_AND_THEN:
		return pt_evaluate_number(evaluation, node->a) &&
		       pt_evaluate_number(evaluation, node->b);
	case PT_OP_OR_ELSE:
		return pt_evaluate_number(evaluation, node->a) ||
		       pt_evaluate_number(evaluation, node->b);
	default:
		return calculate(evaluation, node);
	}
}

uint64_t pt_evaluate_number(struct pt_evaluation *evaluation, const struct pt_node *node)
{
	return pt_fit(number_of(evaluation, node), node->size, node->is_signed);
}

static struct pt_span string_at(struct pt_evaluation *evaluation, uint64_t address)
{
	const char *string = NULL;

	if (!evaluation->status)
		evaluation->status =
			pt_tracing_printk(evaluation->tracing, address, &string, evaluation->err);
	if (string)
		return (struct pt_span){ string, strlen(string) };

	const char *digits = evaluation->address + 2;

	return (struct pt_span){ digits, pt_put_hex(evaluation->address, address) - digits };
}

struct pt_span pt_evaluate_bytes(struct pt_evaluation *evaluation, const struct pt_node *node)
{
	struct pt_span bytes;
	uint64_t count;

	switch (node->operation) {
	case PT_OP_FIELD:
		return pt_render_locate(node->field, evaluation->record, &bytes) ?
			       bytes :
			       no_bytes(evaluation);
	case PT_OP_LITERAL:
		return (struct pt_span){ node->text, strlen(node->text) };
	case PT_OP_PACKED:
		bytes.data = pt_cursor_string(&evaluation->packed);
		bytes.size = strlen(bytes.data);
		return evaluation->packed.failed ? no_bytes(evaluation) : bytes;
	case PT_OP_CHOICE:
		return pt_evaluate_bytes(
			evaluation, pt_evaluate_number(evaluation, node->a) ? node->b : node->c);
	case PT_OP_ADVANCE:
		count = pt_evaluate_number(evaluation, node->b);
		bytes = pt_evaluate_bytes(evaluation, node->a);
		if (count > bytes.size / node->size)
			return no_bytes(evaluation);
		return (struct pt_span){ bytes.data + count * node->size,
					 bytes.size - count * node->size };
	case PT_OP_STRING_AT:
		return string_at(evaluation, pt_evaluate_number(evaluation, node->a));
	default:
		return pt_evaluate_bytes(evaluation, node->a);
	}
}

/* NOLINTEND(misc-no-recursion) */
