// SPDX-License-Identifier: MIT
/* From switches and wake-ups to the states of tasks. */
#include "base/ascii.h"
#include "timeline/state.h"

/* Before Linux 4.14, prev_state was the task's raw state, in which these bits meant otherwise. */
#define OLD_DEAD 0x40
#define OLD_PARKED 0x200
#define OLD_NO_LOAD 0x400

/* In those kernels the bit moved about, and only the print format tells where it is. */
uint64_t pt_preempted_bit(const struct pt_event_format *format)
{
	static const char before[] = "REC->prev_state & (";
	const char *at = format->print ? strstr(format->print, before) : NULL;
	uint64_t bit;

	at = at ? pt_scan_u64(at + strlen(before), 10, &bit) : NULL;
	return at && pt_skip_prefix(at, "-1)") ? bit : PT_PREV_PREEMPTED;
}

unsigned int pt_prev_state(uint64_t raw, uint64_t preempted_bit)
{
	if (!raw || (raw & preempted_bit))
		return raw ? PT_PREV_PREEMPTED : 0;
	if (preempted_bit > PT_PREV_PREEMPTED) {
		if (raw & OLD_DEAD)
			return PT_PREV_DEAD;
		if (raw & (OLD_PARKED | OLD_NO_LOAD))
			return raw & OLD_PARKED ? PT_PREV_PARKED : PT_PREV_IDLE;
		raw &= OLD_DEAD - 1;
	}
	raw &= PT_PREV_PREEMPTED - 1;
	return raw ? raw & -raw : PT_PREV_IDLE;
}

static void note_switches(const struct pt_timeline_step *step)
{
	struct pt_timeline *timeline = step->timeline;

	step->source->has_switches = true;
	if (timeline->facts.switches)
		return;
	timeline->facts.switches = true;
	pt_stretches_release(timeline);
}

static bool runs_on(const struct pt_life *life, int32_t cpu)
{
	return life->now.state == PT_STATE_RUNNING &&
	       (life->now.cpu == cpu || cpu < 0 || life->now.cpu < 0);
}

/* Make the stretch that is about to end the one in which the task ran here, or an unknown one. */
static void expect_running(const struct pt_timeline_step *step, struct pt_life *life,
			   bool since_start)
{
	if (!life->seen)
		pt_stretch_first(step, life, since_start ? PT_STATE_RUNNING : PT_STATE_UNKNOWN);
	else if (!runs_on(life, step->record->cpu))
		pt_stretch_doubt(step->timeline, life);
}

static void leave_cpu(const struct pt_timeline_step *step, struct pt_life *life,
		      enum pt_state state, uint8_t flags)
{
	pt_stretch_next(step->timeline, life, step->time, state);
	if (!life->new_stack) {
		life->now.stack = (struct pt_found_stack){ 0 };
		life->now.flags = 0;
	}
	life->new_stack = false;
	life->now.flags |= flags;
	life->now.cpu = step->record->cpu;
	life->woken_by = NULL;
}

static void count_switch(const struct pt_timeline_step *step, struct pt_life *life)
{
	struct pt_timeline *timeline = step->timeline;

	if (timeline->listener.left_cpu && step->time >= timeline->choice.start &&
	    step->time <= timeline->choice.end && pt_life_shown(timeline, life))
		timeline->listener.left_cpu(timeline->context, &life->task);
}

static void get_cpu(const struct pt_timeline_step *step, struct pt_life *life)
{
	if (life->now.state == PT_STATE_RUNNING)
		pt_stretch_doubt(step->timeline, life);
	else if (life->now.state >= PT_STATE_SLEEPING)
		life->now.flags |= PT_STRETCH_UNWOKEN;
	pt_stretch_next(step->timeline, life, step->time, PT_STATE_RUNNING);
	life->now.cpu = step->record->cpu;
	life->awaits_echo = life->new_stack = life->early_wake = life->forked_only = false;
}

static void switch_out(const struct pt_timeline_step *step, struct pt_life *prev,
		       const struct pt_life *next)
{
	unsigned int state = pt_prev_state(pt_step_integer(step, 2), step->event->preempted);
	bool runnable = !state || state == PT_PREV_PREEMPTED;
	bool dies = state == PT_PREV_DEAD || state == PT_PREV_ZOMBIE;

	step->timeline->facts.last_switches |= dies;
	if (prev->ended) {
		prev->awaits_last_switch &= !dies;
		return;
	}
	expect_running(step, prev, !step->lane->cpu->has_past && step->source->has_switch_ins);
	count_switch(step, prev);
	if (dies) {
		pt_life_end(step->timeline, prev, step->time);
		return;
	}
	if (runnable) {
		leave_cpu(step, prev, PT_STATE_RUNNABLE, PT_STRETCH_PREEMPTED);
		prev->now.rival = pt_life_party(next);
	} else if (state == PT_PREV_INTERRUPTIBLE) {
		leave_cpu(step, prev, PT_STATE_SLEEPING, 0);
	} else if (state == PT_PREV_UNINTERRUPTIBLE) {
		leave_cpu(step, prev, PT_STATE_BLOCKED, 0);
	} else {
		leave_cpu(step, prev, PT_STATE_SLEEPING,
			  state <= PT_PREV_TRACED ? PT_STRETCH_STOPPED : PT_STRETCH_IDLE);
	}
	prev->awaits_echo = true;
	if (step->wish)
		step->wish->open = &prev->now.stack.stack;
}

