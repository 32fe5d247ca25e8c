// SPDX-License-Identifier: MIT
/* From a sample to its stack of locations: from the kernel's call chain, and by unwinding. */
#include "base/perf_abi.h"
#include "symbol/unwind/step.h"

/* The default of kernel.perf_event_max_stack. */
#define KERNEL_CHAIN_LIMIT 127
/* A chain must fit in a record of perf.data. */
#define MAX_UNWOUND 4096
/* The fewest that any machine records for unwinding. */
#define UNWINDING_REGISTERS 17
/* A return address that is in no code: it stands for callers that could not be found. */
#define UNKNOWN_CALLER 2

struct walk {
	struct pt_walker walker;
	const struct pmutrace_record *record;
	const struct pmutrace_record_sample *detail;
	struct pt_space *leaf_space;
	bool unwinds; /* the user part comes from the copy of the stack */
	size_t first_user; /* the depth at which it starts, or SIZE_MAX */
	uint32_t
		user_chain; /* where it starts in the kernel's chain, which is its end if nowhere */
	uint64_t first_fp;
};

static inline __attribute__((always_inline)) int push(const struct walk *walk,
						      struct pt_space *space, uint64_t address)
{
	struct pt_symbolizer *symbolizer = walk->walker.symbolizer;
	uint32_t location;

	PT_TRY(pt_symbolizer_find(symbolizer, space, address, &location, walk->walker.err));
	return pt_vec_push(&symbolizer->stack, location) ? 0 : pt_no_memory(walk->walker.err);
}

/*
 * A walk by frame pointers through code that has none gives any word of memory as a caller. With a
 * location for each, those would outnumber the real ones.
 */
static inline bool is_stray(const struct walk *walk, uint64_t address)
{
	struct pt_symbolizer *symbolizer = walk->walker.symbolizer;

	return pt_recent_of(symbolizer, address)->address != address && !symbolizer->keeps_strays &&
	       !pt_walker_is_code(&walk->walker, address);
}

static const struct pt_place *place_at(const struct pt_symbolizer *symbolizer, size_t depth)
{
	return &symbolizer->places.items[symbolizer->stack.items[depth]];
}

static bool passes_root(const struct walk *walk)
{
	const struct pt_symbolizer *symbolizer = walk->walker.symbolizer;

	for (size_t depth = symbolizer->stack.count; depth-- > walk->first_user;)
		if (place_at(symbolizer, depth)->root == PT_ROOT_YES)
			return true;
	return false;
}

/* The kernel does not say why its walk stopped, so judge by where it did. */
static enum pt_stack_end judge_chain(const struct walk *walk)
{
	const struct pt_symbolizer *symbolizer = walk->walker.symbolizer;
	const struct pt_place *last = NULL;

	for (size_t depth = symbolizer->stack.count; depth-- > walk->first_user;) {
		const struct pt_place *place = place_at(symbolizer, depth);

		if (place->root == PT_ROOT_YES ||
		    (!last && depth > walk->first_user && place->root == PT_ROOT_UNKNOWN))
			return PT_STACK_WHOLE;
		/* Past the first function, the frame pointer holds anything at all. */
		if (!last && place->module != PT_NONE)
			last = place;
	}
	if (symbolizer->stack.count >= KERNEL_CHAIN_LIMIT ||
	    walk->detail->chain_flags & PMUTRACE_CHAIN_BRANCHES)
		return PT_STACK_TOO_DEEP;
	return last && last->origin == PT_ORIGIN_JIT ? PT_STACK_JIT : PT_STACK_NO_FRAME_POINTER;
}

static int walk_chain(struct walk *walk)
{
	struct pt_symbolizer *symbolizer = walk->walker.symbolizer;
	const struct pmutrace_record_sample *sample = walk->detail;
	struct pt_space *space = walk->leaf_space, *user = walk->walker.space;
	uint64_t ip = walk->record->ip;
	bool leaf = true;
	uint32_t i;

	for (i = 0; i < sample->stack_depth; i++) {
		uint64_t address = sample->stack[i];

		if (pt_unlikely(address >= (uint64_t)PERF_CONTEXT_MAX)) {
			space = address == (uint64_t)PERF_CONTEXT_KERNEL ?
					&symbolizer->kernel_space :
				address == (uint64_t)PERF_CONTEXT_USER ? user :
									 NULL;
			leaf = true;
			continue;
		}
		if (pt_unlikely(leaf)) {
			if (space == user && walk->unwinds)
				break;
			/* A precise sample's ip is truer than the chain's, which may lack it. */
			if (!symbolizer->stack.count && ip && space == walk->leaf_space)
				address = ip;
			else if (!symbolizer->stack.count && ip)
				PT_TRY(push(walk, walk->leaf_space, ip));
			if (space == user)
				walk->first_user =
					PT_MIN(walk->first_user, symbolizer->stack.count);
		}
		if (address && !leaf && space == user && is_stray(walk, address - 1))
			address = 1;
		if (address)
			PT_TRY(push(walk, space, address - !leaf));
		leaf = false;
	}
	walk->user_chain = i;
	return 0;
}

