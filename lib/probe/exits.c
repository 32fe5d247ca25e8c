// SPDX-License-Identifier: MIT
#include "probe/exits.h"

#include "probe/names.h"

/* How many functions are followed through jumps, with the first. */
#define MOST_BODIES 16
#define LONGEST_BODY (16 << 20)
/* Go checks for room on the stack within this many instructions. */
#define GO_PROLOGUE 6

struct sweep {
	struct pt_probe_file *file;
	struct pt_exits_found *exits;
	struct pt_probe_function bodies[MOST_BODIES];
	size_t count;
};

static void follow_jump(struct sweep *sweep, uint64_t target)
{
	struct pt_probe_function *next = &sweep->bodies[sweep->count];

	for (const struct pt_probe_function *body = sweep->bodies; body < next; body++)
		if (target - body->address < body->size)
			return;
	if (sweep->count == MOST_BODIES || !pt_probe_file_function_at(sweep->file, target, next)) {
		sweep->exits->escapes = true;
		return;
	}
	sweep->exits->shared |= !pt_probe_is_cold(next->symbol);
	sweep->count++;
}

/* False if memory ran out. */
static bool note_step(struct sweep *sweep, uint64_t address, const struct pt_instruction *step,
		      bool after_add)
{
	struct pt_exits_found *exits = sweep->exits;

	exits->calls |= step->flow == PT_FLOW_CALL || step->flow == PT_FLOW_CALL_INDIRECT;
	exits->recurses |=
		step->flow == PT_FLOW_CALL && address + step->distance == sweep->bodies->address;
	exits->escapes |= (step->flow == PT_FLOW_JUMP_INDIRECT && !after_add) ||
			  (step->flow == PT_FLOW_RETURN && step->unprobeable);
	if (step->flow == PT_FLOW_JUMP)
		follow_jump(sweep, address + step->distance);
	return step->flow != PT_FLOW_RETURN || step->unprobeable ||
	       pt_vec_push(&exits->returns, address);
}

/* Compilers put no data among the code, so the last instruction must end with the function. */
static int sweep_body(struct sweep *sweep, struct pt_probe_function body,
		      struct pmutrace_error **err)
{
	const struct pt_binary *binary = sweep->file->binary;
	struct pt_instruction step = { 0 };
	uint64_t offset, at = 0;

	sweep->exits->decoded = false;
	if (!body.size || body.size > LONGEST_BODY ||
	    !pt_probe_file_offset(sweep->file, body.address, true, &offset))
		return 0;

	PT_AUTOFREE uint8_t *code = malloc(body.size);

	if (!code)
		return pt_no_memory(err);
	if (pt_binary_read(binary, code, body.size, offset) != (ssize_t)body.size)
		return 0;
	for (; at < body.size; at += step.length) {
		bool after_add = step.adds;

		if (!pt_instruction_decode(binary->header.e_machine, code + at, body.size - at,
					   &step))
			return 0;
		if (!note_step(sweep, body.address + at, &step, after_add))
			return pt_no_memory(err);
	}
	sweep->exits->decoded = true;
	return 0;
}

int pt_probe_exits(struct pt_probe_file *file, const struct pt_probe_function *function,
		   struct pt_exits_found *exits, struct pmutrace_error **err)
{
	struct sweep sweep = { file, exits, { *function }, 1 };

	*exits = (struct pt_exits_found){ .returns = exits->returns, .decoded = true };
	exits->returns.count = 0;
	for (size_t i = 0; exits->decoded && i < sweep.count; i++)
		PT_TRY(sweep_body(&sweep, sweep.bodies[i], err));
	return 0;
}

bool pt_probe_is_boundary(const struct pt_probe_file *file,
			  const struct pt_probe_function *function, uint64_t address)
{
	uint64_t at = function->address;
	struct pt_instruction step;

	while (at < address && pt_probe_file_decode(file, at, &step))
		at += step.length;
	return at == address;
}

/* A Go function whose stack must grow starts again, so its first instructions run twice. */
uint64_t pt_probe_entry(const struct pt_probe_file *file, const struct pt_probe_function *function)
{
	uint64_t at = function->address;
	struct pt_instruction step;

	for (int i = 0; file->is_go && i < GO_PROLOGUE && pt_probe_file_decode(file, at, &step);
	     i++) {
		uint64_t target = at + step.distance;

		at += step.length;
		if (step.flow != PT_FLOW_ONWARD && step.flow != PT_FLOW_JUMP)
			break;
		if (!step.if_not_above)
			continue;
		/* The check leads to code that saves the arguments, calls, and jumps to the start.
		 */
		while (target - function->address < function->size &&
		       pt_probe_file_decode(file, target, &step) && step.flow != PT_FLOW_RETURN) {
			if (step.flow == PT_FLOW_JUMP)
				return target + step.distance == function->address ?
					       at :
					       function->address;
			target += step.length;
		}
		break;
	}
	return function->address;
}
