// SPDX-License-Identifier: MIT
#include "profile/summary.h"

#include <inttypes.h>

#include "base/printable.h"
#include "base/sized.h"
#include "profile/heap.h"
#include "profile/problems.h"

/* Of the problems of one kind, so many get a line each. */
#define MOST_LISTED 5

static void add_share(struct pt_text *text, uint64_t part, uint64_t whole, const char *what)
{
	uint64_t tenths = whole ? (pt_mul_div(part, 2000, whole) + 1) / 2 : 0;

	pt_text_printf(text, "%" PRIu64 " %s (%" PRIu64 ".%" PRIu64 "%%)", part, what, tenths / 10,
		       tenths % 10);
}

static uint64_t total_of(const pt_problems *problems, enum pt_problem_kind kind)
{
	uint64_t total = 0;

	pt_vec_for_each (problem, problems)
		if (problem->kind == kind)
			total = pt_add_weights(total, problem->count);
	return total;
}

static void add_kept(struct pt_text *text, const struct pt_view *view, uint64_t samples)
{
	const struct pt_quality *quality = &view->profile->quality;
	const char *before = ": ";

	pt_text_printf(text, "%" PRIu64 " samples kept", samples);
	pt_vec_for_each (event, &view->events) {
		if (!event->samples)
			continue;
		pt_text_printf(text, "%s%" PRIu64 " ", before, event->samples);
		pt_printable_puts(text, event->name);
		before = ", ";
	}
	pt_text_putc(text, '\n');
	if (quality->trace_events)
		pt_text_printf(text, "%" PRIu64 " trace events kept\n", quality->trace_events);
	if (quality->filtered)
		pt_text_printf(text, "%" PRIu64 " filtered out\n", quality->filtered);
}

/* Losses belong to no one event, so their share is of all that the profile has. */
static void add_losses(struct pt_text *text, const struct pmutrace_profile *profile)
{
	const struct pt_quality *quality = &profile->quality;
	uint64_t all = quality->lost + quality->trace_events;

	for (uint32_t i = 0; i < profile->events.count; i++)
		if (i == profile->heap_event || !pt_heap_has(profile, i))
			all += profile->events.items[i].samples;
	add_share(text, quality->lost, all, "lost");
	if (quality->uncounted_losses)
		pt_text_printf(text, ", and an unknown number in %" PRIu64 " more gaps",
			       quality->uncounted_losses);
	if (quality->lost || quality->uncounted_losses)
		pt_text_puts(text, ": " PT_LOSS_REMEDY);
	pt_text_putc(text, '\n');
}

static void add_milliseconds(struct pt_text *text, uint64_t ns)
{
	pt_text_printf(text, "%" PRIu64 ".%" PRIu64 " ms", ns / PT_NS_PER_MS,
		       ns % PT_NS_PER_MS / (PT_NS_PER_MS / 10));
}

static void add_cause(struct pt_text *text, const char *before, const struct pt_problem *problem,
		      const char *between)
{
	pt_text_printf(text, "%s%s%s%s\n", before, problem->cause, problem->remedy ? between : "",
		       problem->remedy ?: "");
}

static void add_line(struct pt_text *text, const struct pt_problem *problem)
{
	static const char *const nouns[] = { [PT_PROBLEM_DROPPED] = "dropped",
					     [PT_PROBLEM_THROTTLED] =
						     "pauses by the kernel's throttle",
					     [PT_PROBLEM_STACKLESS] = "waits with no stack" };

	switch (problem->kind) {
	case PT_PROBLEM_UNNAMED:
		pt_text_printf(text, "  %" PRIu64 " in ", problem->count);
		pt_printable_puts(text, problem->subject ?: "[unknown]");
		add_cause(text, ": ", problem, "; ");
		break;
	case PT_PROBLEM_CUT_SHORT:
		pt_text_printf(text, "  %" PRIu64, problem->count);
		add_cause(text, " ", problem, ": ");
		break;
	case PT_PROBLEM_UNSAMPLED:
		pt_text_puts(text, "  ");
		add_milliseconds(text, problem->count);
		pt_text_puts(text, " in ");
		pt_printable_puts(text, problem->subject);
		pt_text_putc(text, '\n');
		break;
	case PT_PROBLEM_LEFT_OUT:
		pt_text_printf(text, "%" PRIu64 " samples of ", problem->count);
		pt_printable_puts(text, problem->subject ?: "");
		pt_text_puts(text, " are left out\n");
		break;
	case PT_PROBLEM_NOTE:
		pt_printable_puts(text, problem->cause);
		pt_text_putc(text, '\n');
		break;
	default:
		pt_text_printf(text, "%" PRIu64 " %s", problem->count, nouns[problem->kind]);
		add_cause(text, ": ", problem, "; ");
	}
}

/* Add a line for each problem of a kind, up to a number, and give the count of the others. */
static uint64_t add_lines(struct pt_text *text, const pt_problems *problems,
			  enum pt_problem_kind kind, size_t most)
{
	uint64_t rest = 0;

