// SPDX-License-Identifier: MIT
/* An application's marks: "B|pid|name", "E|pid", "I|pid|name", "C|pid|name|value", or any text. */
#include "base/ascii.h"
#include "timeline/state.h"

#define LONGEST_NUMBER 40

static void tell_mark(const struct pt_timeline_step *step, struct pt_span name)
{
	pt_step_tell(step, (struct pt_moment){ .kind = PT_MOMENT_MARK, .name = name });
}

/* A listener that adds up stretches by span needs none to cross the edge of one. */
static void cut_at_edge(struct pt_timeline *timeline, struct pt_life *life, uint64_t time,
			bool leaves_choice)
{
	if (timeline->listener.span_begins || leaves_choice)
		pt_stretch_cut(timeline, life, time, PT_ENDS_LATER);
}

static void begin_span(const struct pt_timeline_step *step, struct pt_span name)
{
	struct pt_timeline *timeline = step->timeline;
	struct pt_life *life = step->life;
	struct pt_text *names = &life->span_names;
	struct pt_open_call span = { .start = step->time, .name = names->size };

	if (!name.size)
		name = (struct pt_span){ "span", strlen("span") };
	if (life->spans.count == PT_DEEPEST_SLICE) {
		life->spans_past_limit++;
		timeline->facts.too_deep = true;
		tell_mark(step, name);
		return;
	}
	pt_text_add(names, name.data, name.size);
	pt_text_putc(names, '\0');
	if (!pt_timeline_got(timeline, !names->failed && pt_vec_reserve(&life->spans, 1)))
		return;
	cut_at_edge(timeline, life, step->time, false);
	span.chosen = !timeline->choice.span ||
		      pt_choice_names(timeline->choice.span, names->data + span.name);
	life->spans.items[life->spans.count++] = span;
	timeline->facts.chosen_spans |= span.chosen;
	if (span.chosen && !life->chosen_spans++ && timeline->choice.span && life->member)
		life->shown_from = step->time;
	if (timeline->listener.span_begins)
		timeline->listener.span_begins(timeline->context, &life->task);
}

static void tell_span(struct pt_timeline *timeline, struct pt_life *life, struct pt_slice *slice)
{
	const struct pt_listener *listener = &timeline->listener;

	slice->task = &life->task;
	slice->kind = PT_SLICE_SPAN;
	slice->end = PT_MAX(slice->end, slice->start);

	bool shown = pt_life_shown(timeline, life) &&
		     pt_choice_clip(&timeline->choice, life->shown_from, &slice->start, &slice->end,
				    &slice->edges);

	if (listener->span_ends)
		listener->span_ends(timeline->context, &life->task, shown ? slice : NULL);
	else if (listener->slice && shown)
		listener->slice(timeline->context, slice);
}

static void end_innermost(struct pt_timeline *timeline, struct pt_life *life, uint64_t time,
			  uint8_t edges)
{
	const struct pt_open_call *span = &life->spans.items[--life->spans.count];
	bool leaves_choice = span->chosen && !--life->chosen_spans && timeline->choice.span;

	cut_at_edge(timeline, life, time, leaves_choice);
	tell_span(timeline, life,
		  &(struct pt_slice){ .start = span->start,
				      .end = time,
				      .edges = edges,
				      .entered = true,
				      .chosen = span->chosen,
				      .ties = pt_count_ties(timeline, life->spans.items,
							    life->spans.count, span->start),
				      .name = life->span_names.data + span->name });
	life->span_names.size = span->name;
	if (leaves_choice)
		life->shown_from = PT_NEVER;
}

/* It began before the recording, unless a loss took its beginning or the task is younger. */
static void end_unknown_span(const struct pt_timeline_step *step)
{
	struct pt_timeline *timeline = step->timeline;
	struct pt_life *life = step->life;
	bool from_start = !life->born && !timeline->spans_lost;

	cut_at_edge(timeline, life, step->time, false);
	tell_span(timeline, life,
		  &(struct pt_slice){ .start = from_start ? life->first ?: step->source->first :
							    step->time,
				      .end = step->time,
				      .edges = from_start ? PT_BEGAN_EARLIER : PT_NO_LENGTH,
				      .chosen = !timeline->choice.span });
}

static void end_span(const struct pt_timeline_step *step)
{
	struct pt_life *life = step->life;

	if (life->spans_past_limit)
		life->spans_past_limit--;
	else if (life->spans.count)
		end_innermost(step->timeline, life, step->time, 0);
	else
		end_unknown_span(step);
}

void pt_spans_end(struct pt_timeline *timeline, struct pt_life *life, uint64_t time, uint8_t edges)
{
	while (life->spans.count)
		end_innermost(timeline, life, time, edges);
	life->spans_past_limit = 0;
}

/* False unless the text is "name|value". */
static bool tell_value(const struct pt_timeline_step *step, struct pt_span text)
{
	const char *bar = memrchr(text.data, '|', text.size);
	size_t length = bar ? text.data + text.size - bar - 1 : 0;
	char number[LONGEST_NUMBER + 1] = "";
	struct pt_moment moment = { .kind = PT_MOMENT_VALUE };

	if (!length || length > LONGEST_NUMBER || bar == text.data)
		return false;
	memcpy(number, bar + 1, length);

	const char *end = pt_scan_double(number + (*number == '-'), &moment.value);

	if (!end || *end || !__builtin_isfinite(moment.value))
		return false;
	if (*number == '-')
		moment.value = -moment.value;
	moment.name = (struct pt_span){ text.data, bar - text.data };
	pt_step_tell(step, moment);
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
static bool take_form(const struct pt_timeline_step *step, struct pt_span text)
{
	char form = text.data[0];
	int32_t pid;

	if (form == 'E' && (text.size == 1 || text.data[1] == '|')) {
		step->timeline->facts.spans = true;
		end_span(step);
		return true;
	}
	if (!strchr("BIC", form) || !take_process(&text, &pid))
		return false;
	pt_life_join(step->timeline, step->life, pid, step->time);
	if (form == 'C')
		return tell_value(step, text);
	step->timeline->facts.spans |= form == 'B';
	(form == 'B' ? begin_span : tell_mark)(step, text);
	return true;
}

static struct pt_span without_newline(struct pt_span text)
{
	while (text.size && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r'))
		text.size--;
	return text;
}

int pt_timeline_print(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_span text = without_newline(pt_step_string(step, 0));

	if (!pt_record_context(step->record))
		pt_stretch_runs(step);
	if (!text.size || !take_form(step, text))
		tell_mark(step, text);
	return 0;
}

/* trace_printk() keeps its text in the headers. */
int pt_timeline_printk(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	const char *text;

	if (!step->timeline->listener.moment)
		return 0;
	PT_TRY(pt_tracing_printk(step->source->reader->tracing, pt_step_integer(step, 0), &text,
				 err));
	text = text ?: "";
	pt_step_tell(step, (struct pt_moment){ .kind = PT_MOMENT_PRINTK,
					       .name = without_newline(
						       (struct pt_span){ text, strlen(text) }) });
	return 0;
}
