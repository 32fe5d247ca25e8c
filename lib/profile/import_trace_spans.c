// SPDX-License-Identifier: MIT
/* From entries and exits to spans: system calls, interrupts and kernel functions. */
#include <inttypes.h>

#include "profile/import_trace.h"

#define DEEPEST_CALL 1024

static const char *const softirqs[] = { "HI",	    "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
					"IRQ_POLL", "TASKLET", "SCHED",	 "HRTIMER", "RCU" };

static uint32_t pair_name(const struct pt_trace_step *step, uint64_t key)
{
	struct pmutrace_profile *profile = step->profile;
	const char *event = step->event->format->name;
	struct pt_span device = pt_trace_string(step, 1);

	switch (step->event->pair) {
	case PT_PAIR_SYSCALL:
		return pt_profile_string(profile, event + strlen("sys_enter_"));
	case PT_PAIR_RAW_SYSCALL:
		return pt_profile_format(profile, "syscall %" PRId64, (int64_t)key);
	case PT_PAIR_IRQ:
		return pt_profile_format(profile, "irq %.*s", (int)device.size, device.data);
	case PT_PAIR_SOFTIRQ:
		return pt_profile_format(profile, "softirq %s",
					 key < PT_COUNT(softirqs) ? softirqs[key] : "other");
	default:
		return pt_profile_format(profile, "irq %.*s",
					 (int)(strlen(event) - strlen("_entry")), event);
	}
}

static void close_pair(struct pt_trace_timeline *timeline, const struct pt_trace_task *task,
		       struct pt_open_pair *pair, uint64_t end, uint8_t phase,
		       const uint64_t *result)
{
	const struct pt_trace_event *event = pt_take(pair->event);
	const struct pt_event_format *format = event->format;
	struct pmutrace_record entry = { .data = pair->data.data, .data_size = pair->data.size };

	if (result && event->with_result && pair->data.size >= sizeof(*result)) {
		memcpy(pair->data.data, result, sizeof(*result));
		format = event->with_result;
	}
	pair->marker.end = end;
	pair->marker.phase = phase;
	pt_import_fields(timeline->import, format, &entry,
			 pt_trace_thread(timeline, task, pair->marker.start), pair->marker);
}

int pt_trace_enter(struct pt_trace_step *step, struct pmutrace_error **err)
{
	enum pt_pair which = step->event->pair;
	struct pt_open_pair *pair = &step->task->pairs[which];

	/* Its exit was not recorded. */
	if (pair->event)
		close_pair(step->timeline, step->task, pair, 0, PT_MARKER_INSTANT, NULL);
	pt_text_clear(&pair->data);
	pt_text_add(&pair->data, step->record->data, step->record->data_size);
	if (pair->data.failed)
		return pt_no_memory(err);
	pair->event = step->event;
	pair->key = pt_trace_integer(step, 0);
	pair->marker = (struct pt_marker){
		.start = step->time,
		.name = pair_name(step, pair->key),
		.category =
			which <= PT_PAIR_RAW_SYSCALL ? PT_CATEGORY_SYSCALL : PT_CATEGORY_INTERRUPT,
	};
	step->wish->open = &pair->marker.stack;
	return 0;
}

int pt_trace_exit(struct pt_trace_step *step, struct pmutrace_error **err)
{
	struct pt_open_pair *pair = &step->task->pairs[step->event->pair];
	uint64_t result = pt_trace_integer(step, 1);

	if (pair->event && pair->key != pt_trace_integer(step, 0))
		close_pair(step->timeline, step->task, pair, 0, PT_MARKER_INSTANT, NULL);
	if (!pair->event)
		return pt_trace_plain(step, err);
	pair->event->exit_seen = true;
	close_pair(step->timeline, step->task, pair, step->time, PT_MARKER_INTERVAL,
		   step->event->fields[1] ? &result : NULL);
	return 0;
}

static int function_name(struct pt_trace_step *step, int field, uint32_t *name,
			 struct pmutrace_error **err)
{
	uint32_t frame;

	PT_TRY(pt_trace_frame(step->timeline, pt_trace_integer(step, field), &frame, err));
	*name = pt_function_at(step->profile, pt_frame_at(step->profile, frame)->function)->name;
	return 0;
}