/* Add an unwound frame. In a chain, a mark says that the next address is no return address. */
static inline int add(const struct walk *walk, uint32_t location, uint64_t pc, bool interrupted)
{
	struct pt_symbolizer *symbolizer = walk->walker.symbolizer;

	if (!pt_vec_reserve(&symbolizer->chain, 2) || !pt_vec_push(&symbolizer->stack, location))
		return pt_no_memory(walk->walker.err);
	if (interrupted)
		symbolizer->chain.items[symbolizer->chain.count++] = (uint64_t)PERF_CONTEXT_USER;
	symbolizer->chain.items[symbolizer->chain.count++] = pc;
	return 0;
}

static int add_caller(const struct walk *walk, uint64_t pc)
{
	uint32_t location;

	PT_TRY(pt_symbolizer_find(walk->walker.symbolizer, walk->walker.space,
				  pc == UNKNOWN_CALLER ? 0 : pc - 1, &location, walk->walker.err));
	return add(walk, location, pc, false);
}

/* The entry of the kernel's chain that was read through the frame's frame pointer, or 0. */
static uint32_t find_in_chain(const struct walk *walk, const struct pt_frame *frame)
{
	const struct pmutrace_record_sample *sample = walk->detail;
	uint64_t record = walk->first_fp, pc;

	if (!pt_frame_knows(frame, frame->arch->fp) ||
	    sample->chain_flags & PMUTRACE_CHAIN_BRANCHES)
		return 0;
	for (uint32_t i = walk->user_chain + 1; i < sample->stack_depth; i++) {
		if (record == frame->registers[frame->arch->fp])
			return i;
		if (!pt_frame_load(frame, record + 8, &pc) ||
		    (pc ^ sample->stack[i]) & frame->arch->address_mask ||
		    !pt_frame_load(frame, record, &record))
			break;
	}
	return 0;
}

/*
 * Where the copy ends, go on with what the kernel found by frame pointers. Gives 1 if that leaves
 * no caller out, which it does when the last frame has no record of its own.
 */
static int carry_on(const struct walk *walk, const struct pt_frame *frame,
		    const struct pt_unwind_rule *rule)
{
	const struct pmutrace_record_sample *sample = walk->detail;
	const struct pt_unwind_arch *arch = frame->arch;
	uint32_t first = find_in_chain(walk, frame);
	bool joins = !rule || (arch->x86 ? rule->cfa.number == arch->fp :
					   pt_rule_saved(rule, arch->fp) != NULL);

	for (uint32_t i = first; first && i < sample->stack_depth; i++) {
		if (!pt_walker_is_code(&walk->walker, sample->stack[i] - 1))
			break;
		if (i == first && !joins)
			PT_TRY(add_caller(walk, UNKNOWN_CALLER));
		PT_TRY(add_caller(walk, sample->stack[i]));
	}
	return first && joins;
}

static enum pt_stack_end cause_of(const struct walk *walk, const struct pt_spot *spot,
				  enum pt_step result)
{
	if (spot->location->origin == PT_ORIGIN_USER &&
	    !walk->walker.symbolizer->modules.items[spot->module]->binary)
		return PT_STACK_NO_FILE;
	if (result == PT_STEP_OFF_COPY)
		return PT_STACK_COPY_TOO_SHORT;
	return spot->location->origin == PT_ORIGIN_JIT ? PT_STACK_JIT : PT_STACK_NO_UNWIND_INFO;
}

/* Gives the enum pt_stack_end of a walk that has stopped at the frame. */
static int finish(const struct walk *walk, const struct pt_frame *frame, const struct pt_spot *spot,
		  enum pt_step result)
{
	if (result == PT_STEP_ROOT || passes_root(walk))
		return PT_STACK_WHOLE;

	int joined = carry_on(walk, frame, spot->rule);

	PT_TRY(joined);
	return joined && !judge_chain(walk) ? PT_STACK_WHOLE : (int)cause_of(walk, spot, result);
}

/*
 * A signal handler, and the first function of a coroutine, return to the very first byte of code
 * that never called them. Gives 1 and that code's spot if the return address after this spot is
 * such.
 */
static inline int enters_trampoline(const struct pt_walker *walker, const struct pt_spot *before,
				    struct pt_spot *spot)
{
	if (pt_likely(before->rule ? !before->rule->signal :
				     before->location->origin != PT_ORIGIN_USER ||
					     before->location->functions[0].name))
		return 0;
	PT_TRY(pt_walker_spot(walker, before->address + 1, spot));
	return before->rule || spot->rule;
}

