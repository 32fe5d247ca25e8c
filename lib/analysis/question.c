// SPDX-License-Identifier: MIT
#include "analysis/question.h"

#include <inttypes.h>

#include "base/job.h"
#include "base/sized.h"
#include "profile/problems.h"
#include "table/number.h"

int pt_question_options(struct pmutrace_analysis_options *ours,
			const struct pmutrace_analysis_options *callers, uint32_t groupings,
			struct pmutrace_error **err)
{
	static const char *const names[] = { "function", "line", "library", "thread", "process" };

	PT_TRY(pt_options(ours, callers, PMUTRACE_ANALYSIS_INLINED, err));
	PT_REQUIRE(err, !ours->reserved && ours->by < PT_COUNT(names));
	PT_REQUIRE(err, (ours->pids || !ours->pid_count) && (ours->tids || !ours->tid_count));
	if (!(groupings >> ours->by & 1))
		return pt_fail(err, PMUTRACE_E_INVALID, "this question cannot be answered by %s",
			       names[ours->by]);
	if (ours->end_ns && ours->end_ns < ours->start_ns)
		return pt_fail(err, PMUTRACE_E_INVALID, "the end is before the start");
	return 0;
}

int pt_question_open(struct pt_question *question, struct pmutrace_profile *profile,
		     struct pt_choice choice, struct pmutrace_error **err)
{
	const struct pmutrace_analysis_options *options = &question->options;

	if (options->symfs || options->clock_hz)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "a profile takes symfs and clock_hz when it is imported, not later");
	PT_TRY(pt_job_step(options->job, 0, 0, err));
	choice.event = options->event;
	choice.start = options->start_ns;
	choice.end = options->end_ns;
	choice.span = options->span;
	choice.comm = options->comm;
	choice.pids = options->pids;
	choice.pid_count = options->pid_count;
	choice.tids = options->tids;
	choice.tid_count = options->tid_count;
	PT_TRY(pt_view_open(&question->view, profile, &choice, err));
	if (question->view.events.count) {
		question->event = question->view.events.items->name;
		question->unit = question->view.events.items->unit;
		question->weight = question->view.events.items->weight;
	}
	return 0;
}

void pt_question_free(struct pt_question *question)
{
	pt_view_free(&question->view);
}

const char *pt_weight_unit(uint32_t unit)
{
	return unit == PMUTRACE_WEIGHT_COUNT ? "" : unit == PMUTRACE_WEIGHT_BYTES ? "bytes" : "ns";
}

void pt_add_weight(struct pt_text *text, uint32_t unit, double weight)
{
	if (unit == PMUTRACE_WEIGHT_COUNT)
		pt_number_fixed(text, weight, 0, true);
	else if (unit == PMUTRACE_WEIGHT_BYTES)
		pt_number_bytes(text, weight);
	else
		pt_number_duration(text, weight);
}

static void add_event(struct pt_text *text, const struct pt_view_event *event)
{
	pt_number_grouped(text, event->samples);
	pt_text_printf(text, " sample%s of %s (", event->samples == 1 ? "" : "s", event->name);
	pt_add_weight(text, event->unit, (double)event->weight);
	pt_text_puts(text, " in all)");
}

/* The problems of one kind, as one figure. */
static void add_problems(struct pt_text *text, const pt_problems *problems,
			 enum pt_problem_kind kind, const char *what)
{
	uint64_t count = 0;
	bool uncounted = false;

	pt_vec_for_each (problem, problems) {
		count += problem->kind == kind && problem->counted ? problem->count : 0;
		uncounted |= problem->kind == kind && !problem->counted;
	}
	if (!count && !uncounted)
		return;
	pt_text_puts(text, !uncounted ? "; " : count ? "; more than " : "; some");
	if (count)
		pt_number_grouped(text, count);
	pt_text_printf(text, " %s", what);
}

static void note_why_empty(const struct pmutrace_profile *profile, struct pmutrace_table *table)
{
	bool has_samples = false;

	pt_vec_for_each (event, &profile->events)
		has_samples |= event->samples > 0;
	if (has_samples)
		pt_table_note(table,
			      "None fits the options. The recording runs from %" PRIu64
			      ".%09" PRIu64 " to %" PRIu64 ".%09" PRIu64 " seconds.",
			      profile->first_time / PT_NS_PER_S, profile->first_time % PT_NS_PER_S,
			      profile->last_time / PT_NS_PER_S, profile->last_time % PT_NS_PER_S);
	else if (profile->quality.trace_events)
		pt_table_note(table, "A trace gives samples only where it has stacks. "
				     "The views events, sched and syscalls need none.");
}

void pt_question_origins(const struct pt_question *question, struct pmutrace_table *table)
{
	pt_vec_for_each (origin, &question->view.profile->inputs)
		pt_table_add_origin(table, origin);
}

int pt_question_note(const struct pt_question *question, struct pmutrace_table *table,
		     struct pmutrace_error **err)
{
	PT_AUTOFREE pt_problems problems = { 0 };
	PT_AUTO_TEXT struct pt_text text = { 0 };

	pt_question_origins(question, table);
	if (!pt_view_problems(&question->view, &problems))
		return pt_no_memory(err);
	pt_vec_for_each (event, &question->view.events) {
		pt_text_puts(&text, text.size ? ", " : "");
		add_event(&text, event);
	}
	pt_text_puts(&text, text.size ? "" : "No samples");

	size_t sound = text.size;

	add_problems(&text, &problems, PT_PROBLEM_LOST, "lost");
	add_problems(&text, &problems, PT_PROBLEM_DROPPED, "dropped");
	add_problems(&text, &problems, PT_PROBLEM_THROTTLED, "pauses by the kernel");
	add_problems(&text, &problems, PT_PROBLEM_UNNAMED, "unnamed");
	add_problems(&text, &problems, PT_PROBLEM_CUT_SHORT, "cut short");
	add_problems(&text, &problems, PT_PROBLEM_STACKLESS, "waits with no stack");
	if (text.failed)
		return pt_no_memory(err);
	pt_table_note(table, "%s.%s", text.data,
		      text.size > sound ? " The quality view has the causes." : "");
	if (!question->view.tracks.count)
		note_why_empty(question->view.profile, table);
	pt_vec_for_each (problem, &problems) {
		if (problem->kind == PT_PROBLEM_LEFT_OUT && !question->options.event)
			pt_table_note(table, "The event %s is left out: choose it by name.",
				      problem->subject);
		else if (problem->kind == PT_PROBLEM_NOTE)
			pt_table_note(table, "%s", problem->cause);
	}
	return 0;
}
