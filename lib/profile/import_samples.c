// SPDX-License-Identifier: MIT
/* From the reader's events and samples to the profile's. */
#include "profile/import.h"

/* Set in import->frames if the frame is inside others, to spare a look at it. */
#define INLINED (1U << 31)

static const uint8_t categories[] = {
	[PT_ORIGIN_USER] = PT_CATEGORY_USER,
	[PT_ORIGIN_KERNEL] = PT_CATEGORY_KERNEL,
	[PT_ORIGIN_JIT] = PT_CATEGORY_JIT,
	[PT_ORIGIN_UNKNOWN] = PT_CATEGORY_OTHER,
};

static bool name_is_taken(const struct pt_import *import, uint32_t name, uint32_t unit)
{
	uint32_t event = pt_profile_find_event(import->profile, name);

	pt_vec_for_each (own, &import->events)
		if (*own == event)
			return true;
	return event != PT_NONE && import->profile->events.items[event].unit != unit;
}

/* Events of one name are merged across sources, but those of one source stay apart. */
static void add_event(struct pt_import *import, const struct pt_reader_event *from)
{
	struct pmutrace_profile *profile = import->profile;
	const struct pt_attr *attr = &from->attr;
	bool clock = pt_attr_is_clock(attr);
	uint32_t unit = clock ? PMUTRACE_WEIGHT_CPU_NS : PMUTRACE_WEIGHT_COUNT;
	uint32_t name = pt_profile_string(profile, from->name);

	if (name_is_taken(import, name, unit))
		name = pt_profile_format(profile, "%s #%zu", from->name, profile->events.count + 1);

	uint32_t event = pt_profile_event(profile, name, unit);

	if (!pt_profile_got(profile, !profile->failed && pt_vec_push(&import->events, event)))
		return;
	profile->events.items[event].cycles = attr->type == PERF_TYPE_HARDWARE &&
					      (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
	if (attr->type == PERF_TYPE_TRACEPOINT && (attr->freq || attr->sample_period > 1))
		pt_profile_note(
			profile,
			"Only some hits of %s were sampled: add /period=1/ to its name for a marker at each",
			from->name);
	if (clock && !attr->freq && attr->sample_period &&
	    attr->sample_period < PT_LEAST_CLOCK_PERIOD_NS &&
	    !(attr->sample_type & PERF_SAMPLE_READ))
		pt_profile_note(
			profile,
			"The times of %s are too short: each sample claims its period, but the kernel "
			"takes at most one in %d ns",
			from->name, PT_LEAST_CLOCK_PERIOD_NS);
	if (attr->freq && attr->sample_freq)
		profile->events.items[event].interval_ns = PT_NS_PER_S / attr->sample_freq;
}

void pt_import_events(struct pt_import *import)
{
	while (import->events.count < import->reader->events.count && !import->profile->failed)
		add_event(import, &import->reader->events.items[import->events.count]);
}

static uint32_t library_of(struct pt_import *import, const struct pt_library *from)
{
	uint32_t library = pt_map_get(&import->libraries, from->index);

	if (library == PT_NONE) {
		library = pt_profile_library(import->profile, from->path, from->name,
					     from->build_id, from->build_id_size);
		pt_profile_got(import->profile,
			       pt_map_set(&import->libraries, from->index, library));
	}
	return library;
}

static uint32_t make_frames(struct pt_import *import, const struct pt_location *location)
{
	struct pmutrace_profile *profile = import->profile;
	uint32_t library = location->library ? library_of(import, location->library) : 0;
	uint32_t innermost = 0;

	for (uint32_t depth = 0; depth < location->function_count; depth++) {
		const struct pt_function *function = &location->functions[depth];
		uint32_t name = pt_profile_string(profile, function->name);
		struct pt_stack_frame frame = {
			.address = location->address,
			.line = function->line,
			.inlined_in = innermost,
			.inline_depth = depth,
			.category = categories[location->origin],
			.unnamed = !name,
		};

		if (!name)
			name = pt_profile_offset_name(profile, library, location->function_start);
		frame.function = pt_profile_function(profile, name, library,
						     pt_profile_string(profile, function->file));
		innermost = pt_profile_frame(profile, &frame);
	}
	return innermost;
}

/*
 * A walk by frame pointers through code that has none gives words of the program's memory as
 * return addresses. They may be private, so a caller in no mapping loses its address.
 */
static uint32_t frame_slowly(struct pt_import *import, uint32_t number, bool leaf)
{
	static const struct pt_function nameless;
	static const struct pt_location nowhere = { .origin = PT_ORIGIN_UNKNOWN,
						    .function_count = 1,
						    .functions = &nameless };
	const struct pt_location *location = pt_symbolizer_location(import->symbolizer, number);
	struct pmutrace_profile *profile = import->profile;

	if (location->origin == PT_ORIGIN_UNKNOWN && leaf)
		return make_frames(import, location);
	if (location->origin == PT_ORIGIN_UNKNOWN) {
		if (!import->unknown_frame)
			import->unknown_frame = make_frames(import, &nowhere);
		return import->unknown_frame;
	}
	while (import->frames.count <= number)
		if (!pt_profile_got(profile, pt_vec_push(&import->frames, 0)))
			return 0;
	return import->frames.items[number] =
		       make_frames(import, location) | (location->function_count > 1 ? INLINED : 0);
}

static uint32_t push_inlined(struct pmutrace_profile *profile, uint32_t prefix, uint32_t frame)
{
	uint32_t outer = pt_frame_at(profile, frame)->inlined_in;

	return pt_profile_push(profile, outer ? push_inlined(profile, prefix, outer) : prefix,
			       frame);
}

static uint32_t follow_trail(struct pt_import *import, struct pt_trail *trail,
			     const struct pt_stack *stack)
{
	const uint32_t *outermost = stack->locations + stack->depth - 1;
	/* A leaf is always looked up, since one in no mapping differs from such a caller. */
	size_t shared = 0, most = PT_MIN(trail->steps.count, stack->depth - 1);

	while (shared < most && trail->steps.items[shared].location == *(outermost - shared))
		shared++;
	trail->steps.count = shared;
	if (!pt_profile_got(import->profile, pt_vec_reserve(&trail->steps, stack->depth - shared)))
		return 0;

	uint32_t result = shared ? trail->steps.items[shared - 1].stack : 0;

	for (uint32_t depth = stack->depth - shared; depth--;) {
		uint32_t location = stack->locations[depth];
		uint32_t frame =
			location < import->frames.count ? import->frames.items[location] : 0;

		if (pt_unlikely(!frame))
			frame = frame_slowly(import, location, !depth);
		result = frame & INLINED ? push_inlined(import->profile, result, frame & ~INLINED) :
					   pt_profile_push(import->profile, result, frame);
		if (depth)
			trail->steps.items[trail->steps.count++] =
				(struct pt_step){ location, result };
	}
	return result;
}

uint32_t pt_import_stack(struct pt_import *import, const struct pt_stack *stack)
{
	return stack->depth ? follow_trail(import, import->trails, stack) : 0;
}

static bool samples_switches(const struct pt_attr *attr, const struct pt_event_format *format)
{
	if (format)
		return !strcmp(format->name, "sched_switch") && !strcmp(format->system, "sched");
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

int pt_import_sample(struct pt_import *import, const struct pmutrace_record *record,
		     struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = import->profile;
	const struct pt_event_format *format = NULL;
	struct pt_stack found;

	if (pt_unlikely(record->event >= import->events.count)) {
		pt_import_events(import);
		PT_TRY(pt_profile_check(profile, err));
		if (record->event >= import->events.count)
			return pt_fail(err, PMUTRACE_E_CORRUPT,
				       "a sample belongs to event %u, which was never declared",
				       record->event);
	}
	PT_TRY(pt_symbolizer_stack(import->symbolizer, record, &found, err));

	const struct pt_attr *attr = &import->reader->events.items[record->event].attr;
	uint32_t thread = pt_profile_thread(profile, record->pid, record->tid, record->time);
	uint32_t stack =
		follow_trail(import, &import->trails[(uint32_t)record->tid % PT_TRAILS], &found);
	const struct pt_stack_frame *leaf =
		pt_frame_at(profile, profile->stacks.items[stack].frame);

	if (attr->type == PERF_TYPE_TRACEPOINT)
		PT_TRY(pt_reader_format(import->reader, record->event, &format, err));
	if (format && record->data)
		pt_import_fields(import, format, record, thread,
				 (struct pt_marker){ .start = record->time,
						     .stack = stack,
						     .category = PT_CATEGORY_TRACE });
	if (samples_switches(attr, format)) {
		import->samples_each_switch |= !attr->freq && attr->sample_period == 1;
		pt_import_switch_stack(import, record, stack, found.end);
		if (import->flags & PMUTRACE_IMPORT_OFF_CPU)
			return 0;
	}

	if (leaf->unnamed) {
		const struct pt_library *library =
			pt_symbolizer_location(import->symbolizer, found.locations[0])->library;

		pt_profile_unnamed(profile, leaf, library ? library->state : PT_LIBRARY_MISSING);
	}
	profile->quality.cut_short[found.end]++;
	pt_profile_sample(profile, thread, import->events.items[record->event], record->time, stack,
			  record->period);
	return 0;
}
