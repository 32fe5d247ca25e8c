// SPDX-License-Identifier: MIT
/* Reading a source into a profile. */
#include "profile/import.h"

#include "base/job.h"
#include "base/sized.h"
#include "profile/problems.h"
#include "base/clock.h"

#define KNOWN_FLAGS \
	(PMUTRACE_IMPORT_NO_LINES | PMUTRACE_IMPORT_OFF_CPU | PMUTRACE_IMPORT_NO_PARAMETERS)
#define BATCH 256
/* A reset frees the names that a live reader has seen once so many are no thread's any more. */
#define MOST_OLD_NAMES 1024
/* A source that is never found empty must not keep a caller who asked not to wait. */
#define MOST_WITHOUT_WAITING (64 * 1024)

static pt_import_handler *const handlers[] = {
	[PMUTRACE_RECORD_MAP] = pt_import_map,		 [PMUTRACE_RECORD_NAME] = pt_import_name,
	[PMUTRACE_RECORD_FORK] = pt_import_fork,	 [PMUTRACE_RECORD_EXIT] = pt_import_exit,
	[PMUTRACE_RECORD_CPU_TIME] = pt_import_cpu_time, [PMUTRACE_RECORD_LABEL] = pt_import_label,
};

void pt_import_free(struct pt_import *import)
{
	if (!import)
		return;
	pt_timeline_import_free(import->timeline);
	pt_symbolizer_free(import->symbolizer);
	pmutrace_reader_free(import->reader);
	pt_vec_free(&import->events);
	pt_namer_clear(&import->namer);
	pt_vec_free(&import->ranges);
	free(import);
}

/* A live reader notes the name of every thread that it has met, so it too would grow for ever. */
static void forget_ended_tasks(struct pt_import *import)
{
	struct pmutrace_profile *profile = import->profile;
	struct pmutrace_reader *reader = import->reader;
	PT_AUTO_INTERN struct pt_intern old_names = { 0 };
	PT_AUTO_MAP struct pt_map old_index = reader->task_index;
	const struct pt_intern *names = &reader->task_names;

	if (reader->task_names.all.count > MOST_OLD_NAMES + profile->threads.count) {
		old_names = reader->task_names;
		names = &old_names;
		reader->task_names = (struct pt_intern){ 0 };
		reader->former_names.count = 0;
	}
	reader->task_index = (struct pt_map){ 0 };
	pt_vec_for_each (thread, &profile->threads) {
		uint32_t name = pt_map_get(&old_index, (uint32_t)thread->tid);

		if (name != PT_NONE)
			pt_profile_got(profile,
				       !pt_reader_name_task(reader, thread->tid,
							    names->all.items[name].bytes, NULL));
	}
}

void pt_import_carry(struct pt_import *import, struct pt_carry *carry)
{
	pt_timeline_import_carry(import->timeline, carry);
	if (import->reader->events.count && (import->reader->info.flags & PMUTRACE_SOURCE_LIVE))
		forget_ended_tasks(import);
	pt_namer_clear(&import->namer);
	if (import->symbolizer)
		pt_profile_got(import->profile, !pt_symbolizer_forget(import->symbolizer, NULL));
}

static void free_at(struct pt_import **import)
{
	pt_import_free(*import);
}

static bool is_live(const struct pmutrace_reader *reader)
{
	return reader->info.flags & PMUTRACE_SOURCE_LIVE;
}

/* Where the source does not tie its clock to a date, use the best hint that there is. */
static void estimate_date(struct pmutrace_profile *profile, const struct pmutrace_reader *reader)
{
	if (profile->clock.dated || profile->first_time > profile->last_time)
		return;
	if (reader->info.wall_time_ns) {
		profile->clock.dated = true;
		profile->clock.to_unix_ns =
			(int64_t)(reader->info.wall_time_ns - profile->first_time);
	} else if (reader->modified_ns && reader->at_end) {
		profile->clock.dated = true;
		profile->clock.to_unix_ns = (int64_t)(reader->modified_ns - profile->last_time);
		profile->clock.date_is_file_s = reader->events.count;
	}
}

