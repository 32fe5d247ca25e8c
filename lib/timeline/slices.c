// SPDX-License-Identifier: MIT
/* From entries and exits to slices: system calls, interrupts and kernel functions. */
#include <inttypes.h>

#include "timeline/state.h"

static const char *const softirqs[] = { "HI",	    "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
					"IRQ_POLL", "TASKLET", "SCHED",	 "HRTIMER", "RCU" };

static void tell(struct pt_timeline *timeline, struct pt_life *life, struct pt_slice *slice)
{
	slice->task = &life->task;
	slice->end = PT_MAX(slice->end, slice->start);
	if (timeline->listener.slice && pt_life_shown(timeline, life) &&
	    pt_choice_clip(&timeline->choice, life->shown_from, &slice->start, &slice->end,
			   &slice->edges))
		timeline->listener.slice(timeline->context, slice);
}

/* The kernel's own name for a few calls has more or less in it, as newfstat has for fstat. */
static const char *syscall_name(const struct pt_timeline_step *step, uint64_t number)
{
	struct pt_timeline_event *event = step->event;

	if (pt_likely(!event->syscall))
		return pt_syscall_name(step->source, step->life->abi, number);
	if (!event->syscall_checked && event->fields[0]) {
		const char *usual = pt_syscall_name(step->source, PT_ABI_64, number);

		if (usual && (strstr(usual, event->syscall) || strstr(event->syscall, usual)))
			event->syscall = usual;
		event->syscall_checked = true;
	}
	return event->syscall;
}

static void name_pair(const struct pt_timeline_step *step, struct pt_open_pair *pair)
{
	const char *event = step->event->format->name;

	pair->syscall =
		step->event->variant == PT_PAIR_SYSCALL ? syscall_name(step, pair->key) : NULL;
	if (pt_likely(pair->syscall) || !step->timeline->listener.slice)
		return;

	struct pt_span device = pt_step_string(step, 1);

	pt_text_clear(&pair->text);
	if (step->event->variant == PT_PAIR_SYSCALL)
		pt_text_printf(&pair->text, "syscall %" PRId64, (int64_t)pair->key);
	else if (step->event->variant == PT_PAIR_IRQ)
		pt_text_printf(&pair->text, "irq %.*s", (int)device.size, device.data);
	else if (step->event->variant == PT_PAIR_SOFTIRQ)
		pt_text_printf(&pair->text, "softirq %s",
			       pair->key < PT_COUNT(softirqs) ? softirqs[pair->key] : "other");
	else
		pt_text_printf(&pair->text, "irq %.*s", (int)(strlen(event) - strlen("_entry")),
			       event);
	pt_timeline_got(step->timeline, !pair->text.failed);
}

/* Fill in the pair from the step's record. */
static void open_pair(const struct pt_timeline_step *step, struct pt_open_pair *pair, uint64_t key)
{
	struct pt_timeline *timeline = step->timeline;

	pair->event = step->event;
	pair->key = key;
	pair->start = step->time;
	pair->cpu = step->record->cpu;
	pair->stack = step->stack.stack;
	pair->shown = (!timeline->choice.span || step->life->chosen_spans) &&
		      pt_choice_has_cpu(&timeline->choice, step->record->cpu);
	name_pair(step, pair);
	if (timeline->listener.keeps_fields) {
		pt_text_clear(&pair->data);
		pt_text_add(&pair->data, step->record->data, step->record->data_size);
		pt_timeline_got(timeline, !pair->data.failed);
	}
}

/* How a pair ends. */
struct ending {
	uint64_t time;
	int64_t result;
	uint8_t edges;
	bool has_result, only_exit, ends_exec;
};

static void close_pair(struct pt_timeline *timeline, struct pt_life *life,
		       struct pt_open_pair *pair, const struct ending *ending)
{
	const struct pt_timeline_event *event = pt_take(pair->event);
	struct pt_slice slice;

	if (!pair->shown || timeline->failed || !timeline->listener.slice)
		return;
	/* An initializer would clear it first, which takes as long as all the rest. */
	slice.start = pair->start;
	slice.end = ending->time;
	slice.kind = event->variant == PT_PAIR_SYSCALL ? PT_SLICE_SYSCALL : PT_SLICE_INTERRUPT;
	slice.edges = ending->edges;
	slice.has_result = ending->has_result;
	slice.sampled = event->sampled;
	slice.entered = !ending->only_exit;
	slice.chosen = false;
	slice.result = ending->result;
	slice.number = event->fields[0] ? (int64_t)pair->key : -1;
	slice.cpu = pair->cpu;
	slice.ties = 0;
	slice.name = pair->syscall ?: pair->text.data;
	slice.stack = pair->stack;
	slice.format = event->format;
	slice.data = (struct pt_span){ pair->data.data, pair->data.size };
	tell(timeline, life, &slice);
}

