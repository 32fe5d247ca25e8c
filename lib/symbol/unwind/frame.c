// SPDX-License-Identifier: MIT
#include "symbol/unwind/frame.h"

#include "base/perf_abi.h"

static const struct pt_unwind_arch arches[] = {
	{ { "x86_64", "amd64" }, true, 7, 6, 16, 16, UINT64_MAX },
	{ { "aarch64", "arm64" }, false, 31, 29, 32, 30, (1ULL << 48) - 1 },
};

const struct pt_unwind_arch *pt_unwind_arch(const char *name)
{
#if defined(__x86_64__)
	name = name && *name ? name : "x86_64";
#elif defined(__aarch64__)
	name = name && *name ? name : "aarch64";
#endif
	for (size_t i = 0; name && !PT_HOST_BIG_ENDIAN && i < PT_COUNT(arches); i++)
		if (!strcmp(name, arches[i].names[0]) || !strcmp(name, arches[i].names[1]))
			return &arches[i];
	return NULL;
}

/* The DWARF number of a PERF_REG_*, or PT_REGISTERS or more. On arm64 they are alike. */
static unsigned int from_perf(const struct pt_unwind_arch *arch, unsigned int bit)
{
	/* ax, bx, cx, dx, si, di, bp, sp and ip. Flags and segments follow, and then r8 to r15. */
	static const uint8_t first[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16 };

	if (!arch->x86)
		return bit;
	if (bit < PT_COUNT(first))
		return first[bit];
	return bit >= 16 && bit < 24 ? bit - 8 : PT_REGISTERS;
}

bool pt_frame_start(const struct pt_unwind_arch *arch, const struct pmutrace_record_sample *sample,
		    struct pt_frame *frame)
{
	const uint64_t *value = sample->user_registers;

	if (!arch || !value || !sample->user_stack_size ||
	    sample->user_abi != PERF_SAMPLE_REGS_ABI_64)
		return false;
	*frame = (struct pt_frame){ .arch = arch,
				    .interrupted = true,
				    .stack = sample->user_stack,
				    .stack_size = sample->user_stack_size };
	for (uint64_t mask = sample->user_register_mask; mask; mask &= mask - 1, value++) {
		unsigned int number = from_perf(arch, __builtin_ctzll(mask));

		if (number < PT_REGISTERS)
			pt_frame_set(frame, number, *value);
	}
	frame->pc = frame->registers[arch->pc];
	frame->stack_start = frame->registers[arch->sp];
	return frame->pc && frame->stack_start;
}

void pt_frame_return(struct pt_frame *frame, uint64_t sp, uint64_t pc)
{
	pt_frame_set(frame, frame->arch->sp, sp);
	pt_frame_doubt(frame, frame->arch->link);
	frame->pc = pc & frame->arch->address_mask;
	pt_frame_set(frame, frame->arch->pc, frame->pc);
	frame->interrupted = false;
}

enum pt_step pt_frame_step_by_record(struct pt_frame *frame, uint64_t record)
{
	const struct pt_unwind_arch *arch = frame->arch;
	uint64_t fp, pc;

	if (record % 8 || record < frame->registers[arch->sp])
		return PT_STEP_WRONG;
	if (!pt_frame_load(frame, record, &fp) || !pt_frame_load(frame, record + 8, &pc))
		return PT_STEP_OFF_COPY;
	pt_frame_return(frame, record + 16, pc);
	pt_frame_set(frame, arch->fp, fp);
	/* On arm64 the record may lie anywhere in its frame, so that was only a lower bound. */
	if (!arch->x86)
		pt_frame_doubt(frame, arch->sp);
	return PT_STEP_DONE;
}

static enum pt_step find_cfa(const struct pt_frame *frame, const struct pt_unwind_rule *rule,
			     uint64_t *cfa)
{
	const struct pt_unwind_arch *arch = frame->arch;

	if (pt_unlikely(rule->cfa.how == PT_SAVED_IS_EXPRESSION))
		return pt_frame_evaluate(frame, rule, &rule->cfa, NULL, cfa);
	*cfa = frame->registers[rule->cfa.number] + rule->cfa.value;
	if (pt_likely(pt_frame_knows(frame, rule->cfa.number)))
		return PT_STEP_DONE;

	/* An arm64 function that saves the frame pointer goes on to point it at that very slot. */
	const struct pt_saved *fp = pt_rule_saved(rule, arch->fp);

	if (rule->cfa.number != arch->sp)
		return PT_STEP_UNKNOWN_REGISTER;
	if (fp && fp->how == PT_SAVED_AT_OFFSET && pt_frame_knows(frame, arch->fp))
		*cfa = PT_MAX(*cfa, frame->registers[arch->fp] - fp->value);
	return PT_STEP_DONE;
}

