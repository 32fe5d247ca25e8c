// SPDX-License-Identifier: MIT
/* From a sample to its stack of locations. */
#include "base/perf_abi.h"
#include "symbol/state.h"

/* The default of kernel.perf_event_max_stack. */
#define KERNEL_CHAIN_LIMIT 127
#define MAX_UNWOUND 4096

static inline __attribute__((always_inline)) int push(struct pt_symbolizer *symbolizer,
						      struct pt_space *space, uint64_t address,
						      struct pmutrace_error **err)
{
	uint32_t location;

	PT_TRY(pt_symbolizer_find(symbolizer, space, address, &location, err));
	return pt_vec_push(&symbolizer->stack, location) ? 0 : pt_no_memory(err);
}

static struct pt_place *place_at(const struct pt_symbolizer *symbolizer, size_t depth)
{
	return &symbolizer->places.items[symbolizer->stack.items[depth]];
}

/* A handler returns to the first byte of the trampoline, which then takes the place of the last
 * frame. */
static int is_signal_return(struct pt_symbolizer *symbolizer, struct pt_space *user, uint64_t pc,
			    struct pmutrace_error **err)
{
	const struct pt_library *library =
		place_at(symbolizer, symbolizer->stack.count - 1)->location->library;
	uint32_t location;

	if (!library || strcmp(library->path, "[vdso]") != 0)
		return 0;
	PT_TRY(pt_symbolizer_find(symbolizer, user, pc, &location, err));

	const char *name = symbolizer->places.items[location].location->functions[0].name;

	if (!name || strcmp(name, "__kernel_rt_sigreturn") != 0)
		return 0;
	symbolizer->stack.items[symbolizer->stack.count - 1] = location;
	return 1;
}

static int unwind(struct pt_symbolizer *symbolizer, struct pt_space *user, struct pt_frame *frame,
		  enum pt_stack_end *end, struct pmutrace_error **err)
{
	for (int depth = 0; depth < MAX_UNWOUND; depth++) {
		/* A return address may already belong to the next line, or the next function. */
		PT_TRY(push(symbolizer, user, frame->pc - !frame->interrupted, err));

		struct pt_place *place = place_at(symbolizer, symbolizer->stack.count - 1);

		if (!place->has_rule && place->module != PT_NONE)
			PT_TRY(pt_module_rule(symbolizer, symbolizer->modules.items[place->module],
					      place->location->address, &place->rule, err));
		place->has_rule = true;

		const struct pt_unwind_rule *rule = place->rule;
		bool root = place->root == PT_ROOT_YES;
		int signal = rule ? 0 : is_signal_return(symbolizer, user, frame->pc, err);

		PT_TRY(signal);
		*end = PT_STACK_COPY_TOO_SHORT;
		if (!(signal ? pt_unwind_leave_signal(frame) : pt_unwind_step(frame, rule, end))) {
			if (root)
				*end = PT_STACK_WHOLE;
			return 0;
		}
	}
	*end = PT_STACK_TOO_DEEP;
	return 0;
}

/* The kernel does not say why its walk stopped, so judge by where it did. */
static enum pt_stack_end judge_chain(const struct pt_symbolizer *symbolizer, size_t first_user)
{
	bool outermost = true;

	for (size_t depth = symbolizer->stack.count; depth-- > first_user;) {
		const struct pt_place *place = place_at(symbolizer, depth);

		if (place->root == PT_ROOT_YES ||
		    (outermost && depth > first_user && place->root == PT_ROOT_UNKNOWN))
			return PT_STACK_WHOLE;
		/* Past the first function, the frame pointer holds anything at all. */
		outermost &= place->module == PT_NONE;
	}
	if (symbolizer->stack.count >= KERNEL_CHAIN_LIMIT)
		return PT_STACK_TOO_DEEP;
	return first_user < symbolizer->stack.count ? PT_STACK_NO_FRAME_POINTER : PT_STACK_WHOLE;
}

struct walk {
	struct pt_space *user, *leaf_space;
	bool skip_user; /* the user part comes from unwinding */
	size_t first_user;
};

static int walk_chain(struct pt_symbolizer *symbolizer, const struct pmutrace_record *record,
		      struct walk *walk, struct pmutrace_error **err)
{
	const struct pmutrace_record_sample *sample = record->detail;
	struct pt_space *space = walk->leaf_space;
	bool leaf = true;

	for (uint32_t i = 0; i < sample->stack_depth; i++) {
		uint64_t address = sample->stack[i];

		if (pt_unlikely(address >= (uint64_t)PERF_CONTEXT_MAX)) {
			space = address == (uint64_t)PERF_CONTEXT_KERNEL ?
					&symbolizer->kernel_space :
				address == (uint64_t)PERF_CONTEXT_USER ? walk->user :
									 NULL;
			leaf = true;
			continue;
		}
		if (pt_unlikely(leaf)) {
			if (space == walk->user && walk->skip_user)
				break;
			/* A precise sample's ip is truer than the chain's, which may also lack it.
			 */
			if (!symbolizer->stack.count && record->ip && space == walk->leaf_space)
				address = record->ip;
			else if (!symbolizer->stack.count && record->ip)
				PT_TRY(push(symbolizer, walk->leaf_space, record->ip, err));
			if (space == walk->user)
				walk->first_user =
					PT_MIN(walk->first_user, symbolizer->stack.count);
		}
		if (address)
			PT_TRY(push(symbolizer, space, address - !leaf, err));
		leaf = false;
	}
	return 0;
}

int pt_unwind_stack(struct pt_symbolizer *symbolizer, const struct pmutrace_record *sample,
			struct pt_stack *stack, struct pmutrace_error **err)
{
	const struct pmutrace_record_sample *detail = sample->detail;
	struct walk walk = { .first_user = SIZE_MAX };
	enum pt_stack_end end = PT_STACK_WHOLE;
	bool host = !(sample->flags & PMUTRACE_RECORD_GUEST);
	struct pt_frame frame;

	PT_TRY(pt_symbolizer_enter(symbolizer, sample, &walk.user, err));
	if (host)
		walk.leaf_space = sample->flags & PMUTRACE_RECORD_KERNEL ?
					  &symbolizer->kernel_space :
					  walk.user;
	walk.skip_user = detail && host && pt_unwind_start(symbolizer->arch, detail, &frame);
	symbolizer->stack.count = 0;
	if (detail && detail->stack_depth) {
		PT_TRY(walk_chain(symbolizer, sample, &walk, err));
		end = judge_chain(symbolizer, walk.first_user);
	}
	if (!symbolizer->stack.count && !(walk.skip_user && walk.leaf_space == walk.user))
		PT_TRY(push(symbolizer, walk.leaf_space, sample->ip, err));
	if (walk.skip_user)
		PT_TRY(unwind(symbolizer, walk.user, &frame, &end, err));
	else if (detail && detail->user_stack_size && walk.first_user == SIZE_MAX)
		end = PT_STACK_NO_UNWIND_INFO;
	*stack = (struct pt_stack){ symbolizer->stack.items, symbolizer->stack.count, end };
	return 0;
}