static void close_without_exit(struct pt_timeline *timeline, struct pt_life *life,
			       struct pt_open_pair *pair)
{
	close_pair(timeline, life, pair, &(struct ending){ .edges = PT_NO_LENGTH });
}

/* The number of a call is an int, which s390 does not sign-extend. */
static uint64_t key_of(const struct pt_timeline_step *step)
{
	uint64_t key = pt_step_integer(step, 0);

	return step->event->variant == PT_PAIR_SYSCALL ? (uint64_t)(int32_t)key : key;
}

static void note_syscall(const struct pt_timeline_step *step)
{
	step->timeline->facts.syscalls = true;
	/* A trace that follows some tasks has no calls of the others. */
	step->life->followed |= step->source->has_switches;
	pt_stretch_runs(step);
}

int pt_timeline_enter(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_life *life = step->life;
	struct pt_open_pair *pair = &life->pairs[step->event->variant];
	uint64_t key = key_of(step);
	bool syscall = step->event->variant == PT_PAIR_SYSCALL;

	if (syscall) {
		note_syscall(step);
		life->in_exec = false;
		if (pt_unlikely(life->abi < PT_ABI_32))
			pt_abi_from_arguments(step);
	}
	/* A raw and a named event, or two sources, have this call. The named has more to say. */
	if (syscall && pair->event && pair->event != step->event && pair->key == key &&
	    pair->twin != step->event &&
	    (!pair->event->syscall || !step->event->syscall ||
	     !strcmp(pair->event->format->name, step->event->format->name))) {
		uint64_t start = pair->start;

		pair->twin = step->event;
		if (step->event->syscall && !pair->event->syscall) {
			pair->twin = pair->event;
			open_pair(step, pair, key);
			pair->start = start;
		}
		return 0;
	}
	if (pair->event)
		close_without_exit(step->timeline, life, pair);
	open_pair(step, pair, key);
	pair->twin = pair->closer = NULL;
	life->had_syscall |= syscall;
	if (step->wish)
		step->wish->open = &pair->stack;
	return 0;
}

/*
 * The exit of a call that was under way when the recording began, or whose entry is missing. A new
 * task returns from its parent's call, which is not one of its own.
 */
static int exit_alone(struct pt_timeline_step *step, struct pt_open_pair *pair, uint64_t key,
		      struct ending ending, struct pmutrace_error **err)
{
	struct pt_life *life = step->life;
	bool first = !life->had_syscall;

	life->had_syscall = true;
	if ((int64_t)key < 0 || (first && life->born))
		return pt_timeline_plain(step, err);
	open_pair(step, pair, key);
	/* Its number may be the old program's. */
	if (ending.ends_exec && !step->event->syscall)
		pair->syscall = "execve";

	/* Were only exits recorded, the task's earlier calls would not show. */
	bool from_start = first && !step->timeline->facts.losses && step->source->has_entries;

	ending.only_exit = true;
	ending.edges = from_start ? PT_BEGAN_EARLIER : PT_NO_LENGTH;
	if (from_start)
		pair->start = PT_MIN(life->first ?: step->source->first, step->time);
	close_pair(step->timeline, life, pair, &ending);
	return 0;
}

int pt_timeline_exit(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_open_pair *pair = &step->life->pairs[step->event->variant];
	bool syscall = step->event->variant == PT_PAIR_SYSCALL;
	uint64_t key = key_of(step);
	struct ending ending = { .time = step->time,
				 .has_result = step->event->fields[1],
				 .result = (int64_t)pt_step_integer(step, 1) };
	const struct pt_timeline_event *closer = pair->closer;

	if (syscall)
		note_syscall(step);
	pair->closer = step->event;
	ending.ends_exec = syscall && pt_abi_exec_ends(step, key);
	/* The exit of sigreturn has no number, and that of an exec may have another. */
	if (pair->event && pair->key != key && !(syscall && (int64_t)key == -1) &&
	    !ending.ends_exec)
		close_without_exit(step->timeline, step->life, pair);
	if (pair->event) {
		pair->event->exit_seen = true;
		close_pair(step->timeline, step->life, pair, &ending);
		pair->key = ending.ends_exec ? key : pair->key;
		return 0;
	}
	if (!syscall)
		return pt_timeline_plain(step, err);
	if (closer && closer != step->event && pair->key == key) {
		/* The same exit again, from another event. */
		pair->closer = NULL;
		return 0;
	}
	return exit_alone(step, pair, key, ending, err);
}

