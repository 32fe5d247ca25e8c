// SPDX-License-Identifier: MIT
/* From the reader's events and samples to the profile's. */
#include "profile/import.h"

static bool name_is_taken(const struct pt_import *import, uint32_t name, uint32_t unit)
{
	uint32_t event = pt_profile_find_event(import->profile, name);

	pt_vec_for_each (own, &import->events)
		if (*own == event)
			return true;
	return event != PT_NONE && import->profile->events.items[event].unit != unit;
}

/* Events of one name are merged across sources, but those of one source stay apart. */
static void add_event(struct pt_import *import, const struct pt_reader_event *from)
{
	struct pmutrace_profile *profile = import->profile;
	const struct pt_attr *attr = &from->attr;
	bool clock = pt_attr_is_clock(attr);
	uint32_t unit = clock ? PMUTRACE_WEIGHT_CPU_NS : PMUTRACE_WEIGHT_COUNT;
	uint32_t name = pt_profile_string(profile, from->name);

	if (name_is_taken(import, name, unit))
		name = pt_profile_format(profile, "%s #%zu", from->name, profile->events.count + 1);

	uint32_t event = pt_profile_event(profile, name, unit);

	if (!pt_profile_got(profile, !profile->failed && pt_vec_push(&import->events, event)))
		return;
	profile->events.items[event].cycles = attr->type == PERF_TYPE_HARDWARE &&
					      (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
	if (attr->type == PERF_TYPE_TRACEPOINT && (attr->freq || attr->sample_period > 1))
		pt_profile_note(
			profile,
			"Only some hits of %s were sampled: add /period=1/ to its name for a marker at each",
			from->name);
	if (clock && !attr->freq && attr->sample_period &&
	    attr->sample_period < PT_LEAST_CLOCK_PERIOD_NS &&
	    !(attr->sample_type & PERF_SAMPLE_READ))
		pt_profile_note(
			profile,
			"The times of %s are too short: each sample claims its period, but the kernel "
			"takes at most one in %d ns",
			from->name, PT_LEAST_CLOCK_PERIOD_NS);
	if (attr->freq && attr->sample_freq)
		profile->events.items[event].interval_ns = PT_NS_PER_S / attr->sample_freq;
}

void pt_import_events(struct pt_import *import)
{
	while (import->events.count < import->reader->events.count && !import->profile->failed)
		add_event(import, &import->reader->events.items[import->events.count]);
}

static bool samples_switches(const struct pt_attr *attr, const struct pt_event_format *format)
{
	if (format)
		return !strcmp(format->name, "sched_switch") && !strcmp(format->system, "sched");
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

int pt_import_sample(struct pt_import *import, const struct pmutrace_record *record,
		     struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = import->profile;
	const struct pt_event_format *format = NULL;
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

	const struct pt_attr *attr = &import->reader->events.items[record->event].attr;
	uint32_t thread = pt_profile_thread(profile, record->pid, record->tid, record->time);
	uint32_t stack = pt_namer_stack(&import->namer, record->tid, &found);
	const struct pt_stack_frame *leaf =
		pt_frame_at(profile, profile->stacks.items[stack].frame);

	if (attr->type == PERF_TYPE_TRACEPOINT)
		PT_TRY(pt_reader_format(import->reader, record->event, &format, err));
	if (format && record->data)
		pt_import_fields(import, format, record, thread,
				 (struct pt_marker){ .start = record->time,
						     .stack = stack,
						     .category = PT_CATEGORY_TRACE });
	if (samples_switches(attr, format)) {
		import->samples_each_switch |= !attr->freq && attr->sample_period == 1;
		pt_import_switch_stack(import, record, stack, found.end);
		if (import->flags & PMUTRACE_IMPORT_OFF_CPU)
			return 0;
	}

	if (leaf->unnamed) {
		const struct pt_library *library =
			pt_symbolizer_location(import->symbolizer, found.locations[0])->library;

		pt_profile_unnamed(profile, leaf, library ? library->state : PT_LIBRARY_MISSING);
	}
	profile->quality.cut_short[found.end]++;
	pt_profile_sample(profile, thread, import->events.items[record->event], record->time, stack,
			  record->period);
	return 0;
}
