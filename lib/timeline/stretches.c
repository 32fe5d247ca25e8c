// SPDX-License-Identifier: MIT
/* Ending a task's stretch, with what losses and missing switches hide of it. */
#include "timeline/state.h"

/* Past this many gaps, the older half become one. */
#define MOST_GAPS 4096
/*
 * A trace that follows or filters tasks lacks most switches of the others, and one of a whole
 * machine can lack a few. More than one break in so many switches means the former. It takes more
 * to doubt a source that says it is of the whole machine.
 */
#define SWITCHES_PER_BREAK 16
#define SWITCHES_PER_BREAK_OF_MACHINE 4

const char *pt_state_name(enum pt_state state)
{
	static const char *const names[] = { "unknown", "running", "runnable", "sleeping",
					     "blocked" };

	return names[state];
}

void pt_timeline_add_gap(struct pt_timeline *timeline, uint64_t start, uint64_t end)
{
	__auto_type gaps = &timeline->gaps;

	if (start >= end || !pt_timeline_got(timeline, pt_vec_reserve(gaps, 1)))
		return;

	/* It takes the place of those from first to before last, which it touches. */
	size_t last = pt_vec_after(gaps, start, end), first = last;

	for (; first && gaps->items[first - 1].end >= start; first--) {
		start = PT_MIN(start, gaps->items[first - 1].start);
		end = PT_MAX(end, gaps->items[first - 1].end);
	}
	memmove(gaps->items + first + 1, gaps->items + last,
		(gaps->count - last) * sizeof(*gaps->items));
	gaps->items[first] = (struct pt_time_gap){ start, end };
	gaps->count += first + 1 - last;
	if (gaps->count > MOST_GAPS) {
		gaps->items[MOST_GAPS / 2].start = gaps->items[0].start;
		gaps->count -= MOST_GAPS / 2;
		memmove(gaps->items, gaps->items + MOST_GAPS / 2,
			gaps->count * sizeof(*gaps->items));
	}
}

/* Whether the sources would have told of any change of the task's state. */
static bool is_trusted(const struct pt_timeline *timeline, const struct pt_life *life,
		       enum pt_state state)
{
	if (!timeline->facts.switches)
		return false;
	if (timeline->scope == PT_SCOPE_CPUS)
		return state == PT_STATE_RUNNING &&
		       (!timeline->picks_tasks || life->followed || life->proven);
	if (life->proven)
		return true;
	if (timeline->scope == PT_SCOPE_MACHINE)
		return timeline->breaks * SWITCHES_PER_BREAK_OF_MACHINE <= timeline->switches;
	if (life->followed)
		return true;
	return timeline->scope == PT_SCOPE_UNKNOWN &&
	       timeline->breaks * SWITCHES_PER_BREAK <= timeline->switches &&
	       (uint64_t)life->breaks * SWITCHES_PER_BREAK <= life->switches;
}

static void tell(struct pt_timeline *timeline, struct pt_life *life, struct pt_stretch *stretch)
{
	if ((stretch->start == stretch->end &&
	     (!stretch->state || (stretch->edges & PT_BEGAN_EARLIER))) ||
	    !pt_choice_clip(&timeline->choice, life->shown_from, &stretch->start, &stretch->end,
			    &stretch->edges) ||
	    !pt_choice_has_cpu(&timeline->choice, stretch->cpu))
		return;
	if (timeline->traced)
		stretch->flags |= PT_STRETCH_TRACED;
	timeline->listener.stretch(timeline->context, stretch);
}

static void tell_unknown(struct pt_timeline *timeline, struct pt_life *life, uint64_t start,
			 uint64_t end)
{
	tell(timeline, life,
	     &(struct pt_stretch){ .task = &life->task, .start = start, .end = end, .cpu = -1 });
}

/*
 * In a gap on any CPU, a waiting task may have been woken and may have run. Its wait holds until
 * the first gap. After the last it holds again if a record confirms that, but maybe with another
 * stack. Gives whether there was a gap.
 */
static bool tell_around_gaps(struct pt_timeline *timeline, struct pt_life *life,
			     struct pt_stretch *wait)
{
	size_t first = pt_vec_after(&timeline->gaps, end, wait->start);
	size_t last = pt_vec_after(&timeline->gaps, start, wait->end - !!wait->end);

	if (first >= last)
		return false;

	uint64_t from = PT_MAX(timeline->gaps.items[first].start, wait->start);
	uint64_t until = wait->edges & PT_ENDS_LATER ?
				 wait->end :
				 PT_MIN(timeline->gaps.items[last - 1].end, wait->end);
	struct pt_stretch before = *wait;

	before.end = from;
	before.edges = (wait->edges & PT_BEGAN_EARLIER) | PT_END_LOST;
	before.flags &= ~PT_STRETCH_UNWOKEN;
	if (wait->state != PT_STATE_RUNNABLE)
		before.waker = (struct pt_party){ 0 };
	else
		wait->waker = (struct pt_party){ 0 };
	if (from > wait->start)
		tell(timeline, life, &before);
	tell_unknown(timeline, life, from, until);
	wait->start = until;
	wait->edges |= PT_BEGAN_EARLIER;
	wait->stack = (struct pt_found_stack){ 0 };
	tell(timeline, life, wait);
	return true;
}