/* One register of the caller. */
static enum pt_step find_saved(const struct pt_frame *frame, const struct pt_unwind_rule *rule,
			       const struct pt_saved *saved, uint64_t cfa, uint64_t *value)
{
	enum pt_step result = PT_STEP_DONE;

	*value = cfa + saved->value;
	if (saved->how == PT_SAVED_NOWHERE)
		return PT_STEP_UNKNOWN_REGISTER;
	if (saved->how == PT_SAVED_IN_REGISTER) {
		*value = frame->registers[saved->value];
		return pt_frame_knows(frame, saved->value) ? result : PT_STEP_UNKNOWN_REGISTER;
	}
	if (saved->how >= PT_SAVED_AT_EXPRESSION)
		result = pt_frame_evaluate(frame, rule, saved, &cfa, value);
	if (result || saved->how == PT_SAVED_IS_OFFSET || saved->how == PT_SAVED_IS_EXPRESSION)
		return result;
	/* In the epilogue of a realigned frame, GCC's rule still looks through the restored rbp. */
	if (saved->how == PT_SAVED_AT_EXPRESSION && !rule->signal && *value >= cfa &&
	    saved->number == frame->arch->fp)
		return PT_STEP_OFF_COPY;
	return pt_frame_load(frame, *value, value) ? result : PT_STEP_OFF_COPY;
}

static __attribute__((noinline)) enum pt_step restore_any(struct pt_frame *frame,
							  const struct pt_unwind_rule *rule,
							  uint64_t cfa)
{
	const struct pt_frame callee = *frame;
	uint64_t value;

	pt_frame_set(frame, frame->arch->sp, cfa);
	for (const struct pt_saved *saved = rule->saved; saved < rule->saved + rule->count;
	     saved++) {
		enum pt_step result = find_saved(&callee, rule, saved, cfa, &value);

		if (!result) {
			pt_frame_set(frame, saved->number, value);
		} else if (saved->number == rule->return_register) {
			*frame = callee;
			return result;
		} else if (result != PT_STEP_OFF_COPY) {
			pt_frame_doubt(frame, saved->number);
		}
	}
	return PT_STEP_DONE;
}

static enum pt_step restore_by_offsets(struct pt_frame *frame, const struct pt_unwind_rule *rule,
				       uint64_t cfa)
{
	/* This is the hottest loop of unwinding. Members would be read again after each store. */
	const struct pt_saved *saved = rule->saved, *end = saved + rule->count;
	const uint8_t *stack = frame->stack;
	uint64_t base = cfa - frame->stack_start, limit = PT_MAX(frame->stack_size, 7) - 7;
	uint64_t fp = frame->registers[frame->arch->fp], restored = 0;
	enum pt_step result = PT_STEP_DONE;

	pt_frame_set(frame, frame->arch->sp, cfa);
	for (; saved < end; saved++) {
		uint64_t offset = base + saved->value;
		unsigned int number = saved->number;

		/* In an epilogue, a slot below the copy has been popped and its register is right.
		 */
		if (pt_likely(offset < limit)) {
			frame->registers[number] = pt_load64(stack + offset, false);
			restored |= 1ULL << number;
		} else if (number == rule->return_register) {
			frame->registers[frame->arch->fp] = fp;
			result = PT_STEP_OFF_COPY;
			break;
		}
	}
	frame->known |= restored;
	return result;
}

enum pt_step pt_frame_step(struct pt_frame *frame, const struct pt_unwind_rule *rule)
{
	const struct pt_unwind_arch *arch = frame->arch;
	uint64_t sp = frame->registers[arch->sp], cfa;

	if (rule->kind >= PT_RULE_OUTERMOST)
		return rule->kind == PT_RULE_OUTERMOST ? PT_STEP_ROOT : PT_STEP_WRONG;

	enum pt_step result = find_cfa(frame, rule, &cfa);

	/* A wrong rule must not make the walk go round: only a leaf shares its caller's stack. */
	if (!result && cfa <= sp && !rule->signal && !(frame->interrupted && cfa == sp))
		result = PT_STEP_WRONG;
	if (!result)
		result = rule->kind == PT_RULE_OFFSETS ? restore_by_offsets(frame, rule, cfa) :
							 restore_any(frame, rule, cfa);
	if (!result && !pt_frame_knows(frame, rule->return_register))
		result = PT_STEP_UNKNOWN_REGISTER;
	if (result) {
		frame->registers[arch->sp] = sp;
		return result;
	}
	frame->pc = frame->registers[rule->return_register] & arch->address_mask;
	pt_frame_set(frame, arch->pc, frame->pc);
	if (!arch->x86 && !rule->signal)
		pt_frame_doubt(frame, arch->link);
	frame->interrupted = rule->signal;
	return frame->pc ? PT_STEP_DONE : PT_STEP_ROOT;
}