static void switch_in(const struct pt_timeline_step *step, struct pt_life *next,
		      const struct pt_life *prev)
{
	if (!next->seen)
		pt_stretch_first(step, next, PT_STATE_UNKNOWN);
	/* Of the first and the last task that had the CPU meanwhile, blame the last if it had half.
	 */
	if (next->now.state == PT_STATE_RUNNABLE && prev->task.tid &&
	    (!next->now.rival.tid ||
	     step->lane->cpu->switched_at <= next->now.start + (step->time - next->now.start) / 2))
		next->now.rival = pt_life_party(prev);
	get_cpu(step, next);
}

/*
 * A trace that follows some tasks has a switch only if one of its two tasks is followed. The idle
 * task never is, and neither is one whose switches are missing.
 */
static bool proves(const struct pt_timeline *timeline, const struct pt_life *other,
		   const struct pt_life *life)
{
	bool followed = other->proven || (other->followed && timeline->scope != PT_SCOPE_MACHINE);

	return !other->task.tid || (other->breaks && !followed && !life->breaks);
}

/* The first sched_switch of a source, and in perf.data one that shows it to be of all tasks. */
static void learn_scope(const struct pt_timeline_step *step, const struct pt_life *prev)
{
	struct pt_timeline_source *source = step->source;
	struct pt_timeline *timeline = step->timeline;
	bool sampled = step->event->sampled;

	if (sampled && !source->scope && !prev->task.tid) {
		source->scope = PT_SCOPE_MACHINE;
		source->has_switch_ins = true;
	}

	/* A perf source has records of its own of each task that it follows. */
	enum pt_scope scope = source->scope ?: sampled ? PT_SCOPE_TASKS : PT_SCOPE_UNKNOWN;

	if (!timeline->traced || scope == PT_SCOPE_MACHINE)
		timeline->scope = scope;
	timeline->traced = source->traces_switches = true;
	source->ftrace_switches = !sampled;
	source->has_switch_ins |= !sampled;
	timeline->ftrace_switches |= !sampled;
	timeline->facts.last_switches |= !sampled || scope == PT_SCOPE_MACHINE;
	note_switches(step);
}

static struct pt_life *life_that_runs(const struct pt_timeline_step *step, int field)
{
	struct pt_life *life = pt_step_named_life(step, field);

	/* Its id has been given to a new task, whose fork was not recorded. */
	if (life && life->ended && !life->awaits_last_switch) {
		if (!pt_life_add(step->source, life->task.tid))
			return NULL;
		life = pt_step_named_life(step, field);
		life->first = life->now.start = step->time;
		life->seen = true;
	}
	return life;
}

int pt_timeline_switch(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_timeline *timeline = step->timeline;
	struct pt_timeline_cpu *cpu = step->lane->cpu;
	struct pt_life *prev = pt_step_named_life(step, 0), *next = life_that_runs(step, 3);
	struct pt_life *expected = cpu->running;

	if (!prev || !next)
		return pt_no_memory(err);
	if (pt_unlikely(!step->source->traces_switches ||
			(!prev->task.tid && !step->source->scope && step->event->sampled)))
		learn_scope(step, prev);
	/* Two sources have this switch. */
	if (cpu->switch_event != step->event && expected == next &&
	    cpu->switched_from == prev->task.tid) {
		step->repeats = true;
		return 0;
	}
	timeline->switches++;
	prev->switches++;
	next->switches++;
	if (pt_unlikely(expected != prev) && expected && cpu->id >= 0) {
		if (expected->in_use && runs_on(expected, cpu->id))
			pt_stretch_doubt(timeline, expected);
		/* One that has a state is doubted below, if need be. */
		if (!prev->now.state && prev->task.tid) {
			prev->breaks++;
			timeline->breaks++;
		}
	}
	if (prev->task.tid && !prev->ended && !runs_on(prev, cpu->id))
		pt_stretch_doubt(timeline, prev);
	if (!step->event->sampled || timeline->scope == PT_SCOPE_MACHINE) {
		prev->proven = prev->proven || proves(timeline, next, prev);
		next->proven = next->proven || proves(timeline, prev, next);
	}
	if (prev->task.tid)
		switch_out(step, prev, next);
	if (next->task.tid && !next->ended)
		switch_in(step, next, prev);
	cpu->running = next;
	cpu->switched_at = step->time;
	cpu->switched_from = prev->task.tid;
	cpu->switch_event = step->event;
	cpu->has_past = true;
	return 0;
}

static void make_runnable(struct pt_timeline_step *step, struct pt_life *life,
			  struct pt_party waker)
{
	uint8_t flags = waker.tid ? 0 : PT_STRETCH_BY_INTERRUPT;

