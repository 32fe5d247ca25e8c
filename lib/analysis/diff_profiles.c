// SPDX-License-Identifier: MIT
/* Adding a profile to a comparison, as one run. */
#include <stdio.h>

#include "analysis/diff.h"
#include "analysis/weights.h"
#include "base/ascii.h"
#include "stack/carry.h"

#define LONGEST_NAME 1024

/* Rows go by name alone, since two builds of a program need not have the same file name. */
static bool add_rows(struct pmutrace_diff *diff, uint32_t side, const struct pt_weights *weights)
{
	const struct pt_stacks *stacks = &weights->view->profile->stacks;
	PT_AUTOFREE uint64_t *by_name = calloc(stacks->strings.all.count, sizeof(*by_name));

	if (!by_name)
		return false;
	pt_vec_for_each (group, &weights->groups) {
		uint32_t name = diff->by == PMUTRACE_TOP_BY_LIBRARY ? group->group.library :
								      group->group.function;

		by_name[name] = pt_weight_sum(by_name[name], group->self);
	}
	for (uint32_t name = 0; name < stacks->strings.all.count; name++) {
		if (!by_name[name])
			continue;

		struct pt_diff_row *row = pt_diff_row(diff, pt_stacks_string_at(stacks, name));

		if (!row || !pt_vec_push(&row->values[side], (double)by_name[name]))
			return false;
	}
	return true;
}

static bool add_samples(struct pmutrace_diff *diff, uint32_t side, const struct pt_view *view)
{
	PT_CLEANUP(pt_carry_free) struct pt_carry carry = { &view->profile->stacks, &diff->stacks };

	pt_vec_for_each (track, &view->tracks) {
		for (size_t i = 0; i < track->count; i++) {
			const struct pt_profile_sample *sample = &track->samples[i];
			uint32_t stack = pt_carry_stack(&carry, sample->stack);
			double weight = sample->unsampled ? 0 : (double)sample->weight;

			while (diff->by_stack.count <= stack)
				if (!pt_vec_add(&diff->by_stack))
					return false;

			uint64_t *sum = &diff->by_stack.items[stack].weight[side];

			*sum = pt_weight_sum(*sum, sample->weight);
			diff->sampled_weight += weight;
			diff->squared_weight += weight * weight;
		}
	}
	return !diff->stacks.failed;
}

static bool add_run(struct pmutrace_diff *diff, uint32_t side, const struct pt_question *question,
		    const struct pt_weights *weights)
{
	const struct pmutrace_profile *profile = question->view.profile;

	if (diff->kind == PT_DIFF_EMPTY) {
		diff->kind = PT_DIFF_PROFILES;
		diff->total.name = pt_arena_strdup(&diff->strings, question->event);
		diff->unit = question->unit;
		diff->by = question->options.by;
	}
	diff->inputs[side]++;
	diff->lossy_inputs += profile->quality.lost || profile->quality.uncounted_losses ||
			      profile->quality.dropped || profile->quality.throttled;
	if (!pt_vec_push(&diff->total.values[side], (double)question->weight))
		return false;
	pt_vec_for_each (origin, &profile->inputs)
		if (!pt_vec_push(&diff->origins, *origin))
			return false;
	return diff->total.name && add_rows(diff, side, weights) &&
	       add_samples(diff, side, &question->view);
}

/* The event's name without the terms that only set the rate: "cycles/freq=99/u" is "cycles:u". */
static void without_rate(const char *event, char plain[LONGEST_NAME])
{
	const char *first = strchr(event, '/'), *last = strrchr(event, '/');
	size_t kept = 0;

	if (first == last || strlen(event) >= LONGEST_NAME) {
		snprintf(plain, LONGEST_NAME, "%s", event);
		return;
	}
	plain = mempcpy(plain, event, first - event);
	for (const char *term = first + 1; term < last; term += strcspn(term, ",/") + 1) {
		if (pt_skip_prefix(term, "freq=") || pt_skip_prefix(term, "period="))
			continue;
		*plain++ = kept++ ? ',' : '/';
		plain = mempcpy(plain, term, strcspn(term, ",/"));
	}
	stpcpy(stpcpy(plain, kept ? "/" : last[1] ? ":" : ""), last + 1);
}

static bool same_event(const char *a, const char *b)
{
	char plain_a[LONGEST_NAME], plain_b[LONGEST_NAME];

	without_rate(a, plain_a);
	without_rate(b, plain_b);
	return !strcmp(plain_a, plain_b);
}

/* What this profile calls the event of the earlier ones; NULL if it is the first. */
static const char *name_in(const struct pmutrace_diff *diff, const struct pmutrace_profile *profile)
{
	pt_vec_for_each (event, &profile->events)
		if (diff->total.name &&
		    same_event(pt_string_at(profile, event->name), diff->total.name))
			return pt_string_at(profile, event->name);
	return diff->total.name;
}

static int check_event(const struct pmutrace_diff *diff, const struct pt_question *question,
		       struct pmutrace_error **err)
{
	if (!question->event)
		return pt_fail(err, PMUTRACE_E_INVALID, "the profile has no samples to compare");
	if (diff->kind == PT_DIFF_EMPTY)
		return 0;
	if (question->unit != diff->unit || !same_event(question->event, diff->total.name))
		return pt_fail(err, PMUTRACE_E_INVALID, "%s cannot be compared with %s",
			       question->event, diff->total.name);
	if (question->options.by != diff->by)
		return pt_fail(err, PMUTRACE_E_INVALID, "every run needs the same grouping");
	return 0;
}

PT_EXPORT int pmutrace_diff_add_profile(struct pmutrace_diff *diff, uint32_t side,
					struct pmutrace_profile *profile,
					const struct pmutrace_analysis_options *options,
					struct pmutrace_error **err)
{
	PT_AUTO_QUESTION struct pt_question question = { 0 };
	PT_AUTO_WEIGHTS struct pt_weights weights = { 0 };

	PT_REQUIRE(err, diff && profile && side < PT_SIDES);
	PT_TRY(pt_diff_accepts(diff, PT_DIFF_PROFILES, err));
	PT_TRY(pt_question_options(&question.options, options, PT_DIFF_GROUPINGS, err));
	question.options.event = question.options.event ?: name_in(diff, profile);
	PT_TRY(pt_question_open(&question, profile, (struct pt_choice){ .one_event = true }, err));
	PT_TRY(check_event(diff, &question, err));
	PT_TRY(pt_weights_init(&weights, &question, err));
	PT_TRY(pt_weights_add_up(&weights, NULL, NULL, err));
	diff->failed = !add_run(diff, side, &question, &weights);
	return diff->failed ? pt_no_memory(err) : 0;
}