/* Gives an enum pt_stack_end. */
static int unwind(struct walk *walk, struct pt_frame *frame)
{
	const struct pt_walker *walker = &walk->walker;
	bool exact = walk->record->flags & PMUTRACE_RECORD_EXACT && walk->record->ip == frame->pc;
	struct pt_spot spot, shown;

	walk->first_user = walker->symbolizer->stack.count;
	walk->first_fp = frame->registers[frame->arch->fp];
	for (int depth = 0; depth < MAX_UNWOUND; depth++) {
		uint64_t skipped = 0;

		PT_TRY(pt_walker_spot(walker, pt_frame_address(frame), &spot));
		/* A word of the program's data may be private, and is no frame. */
		if (pt_unlikely(depth && spot.module == PT_NONE))
			return passes_root(walk) ? PT_STACK_WHOLE : PT_STACK_NO_UNWIND_INFO;

		int entered = frame->interrupted ? 0 : enters_trampoline(walker, &spot, &shown);

		PT_TRY(entered);
		PT_TRY(add(walk, entered ? shown.number : spot.number, frame->pc,
			   frame->interrupted || entered));
		if (pt_unlikely(entered && !spot.rule))
			return PT_STACK_WHOLE;

		int result = pt_unlikely(exact && !depth) ?
				     pt_walker_step_exact(walker, frame, &spot, &skipped) :
				     pt_walker_step(walker, frame, &spot);

		PT_TRY(result);
		if (pt_unlikely(result))
			return finish(walk, frame, &spot, result);
		if (pt_unlikely(skipped))
			PT_TRY(add_caller(walk, skipped + 1));
	}
	return PT_STACK_TOO_DEEP;
}

/* The part of the chain that unwinding leaves as it is. */
static int copy_kernel_chain(const struct walk *walk)
{
	struct pt_symbolizer *symbolizer = walk->walker.symbolizer;
	const uint64_t *stack = walk->detail->stack;
	uint32_t count = walk->user_chain;

	while (count && stack[count - 1] >= (uint64_t)PERF_CONTEXT_MAX)
		count--;
	if (!pt_vec_reserve(&symbolizer->chain, count + 2))
		return pt_no_memory(walk->walker.err);
	for (uint32_t i = 0; i < count; i++)
		symbolizer->chain.items[symbolizer->chain.count++] = stack[i];
	if (!count && walk->leaf_space != walk->walker.space) {
		symbolizer->chain.items[symbolizer->chain.count++] = (uint64_t)PERF_CONTEXT_KERNEL;
		symbolizer->chain.items[symbolizer->chain.count++] = walk->record->ip;
	}
	return 0;
}

/* Why a stack that was not unwound ends where it does. */
static enum pt_stack_end judge_without_copy(const struct walk *walk)
{
	struct pt_symbolizer *symbolizer = walk->walker.symbolizer;
	const struct pmutrace_record_sample *detail = walk->detail;
	/* A thread of the kernel has no user part, and no mappings. */
	bool has_user_part = walk->leaf_space && walk->walker.space->mappings.slots.count;

	if (walk->first_user == SIZE_MAX)
		return has_user_part && (detail->stack_depth || detail->user_stack_size ||
					 detail->chain_flags & PMUTRACE_CHAIN_NO_USER) ?
			       PT_STACK_NO_USER_STATE :
			       PT_STACK_WHOLE;
	/* During an exec, the registers are still those of the program that is gone. */
	if (detail->user_registers && walk->first_user &&
	    walk->first_user < symbolizer->stack.count &&
	    place_at(symbolizer, walk->first_user)->module == PT_NONE) {
		symbolizer->stack.count = walk->first_user;
		return PT_STACK_NO_USER_STATE;
	}

	enum pt_stack_end end = judge_chain(walk);

	if (!end || __builtin_popcountll(detail->user_register_mask) < UNWINDING_REGISTERS)
		return end;
	/* With the registers to unwind from, a copy was meant to come, and none could be read. */
	return walk->first_user ? PT_STACK_NO_USER_STATE : PT_STACK_COPY_TOO_SHORT;
}

int pt_unwind_stack(struct pt_symbolizer *symbolizer, const struct pmutrace_record *sample,
		    struct pt_stack *stack, struct pmutrace_error **err)
{
	static const struct pmutrace_record_sample bare;
	struct walk walk = { .walker = { symbolizer, .pid = sample->pid, .err = err },
			     .record = sample,
			     .detail = sample->detail ?: &bare,
			     .first_user = SIZE_MAX };
	bool host = !(sample->flags & PMUTRACE_RECORD_GUEST);
	struct pt_frame frame;
	int end;

	PT_TRY(pt_symbolizer_enter(symbolizer, sample, &walk.walker.space, err));
	if (host)
		walk.leaf_space = sample->flags & PMUTRACE_RECORD_KERNEL ?
					  &symbolizer->kernel_space :
					  walk.walker.space;
	walk.unwinds = host && pt_frame_start(symbolizer->arch, walk.detail, &frame);
	symbolizer->stack.count = symbolizer->chain.count = 0;
	PT_TRY(walk_chain(&walk));
	if (!symbolizer->stack.count && !(walk.unwinds && walk.leaf_space == walk.walker.space))
		PT_TRY(push(&walk, walk.leaf_space, sample->ip));
	if (walk.unwinds) {
		PT_TRY(copy_kernel_chain(&walk));
		PT_TRY(end = unwind(&walk, &frame));
	} else {
		end = judge_without_copy(&walk);
	}
	*stack = (struct pt_stack){ symbolizer->stack.items, symbolizer->stack.count, end,
				    walk.unwinds ? symbolizer->chain.items : NULL,
				    symbolizer->chain.count };
	return 0;
}
