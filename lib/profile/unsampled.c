// SPDX-License-Identifier: MIT
/*
 * A process that runs for less than one period gets no sample or one that is too heavy, so the
 * comparison is made for all processes of one name together. What is left over then goes to those
 * of them that are short of samples, in proportion.
 */
#include "profile/unsampled.h"

struct program {
	double rest; /* CPU time less the weight of the samples */
	double shortfall; /* the same, for only the processes in which that is above 0 */
	uint64_t samples;
};

static uint64_t samples_of(const struct pt_thread *thread, uint32_t event)
{
	pt_vec_for_each (track, &thread->tracks)
		if (track->event == event)
			return track->samples.count;
	return 0;
}

/* The period of the clock: as it was asked for, or else as the first sample has it. */
static double period_of(const struct pmutrace_profile *profile)
{
	uint64_t period = profile->events.items[profile->clock_event].interval_ns;

	pt_vec_for_each (thread, &profile->threads)
		pt_vec_for_each (track, &thread->tracks)
			if (!period && track->event == profile->clock_event)
				period = track->samples.items[0].weight;
	return (double)period;
}

/* Chance alone moves a count of n samples by about 2 + sqrt(n) / 2. */
static bool exceeds_noise(const struct program *program, double period)
{
	double beyond = program->rest - 2 * period;

	return beyond > 0 && 4 * beyond * beyond > (double)program->samples * period * period;
}

uint64_t *pt_profile_unsampled(const struct pmutrace_profile *profile)
{
	const struct pt_thread *threads = profile->threads.items;
	size_t count = profile->threads.count;
	PT_AUTOFREE uint64_t *unsampled = calloc(count, sizeof(*unsampled));
	PT_AUTOFREE struct program *programs = calloc(count, sizeof(*programs));
	PT_AUTO_MAP struct pt_map by_name = { 0 };

	if (!unsampled || !programs)
		return NULL;
	for (size_t i = 1; i < count; i++) {
		const struct pt_thread *leader = &threads[threads[i].leader];
		uint32_t name = pt_thread_name(leader);

		if (!leader->cpu_time_told)
			continue;
		if (pt_map_get(&by_name, name) == PT_NONE && !pt_map_set(&by_name, name, i))
			return NULL;

		struct program *program = &programs[pt_map_get(&by_name, name)];

		program->samples += samples_of(&threads[i], profile->clock_event);
		program->rest += (double)threads[i].unsampled_ns;
		program->shortfall += (double)PT_MAX(threads[i].unsampled_ns, 0);
	}

	double period = period_of(profile);

	for (size_t i = 1; i < count; i++) {
		if (!threads[i].cpu_time_told || threads[i].unsampled_ns <= 0 ||
		    threads[i].leader != i)
			continue;

		const struct program *program =
			&programs[pt_map_get(&by_name, pt_thread_name(&threads[i]))];

		if (exceeds_noise(program, period))
			unsampled[i] = (uint64_t)((double)threads[i].unsampled_ns *
						  (program->rest / program->shortfall));
	}
	return pt_take(unsampled);
}
