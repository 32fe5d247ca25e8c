// SPDX-License-Identifier: MIT
/* Feeding a source's records to a timeline whose listener is a profile. */
#include "base/clock.h"
#include "profile/timeline/state.h"

/* A live source has delivered nearly all the records that are older than this. */
#define LIVE_DELAY_NS (20ULL * PT_NS_PER_MS)
/* Going through all the open waits is not worth it more often. */
#define PEEK_INTERVAL_NS (50ULL * PT_NS_PER_MS)

static const struct pt_listener listener = {
	.stretch = pt_import_stretch,
	.slice = pt_import_slice,
	.record = pt_import_record,
	.moment = pt_import_moment,
	.late_stack = pt_import_late_stack,
	.gap = pt_import_gap,
	.task = pt_import_task_change,
	.keeps_fields = true,
};

void pt_timeline_import_free(struct pt_timeline_import *import)
{
	if (!import)
		return;
	pt_timeline_free(import->timeline);
	pt_lift_restore(&import->lift);
	pt_map_free(&import->kind_by_format);
	pt_map_free(&import->track_by_name);
	pt_vec_free(&import->values);
	free(import);
}

static void free_at(struct pt_timeline_import **import)
{
	pt_timeline_import_free(*import);
}

static bool is_live(const struct pmutrace_reader *reader)
{
	return reader->info.flags & PMUTRACE_SOURCE_LIVE;
}