/* The stretch is the caller's copy, and is spoiled. Gives whether a gap lay in it. */
static bool finish(struct pt_timeline *timeline, struct pt_life *life, struct pt_stretch *stretch)
{
	const struct pt_open_pair *call = &life->pairs[PT_PAIR_SYSCALL];

	if (!stretch->state || !is_trusted(timeline, life, stretch->state)) {
		tell_unknown(timeline, life, stretch->start, stretch->end);
		return false;
	}
	if (stretch->state == PT_STATE_RUNNING) {
		stretch->stack = (struct pt_found_stack){ 0 };
	} else {
		stretch->syscall = call->event ? call->syscall : NULL;
		if (pt_unlikely(timeline->gaps.count) && tell_around_gaps(timeline, life, stretch))
			return true;
	}
	tell(timeline, life, stretch);
	return false;
}

static bool is_wanted(const struct pt_timeline *timeline, const struct pt_life *life)
{
	return timeline->listener.stretch && life->seen && pt_life_shown(timeline, life);
}

void pt_stretch_next(struct pt_timeline *timeline, struct pt_life *life, uint64_t time,
		     enum pt_state state)
{
	struct pt_stretch *now = &life->now;
	struct pt_found_stack stack = now->stack;
	uint8_t sampled = now->flags & PT_STRETCH_SAMPLED;

	/* The CPUs' clocks can differ a little. */
	time = PT_MAX(time, now->start);
	now->end = time;
	if (is_wanted(timeline, life) && finish(timeline, life, now))
		stack = life->new_stack ? stack : (struct pt_found_stack){ 0 };
	now->start = time;
	now->state = state;
	now->edges = 0;
	now->flags = state == PT_STATE_RUNNING ? 0 : sampled;
	now->stack = state == PT_STATE_RUNNING ? (struct pt_found_stack){ 0 } : stack;
	now->waker.tid = now->rival.tid = 0;
	now->syscall = NULL;
	life->seen = true;
}

void pt_stretch_cut(struct pt_timeline *timeline, struct pt_life *life, uint64_t time,
		    uint8_t edges)
{
	struct pt_stretch part = life->now;

	if (!life->seen || time < part.start)
		return;
	part.end = time;
	part.edges |= edges;
	if (is_wanted(timeline, life) && finish(timeline, life, &part))
		life->now.state = PT_STATE_UNKNOWN;
	life->now.start = time;
	life->now.edges = PT_BEGAN_EARLIER;
}

void pt_stretch_peek(struct pt_timeline *timeline, struct pt_life *life, uint64_t time)
{
	struct pt_stretch part = life->now;

	part.end = time;
	part.edges |= PT_ENDS_LATER;
	if (time > part.start && is_wanted(timeline, life))
		finish(timeline, life, &part);
}

void pt_stretch_doubt(struct pt_timeline *timeline, struct pt_life *life)
{
	struct pt_stretch *now = &life->now;
	size_t gap = pt_vec_after(&timeline->gaps, end, now->start);

	if (!now->state)
		return;
	if (gap < timeline->gaps.count && timeline->gaps.items[gap].start <= timeline->now) {
		/* A loss explains it, so the stretch holds until then. */
		uint64_t until = timeline->gaps.items[gap].start;

		if (now->state == PT_STATE_RUNNING) {
			const struct pt_timeline_cpu *cpu = pt_timeline_cpu(timeline, now->cpu);

			until = cpu && cpu->gap_from <= timeline->now ? cpu->gap_from : 0;
		}
		if (until > now->start)
			pt_stretch_cut(timeline, life, until, PT_END_LOST);
	} else {
		life->breaks++;
		timeline->breaks++;
		timeline->facts.missing_switches = true;
	}
	now->state = PT_STATE_UNKNOWN;
}

void pt_stretch_first(const struct pt_timeline_step *step, struct pt_life *life,
		      enum pt_state state)
{
	life->seen = true;
	life->now.start = PT_MIN(step->source->first, step->time);
	life->now.state = state;
	life->now.edges = PT_BEGAN_EARLIER;
	life->now.cpu = state == PT_STATE_RUNNING ? step->record->cpu : -1;
}

void pt_stretch_runs(const struct pt_timeline_step *step)
{
	struct pt_life *life = step->life;

	if (pt_likely(life->now.state == PT_STATE_RUNNING) || !life->task.tid || life->ended)
		return;
	if (!life->seen && !step->lane->cpu->has_past && !step->timeline->facts.losses &&
	    step->source->has_switch_ins) {
		pt_stretch_first(step, life, PT_STATE_RUNNING);
		return;
	}
	if (!life->seen)
		pt_stretch_first(step, life, PT_STATE_UNKNOWN);
	/* Where no switch is recorded, wake-ups alone contradict nothing. */
	if (step->timeline->facts.switches)
		pt_stretch_doubt(step->timeline, life);
	pt_stretch_next(step->timeline, life, step->time, PT_STATE_RUNNING);
	life->now.cpu = step->record->cpu;
	life->now.edges = PT_BEGAN_EARLIER;
}

void pt_stretches_release(struct pt_timeline *timeline)
{
	pt_vec_for_each (each, &timeline->lives) {
		struct pt_life *life = *each;
		struct pt_stretch sleep = { .task = &life->task,
					    .start = life->first,
					    .end = life->asleep_until,
					    .state = PT_STATE_SLEEPING,
					    .edges = PT_BEGAN_EARLIER,
					    .flags = life->now.flags,
					    .cpu = -1,
					    .waker = life->now.waker };

		if (sleep.end > sleep.start && is_wanted(timeline, life))
			finish(timeline, life, &sleep);
		life->asleep_until = 0;
	}
}
