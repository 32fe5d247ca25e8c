// SPDX-License-Identifier: MIT
#include "stack/namer.h"

/* Set in namer->frames if the frame is inside others, to spare a look at it. */
#define INLINED (1U << 31)

static const uint8_t categories[] = {
	[PT_ORIGIN_USER] = PT_CATEGORY_USER,
	[PT_ORIGIN_KERNEL] = PT_CATEGORY_KERNEL,
	[PT_ORIGIN_JIT] = PT_CATEGORY_JIT,
	[PT_ORIGIN_UNKNOWN] = PT_CATEGORY_OTHER,
};

static uint32_t library_of(struct pt_namer *namer, const struct pt_library *from)
{
	uint32_t library = pt_map_get(&namer->libraries, from->index);

	if (library == PT_NONE) {
		library = pt_stacks_library(namer->stacks, from->path, from->name, from->build_id,
					    from->build_id_size);
		pt_stacks_got(namer->stacks, pt_map_set(&namer->libraries, from->index, library));
	}
	return library;
}

/* A stripped function has many locations, and formatting its name for each would be slow. */
static uint32_t offset_name(struct pt_namer *namer, uint32_t library, uint64_t offset)
{
	uint64_t key = (uint64_t)library << 32 | offset;
	uint32_t name = offset <= UINT32_MAX ? pt_map_get(&namer->offset_names, key) : PT_NONE;

	if (name != PT_NONE)
		return name;
	name = pt_stacks_offset_name(namer->stacks, library, offset);
	if (offset <= UINT32_MAX)
		pt_stacks_got(namer->stacks, pt_map_set(&namer->offset_names, key, name));
	return name;
}

static bool may_be_named_later(const struct pt_location *location)
{
	return location->origin == PT_ORIGIN_JIT && !location->functions[0].name;
}

static uint32_t make_frames(struct pt_namer *namer, const struct pt_location *location)
{
	struct pt_stacks *stacks = namer->stacks;
	uint32_t library = location->library ? library_of(namer, location->library) : 0;
	uint32_t innermost = 0;

	for (uint32_t depth = 0; depth < location->function_count; depth++) {
		const struct pt_function *function = &location->functions[depth];
		uint32_t name = pt_stacks_string(stacks, function->name);
		struct pt_stack_frame frame = {
			.address = location->address,
			.line = function->line,
			.inlined_in = innermost,
			.inline_depth = depth,
			.category = categories[location->origin],
			.unnamed = name		     ? 0 :
				   location->unnamed ?:
						       PMUTRACE_UNNAMED_NO_SYMBOL,
		};

		if (!name)
			name = offset_name(namer, library, location->function_start);
		frame.function = pt_stacks_function(stacks, name, library,
						    pt_stacks_string(stacks, function->file));
		innermost = may_be_named_later(location) ? pt_stacks_own_frame(stacks, &frame) :
							   pt_stacks_frame(stacks, &frame);
	}
	return innermost;
}

/*
 * A walk by frame pointers through code that has none gives words of the program's memory as
 * return addresses. They may be private, so a caller in no mapping loses its address.
 */
static uint32_t frame_slowly(struct pt_namer *namer, uint32_t number, bool leaf)
{
	static const struct pt_function nameless;
	static const struct pt_location nowhere = { .origin = PT_ORIGIN_UNKNOWN,
						    .function_count = 1,
						    .functions = &nameless };
	const struct pt_location *location = pt_symbolizer_location(namer->symbolizer, number);
	struct pt_stacks *stacks = namer->stacks;

	if (location->origin == PT_ORIGIN_UNKNOWN && leaf)
		return make_frames(namer, location);
	if (location->origin == PT_ORIGIN_UNKNOWN) {
		if (!namer->unknown_frame)
			namer->unknown_frame = make_frames(namer, &nowhere);
		return namer->unknown_frame;
	}
	while (namer->frames.count <= number)
		if (!pt_stacks_got(stacks, pt_vec_push(&namer->frames, 0)))
			return 0;
	return namer->frames.items[number] =
		       make_frames(namer, location) | (location->function_count > 1 ? INLINED : 0);
}

static uint32_t push_inlined(struct pt_stacks *stacks, uint32_t prefix, uint32_t frame)
{
	uint32_t outer = pt_stacks_frame_at(stacks, frame)->inlined_in;

	return pt_stacks_push(stacks, outer ? push_inlined(stacks, prefix, outer) : prefix, frame);
}

static uint32_t follow_trail(struct pt_namer *namer, struct pt_trail *trail,
			     const struct pt_stack *stack)
{
	const uint32_t *outermost = stack->locations + stack->depth - 1;
	/* A leaf is always looked up, since one in no mapping differs from such a caller. */
	size_t shared = 0, most = PT_MIN(trail->steps.count, stack->depth - 1);

	while (shared < most && trail->steps.items[shared].location == *(outermost - shared))
		shared++;
	trail->steps.count = shared;
	if (!pt_stacks_got(namer->stacks, pt_vec_reserve(&trail->steps, stack->depth - shared)))
		return 0;

	uint32_t result = shared ? trail->steps.items[shared - 1].stack : 0;

	for (uint32_t depth = stack->depth - shared; depth--;) {
		uint32_t location = stack->locations[depth];
		uint32_t frame = location < namer->frames.count ? namer->frames.items[location] : 0;

		if (pt_unlikely(!frame))
			frame = frame_slowly(namer, location, !depth);
		result = frame & INLINED ? push_inlined(namer->stacks, result, frame & ~INLINED) :
					   pt_stacks_push(namer->stacks, result, frame);
		if (depth)
			trail->steps.items[trail->steps.count++] =
				(struct pt_step){ location, result };
	}
	return result;
}

uint32_t pt_namer_stack(struct pt_namer *namer, int32_t tid, const struct pt_stack *found)
{
	struct pt_trail *trail = &namer->trails[(uint32_t)tid % PT_TRAILS];

	return found->depth ? follow_trail(namer, trail, found) : 0;
}

int pt_namer_catch_up(struct pt_namer *namer, struct pmutrace_error **err)
{
	struct pt_stacks *stacks = namer->stacks;
	const uint32_t *numbers;
	size_t count;

	PT_TRY(pt_symbolizer_late_names(namer->symbolizer, &numbers, &count, err));
	for (size_t i = 0; i < count; i++) {
		const struct pt_location *location =
			pt_symbolizer_location(namer->symbolizer, numbers[i]);
		const struct pt_function *found = location->functions;
		uint32_t frame =
			numbers[i] < namer->frames.count ? namer->frames.items[numbers[i]] : 0;

		/* A frame that was made after the name had come has it already. */
		if (!frame || (frame & INLINED) || !pt_stacks_frame_at(stacks, frame)->unnamed)
			continue;

		uint32_t name = pt_stacks_string(stacks, found->name);
		uint32_t library = library_of(namer, location->library);

		pt_stacks_rename(stacks, frame,
				 pt_stacks_function(stacks, name, library,
						    pt_stacks_string(stacks, found->file)),
				 found->line);
	}
	return 0;
}

void pt_namer_clear(struct pt_namer *namer)
{
	pt_vec_free(&namer->frames);
	pt_map_free(&namer->libraries);
	pt_map_free(&namer->offset_names);
	for (size_t i = 0; i < PT_TRAILS; i++)
		pt_vec_free(&namer->trails[i].steps);
	namer->unknown_frame = 0;
}
