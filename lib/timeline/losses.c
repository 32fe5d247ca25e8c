// SPDX-License-Identifier: MIT
/* Lost records: the time from a lane's last record to its next, in which anything can have been. */
#include "timeline/state.h"

/* What the lost records may have held. If the buffer has had none yet, anything. */
static uint8_t spoiled_by(const struct pt_timeline_source *source, const struct pt_lane *lane)
{
	uint8_t carries = *lane->carries ?: UINT8_MAX;

	/* Beside a trace, a perf source's switch records only say the same again. */
	if (source->is_perf && !source->ftrace_switches && source->timeline->ftrace_switches)
		carries &= ~PT_CARRIES_STATES;
	return source->is_perf ? carries & ~PT_CARRIES_SPANS : carries;
}

static void foresee(struct pt_timeline_source *source, const struct pt_coming_loss *loss)
{
	struct pt_lane *lane = pt_source_lane(source, loss->buffer, loss->cpu);
	uint64_t from = pt_source_ns(source, loss->from);

	if (!lane || !(spoiled_by(source, lane) & PT_CARRIES_STATES))
		return;
	pt_timeline_add_gap(source->timeline, from, pt_source_ns(source, loss->until));
	lane->cpu->gap_from = lane->cpu->gap_from ?: from;
}

void pt_losses_foresee(struct pt_timeline_source *source, uint64_t time)
{
	pt_vec_for_each (loss, &source->reader->coming_losses)
		foresee(source, loss);
	source->reader->coming_losses.count = 0;
	while (source->next_loss < source->surveyed_losses.count &&
	       source->surveyed_losses.items[source->next_loss].from < time)
		foresee(source, &source->surveyed_losses.items[source->next_loss++]);
}

static void stop_running(struct pt_timeline *timeline, struct pt_life *life, uint64_t time)
{
	pt_stretch_cut(timeline, life, PT_MAX(time, life->now.start), PT_END_LOST);
	life->now.state = PT_STATE_UNKNOWN;
}

static void lose_states(const struct pt_timeline_step *step, struct pt_life *life, uint64_t from)
{
	struct pt_timeline *timeline = step->timeline;
	struct pt_timeline_cpu *cpu = step->lane->cpu;

	pt_timeline_add_gap(timeline, from, step->time);
	if (life && life->now.state == PT_STATE_RUNNING &&
	    (life->now.cpu == cpu->id || life->now.cpu < 0))
		stop_running(timeline, life, from);
	cpu->running = NULL;
	cpu->gap_from = 0;
	cpu->has_past = true;
}

/* The task that was on the CPU as the loss began, unless it has been seen elsewhere since. */
static struct pt_life *victim_of(const struct pt_lane *lane, uint8_t spoiled)
{
	struct pt_life *running = spoiled & PT_CARRIES_STATES ? lane->cpu->running : NULL;

	if (running && running->in_use && !running->ended)
		return running->now.state == PT_STATE_RUNNING && running->now.cpu == lane->cpu->id ?
			       running :
			       NULL;
	return lane->last && lane->last->lane == lane && !lane->last->ended ? lane->last : NULL;
}

int pt_timeline_lost(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_timeline *timeline = step->timeline;
	struct pt_lane *lane = step->lane;
	uint8_t spoiled = spoiled_by(step->source, lane);
	struct pt_life *life = victim_of(lane, spoiled);
	struct pt_gap gap = { .start = PT_MIN(lane->last_time ?: step->source->first, step->time),
			      .end = step->time,
			      .edges = lane->last_time ? 0 : PT_BEGAN_EARLIER,
			      .record = step->record,
			      .task = life && life->task.tid ? &life->task : NULL };
	uint64_t from = gap.start;

	timeline->facts.losses++;
	if (timeline->listener.gap && pt_choice_has_cpu(&timeline->choice, lane->cpu->id) &&
	    pt_choice_clip(&timeline->choice, 0, &gap.start, &gap.end, &gap.edges))
		timeline->listener.gap(timeline->context, &gap);
	for (int i = 0; i < PT_CONTEXTS; i++)
		pt_wish_settle(timeline, &lane->wishes[i]);
	if (spoiled & PT_CARRIES_STATES)
		lose_states(step, life, from);
	/* The ends of what this CPU was doing are probably among the lost. */
	if (spoiled & PT_CARRIES_PAIRS) {
		pt_slices_end(timeline, lane->cpu->idle, from, PT_END_LOST);
		if (life)
			pt_slices_end(timeline, life, from, PT_END_LOST);
	}
	if (life && (spoiled & PT_CARRIES_SPANS))
		pt_spans_end(timeline, life, PT_MAX(from, life->now.start), PT_END_LOST);
	timeline->spans_lost |= spoiled & PT_CARRIES_SPANS;
	if (spoiled & PT_CARRIES_REQUESTS)
		pt_requests_end(timeline, from, PT_END_LOST);
	lane->last = NULL;
	lane->last_time = step->time;
	return 0;
}
