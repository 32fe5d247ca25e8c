// SPDX-License-Identifier: MIT
#include "tracedat/clock.h"

#include "base/ascii.h"

#define SHIFT_INTERPOLATES 1

/* How a guest's clock related to its host's at one time. */
struct sync {
	uint64_t time;
	int64_t offset;
	uint64_t scaling;
	uint64_t fraction_bits;
};

struct pt_guest_cpu {
	struct sync *items;
	size_t count;
};

static uint64_t signed_number(const char *text)
{
	uint64_t value;

	text += strspn(text, " \t");
	if (!pt_scan_u64(text + (*text == '-' || *text == '+'), 0, &value))
		return 0;
	return *text == '-' ? -value : value;
}

static int by_time(const void *a, const void *b)
{
	return PT_COMPARE(((const struct sync *)a)->time, ((const struct sync *)b)->time);
}

static int read_guest(struct pt_clock *clock, struct pt_cursor cursor, struct pt_arena *arena,
		      struct pmutrace_error **err)
{
	pt_cursor_u64(&cursor); /* the host's trace id */

	uint32_t flags = pt_cursor_u32(&cursor), count = pt_cursor_u32(&cursor);

	if (!count || count > pt_cursor_left(&cursor) / 4)
		return 0;

	struct pt_guest_cpu *cpus = pt_arena_alloc(arena, count * sizeof(*cpus));

	if (!cpus)
		return pt_no_memory(err);
	for (struct pt_guest_cpu *cpu = cpus; cpu < cpus + count; cpu++) {
		cpu->count = pt_cursor_u32(&cursor);

		struct pt_cursor times = pt_cursor_part(&cursor, cpu->count * 8ULL);
		struct pt_cursor offsets = pt_cursor_part(&cursor, cpu->count * 8ULL);
		struct pt_cursor scalings = pt_cursor_part(&cursor, cpu->count * 8ULL);

		if (cursor.failed)
			return 0;
		if (!(cpu->items = pt_arena_alloc(arena, cpu->count * sizeof(*cpu->items))))
			return pt_no_memory(err);
		for (size_t i = 0; i < cpu->count; i++)
			cpu->items[i] =
				(struct sync){ pt_cursor_u64(&times), pt_cursor_u64(&offsets),
					       pt_cursor_u64(&scalings) };
	}
	for (struct pt_guest_cpu *cpu = cpus; cpu < cpus + count; cpu++) {
		/* Older files lack these last fields; the cursor then fails and reads them as
		 * zeros. */
		pt_vec_for_each (sync, cpu)
			sync->fraction_bits = pt_cursor_u64(&cursor) & 63;
		pt_vec_sort(cpu, by_time);
	}
	clock->interpolate = flags & SHIFT_INTERPOLATES;
	clock->guest_cpus = cpus;
	clock->guest_cpu_count = count;
	return 0;
}

int pt_clock_read(struct pt_clock *clock, struct pt_trace *trace, struct pmutrace_error **err)
{
	pt_vec_for_each (option, &trace->options) {
		struct pt_cursor cursor = pt_cursor(option->data, option->size, trace->swap);

		if (option->id == PT_OPTION_DATE) {
			clock->offset += signed_number(option->data) * 1000;
			clock->dated = true;
		} else if (option->id == PT_OPTION_OFFSET) {
			clock->offset += signed_number(option->data);
		} else if (option->id == PT_OPTION_TSC2NSEC && option->size >= 16) {
			clock->multiplier = pt_cursor_u32(&cursor);
			clock->shift = pt_cursor_u32(&cursor) & 63;
		} else if (option->id == PT_OPTION_TIME_SHIFT && !clock->guest_cpus) {
			PT_TRY(read_guest(clock, cursor, &trace->arena, err));
		}
	}
	clock->scales = clock->multiplier || clock->guest_cpus;
	return 0;
}

static uint64_t to_host(const struct pt_guest_cpu *cpu, bool interpolate, uint64_t time)
{
	if (cpu->count < 2)
		return time + (cpu->count ? cpu->items[0].offset : 0);

	size_t after = pt_vec_after(cpu, time, time);
	const struct sync *to = &cpu->items[PT_MIN(PT_MAX(after, 1), cpu->count - 1)],
			  *from = to - 1;
	uint64_t offset = from->offset, span = to->time - from->time;

	if (interpolate && span)
		offset += ((__int128)(int64_t)(time - from->time) * (int64_t)(to->offset - offset) +
			   span / 2) /
			  span;
	return (uint64_t)((unsigned __int128)time * from->scaling >> from->fraction_bits) + offset;
}

uint64_t pt_clock_scale(const struct pt_clock *clock, uint32_t cpu, uint64_t time)
{
	if (cpu < clock->guest_cpu_count)
		time = to_host(&clock->guest_cpus[cpu], clock->interpolate, time);
	return clock->multiplier ? (unsigned __int128)time * clock->multiplier >> clock->shift :
				   time;
}
