// SPDX-License-Identifier: MIT
/* An application's marks: "B|pid|name", "E|pid", "I|pid|name", "C|pid|name|value", or any text. */
#include "base/ascii.h"
#include "profile/import_trace.h"

#define DEEPEST_SPAN 1024
#define LONGEST_NUMBER 40

static void add_instant(struct pt_trace_step *step, uint32_t name)
{
	struct pt_marker marker = { .start = step->time, .name = name ?: step->event->name };

	pt_trace_marker(step->timeline, step->task, PT_KIND_MARK, marker, NULL);
	pt_trace_wish_last(step);
}

static void begin_span(struct pt_trace_step *step, uint32_t name)
{
	struct pt_open_call span = { .start = step->time,
				     .name = name ?: pt_profile_string(step->profile, "span") };

	if (step->task->spans.count < DEEPEST_SPAN) {
		pt_profile_got(step->profile, pt_vec_push(&step->task->spans, span));
		return;
	}
	step->task->spans_past_limit++;
	add_instant(step, span.name);
	pt_profile_note(step->profile, "Spans nested deeper than %d are shown as moments",
			DEEPEST_SPAN);
}

static void end_span(struct pt_trace_step *step)
{
	struct pt_trace_task *task = step->task;

	if (task->spans_past_limit) {
		task->spans_past_limit--;
	} else if (task->spans.count) {
		const struct pt_open_call *span = &task->spans.items[--task->spans.count];
		struct pt_marker marker = { .start = span->start,
					    .end = step->time,
					    .name = span->name,
					    .phase = PT_MARKER_INTERVAL };

		pt_trace_marker(step->timeline, task, PT_KIND_SPAN, marker, NULL);
	} else {
		add_instant(step, pt_profile_string(step->profile, "end of an unknown span"));
	}
}

/* False unless the text is "name|value". */
static bool add_value(struct pt_trace_step *step, int32_t pid, struct pt_span text)
{
	struct pmutrace_profile *profile = step->profile;
	const char *bar = memrchr(text.data, '|', text.size);
	size_t length = bar ? text.data + text.size - bar - 1 : 0;
	char number[LONGEST_NUMBER + 1] = "";
	struct pt_counter_point point = { .time = step->time };

	if (!length || length > LONGEST_NUMBER || bar == text.data)
		return false;
	memcpy(number, bar + 1, length);

	const char *end = pt_scan_double(number + (*number == '-'), &point.value);

	if (!end || *end || !__builtin_isfinite(point.value))
		return false;
	if (*number == '-')
		point.value = -point.value;

	struct pt_counter_track track = { .name = pt_profile_bytes(profile, text.data,
								   bar - text.data),
					  .kind = PMUTRACE_TRACK_LEVEL,
					  .pid = pid };
	uint64_t key = (uint64_t)track.name << 32 | (uint32_t)pid;
	uint32_t index = pt_map_get(&step->timeline->track_by_name, key);

	if (index == PT_NONE) {
		index = profile->counters.count;
		if (!pt_profile_got(profile,
				    pt_vec_push(&profile->counters, track) &&
					    pt_map_set(&step->timeline->track_by_name, key, index)))
			return true;
	}
	pt_profile_got(profile, pt_vec_push(&profile->counters.items[index].points, point));
	profile->first_time = PT_MIN(profile->first_time, step->time);
	profile->last_time = PT_MAX(profile->last_time, step->time);
	return true;
}

/* Leaves the text at what follows "K|pid|". False if it does not start so. */
static bool take_process(struct pt_span *text, int32_t *pid)
{
	int64_t number = 0;
	size_t at = 2;

	if (text->size <= at || text->data[1] != '|')
		return false;
	for (; at < text->size && pt_is_digit(text->data[at]) && number <= INT32_MAX; at++)
		number = number * 10 + text->data[at] - '0';
	if (!number || number > INT32_MAX || (at < text->size && text->data[at++] != '|'))
		return false;
	*pid = (int32_t)number;
	*text = (struct pt_span){ text->data + at, text->size - at };
	return true;
}

/* False if the text has none of the forms. */
static bool take_form(struct pt_trace_step *step, struct pt_span text)
{
	struct pmutrace_profile *profile = step->profile;
	char form = text.data[0];
	int32_t pid;

	if (form == 'E' && (text.size == 1 || text.data[1] == '|')) {
		end_span(step);
		return true;
	}
	if (!strchr("BIC", form) || !take_process(&text, &pid))
		return false;

	uint32_t thread = pt_trace_thread(step->timeline, step->task, step->time);

	pt_profile_join(profile, thread, pid, step->time);
	if (form == 'C')
		return add_value(step, profile->threads.items[thread].pid, text);
	(form == 'B' ? begin_span : add_instant)(step,
						 pt_profile_bytes(profile, text.data, text.size));
	return true;
}

static struct pt_span without_newline(struct pt_span text)
{
	while (text.size && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r'))
		text.size--;
	return text;
}

int pt_trace_print(struct pt_trace_step *step, struct pmutrace_error **err)
{
	struct pt_span text = without_newline(pt_trace_string(step, 0));

	if (!text.size || !take_form(step, text))
		add_instant(step, pt_profile_bytes(step->profile, text.data, text.size));
	return 0;
}

/* trace_printk() keeps its text in the headers. The marker is named for it, and has the fields. */
int pt_trace_printk(struct pt_trace_step *step, struct pmutrace_error **err)
{
	struct pt_import *import = step->timeline->import;
	struct pt_marker marker = { .start = step->time, .category = PT_CATEGORY_TRACE };
	const char *string;

	PT_TRY(pt_tracing_printk(import->reader->tracing, pt_trace_integer(step, 0), &string, err));
	if (string) {
		struct pt_span text = without_newline((struct pt_span){ string, strlen(string) });

		marker.name = pt_profile_bytes(step->profile, text.data, text.size);
	}
	pt_import_fields(import, step->event->format, step->record,
			 pt_trace_thread(step->timeline, step->task, step->time), marker);
	pt_trace_wish_last(step);
	return 0;
}
