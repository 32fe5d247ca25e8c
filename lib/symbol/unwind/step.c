// SPDX-License-Identifier: MIT
/*
 * A stack is full of old return addresses, and taking one for real would show a call that is not
 * being made. So a word is believed only if the code bears it out: a call stands before it, that
 * call fits the function that it is said to have reached, and the frames above it unwind too.
 */
#include "symbol/unwind/step.h"

#include <sys/uio.h>

#include "symbol/unwind/code.h"

/* How many words above the stack pointer are searched for a return address. */
#define SEARCH_WORDS 1024
/* The same in a file's code that has no rule, which is hand-written and keeps small frames. */
#define SEARCH_WORDS_IN_FILE 24
/* The most candidates that one search tries, and the frames that must unwind above one. */
#define MAX_TRIALS 8
#define TRIAL_DEPTH 6
/* A prologue is looked for within this many bytes of its function's start. */
#define PROLOGUE_BYTES 512
/* And a call to a function that has just returned, within this many. */
#define CALLER_BYTES 4096

/* What the code before a word of the stack says about it. */
enum evidence {
	NO_RETURN, /* it points to no code, or after no call */
	UNREADABLE,
	CALLS_THROUGH_POINTER,
	CALLS_STUB,
	CALLS_OTHER,
	CALLS_THIS, /* the very function that it is supposed to return from */
};

/* A possible return address, and where a direct call before it leads. */
struct candidate {
	uint64_t pc, target;
	enum evidence evidence;
};

static const struct pt_unwind_info *info_of(const struct pt_walker *walker,
					    const struct pt_spot *spot)
{
	static const struct pt_unwind_info none;

	return spot->module == PT_NONE ? &none :
					 &walker->symbolizer->modules.items[spot->module]->unwind;
}

/* 0 if it is unknown. A location with no name and no rule has only a guess at its start. */
static uint64_t function_start(const struct pt_spot *spot)
{
	const struct pt_location *location = spot->location;

	if (!spot->rule && !location->functions[0].name)
		return 0;
	return spot->address - (location->address - location->function_start);
}