int pt_trace_function(struct pt_trace_step *step, struct pmutrace_error **err)
{
	struct pt_marker marker = { .start = step->time };
	uint32_t caller;

	PT_TRY(function_name(step, 0, &marker.name, err));
	PT_TRY(function_name(step, 1, &caller, err));
	pt_trace_marker(step->timeline, step->task, PT_KIND_FUNCTION, marker,
			(uint64_t[]){ caller });
	pt_trace_wish_last(step);
	return 0;
}

static void end_call(struct pt_trace_timeline *timeline, const struct pt_trace_task *task,
		     enum pt_trace_kind kind, const struct pt_open_call *call, uint64_t end,
		     enum pt_ending ending)
{
	struct pt_marker marker = {
		.start = call->start,
		.end = end,
		.name = ending == PT_END_AT_GAP ? pt_trace_cut_name(timeline->profile, call->name) :
						  call->name,
		.phase = ending == PT_END_OF_TRACE ? PT_MARKER_UNFINISHED : PT_MARKER_INTERVAL,
	};

	pt_trace_marker(timeline, task, kind, marker, NULL);
}

/* The calls at that depth and below have returned unseen. */
static void unwind(struct pt_trace_step *step, int64_t depth)
{
	struct pt_trace_task *task = step->task;

	while (task->calls.count && task->calls.items[task->calls.count - 1].depth >= depth) {
		const struct pt_open_call *call = &task->calls.items[--task->calls.count];

		end_call(step->timeline, task, PT_KIND_CALL, call, call->start, PT_END_AT_GAP);
	}
}

int pt_trace_call(struct pt_trace_step *step, struct pmutrace_error **err)
{
	struct pt_open_call call = { .start = step->time,
				     .depth = (int32_t)pt_trace_integer(step, 1) };

	PT_TRY(function_name(step, 0, &call.name, err));
	unwind(step, call.depth);
	if (step->task->calls.count == DEEPEST_CALL)
		return pt_trace_plain(step, err);
	return pt_vec_push(&step->task->calls, call) ? 0 : pt_no_memory(err);
}

int pt_trace_return(struct pt_trace_step *step, struct pmutrace_error **err)
{
	struct pt_trace_task *task = step->task;
	struct pt_open_call call = { .depth = (int32_t)pt_trace_integer(step, 1) };
	uint64_t length = pt_trace_integer(step, 3) - pt_trace_integer(step, 2);

	PT_TRY(function_name(step, 0, &call.name, err));
	unwind(step, call.depth + 1LL);

	const struct pt_open_call *open =
		task->calls.count ? &task->calls.items[task->calls.count - 1] : NULL;

	if (open && open->depth == call.depth && open->name == call.name) {
		call = task->calls.items[--task->calls.count];
	} else if (step->event->fields[2] && step->event->fields[3] && length <= step->time) {
		/* With no entry, the exit's own times tell, which are always in nanoseconds. */
		unwind(step, call.depth);
		call.start = step->time - length;
	} else {
		return pt_trace_plain(step, err);
	}
	end_call(step->timeline, task, PT_KIND_CALL, &call, step->time, PT_END_OF_TASK);
	return 0;
}

void pt_trace_end_spans(struct pt_trace_timeline *timeline, struct pt_trace_task *task,
			uint64_t time, enum pt_ending ending)
{
	for (struct pt_open_pair *pair = task->pairs; pair < task->pairs + PT_PAIR_COUNT; pair++) {
		if (!pair->event)
			continue;

		/* Unless exits of this kind are recorded, nothing says that it is still going on.
		 */
		bool lasts = ending == PT_END_OF_TRACE && pair->event->exit_seen;

		close_pair(timeline, task, pair, 0,
			   lasts ? PT_MARKER_UNFINISHED : PT_MARKER_INSTANT, NULL);
	}
	pt_vec_for_each (call, &task->calls)
		end_call(timeline, task, PT_KIND_CALL, call, time, ending);
	pt_vec_for_each (span, &task->spans)
		end_call(timeline, task, PT_KIND_SPAN, span, time, ending);
	task->calls.count = task->spans.count = task->spans_past_limit = 0;
}
