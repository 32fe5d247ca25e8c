// SPDX-License-Identifier: MIT
/* From the reader's events and samples to the profile's. */
#include "profile/import.h"

#include "base/ascii.h"
#include "profile/heap.h"

bool pt_is_stored_wait(const struct pt_reader_event *event)
{
	return pt_skip_prefix(event->name, "offcpu-time") && !strcmp(event->unit, "ns");
}

static bool name_is_taken(const struct pt_import *import, uint32_t name, uint32_t unit)
{
	uint32_t event = pt_profile_find_event(import->profile, name);

	pt_vec_for_each (own, &import->events)
		if (*own == event)
			return true;
	return event != PT_NONE && import->profile->events.items[event].unit != unit;
}

/* For a name such as "cpu_atom/cycles/P", the one that all core types share: "cycles:P". Else 0. */
static uint32_t family_of(struct pmutrace_profile *profile, const char *name)
{
	static const char *const core_pmus[] = { "cpu_core/*/*", "cpu_atom/*/*", "cpu_lowpower/*/*",
						 "armv[89]_*/*/*", "apple_*_pmu/*/*" };

	for (size_t i = 0; i < PT_COUNT(core_pmus); i++) {
		if (!pt_glob(core_pmus[i], name, false))
			continue;

		const char *inside = strchr(name, '/') + 1, *end = strrchr(name, '/');

		return pt_profile_format(profile, "%.*s%s%s", (int)(end - inside), inside,
					 end[1] && end[1] != ':' ? ":" : "", end + 1);
	}
	return 0;
}

static void describe_event(struct pmutrace_profile *profile, uint32_t index,
			   const struct pt_reader_event *from)
{
	struct pt_profile_event *event = &profile->events.items[index];
	const struct pt_attr *attr = &from->attr;
	bool switches = (attr->type == PERF_TYPE_SOFTWARE &&
			 attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES) ||
			pt_skip_prefix(from->name, "sched:sched_switch");

	event->family = pt_is_stored_wait(from) ? pt_profile_string(profile, PT_OFF_CPU) :
						  family_of(profile, from->name);
	event->cycles = attr->type == PERF_TYPE_HARDWARE &&
			(uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
	event->user_only = attr->exclude_kernel;
	/* A recording that stores its stacks unwound keeps the size, though not the bit for it. */
	if (attr->sample_stack_user)
		profile->method.copy_size = attr->sample_stack_user;
	if (attr->freq && attr->sample_freq)
		event->interval_ns = PT_NS_PER_S / attr->sample_freq;
	if (event->unit == PMUTRACE_WEIGHT_CPU_NS && profile->clock_event == PT_NONE)
		profile->clock_event = index;
	if (switches && profile->wait_stacks != PT_WAIT_STACKS_ALL)
		profile->wait_stacks = attr->exclude_kernel && attr->type == PERF_TYPE_SOFTWARE ?
					       PT_WAIT_STACKS_REFUSED :
					       PT_WAIT_STACKS_ALL;
}

/* Events of one name are merged across sources, but those of one source stay apart. */
static void add_event(struct pt_import *import, const struct pt_reader_event *from)
{
	struct pmutrace_profile *profile = import->profile;
	const struct pt_attr *attr = &from->attr;
	bool clock = pt_attr_is_clock(attr);
	uint32_t unit = clock			? PMUTRACE_WEIGHT_CPU_NS :
			pt_is_stored_wait(from) ? PMUTRACE_WEIGHT_NS :
						  PMUTRACE_WEIGHT_COUNT;
	uint32_t name = pt_profile_string(profile, from->name);

	if (profile->heap_period && !strcmp(from->name, PT_ALLOCATED))
		unit = PMUTRACE_WEIGHT_BYTES;
	if (name_is_taken(import, name, unit))
		name = pt_profile_format(profile, "%s #%zu", from->name, profile->events.count + 1);

	uint32_t event = pt_profile_event(profile, name, unit);

	if (!pt_profile_got(profile, !profile->failed && pt_vec_push(&import->events, event)))
		return;
	describe_event(profile, event, from);
	if (attr->type == PERF_TYPE_TRACEPOINT && (attr->freq || attr->sample_period > 1))
		pt_profile_caveat(
			profile,
			"Only some hits of %s were sampled: add /period=1/ to its name for a marker at each",
			from->name);
	if (clock && !attr->freq && attr->sample_period &&
	    attr->sample_period < PT_LEAST_CLOCK_PERIOD_NS &&
	    !(attr->sample_type & PERF_SAMPLE_READ))
		pt_profile_caveat(
			profile,
			"The times of %s are too short: each sample claims its period, but the kernel "
			"takes at most one in %d ns",
			from->name, PT_LEAST_CLOCK_PERIOD_NS);
}

void pt_import_events(struct pt_import *import)
{
	while (import->events.count < import->reader->events.count && !import->profile->failed)
		add_event(import, &import->reader->events.items[import->events.count]);
}

int pt_import_sample(struct pt_import *import, const struct pmutrace_record *record,
		     struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = import->profile;
	const struct pmutrace_record_sample *detail = record->detail;
	struct pt_stack found;

	if (pt_unlikely(record->event >= import->events.count)) {
		pt_import_events(import);
		PT_TRY(pt_profile_check(profile, err));
		if (record->event >= import->events.count)
			return pt_fail(err, PMUTRACE_E_CORRUPT,
				       "a sample belongs to event %u, which was never declared",
				       record->event);
	}
	PT_TRY(pt_symbolizer_stack(import->symbolizer, record, &found, err));

	uint32_t stack = pt_namer_stack(&import->namer, record->tid, &found);

	profile->method.unwound |=
		found.chain || (detail && (detail->chain_flags & PMUTRACE_CHAIN_UNWOUND));
	if (profile->heap_period && import->events.items[record->event] == profile->heap_event) {
		pt_heap_add(profile,
			    pt_profile_thread(profile, record->pid, record->tid, record->time),
			    record,
			    (struct pt_profile_sample){ record->time, .stack = stack, .cpu = -1,
							.end = found.end });
		return 0;
	}
	PT_TRY(pt_timeline_import_add(import->timeline, record,
				      (struct pt_found_stack){ stack, found.end }, err));
	if ((record->flags & PMUTRACE_RECORD_ONGOING) ||
	    !pt_timeline_import_selects(import->timeline, record) ||
	    pt_timeline_import_claims(import->timeline, record))
		return 0;

	uint32_t thread = pt_profile_thread(profile, record->pid, record->tid, record->time);

	pt_profile_add(
		profile, thread, import->events.items[record->event],
		(struct pt_profile_sample){
			.time = record->time,
			.weight = record->period,
			.stack = stack,
			.cpu = record->cpu >= 0 && record->cpu <= INT16_MAX ? record->cpu : -1,
			.end = found.end });
	return 0;
}
