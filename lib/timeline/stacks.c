// SPDX-License-Identifier: MIT
/* The stacks that ftrace records after its events. Names come from the source's own symbols. */
#include "timeline/state.h"

/* The symbols have no sizes, so an address far past the last one is not in it. */
#define LARGEST_FUNCTION (256 << 10)
#define DEEPEST_STACK 512
#define KERNEL "[kernel.kallsyms]"

static int find_symbol(const struct pt_timeline_source *source, uint64_t address,
		       const struct pmutrace_source_symbol **symbol, struct pmutrace_error **err)
{
	PT_TRY(pt_tracing_symbol(source->reader->tracing, address, symbol, err));
	if (*symbol && (!*(*symbol)->name || address - (*symbol)->address >= LARGEST_FUNCTION))
		*symbol = NULL;
	return 0;
}

static int kernel_frame(struct pt_timeline_source *source, uint64_t address, uint32_t *found,
			struct pmutrace_error **err)
{
	struct pt_stacks *stacks = source->timeline->stacks;
	struct pt_stack_frame frame = { .category = PT_CATEGORY_KERNEL };
	const struct pmutrace_source_symbol *symbol;

	*found = pt_map_get(&source->frame_by_address, address);
	if (pt_likely(*found != PT_NONE))
		return 0;
	PT_TRY(find_symbol(source, address, &symbol, err));

	uint32_t library = pt_stacks_library(
		stacks, symbol && *symbol->module ? symbol->module : KERNEL, NULL, NULL, 0);
	uint32_t name = symbol ? pt_stacks_string(stacks, symbol->name) :
				 pt_stacks_offset_name(stacks, library, address);

	frame.unnamed = symbol ? 0 : PMUTRACE_UNNAMED_NO_SYMBOL;
	frame.function = pt_stacks_function(stacks, name, library, 0);
	*found = pt_stacks_frame(stacks, &frame);
	pt_stacks_got(stacks, pt_map_set(&source->frame_by_address, address, *found));
	return 0;
}

int pt_kernel_function(struct pt_timeline_source *source, uint64_t address, const char **name,
		       struct pmutrace_error **err)
{
	struct pt_timeline *timeline = source->timeline;
	uint32_t index = pt_map_get(&source->function_by_address, address);

	if (index == PT_NONE) {
		const struct pmutrace_source_symbol *symbol;

		PT_TRY(find_symbol(source, address, &symbol, err));

		/* The address would tell where the kernel was loaded. */
		const char *found = symbol ? symbol->name : KERNEL;

		index = pt_intern_add(&timeline->functions, found, strlen(found));
		if (index == PT_NONE || !pt_map_set(&source->function_by_address, address, index))
			return pt_no_memory(err);
	}
	*name = timeline->functions.all.items[index].bytes;
	return 0;
}

void pt_wish_settle(struct pt_timeline *timeline, struct pt_stack_wish *wish)
{
	if (wish->late.stack && wish->shown && timeline->listener.late_stack)
		timeline->listener.late_stack(timeline->context, &wish->late);
	wish->life = NULL;
	wish->open = NULL;
	wish->late.stack = wish->kernel = 0;
}

void pt_wish_make(const struct pt_timeline_step *step)
{
	struct pt_stack_wish *wish = step->wish;

	pt_wish_settle(step->timeline, wish);
	wish->life = step->life;
	wish->shown = pt_step_shown(step);
	wish->late = (struct pt_late_stack){
		.pid = step->life->task.pid,
		.tid = step->life->task.tid,
		.cpu = step->record->cpu,
		.time = step->time,
		.event = step->event->format ? step->event->format->name : "",
	};
}

/* A stack with no event before it, as from a trigger, is a moment of its own. */
static void need_wish(const struct pt_timeline_step *step, bool taken)
{
	if (step->wish->life == step->life && !taken)
		return;
	pt_wish_make(step);
	pt_step_tell(step, (struct pt_moment){ .kind = PT_MOMENT_STACK });
}

static void grant(struct pt_stack_wish *wish, uint32_t stack)
{
	wish->late.stack = stack;
	if (wish->open)
		*wish->open = stack;
}

int pt_timeline_kernel_stack(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	if (!step->wish)
		return 0;

	uint64_t callers[DEEPEST_STACK];
	uint64_t most = pt_step_integer(step, 1) ?: DEEPEST_STACK;
	size_t count = pt_traced_callers(step->event->fields[0], step->record, callers,
					 PT_MIN(most, DEEPEST_STACK));
	uint32_t stack = 0, frame;

	while (count--) {
		/* A return address may already be in the next function. */
		PT_TRY(kernel_frame(step->source, callers[count] - !!count, &frame, err));
		stack = pt_stacks_push(step->timeline->stacks, stack, frame);
	}
	if (!stack)
		return 0;
	need_wish(step, step->wish->late.stack);
	step->wish->kernel = stack;
	grant(step->wish, stack);
	return 0;
}

/* With no record of mappings, frames are bare addresses. */
static uint32_t bare_stack(struct pt_stacks *stacks, const uint64_t *callers, size_t count)
{
	uint32_t stack = 0;

	while (count--) {
		struct pt_stack_frame frame = {
			.function = pt_stacks_function(
				stacks, pt_stacks_offset_name(stacks, 0, callers[count]), 0, 0),
			.category = PT_CATEGORY_USER,
			.unnamed = PMUTRACE_UNNAMED_NO_MAPPING,
		};

		stack = pt_stacks_push(stacks, stack, pt_stacks_frame(stacks, &frame));
	}
	return stack;
}

/* Leaves the stack 0 unless the trace has mappings. */
static int named_stack(const struct pt_timeline_step *step, uint32_t *stack, uint8_t *end,
		       struct pmutrace_error **err)
{
	struct pt_timeline_source *source = step->source;
	struct pt_timeline *timeline = step->timeline;
	struct pt_namer *namer = &source->namer;
	struct pt_stack found;

	if (!namer->stacks && pt_traced_has_mappings(source->reader))
		PT_TRY(pt_symbolizer_open(source->reader, timeline->symbolizer_flags,
					  timeline->symfs, &namer->symbolizer, err));
	namer->stacks = timeline->stacks;
	if (!namer->symbolizer)
		return 0;
	PT_TRY(pt_traced_stack(&source->traced, namer->symbolizer, source->reader, step->record,
			       &found, err));
	*stack = pt_namer_stack(namer, step->record->tid, &found);
	*end = found.end;
	return 0;
}

int pt_timeline_user_stack(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	if (!step->wish)
		return 0;

	struct pt_stacks *stacks = step->timeline->stacks;
	uint64_t callers[DEEPEST_STACK];
	size_t count =
		pt_traced_callers(step->event->fields[0], step->record, callers, DEEPEST_STACK);
	uint32_t stack = 0;
	uint8_t end = PT_STACK_WHOLE;

	PT_TRY(named_stack(step, &stack, &end, err));
	stack = stack ?: bare_stack(stacks, callers, count);
	if (!stack)
		return 0;
	need_wish(step, step->wish->late.stack != step->wish->kernel);
	step->wish->late.end = end;
	if (step->wish->open == &step->life->now.stack.stack)
		step->life->now.stack.end = end;
	count = 0;
	for (uint32_t at = step->wish->kernel; at; at = stacks->items[at].prefix)
		callers[count++] = stacks->items[at].frame;
	while (count--)
		stack = pt_stacks_push(stacks, stack, callers[count]);
	grant(step->wish, stack);
	return 0;
}