int pt_timeline_function(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_moment moment = { .kind = PT_MOMENT_FUNCTION };

	if (!step->timeline->listener.moment)
		return 0;
	PT_TRY(pt_kernel_function(step->source, pt_step_integer(step, 0), &moment.name.data, err));
	PT_TRY(pt_kernel_function(step->source, pt_step_integer(step, 1), &moment.caller, err));
	moment.name.size = strlen(moment.name.data);
	pt_step_tell(step, moment);
	return 0;
}

static void end_call(struct pt_timeline *timeline, struct pt_life *life,
		     const struct pt_open_call *call, uint64_t end, uint8_t edges)
{
	if (call->chosen)
		tell(timeline, life,
		     &(struct pt_slice){ .kind = PT_SLICE_FUNCTION,
					 .start = call->start,
					 .end = end,
					 .edges = edges,
					 .entered = true,
					 .ties = pt_count_ties(timeline, life->calls.items,
							       life->calls.count, call->start),
					 .name = call->function });
}

/* The calls at that depth and below have returned unseen. */
static void unwind(const struct pt_timeline_step *step, int64_t depth)
{
	struct pt_life *life = step->life;

	while (life->calls.count && life->calls.items[life->calls.count - 1].depth >= depth) {
		const struct pt_open_call *call = &life->calls.items[--life->calls.count];

		end_call(step->timeline, life, call, call->start, PT_END_LOST);
	}
}

static int read_call(const struct pt_timeline_step *step, struct pt_open_call *call,
		     struct pmutrace_error **err)
{
	*call = (struct pt_open_call){
		.start = step->time,
		.depth = (int32_t)pt_step_integer(step, 1),
		.chosen = pt_choice_has_cpu(&step->timeline->choice, step->record->cpu),
	};
	return pt_kernel_function(step->source, pt_step_integer(step, 0), &call->function, err);
}

int pt_timeline_call(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_open_call call;

	PT_TRY(read_call(step, &call, err));
	unwind(step, call.depth);
	if (step->life->calls.count == PT_DEEPEST_SLICE)
		return pt_timeline_plain(step, err);
	return pt_vec_push(&step->life->calls, call) ? 0 : pt_no_memory(err);
}

int pt_timeline_return(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_life *life = step->life;
	uint64_t length = pt_step_integer(step, 3) - pt_step_integer(step, 2);
	struct pt_open_call call;

	PT_TRY(read_call(step, &call, err));
	unwind(step, call.depth + 1LL);

	const struct pt_open_call *open =
		life->calls.count ? &life->calls.items[life->calls.count - 1] : NULL;

	if (open && open->depth == call.depth && !strcmp(open->function, call.function)) {
		call = life->calls.items[--life->calls.count];
	} else if (step->event->fields[2] && step->event->fields[3] && length <= step->time) {
		/* With no entry, the exit's own times tell, which are always in nanoseconds. */
		unwind(step, call.depth);
		call.start = step->time - length;
	} else {
		return pt_timeline_plain(step, err);
	}
	end_call(step->timeline, life, &call, step->time, 0);
	return 0;
}

void pt_slices_end(struct pt_timeline *timeline, struct pt_life *life, uint64_t time, uint8_t edges)
{
	for (struct pt_open_pair *pair = life->pairs; pair < life->pairs + PT_PAIR_COUNT; pair++) {
		if (!pair->event)
			continue;
		/* Unless exits of its kind are recorded, nothing says that it is still going on. */
		if (edges == PT_END_LOST || !pair->event->exit_seen)
			close_without_exit(timeline, life, pair);
		else
			close_pair(timeline, life, pair,
				   &(struct ending){ .time = time, .edges = edges });
	}
	while (life->calls.count)
		end_call(timeline, life, &life->calls.items[--life->calls.count], time, edges);
}
