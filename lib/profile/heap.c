// SPDX-License-Identifier: MIT
#include "profile/heap.h"

#include <inttypes.h>

#include "base/cursor.h"

/* From the profile's heap_event on, in this order. */
enum {
	BYTES,
	OBJECTS,
	HELD_BYTES,
	HELD_OBJECTS
};

void pt_heap_begin(struct pmutrace_profile *profile, uint64_t period)
{
	static const char *const names[] = { PT_ALLOCATED, "alloc_objects", "inuse_space",
					     "inuse_objects" };

	for (size_t i = 0; i < PT_COUNT(names); i++) {
		uint32_t event =
			pt_profile_event(profile, pt_profile_string(profile, names[i]),
					 i % 2 ? PMUTRACE_WEIGHT_COUNT : PMUTRACE_WEIGHT_BYTES);

		profile->heap_event = i ? profile->heap_event : event;
	}
	profile->heap_period = period;
}

bool pt_heap_has(const struct pmutrace_profile *profile, uint32_t event)
{
	return profile->heap_period && event - profile->heap_event <= HELD_OBJECTS;
}

/* The allocator's own function would be the top of every stack. */
static uint32_t without_leaf(const struct pmutrace_profile *profile, uint32_t stack)
{
	const struct pt_node *nodes = profile->stacks.items;
	uint32_t caller = stack;

	for (int up = stack ? pt_frame_at(profile, nodes[stack].frame)->inline_depth : -1; up >= 0;
	     up--)
		caller = nodes[caller].prefix;
	return caller ?: stack;
}

/* Each sample stands for the inverse of its chance. A fraction of an object is rounded by lot. */
void pt_heap_add(struct pmutrace_profile *profile, uint32_t thread,
		 const struct pmutrace_record *record, struct pt_profile_sample sample)
{
	struct pt_cursor in = pt_cursor(record->data, record->data_size, false);

	pt_cursor_bytes(&in, PT_ALLOCATION_FACTORS_AT);

	uint64_t size = pt_cursor_u64(&in), period = profile->heap_period;

	size *= pt_cursor_u64(&in);
	if (!size || profile->stacks.failed)
		return;
	sample.stack = without_leaf(profile, sample.stack);
	sample.weight = PT_MAX(size, period);
	pt_profile_add(profile, thread, profile->heap_event + BYTES, sample);
	sample.weight = size < period ? (period + pt_hash_u64(sample.time) % size) / size : 1;
	pt_profile_add(profile, thread, profile->heap_event + OBJECTS, sample);
}

static int by_thread_and_end(const void *a, const void *b)
{
	const struct pt_held_block *left = a, *right = b;

	return PT_COMPARE(left->tid, right->tid) ?: PT_COMPARE(left->until_ns, right->until_ns);
}

static int holds(const void *a, const void *b)
{
	const struct pt_held_block *wanted = a, *block = b;

	if (wanted->tid != block->tid)
		return PT_COMPARE(wanted->tid, block->tid);
	return wanted->from_ns < block->from_ns ? -1 : wanted->from_ns > block->until_ns;
}

/* NULL past the last. Adding to the thread may move it. */
static struct pt_profile_sample *sample_at(const struct pt_thread *thread, uint32_t event,
					   size_t index)
{
	pt_vec_for_each (track, &thread->tracks)
		if (track->event == event && index < track->samples.count)
			return &track->samples.items[index];
	return NULL;
}

static void settle(struct pmutrace_profile *profile, uint32_t index, uint32_t event,
		   const struct pt_held_block *blocks, size_t count)
{
	const struct pt_thread *thread = &profile->threads.items[index];
	struct pt_profile_sample *sample;

	for (size_t i = 0; (sample = sample_at(thread, event, i)); i++) {
		struct pt_held_block wanted = { sample->time, .tid = thread->tid };
		const struct pt_held_block *block =
			bsearch(&wanted, blocks, count, sizeof(*blocks), holds);

		if (block && block->failed)
			sample->weight = 0;
		else if (block)
			pt_profile_add(profile, index, event + HELD_BYTES, *sample);
	}
}

void pt_heap_end(struct pmutrace_profile *profile, struct pt_held_block *blocks, size_t count)
{
	uint64_t lost = profile->quality.lost;

	if (profile->failed)
		return;
	if (lost)
		pt_profile_note(profile,
				"All figures are too low: %" PRIu64 " of %" PRIu64
				" chosen allocations were lost, which a longer period prevents",
				lost, lost + profile->events.items[profile->heap_event].samples);
	if (!count)
		return;
	qsort(blocks, count, sizeof(*blocks), by_thread_and_end);
	for (uint32_t i = 0; i < profile->threads.count; i++) {
		settle(profile, i, profile->heap_event + BYTES, blocks, count);
		settle(profile, i, profile->heap_event + OBJECTS, blocks, count);
	}
}