static bool samples_switches(const struct pt_reader_event *event)
{
	if (event->attr.type == PERF_TYPE_TRACEPOINT)
		return !strncmp(event->name, "sched:sched_switch", strlen("sched:sched_switch"));
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

static int begin_waits(struct pt_timeline_import *import, struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = import->profile;
	/* A sampler gets them from an event of its own, which its reader does not list. */
	bool recorded = is_live(import->reader);

	pt_vec_for_each (event, &import->reader->events) {
		bool each = samples_switches(event) && !event->attr.freq &&
			    event->attr.sample_period == 1;

		import->samples_each_switch |= each;
		recorded |= event->attr.context_switch ||
			    (each && event->attr.type == PERF_TYPE_TRACEPOINT);
	}
	if (!import->off_cpu || !import->is_perf)
		return 0;
	if (recorded) {
		pt_profile_event(profile, pt_profile_string(profile, "off-cpu"),
				 PMUTRACE_WEIGHT_NS);
		return 0;
	}

	int rc = pt_fail(err, PMUTRACE_E_INVALID, "off-CPU time needs records of context switches");

	pt_error_hint(err, "record with perf record --switch-events -e context-switches/period=1/");
	return rc;
}

int pt_timeline_import_open(struct pmutrace_profile *profile, struct pmutrace_reader *reader,
			    bool off_cpu, uint32_t symbolizer_flags, const char *symfs,
			    uint64_t clock_hz, struct pt_timeline_import **import,
			    struct pmutrace_error **err)
{
	PT_CLEANUP(free_at) struct pt_timeline_import *made = calloc(1, sizeof(*made));
	struct pt_timeline_options options = { .listener = &listener,
					       .context = made,
					       .stacks = &profile->stacks,
					       .symbolizer_flags = symbolizer_flags,
					       .symfs = symfs };

	if (!made)
		return pt_no_memory(err);
	*made = (struct pt_timeline_import){ .profile = profile,
					     .reader = reader,
					     .is_perf = reader->events.count,
					     .off_cpu = off_cpu,
					     .clock_hz = clock_hz };
	PT_TRY(begin_waits(made, err));
	PT_TRY(pt_lift_selection(&made->lift, reader, clock_hz, &options.choice, err));
	made->chosen_end = options.choice.end;
	PT_TRY(pt_timeline_new(&options, &made->timeline, err));
	PT_TRY(pt_timeline_add_source(made->timeline, reader, clock_hz, &made->source, err));
	PT_TRY(pt_timeline_survey(made->source, err));
	*import = pt_take(made);
	return 0;
}

bool pt_timeline_import_selects(const struct pt_timeline_import *import,
				const struct pmutrace_record *record)
{
	return pt_lift_selects(&import->lift, record);
}

bool pt_timeline_import_claims(const struct pt_timeline_import *import,
			       const struct pmutrace_record *sample)
{
	return (sample->flags & PMUTRACE_RECORD_ONGOING) ||
	       (import->off_cpu && samples_switches(&import->reader->events.items[sample->event]));
}

/* Most samples mean nothing to a timeline, and are spared the way through it. */
static bool matters(const struct pt_timeline_import *import, const struct pmutrace_record *record)
{
	const struct pmutrace_reader *reader = import->reader;

	if (record->type != PMUTRACE_RECORD_SAMPLE || record->event >= reader->events.count)
		return true;

	const struct pt_reader_event *event = &reader->events.items[record->event];

	return event->attr.type == PERF_TYPE_TRACEPOINT || samples_switches(event) ||
	       (record->flags & PMUTRACE_RECORD_ONGOING) || (!import->last_time && record->time);
}

int pt_timeline_import_add(struct pt_timeline_import *import, const struct pmutrace_record *record,
			   struct pt_found_stack stack, struct pmutrace_error **err)
{
	if (record->type == PMUTRACE_RECORD_TRACE && pt_lift_selects(&import->lift, record))
		import->profile->quality.trace_events++;
	if (matters(import, record))
		PT_TRY(pt_timeline_add(import->source, record, stack, err));
	if (record->type <= PMUTRACE_RECORD_SAMPLE || record->type == PMUTRACE_RECORD_SWITCH_OUT)
		import->last_time = PT_MAX(import->last_time, record->time);
	return 0;
}

/* A thread that hangs makes no record, so its wait grows by the clock. */
static void peek(struct pt_timeline_import *import)
{
	const struct pmutrace_reader *reader = import->reader;
	uint64_t time = import->clock_hz ? 0 : import->last_time;

	if (!reader->ended && !strcmp(reader->buffers.items[0].clock, "mono"))
		time = PT_MAX(time, pt_monotonic_ns() - LIVE_DELAY_NS);
	if (time < import->peeked_at + PEEK_INTERVAL_NS)
		return;
	pt_timeline_peek(import->timeline, time);
	import->peeked_at = time;
}

static void add_notes(const struct pt_timeline_import *import)
{
	const struct pt_timeline_facts *facts = pt_timeline_facts(import->timeline);
	struct pmutrace_profile *profile = import->profile;

	if (facts->too_deep)
		pt_profile_note(profile, "Spans nested deeper than %d are shown as moments",
				PT_DEEPEST_SLICE);
	if (facts->missing_switches && !import->is_perf)
		pt_profile_note(profile, "Some switches are not in the trace: where they may be "
					 "missing, a task has no state");
	if (import->ended && import->off_cpu && import->is_perf && !facts->switches)
		pt_profile_note(
			profile,
			"No context switch was recorded, so there is no off-CPU time: no thread got "
			"or left a CPU, or a sampler lacks PMUTRACE_SAMPLER_SWITCHES");
}

int pt_timeline_import_pause(struct pt_timeline_import *import, struct pmutrace_error **err)
{
	if (import->ended)
		return 0;
	import->ended = import->reader->at_end;
	if (import->ended) {
		pt_timeline_extend(import->source, import->last_time);
		PT_TRY(pt_timeline_end_source(import->source, err));
	} else if (is_live(import->reader) && pt_timeline_facts(import->timeline)->switches) {
		peek(import);
	}
	add_notes(import);
	return 0;
}

static uint32_t carry_stack(void *carry, uint32_t stack)
{
	return pt_carry_stack(carry, stack);
}

void pt_timeline_import_carry(struct pt_timeline_import *import, struct pt_carry *carry)
{
	struct pmutrace_profile *profile = import->profile;
	struct pt_map tracks = import->track_by_name;

	pt_timeline_skip(import->timeline, import->peeked_at);
	pt_timeline_renumber(import->timeline, carry_stack, carry);
	import->track_by_name = (struct pt_map){ 0 };
	for (size_t i = 0; i < tracks.capacity; i++) {
		if (!tracks.slots[i].used)
			continue;

		uint32_t index = tracks.slots[i].value;
		const struct pt_counter_track *track = &profile->counters.items[index];

		pt_profile_got(profile,
			       pt_map_set(&import->track_by_name,
					  pt_thread_key(track->pid, (int32_t)track->name), index));
	}
	pt_map_free(&tracks);
}