/* The host's name and the command line are left out: profiles get shared. */
static void adopt_machine(struct pmutrace_profile *profile, const struct pmutrace_source_info *info)
{
	struct pt_profile_machine *machine = &profile->machine;

	if (!machine->system && info->release && *info->release)
		machine->system = pt_profile_format(profile, "Linux %s", info->release);
	if (!machine->arch)
		machine->arch = pt_profile_string(profile, info->arch);
	if (!machine->cpu_count)
		machine->cpu_count = info->cpu_count;
}

static uint32_t symbolizer_flags(uint32_t flags)
{
	return (flags & PMUTRACE_IMPORT_NO_LINES ? PMUTRACE_SYMBOLIZER_NO_LINES : 0) |
	       (flags & PMUTRACE_IMPORT_NO_PARAMETERS ? PMUTRACE_SYMBOLIZER_NO_PARAMETERS : 0);
}

static int begin(struct pmutrace_profile *profile, struct pmutrace_reader *reader,
		 const struct pmutrace_import_options *options, struct pmutrace_error **err)
{
	PT_CLEANUP(free_at) struct pt_import *import = calloc(1, sizeof(*import));

	if (!import || !pt_vec_reserve(&profile->imports, 1))
		return pt_no_memory(err);
	import->profile = profile;
	import->reader = pt_reader_ref(reader);
	import->flags = options->flags;
	import->earlier_threads = profile->threads.count;
	if (reader->events.count)
		PT_TRY(pt_symbolizer_open(reader, symbolizer_flags(options->flags), options->symfs,
					  &import->symbolizer, err));
	import->namer =
		(struct pt_namer){ .stacks = &profile->stacks, .symbolizer = import->symbolizer };
	PT_TRY(pt_import_clock(import, options->clock_hz, err));
	adopt_machine(profile, &reader->info);
	if (reader->origin.is_file)
		pt_profile_got(profile, pt_vec_push(&profile->inputs, reader->origin));
	pt_import_events(import);
	/* What perf record --off-cpu stored is used as it is. */
	pt_vec_for_each (event, &reader->events)
		if (pt_is_stored_wait(event))
			import->flags &= ~PMUTRACE_IMPORT_OFF_CPU;
	PT_TRY(pt_timeline_import_open(profile, reader, import->flags & PMUTRACE_IMPORT_OFF_CPU,
				       symbolizer_flags(options->flags), options->symfs,
				       import->clock_hz, &import->timeline, err));
	profile->imports.items[profile->imports.count++] = pt_take(import);
	return pt_profile_check(profile, err);
}

static int take_record(struct pt_import *import, const struct pmutrace_record *record,
		       struct pmutrace_error **err)
{
	bool selected = pt_timeline_import_selects(import->timeline, record);

	if (selected && record->type <= PMUTRACE_RECORD_SAMPLE)
		pt_import_cover(import, record);
	if (record->type == PMUTRACE_RECORD_SAMPLE)
		return pt_import_sample(import, record, err);
	if (selected && record->type < PT_COUNT(handlers) && handlers[record->type])
		PT_TRY(handlers[record->type](import, record, err));
	return pt_timeline_import_add(import->timeline, record, (struct pt_found_stack){ 0 }, err);
}

static int take_batch(struct pt_import *import, int32_t timeout_ms, const struct pt_import_tap *tap,
		      size_t *count, struct pmutrace_error **err)
{
	struct pmutrace_record records[BATCH];

	PT_TRY(pmutrace_reader_read(import->reader, records, sizeof(*records), BATCH, timeout_ms,
				    count, err));
	if (tap)
		tap->see(tap->data, import->reader, records, *count);
	for (const struct pmutrace_record *record = records; record < records + *count; record++)
		PT_TRY(take_record(import, record, err));
	import->records += *count;
	if (*count)
		import->profile->read_until = pt_import_time(import, &records[*count - 1]);
	return pt_profile_check(import->profile, err);
}