	life->now.waker = waker;
	life->now.flags |= flags;
	pt_stretch_next(step->timeline, life, step->time, PT_STATE_RUNNABLE);
	life->now.waker = waker;
	life->now.flags |= flags;
	life->woken_by = step->event;
	step->wakes = true;
	life->early_wake = false;
}

static void wake(struct pt_timeline_step *step, struct pt_life *life)
{
	struct pt_timeline *timeline = step->timeline;
	bool begins = step->event->variant == PT_WAKE_BEGINS;
	struct pt_party waker = pt_record_context(step->record) ? (struct pt_party){ 0 } :
								  pt_life_party(step->life);

	if (!life->seen && timeline->facts.switches) {
		pt_stretch_first(step, life, PT_STATE_SLEEPING);
	} else if (!life->seen) {
		life->first = step->source->first;
		life->asleep_until = life->now.start = step->time;
	} else if (life->now.state == PT_STATE_RUNNABLE && life->woken_by == step->event &&
		   timeline->facts.switches) {
		/* A task is not woken twice without running in between. */
		pt_stretch_doubt(timeline, life);
	}
	if (life->now.state == PT_STATE_RUNNING) {
		/* It may be on its way off the CPU: then the wake-up ends after the switch. */
		life->early_wake = begins;
		life->early_waker = waker;
	} else if (life->now.state != PT_STATE_RUNNABLE) {
		make_runnable(step, life, !begins && life->early_wake ? life->early_waker : waker);
	}
}

static int compare_cpus(const void *a, const void *b)
{
	return PT_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/*
 * Another program's trace does not say that it left CPUs out. It shows when the nth field puts a
 * task, all of whose switches would be recorded, on a CPU of which the trace has nothing.
 */
static void check_cpu(const struct pt_timeline_step *step, const struct pt_life *life, int n)
{
	struct pt_timeline_source *source = step->source;

	if (source->scope || source->is_perf || !life->proven || !life->seen ||
	    !step->event->fields[n])
		return;

	const struct pmutrace_source_buffer *buffer =
		&source->reader->buffers.items[step->record->buffer];
	uint32_t cpu = pt_step_integer(step, n);

	if (!buffer->cpu_count ||
	    bsearch(&cpu, buffer->cpus, buffer->cpu_count, sizeof(cpu), compare_cpus))
		return;
	source->scope = PT_SCOPE_CPUS;
	if (step->timeline->scope != PT_SCOPE_MACHINE)
		step->timeline->scope = PT_SCOPE_CPUS;
}

int pt_timeline_migrate(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	uint32_t index = pt_map_get(&step->timeline->life_index, (int32_t)pt_step_integer(step, 0));

	for (int n = 1; index != PT_NONE && n <= 2; n++)
		check_cpu(step, step->timeline->lives.items[index], n);
	return pt_timeline_plain(step, err);
}

int pt_timeline_wake(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_life *life = life_that_runs(step, 0);

	if (!life)
		return pt_no_memory(err);
	step->timeline->facts.wakeups = true;
	check_cpu(step, life, 3);
	/* An interrupt can wake the task that it interrupted. Old kernels tell of failures too. */
	if (life->task.tid && !life->ended && life != step->life &&
	    (!step->event->fields[2] || pt_step_integer(step, 2)))
		wake(step, life);
	return pt_timeline_plain(step, err);
}

static void record_out(struct pt_timeline_step *step, struct pt_life *life)
{
	uint16_t flags = step->record->flags;
	bool waiting = flags & PMUTRACE_RECORD_ONGOING;

	if (life->awaits_echo) {
		life->awaits_echo = life->new_stack = false;
		step->repeats = true;
		return;
	}
	if (waiting && life->now.state) {
		life->new_stack = false;
		return;
	}
	if (!waiting) {
		expect_running(step, life, !step->timeline->facts.losses);
		count_switch(step, life);
	}
	if (flags & PMUTRACE_RECORD_PREEMPTED)
		leave_cpu(step, life, PT_STATE_RUNNABLE, PT_STRETCH_PREEMPTED);
	else
		leave_cpu(step, life,
			  flags & PMUTRACE_RECORD_BLOCKED ? PT_STATE_BLOCKED : PT_STATE_SLEEPING,
			  0);
	life->now.edges = waiting ? PT_BEGAN_EARLIER : 0;
}

int pt_timeline_switch_record(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_life *life = step->life;

	step->source->has_switch_ins = life->proven = true;
	note_switches(step);
	step->repeats = life->ended && !life->awaits_last_switch;
	if (!life->task.tid || life->ended)
		return 0;
	if (step->record->type == PMUTRACE_RECORD_SWITCH_OUT) {
		record_out(step, life);
	} else if (!step->timeline->traced || !runs_on(life, step->record->cpu)) {
		if (!life->seen)
			pt_stretch_first(step, life,
					 step->timeline->facts.wakeups ? PT_STATE_UNKNOWN :
									 PT_STATE_SLEEPING);
		get_cpu(step, life);
	}
	return 0;
}
