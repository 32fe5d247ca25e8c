// SPDX-License-Identifier: MIT
/* The stacks that ftrace records after its events. Names come from the source's own symbols. */
#include "profile/import_trace.h"

/* The symbols have no sizes, so an address far past the last one is not in it. */
#define LARGEST_FUNCTION (256 << 10)
#define DEEPEST_STACK 512

int pt_trace_frame(struct pt_trace_timeline *timeline, uint64_t address, uint32_t *found,
		   struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = timeline->profile;
	struct pt_stack_frame frame = { .category = PT_CATEGORY_KERNEL };
	const struct pmutrace_source_symbol *symbol;

	*found = pt_map_get(&timeline->frame_by_address, address);
	if (pt_likely(*found != PT_NONE))
		return 0;
	PT_TRY(pt_tracing_symbol(timeline->import->reader->tracing, address, &symbol, err));
	frame.unnamed = !symbol || !*symbol->name || address - symbol->address >= LARGEST_FUNCTION;

	const char *module =
		!frame.unnamed && *symbol->module ? symbol->module : "[kernel.kallsyms]";
	uint32_t library = pt_profile_library(profile, module, NULL, NULL, 0);
	uint32_t name = frame.unnamed ? pt_profile_offset_name(profile, library, address) :
					pt_profile_string(profile, symbol->name);

	frame.function = pt_profile_function(profile, name, library, 0);
	*found = pt_profile_frame(profile, &frame);
	pt_profile_got(profile, pt_map_set(&timeline->frame_by_address, address, *found));
	return 0;
}

/* The array is declared with 8 entries, but runs to the record's end, or to an end mark. */
static size_t read_callers(const struct pt_trace_step *step, uint64_t most, uint64_t *callers)
{
	const struct pt_field *field = step->event->fields[0];
	const char *data = step->record->data;
	size_t size = field->info.element_size, count = 0;
	uint64_t all_ones = UINT64_MAX >> (64 - 8 * size);

	for (size_t at = field->info.offset;
	     at + size <= step->record->data_size && count < PT_MIN(most, DEEPEST_STACK);
	     at += size) {
		callers[count] = pt_field_load(field, data + at) & all_ones;
		if (!callers[count] || callers[count] == all_ones)
			break;
		count++;
	}
	return count;
}

static void grant(struct pt_trace_step *step, uint32_t stack)
{
	struct pt_stack_wish *wish = step->wish;
	struct pt_thread *thread = &step->profile->threads.items[wish->thread];

	wish->whole = stack;
	if (wish->open)
		*wish->open = stack;
	/* An export between two batches of a live source puts the markers in another order. */
	else if (wish->marker < thread->markers.count &&
		 thread->markers.items[wish->marker].start == wish->time)
		thread->markers.items[wish->marker].stack = stack;
}

/* A stack with no event before it, as from a trigger, is a marker of its own. */
static void make_wish(struct pt_trace_step *step, bool taken)
{
	struct pt_marker marker = { .start = step->time, .name = step->event->name };

	if (step->wish->task == step->task && !taken)
		return;
	pt_trace_settle(step->timeline, step->wish);
	*step->wish = (struct pt_stack_wish){ .task = step->task,
					      .time = step->time,
					      .event_name = step->event->name };
	pt_trace_marker(step->timeline, step->task, PT_KIND_STACK, marker, NULL);
	pt_trace_wish_last(step);
}

int pt_trace_kernel_stack(struct pt_trace_step *step, struct pmutrace_error **err)
{
	uint64_t callers[DEEPEST_STACK];
	size_t count = read_callers(step, pt_trace_integer(step, 1) ?: DEEPEST_STACK, callers);
	uint32_t stack = 0, frame;

	while (count--) {
		/* A return address may already be in the next function. */
		PT_TRY(pt_trace_frame(step->timeline, callers[count] - !!count, &frame, err));
		stack = pt_profile_push(step->profile, stack, frame);
	}
	if (!stack)
		return 0;
	make_wish(step, step->wish->whole);
	step->wish->kernel = stack;
	grant(step, stack);
	return 0;
}

/* A trace has no record of mappings, so these frames are bare addresses. */
int pt_trace_user_stack(struct pt_trace_step *step, struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = step->profile;
	uint64_t callers[DEEPEST_STACK];
	size_t count = read_callers(step, DEEPEST_STACK, callers);
	uint32_t stack = 0;

	while (count--) {
		struct pt_stack_frame frame = {
			.function = pt_profile_function(
				profile, pt_profile_offset_name(profile, 0, callers[count]), 0, 0),
			.category = PT_CATEGORY_USER,
			.unnamed = true,
		};

		stack = pt_profile_push(profile, stack, pt_profile_frame(profile, &frame));
	}
	if (!stack)
		return 0;
	make_wish(step, step->wish->whole != step->wish->kernel);
	count = 0;
	for (uint32_t at = step->wish->kernel; at; at = profile->stacks.items[at].prefix)
		callers[count++] = profile->stacks.items[at].frame;
	while (count--)
		stack = pt_profile_push(profile, stack, callers[count]);
	grant(step, stack);
	return 0;
}

/* All events share one track, so that a task has only one. The innermost frame tells them apart. */
static void add_sample(struct pt_trace_timeline *timeline, const struct pt_stack_wish *wish)
{
	struct pmutrace_profile *profile = timeline->profile;
	uint32_t name = pt_profile_format(profile, "[%s]", pt_string_at(profile, wish->event_name));
	struct pt_stack_frame frame = { .function = pt_profile_function(profile, name, 0, 0),
					.category = PT_CATEGORY_TRACE };
	uint32_t event = pt_profile_event(profile, pt_profile_string(profile, "stacks"),
					  PMUTRACE_WEIGHT_COUNT);

	pt_profile_sample(
		profile, pt_trace_thread(timeline, wish->task, wish->time), event, wish->time,
		pt_profile_push(profile, wish->whole, pt_profile_frame(profile, &frame)), 1);
}

void pt_trace_settle(struct pt_trace_timeline *timeline, struct pt_stack_wish *wish)
{
	if (wish->whole && !(timeline->import->flags & PMUTRACE_IMPORT_OFF_CPU))
		add_sample(timeline, wish);
	*wish = (struct pt_stack_wish){ 0 };
}