/* Code near a spot. JIT code is in no file, so it can be had only while its process runs. */
static bool read_code(const struct pt_walker *walker, const struct pt_spot *spot, uint64_t address,
		      uint8_t *code, size_t size)
{
	struct iovec ours = { code, size }, theirs = { (void *)(uintptr_t)address, size };
	bool read;

	if (spot->location->origin == PT_ORIGIN_JIT)
		read = walker->symbolizer->search.live &&
		       process_vm_readv(walker->pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
	else
		read = pt_unwind_read_code(info_of(walker, spot),
					   spot->location->address + (address - spot->address),
					   code, size);
	/* A file may have had its code blanked, and memory may have been given back. */
	return read && (size < 8 || pt_load64(code, false));
}

static int examine(const struct pt_walker *walker, const struct pt_frame *frame,
		   const struct pt_spot *callee, uint64_t word, struct candidate *candidate)
{
	uint64_t pc = word & frame->arch->address_mask;
	uint8_t code[PT_CALL_BYTES];
	struct pt_spot caller;
	int64_t distance;

	*candidate = (struct candidate){ .pc = pc };
	if (!pt_walker_is_code(walker, pc - 1))
		return 0;
	PT_TRY(pt_walker_spot(walker, pc - 1, &caller));
	/* The kernel makes a handler return to the trampoline without any call. */
	if ((caller.rule && caller.rule->signal) ||
	    !read_code(walker, &caller, pc - sizeof(code), code, sizeof(code))) {
		candidate->evidence = UNREADABLE;
		return 0;
	}

	enum pt_call call = pt_code_call(frame->arch, code, &distance);

	if (call == PT_CALL_INDIRECT)
		candidate->evidence = CALLS_THROUGH_POINTER;
	if (call != PT_CALL_DIRECT)
		return 0;
	candidate->target = pc + distance;
	if (pt_unwind_is_stub(info_of(walker, &caller), caller.location->address + 1 + distance))
		candidate->evidence = CALLS_STUB;
	else if (callee && candidate->target == function_start(callee))
		candidate->evidence = CALLS_THIS;
	else
		candidate->evidence = CALLS_OTHER;
	return 0;
}

static int examine_slot(const struct pt_walker *walker, const struct pt_frame *frame,
			const struct pt_spot *callee, uint64_t slot, struct candidate *candidate)
{
	uint64_t word = 0;

	pt_frame_load(frame, slot, &word);
	return examine(walker, frame, callee, word, candidate);
}

/* Follow the frame pointer, if it leads to code. */
static enum pt_step step_by_frame_pointer(const struct pt_walker *walker, struct pt_frame *frame)
{
	uint64_t record = frame->registers[frame->arch->fp], pc;

	if (pt_frame_load(frame, record + 8, &pc) &&
	    !pt_walker_is_code(walker, (pc & frame->arch->address_mask) - 1))
		return PT_STEP_WRONG;
	return pt_frame_step_by_record(frame, record);
}

/* 1 if the frames from this one up unwind plainly. */
static int holds_up(const struct pt_walker *walker, struct pt_frame frame)
{
	struct candidate next;
	struct pt_spot spot;

	for (int depth = 0; depth < TRIAL_DEPTH; depth++) {
		PT_TRY(pt_walker_spot(walker, pt_frame_address(&frame), &spot));

		bool by_rule = spot.rule && spot.rule->kind != PT_RULE_STUB;
		enum pt_step result = by_rule ? pt_frame_step(&frame, spot.rule) :
						step_by_frame_pointer(walker, &frame);

		/* A rule that leads to a null word has not found the root. */
		if (result == PT_STEP_ROOT)
			return by_rule && spot.rule->kind == PT_RULE_OUTERMOST;
		if (result)
			return result == PT_STEP_UNKNOWN_REGISTER ||
			       (result == PT_STEP_OFF_COPY && by_rule && depth) ||
			       walker->symbolizer->places.items[spot.number].root == PT_ROOT_YES;
		if (frame.interrupted)
			break;
		PT_TRY(examine(walker, &frame, &spot, frame.pc, &next));
		/* Further up, another callee is more likely a tail call than a sign of old data. */
		if (!next.evidence ||
		    (!depth && next.evidence == CALLS_OTHER && function_start(&spot)))
			return 0;
	}
	return 1;
}

/*
 * x86-64: search for the slot from which a function of unknown shape returns. Gives 1 and enters
 * the caller if there is one. callee is that function, or NULL if it is unknown too.
 */
static int search(const struct pt_walker *walker, struct pt_frame *frame,
		  const struct pt_spot *callee, size_t words)
{
	const struct pt_unwind_arch *arch = frame->arch;
	uint64_t slot = frame->registers[arch->sp], fp = frame->registers[arch->fp];
	bool from_jit = callee && callee->location->origin == PT_ORIGIN_JIT;
	struct candidate found;

	for (size_t trials = 0; words-- && trials < MAX_TRIALS; slot += 8) {
		struct pt_frame caller = *frame;

		PT_TRY(examine_slot(walker, frame, callee, slot, &found));
		if (found.evidence <= UNREADABLE || (from_jit && found.evidence == CALLS_STUB) ||
		    (found.evidence == CALLS_OTHER &&
		     (!callee || from_jit || function_start(callee))))
			continue;
		trials++;
		pt_frame_return(&caller, slot + 8, found.pc);
		if (fp + 8 == slot)
			pt_frame_load(frame, fp, &caller.registers[arch->fp]);
		else
			pt_frame_doubt(&caller, arch->fp);

		int good = holds_up(walker, caller);

		if (good > 0)
			*frame = caller;
		if (good)
			return good;
	}
	return 0;
}

/* The least distance from the stack pointer to the frame pointer, as the prologue shows it. */
static uint64_t least_frame(const struct pt_walker *walker, const struct pt_spot *spot)
{
	uint64_t start = function_start(spot), size = PT_MIN(spot->address - start, 64), pushed = 0;
	uint8_t code[64] = { 0 };

	for (unsigned int i = 0; spot->rule && i < spot->rule->count; i++)
		if (spot->rule->saved[i].how == PT_SAVED_AT_OFFSET)
			pushed += 8;
	if (!start || !read_code(walker, spot, start, code, size))
		size = 0;
	/* The return address and the frame pointer itself lie above it. */
	return PT_MAX(pushed, 16) - 16 + (spot->rule ? pt_code_frame_size(code, size) : 0);
}

/*
 * x86-64: find the frame pointer of a function that keeps one, when the register is unknown, as it
 * is for a blocked thread. Gives 1 if it is found.
 */
static int find_frame_pointer(const struct pt_walker *walker, struct pt_frame *frame,
			      const struct pt_spot *spot)
{
	const struct pt_unwind_arch *arch = frame->arch;
	uint64_t least = frame->registers[arch->sp] + least_frame(walker, spot);
	uint64_t guess = frame->registers[arch->fp];
	struct candidate found;

	for (size_t i = guess < least, trials = 0; i <= SEARCH_WORDS && trials < MAX_TRIALS; i++) {
		uint64_t record = i ? least + 8 * (i - 1) : guess;
		struct pt_frame caller = *frame;

		PT_TRY(examine_slot(walker, frame, spot, record + 8, &found));
		/* Just where it is expected, a call to another function is one that jumped here. */
		if (!found.evidence || (found.evidence == CALLS_OTHER && (i > 1 || !spot->rule)))
			continue;
		pt_frame_set(&caller, arch->fp, record);
		if (spot->rule ? pt_frame_step(&caller, spot->rule) :
				 pt_frame_step_by_record(&caller, record))
			continue;
		trials++;

		int good = i <= 1 && spot->rule ? 1 : holds_up(walker, caller);

		if (good > 0)
			pt_frame_set(frame, arch->fp, record);
		if (good)
			return good;
	}
	return 0;
}

/* A lazy stub pushes an index, and then the table's head pushes a pointer to data. */
static enum pt_step leave_stub(const struct pt_walker *walker, struct pt_frame *frame)
{
	const struct pt_unwind_arch *arch = frame->arch;
	uint64_t sp = frame->registers[arch->sp], link = frame->registers[arch->link], word = 0;

	if (!arch->x86) {
		/* The head saves x16 and the link register. */
		bool pushed = pt_frame_load(frame, sp, &word) && word == frame->registers[16] &&
			      pt_frame_load(frame, sp + 8, &word) && word == link;

		if (!pt_frame_knows(frame, arch->link))
			return PT_STEP_UNKNOWN_REGISTER;
		pt_frame_return(frame, sp + (pushed ? 16 : 0), link);
		return PT_STEP_DONE;
	}
	for (uint64_t slot = sp; slot <= sp + 16; slot += 8) {
		if (!pt_frame_load(frame, slot, &word))
			return PT_STEP_OFF_COPY;
		if (pt_walker_is_code(walker, word - 1)) {
			pt_frame_return(frame, slot + 8, word);
			return PT_STEP_DONE;
		}
	}
	return PT_STEP_WRONG;
}

/* x86-64: whether a running function has yet to make a frame, has left it, or never makes one. */
static bool has_no_frame(const struct pt_walker *walker, const struct pt_spot *spot,
			 enum evidence top)
{
	uint64_t start = function_start(spot), size = spot->address - start;
	uint8_t code[PROLOGUE_BYTES];
	unsigned int length;

	if (top == CALLS_THIS || start == spot->address)
		return true;
	if (!read_code(walker, spot, spot->address, code, PT_INSTRUCTION_BYTES))
		return false;

	enum pt_instruction next = pt_code_instruction(code, &length);

	if (next == PT_INSTRUCTION_RETURN || next == PT_INSTRUCTION_SAVES_FP)
		return true;
	/* Nothing tells where a nameless function starts. In a file, it is most likely assembly. */
	if (!start)
		return spot->location->origin != PT_ORIGIN_JIT;
	size = PT_MIN(size, sizeof(code));
	return read_code(walker, spot, start, code, size) &&
	       !pt_code_sets_frame_pointer(code, size);
}

/* In a leaf with no frame, the frame pointer is still the caller's, and would skip that caller. */
static int leave_bare_leaf_x86(const struct pt_walker *walker, struct pt_frame *frame,
			       const struct pt_spot *spot)
{
	const struct pt_unwind_arch *arch = frame->arch;
	uint64_t slot = frame->registers[arch->sp], top = 0;
	struct candidate found;

	/* Between the two instructions of a prologue. */
	bool pushed = pt_frame_load(frame, slot, &top) && top == frame->registers[arch->fp] && top;

	slot += pushed ? 8 : 0;
	PT_TRY(examine_slot(walker, frame, spot, slot, &found));
	if (!found.evidence || !has_no_frame(walker, spot, found.evidence))
		return 0;
	pt_frame_return(frame, slot + 8, found.pc);
	return 1;
}

/* The link register is old if it points into the leaf itself, or has been saved in its record. */
static int leave_bare_leaf_arm64(const struct pt_walker *walker, struct pt_frame *frame,
				 const struct pt_spot *spot)
{
	const struct pt_unwind_arch *arch = frame->arch;
	uint64_t link = frame->registers[arch->link], saved = 0, start = function_start(spot);
	struct candidate found;
	struct pt_spot caller;

	pt_frame_load(frame, frame->registers[arch->fp] + 8, &saved);
	if (!pt_frame_knows(frame, arch->link) || saved == link)
		return 0;
	PT_TRY(examine(walker, frame, spot, link, &found));
	if (!found.evidence)
		return 0;
	PT_TRY(pt_walker_spot(walker, found.pc - 1, &caller));
	if (found.evidence != CALLS_THIS &&
	    (start ? start == function_start(&caller) : spot->module == caller.module))
		return 0;
	pt_frame_return(frame, frame->registers[arch->sp], link);
	pt_frame_doubt(frame, arch->sp);
	return 1;
}

static int step_without_rule(const struct pt_walker *walker, struct pt_frame *frame,
			     const struct pt_spot *spot)
{
	const struct pt_unwind_arch *arch = frame->arch;
	bool jit = spot->location->origin == PT_ORIGIN_JIT;
	int done = 0;

	if (frame->interrupted)
		done = (arch->x86 ? leave_bare_leaf_x86 : leave_bare_leaf_arm64)(walker, frame,
										 spot);
	if (done)
		return PT_MIN(done, PT_STEP_DONE);
	if (walker->symbolizer->places.items[spot->number].root == PT_ROOT_YES &&
	    !frame->registers[arch->fp])
		return PT_STEP_ROOT;
	if (arch->x86 && !pt_frame_knows(frame, arch->fp))
		PT_TRY(find_frame_pointer(walker, frame, spot));

	enum pt_step result = step_by_frame_pointer(walker, frame);

	if (result && pt_unwind_is_entry(info_of(walker, spot), spot->location->address))
		return PT_STEP_ROOT;
	/* A frame pointer just beyond the copy is more likely right than anything in the copy. */
	if (!result || !arch->x86 ||
	    (result == PT_STEP_OFF_COPY && frame->registers[arch->fp] - frame->stack_start <
						   frame->stack_size + 8 * SEARCH_WORDS))
		return result;
	PT_TRY(done = search(walker, frame, spot, jit ? SEARCH_WORDS : SEARCH_WORDS_IN_FILE));
	return done ? PT_STEP_DONE : PT_STEP_WRONG;
}

int pt_walker_step_slowly(const struct pt_walker *walker, struct pt_frame *frame,
			  const struct pt_spot *spot)
{
	const struct pt_unwind_arch *arch = frame->arch;

	if (!spot->rule)
		return step_without_rule(walker, frame, spot);
	if (spot->rule->kind == PT_RULE_STUB)
		return leave_stub(walker, frame);
	if (!arch->x86 || pt_frame_knows(frame, arch->fp))
		return PT_STEP_UNKNOWN_REGISTER;

	int found = find_frame_pointer(walker, frame, spot);

	PT_TRY(found);
	return found ? (int)pt_frame_step(frame, spot->rule) : PT_STEP_UNKNOWN_REGISTER;
}

/*
 * A return address in the function at that start: of a call to the callee, which makes *exact true,
 * or else of its first call. 0 if it seems to make none.
 */
static uint64_t find_call(const struct pt_walker *walker, const struct pt_frame *frame,
			  const struct pt_spot *start, uint64_t callee, bool *exact)
{
	uint8_t code[PT_CALL_BYTES + CALLER_BYTES] = { 0 };
	uint64_t first = 0;
	int64_t distance;

	*exact = false;
	if (!read_code(walker, start, start->address, code + PT_CALL_BYTES, CALLER_BYTES))
		return 0;
	for (size_t end = 2; end <= CALLER_BYTES; end++) {
		enum pt_call call = pt_code_call(frame->arch, code + end, &distance);

		*exact = call == PT_CALL_DIRECT && start->address + end + distance == callee;
		if (*exact)
			return start->address + end;
		if (call && !first)
			first = start->address + end;
	}
	return first;
}

/* 1 if the registers fit the function that starts there, returning from the slot. */
static int leave_caller(const struct pt_walker *walker, struct pt_frame *frame,
			const struct pt_spot *leaf, uint64_t start, uint64_t slot,
			uint64_t *skipped)
{
	const struct pt_unwind_arch *arch = frame->arch;
	struct pt_frame above = *frame;
	struct pt_spot first, site;
	bool exact;

	if (!pt_walker_is_code(walker, start))
		return 0;
	PT_TRY(pt_walker_spot(walker, start, &first));

	uint64_t pc = find_call(walker, frame, &first, function_start(leaf), &exact);

	if (!pc)
		return 0;
	PT_TRY(pt_walker_spot(walker, pc - 1, &site));
	/* The call that was found may be in the next function. */
	if (function_start(&site) != start) {
		pc = find_call(walker, frame, &first, 0, &exact);
		PT_TRY(pt_walker_spot(walker, pc - 1, &site));
	}
	if (function_start(&site) != start || !site.rule || pt_frame_step(&above, site.rule) ||
	    above.registers[arch->sp] != slot + 8)
		return 0;
	/* The frame pointer would fit any function further up that was the last to set it. */
	if (!exact && site.rule->cfa.number != arch->sp &&
	    frame->registers[arch->sp] + least_frame(walker, &site) != frame->registers[arch->fp])
		return 0;
	*frame = above;
	*skipped = exact ? pc - 1 : start;
	return 1;
}

/* The registers are the caller's. The call above it tells which function that is. */
static int leave_returned(const struct pt_walker *walker, struct pt_frame *frame,
			  const struct pt_spot *leaf, uint64_t *skipped)
{
	uint64_t slot = frame->registers[frame->arch->sp];
	struct candidate found;
	int done = 0;

	for (size_t i = 0, trials = 0; i < SEARCH_WORDS && trials < 4 * MAX_TRIALS && !done; i++) {
		PT_TRY(examine_slot(walker, frame, NULL, slot + 8 * i, &found));
		if (found.evidence != CALLS_OTHER)
			continue;
		trials++;
		PT_TRY(done = leave_caller(walker, frame, leaf, found.target, slot + 8 * i,
					   skipped));
	}
	if (done)
		return PT_STEP_DONE;
	PT_TRY(done = search(walker, frame, NULL, SEARCH_WORDS));
	*skipped = done;
	return done ? PT_STEP_DONE : PT_STEP_WRONG;
}

int pt_walker_step_exact(const struct pt_walker *walker, struct pt_frame *frame,
			 const struct pt_spot *spot, uint64_t *skipped)
{
	uint64_t *sp = &frame->registers[frame->arch->sp], top = 0;
	struct pt_spot next;
	union pt_rule_draft draft;
	uint8_t code[32];
	unsigned int length;

	*skipped = 0;
	if (!frame->arch->x86 || !read_code(walker, spot, frame->pc, code, sizeof(code)))
		return pt_walker_step(walker, frame, spot);

	enum pt_instruction done = pt_code_instruction(code, &length);

	if (done == PT_INSTRUCTION_RETURN)
		return leave_returned(walker, frame, spot, skipped);
	/* The callee has not begun, so all that has changed is the return address on the stack. */
	if (done == PT_INSTRUCTION_CALL && pt_frame_load(frame, *sp, &top) &&
	    top - frame->pc <= PT_CALL_BYTES)
		*sp += 8;
	if (done <= PT_INSTRUCTION_RETURN)
		return pt_walker_step(walker, frame, spot);
	/* Older compilers leave the rules as they are during an epilogue. */
	if (pt_code_epilogue(code + length, sizeof(code) - length, &draft))
		return pt_frame_step(frame, &draft.rule);
	PT_TRY(pt_walker_spot(walker, frame->pc + length, &next));
	return pt_walker_step(walker, frame, &next);
}