static int take_records(struct pt_import *import, int32_t timeout_ms, struct pmutrace_job *job,
			const struct pt_import_tap *tap, struct pmutrace_error **err)
{
	bool timed = is_live(import->reader) && timeout_ms >= 0;
	int64_t deadline = (int64_t)pt_monotonic_ns() + (int64_t)timeout_ms * PT_NS_PER_MS;
	size_t count, overtime = 0;

	do {
		int64_t left = timed ? PT_MAX(deadline - (int64_t)pt_monotonic_ns(), 0) : 0;

		PT_TRY(pt_job_step(job, import->records, 0, err));
		PT_TRY(take_batch(import,
				  timed ? (int32_t)((left + PT_NS_PER_MS - 1) / PT_NS_PER_MS) : -1,
				  tap, &count, err));
		overtime += timed && !left ? count : 0;
	} while (count && overtime < MOST_WITHOUT_WAITING);
	return 0;
}

static int count_losses(struct pt_import *import, struct pmutrace_error **err)
{
	struct pt_quality *quality = &import->profile->quality;
	struct pmutrace_source_totals totals;

	PT_TRY(pmutrace_reader_totals(import->reader, &totals, sizeof(totals), err));
	quality->lost += totals.lost - import->counted.lost;
	quality->uncounted_losses += totals.uncounted_losses - import->counted.uncounted_losses;
	quality->throttled += totals.throttled - import->counted.throttled;
	quality->filtered += totals.filtered - import->counted.filtered;
	quality->dropped += totals.dropped - import->counted.dropped;
	if (totals.gaps > import->counted.gaps)
		pt_profile_note(import->profile, PT_GAP_NOTE);
	import->counted = totals;
	if (import->reader->damage.count)
		pt_profile_note(import->profile,
				"The file is damaged: only what could be salvaged is here");
	return 0;
}

int pt_profile_prepare(struct pmutrace_profile *profile, struct pmutrace_reader *reader,
		       const struct pmutrace_import_options *options, struct pmutrace_error **err)
{
	struct pmutrace_import_options ours;

	PT_TRY(pt_options(&ours, options, KNOWN_FLAGS, err));
	PT_TRY(pt_profile_check(profile, err));
	return begin(profile, reader, &ours, err);
}

int pt_profile_import(struct pmutrace_profile *profile, struct pmutrace_reader *reader,
		      int32_t timeout_ms, const struct pmutrace_import_options *options,
		      const struct pt_import_tap *tap, struct pmutrace_error **err)
{
	struct pmutrace_import_options ours;
	size_t at = 0;

	PT_TRY(pt_options(&ours, options, KNOWN_FLAGS, err));
	PT_TRY(pt_profile_check(profile, err));
	while (at < profile->imports.count && profile->imports.items[at]->reader != reader)
		at++;
	if (at == profile->imports.count && pmutrace_reader_at_end(reader))
		return 0;
	if (at == profile->imports.count)
		PT_TRY(begin(profile, reader, &ours, err));

	struct pt_import *import = profile->imports.items[at];
	int rc = take_records(import, timeout_ms, ours.job, tap, err);
	int counted = count_losses(import, rc ? NULL : err);

	rc = rc ?: counted ?: pt_timeline_import_pause(import->timeline, err);
	if (!rc && import->symbolizer)
		rc = pt_namer_catch_up(&import->namer, err);
	estimate_date(profile, reader);
	pt_profile_take_inbox(profile);
	PT_TRY(rc);
	/* Symbol tables are the larger part of the memory, and a writer has no use for them. */
	if (pmutrace_reader_at_end(reader)) {
		pt_import_check_overlap(import);
		profile->imports.items[at] = profile->imports.items[--profile->imports.count];
		pt_import_free(import);
	}
	return pt_profile_check(profile, err);
}

PT_EXPORT int pmutrace_profile_import(struct pmutrace_profile *profile,
				      struct pmutrace_reader *reader, int32_t timeout_ms,
				      const struct pmutrace_import_options *options,
				      struct pmutrace_error **err)
{
	PT_REQUIRE(err, profile && reader);
	return pt_profile_import(profile, reader, timeout_ms, options, NULL, err);
}