	pt_vec_for_each (problem, problems) {
		if (problem->kind != kind)
			continue;
		if (most)
			add_line(text, problem);
		rest = most ? 0 : pt_add_weights(rest, problem->count);
		most -= most > 0;
	}
	return rest;
}

static void add_unsampled(struct pt_text *text, const pt_problems *problems, uint64_t total)
{
	const struct pt_problem *first = problems->items;

	while (first->kind != PT_PROBLEM_UNSAMPLED)
		first++;
	add_milliseconds(text, total);
	add_cause(text, " of CPU time unsampled: ", first, "; ");

	uint64_t rest = add_lines(text, problems, PT_PROBLEM_UNSAMPLED, MOST_LISTED);

	if (rest) {
		pt_text_puts(text, "  ");
		add_milliseconds(text, rest);
		pt_text_puts(text, " in other programs\n");
	}
}

bool pt_view_summarize(const struct pt_view *view, struct pt_text *text,
		       struct pmutrace_profile_summary *summary)
{
	PT_AUTOFREE pt_problems problems = { 0 };

	if (!pt_view_problems(view, &problems))
		return false;
	*summary = (struct pmutrace_profile_summary){
		.lost = total_of(&problems, PT_PROBLEM_LOST),
		.unnamed = total_of(&problems, PT_PROBLEM_UNNAMED),
		.cut_short = total_of(&problems, PT_PROBLEM_CUT_SHORT),
		.throttled = total_of(&problems, PT_PROBLEM_THROTTLED),
		.unsampled_ns = total_of(&problems, PT_PROBLEM_UNSAMPLED),
	};
	pt_vec_for_each (event, &view->events)
		summary->samples += event->samples;
	pt_text_clear(text);
	add_kept(text, view, summary->samples);
	add_losses(text, view->profile);
	add_lines(text, &problems, PT_PROBLEM_DROPPED, SIZE_MAX);
	add_lines(text, &problems, PT_PROBLEM_THROTTLED, SIZE_MAX);
	add_share(text, summary->unnamed, summary->samples, "unnamed");
	pt_text_putc(text, '\n');

	uint64_t rest = add_lines(text, &problems, PT_PROBLEM_UNNAMED, MOST_LISTED);

	if (rest)
		pt_text_printf(text, "  %" PRIu64 " in other libraries\n", rest);
	add_share(text, summary->cut_short, summary->samples, "cut short");
	pt_text_putc(text, '\n');
	add_lines(text, &problems, PT_PROBLEM_CUT_SHORT, SIZE_MAX);
	if (summary->unsampled_ns)
		add_unsampled(text, &problems, summary->unsampled_ns);
	for (int kind = PT_PROBLEM_STACKLESS; kind <= PT_PROBLEM_NOTE; kind++)
		add_lines(text, &problems, kind, SIZE_MAX);
	summary->text = text->data;
	return !text->failed;
}

void pt_summarize_totals(struct pt_text *text, const struct pmutrace_source_totals *source,
			 const struct pmutrace_profile_summary *kept)
{
	pt_text_printf(text, "%" PRIu64 " samples kept\n", kept->samples);
	if (source->filtered)
		pt_text_printf(text, "%" PRIu64 " filtered out\n", source->filtered);
	add_share(text, source->lost, source->lost + kept->samples, "lost");
	pt_text_puts(text, source->lost ? ": " PT_LOSS_REMEDY "\n" : "\n");
	if (source->dropped)
		pt_text_printf(text, "%" PRIu64 " dropped\n", source->dropped);
	if (source->throttled)
		pt_text_printf(text, "%" PRIu64 " pauses by the kernel's throttle\n",
			       source->throttled);
	if (source->gaps)
		pt_text_puts(text, PT_GAP_NOTE "\n");
	add_share(text, kept->unnamed, kept->samples, "unnamed");
	pt_text_putc(text, '\n');
	add_share(text, kept->cut_short, kept->samples, "cut short");
	pt_text_putc(text, '\n');
}

int pt_profile_summary_of(struct pmutrace_profile *profile, const struct pt_choice *choice,
			  struct pmutrace_profile_summary *summary, size_t summary_size,
			  struct pmutrace_error **err)
{
	PT_AUTO_VIEW struct pt_view view = { 0 };
	struct pmutrace_profile_summary ours;

	PT_TRY(pt_row_check(summary_size, err));
	PT_TRY(pt_view_open(&view, profile, choice, err));
	if (!pt_view_summarize(&view, &profile->summary, &ours))
		return pt_no_memory(err);
	pt_row_store(summary, summary_size, 0, &ours);
	return 0;
}

PT_EXPORT int pmutrace_profile_summary(struct pmutrace_profile *profile,
				       struct pmutrace_profile_summary *summary,
				       size_t summary_size, struct pmutrace_error **err)
{
	PT_REQUIRE(err, profile && summary);
	return pt_profile_summary_of(profile, &(struct pt_choice){ 0 }, summary, summary_size, err);
}
