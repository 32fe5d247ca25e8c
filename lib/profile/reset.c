// SPDX-License-Identifier: MIT
/*
 * Starting a profile again while its sources go on. Interned tables cannot drop a row, so what is
 * still needed is carried into new ones, and the old ones are freed.
 */
#include "profile/import.h"

static void drop_samples(struct pmutrace_profile *profile)
{
	pt_vec_for_each (thread, &profile->threads) {
		pt_thread_empty(thread);
		/* Unsampled time has been shown. What was sampled has yet to meet its CPU time. */
		thread->unsampled_ns = PT_MIN(thread->unsampled_ns, 0);
		thread->cpu_time_told = false;
	}
	pt_vec_for_each (counter, &profile->counters)
		pt_vec_free(&counter->points);
	pt_vec_for_each (event, &profile->events)
		event->samples = 0;
	pt_vec_free(&profile->marker_values);
	pt_vec_free(&profile->ranges);
	pt_vec_free(&profile->inputs);
	pt_intern_free(&profile->quality.notes);
	profile->quality = (struct pt_quality){ 0 };
	profile->first_time = UINT64_MAX;
	profile->last_time = 0;
}

/* Whether a label's thread had ended, or another had taken its tid, by the last reset. */
static bool is_orphaned(const struct pmutrace_profile *profile, const struct pt_label *label)
{
	uint32_t index = pt_map_get(&profile->thread_by_tid, (uint32_t)label->tid);

	if (index == PT_NONE)
		return false;

	const struct pt_thread *thread = &profile->threads.items[index];

	return label->time < thread->start ? thread->start < profile->read_until :
					     thread->stale && label->time <= thread->end;
}

/* Keep the labels that samples still to come may need: of the older ones, each key's last. */
static void drop_labels(struct pmutrace_profile *profile)
{
	uint64_t horizon = profile->imports.count ? profile->read_until : UINT64_MAX;
	struct pt_label *labels = profile->labels.items;
	PT_AUTO_MAP struct pt_map seen = { 0 };
	size_t kept = 0;

	for (size_t i = profile->labels.count; i--;) {
		uint64_t key = pt_thread_key(labels[i].tid, (int32_t)labels[i].key);
		bool old = labels[i].time <= horizon;

		if ((old && (!labels[i].value || pt_map_get(&seen, key) != PT_NONE)) ||
		    is_orphaned(profile, &labels[i]))
			labels[i].key = 0;
		if (old)
			pt_profile_got(profile, pt_map_set(&seen, key, 0));
	}
	pt_vec_for_each (label, &profile->labels) {
		label->order = kept;
		if (label->key)
			labels[kept++] = *label;
	}
	profile->labels.count = kept;
}

/*
 * A task is still sampled for a moment after its exit, and its CPU time comes later yet, so it
 * stays for one more period. One of which nothing is known is simply added again when next met.
 */
static bool is_wanted(const struct pt_thread *thread)
{
	return !thread->stale &&
	       (thread->name || thread->start || thread->end || thread->unsampled_ns);
}

static void drop_threads(struct pmutrace_profile *profile)
{
	PT_AUTOFREE uint32_t *moved = calloc(profile->threads.count, sizeof(*moved));
	struct pt_thread *threads = profile->threads.items;
	uint32_t kept = 1;

	if (!pt_profile_got(profile, moved))
		return;
	for (uint32_t i = 1; i < profile->threads.count; i++)
		if (is_wanted(&threads[i]))
			moved[i] = moved[threads[i].leader] = 1;
	for (uint32_t i = 1; i < profile->threads.count; i++)
		moved[i] = moved[i] ? kept++ : 0;
	pt_map_free(&profile->thread_by_ids);
	pt_map_free(&profile->thread_by_tid);
	for (uint32_t i = 1; i < profile->threads.count; i++) {
		struct pt_thread thread = threads[i];
		uint64_t ids = pt_thread_key(thread.pid, thread.tid);

		if (!moved[i])
			continue;
		thread.leader = moved[thread.leader];
		thread.previous = pt_map_get(&profile->thread_by_ids, ids);
		thread.stale = thread.end;
		threads[moved[i]] = thread;
		pt_profile_got(profile, pt_map_set(&profile->thread_by_ids, ids, moved[i]) &&
						pt_map_set(&profile->thread_by_tid,
							   (uint32_t)thread.tid, moved[i]));
	}
	pt_vec_for_each (import, &profile->imports) {
		uint32_t *earlier = &(*import)->earlier_threads;

		while (*earlier > 1 && !moved[*earlier - 1])
			--*earlier;
		*earlier = moved[*earlier - 1] + 1;
	}
	profile->threads.count = kept;
}

static void carry_string(struct pt_carry *carry, uint32_t *string)
{
	*string = pt_carry_string(carry, *string);
}

static void carry_strings(struct pmutrace_profile *profile, struct pt_carry *carry)
{
	uint32_t *const single[] = { &profile->title, &profile->clock.name,
				     &profile->machine.system, &profile->machine.arch,
				     &profile->machine.cpu };

	for (size_t i = 0; i < PT_COUNT(single); i++)
		carry_string(carry, single[i]);
	pt_vec_for_each (event, &profile->events) {
		carry_string(carry, &event->name);
		carry_string(carry, &event->family);
	}
	pt_vec_for_each (thread, &profile->threads) {
		carry_string(carry, &thread->name);
		carry_string(carry, &thread->number_name);
	}
	pt_vec_for_each (kind, &profile->marker_kinds) {
		carry_string(carry, &kind->name);
		carry_string(carry, &kind->label);
	}
	pt_vec_for_each (field, &profile->marker_fields)
		carry_string(carry, &field->name);
	pt_vec_for_each (counter, &profile->counters) {
		carry_string(carry, &counter->name);
		carry_string(carry, &counter->unit);
	}
	pt_vec_for_each (label, &profile->labels) {
		carry_string(carry, &label->key);
		carry_string(carry, &label->value);
	}
}

static void renew_tables(struct pmutrace_profile *profile)
{
	PT_CLEANUP(pt_stacks_free) struct pt_stacks old = profile->stacks;
	PT_CLEANUP(pt_carry_free) struct pt_carry carry = { .from = &old, .to = &profile->stacks };

	profile->stacks = (struct pt_stacks){ 0 };
	pt_stacks_init(&profile->stacks);
	if (profile->stacks.failed)
		return;
	carry_strings(profile, &carry);
	profile->unsampled_stack = 0;
	pt_map_free(&profile->given_by_stack);
	for (uint32_t i = 1; i < profile->given_stacks.count; i++) {
		uint32_t *stack = &profile->given_stacks.items[i];

		*stack = pt_carry_stack(&carry, *stack);
		pt_profile_got(profile, pt_map_set(&profile->given_by_stack, *stack, i));
	}
	pt_vec_for_each (import, &profile->imports)
		pt_import_carry(*import, &carry);
}

PT_EXPORT int pmutrace_profile_reset(struct pmutrace_profile *profile, struct pmutrace_error **err)
{
	PT_REQUIRE(err, profile);
	PT_TRY(pt_profile_check(profile, err));
	drop_samples(profile);
	/* What is still in the inbox has been in no export, so it belongs to the next period. */
	pt_profile_sort(profile);
	drop_labels(profile);
	drop_threads(profile);
	renew_tables(profile);
	return pt_profile_check(profile, err);
}
