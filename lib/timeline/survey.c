// SPDX-License-Identifier: MIT
/*
 * Another program's trace does not say whether it followed some tasks or CPUs. That shows only in
 * the switches that are missing, by when wrong states would have been told of. So a timeline of its
 * own reads the trace's beginning first, and passes on what it found out about each task.
 */
#include "timeline/state.h"

#define BATCH 256
#define RECORDS_SURVEYED (128 * BATCH)

static void pass_on(void *context, struct pt_timeline_task *task, enum pt_task_change change,
		    uint64_t time)
{
	struct pt_timeline_source *source = context;
	const struct pt_life *found = pt_container_of(task, struct pt_life, task);

	if (change != PT_TASK_DROPPED || !task->tid ||
	    pt_map_get(&source->timeline->life_index, task->tid) != PT_NONE)
		return;

	struct pt_life *life = pt_life_add(source, task->tid);

	if (!life)
		return;
	life->proven = found->proven;
	life->followed = found->followed;
	life->switches = found->switches;
	/* It was woken, and never seemed to run. */
	life->breaks = found->breaks + (found->woken_by && !found->switches);
}

static int survey(struct pt_timeline_source *source, struct pmutrace_reader *clone,
		  struct pt_timeline *ahead, struct pmutrace_error **err)
{
	struct pmutrace_record records[BATCH];
	struct pt_timeline_source *surveyed;
	size_t count = 1;

	PT_TRY(pt_timeline_add_source(ahead, clone, source->clock_hz, &surveyed, err));
	for (size_t taken = 0; count && taken < RECORDS_SURVEYED; taken += count) {
		PT_TRY(pmutrace_reader_read(clone, records, sizeof(*records), BATCH, 0, &count,
					    err));
		for (size_t i = 0; i < count; i++)
			PT_TRY(pt_timeline_add(surveyed, &records[i], (struct pt_found_stack){ 0 },
					       err));
		source->scope = surveyed->scope;
	}
	return 0;
}

static int survey_tasks(struct pt_timeline_source *source, struct pmutrace_reader *clone,
			struct pmutrace_error **err)
{
	static const struct pt_listener listener = { .task = pass_on };
	struct pt_timeline *ahead;

	PT_TRY(pt_timeline_new(&(struct pt_timeline_options){ &listener, source }, &ahead, err));

	int rc = survey(source, clone, ahead, err);

	source->timeline->switches += ahead->switches;
	source->timeline->breaks += ahead->breaks;
	pt_timeline_free(ahead);
	return rc;
}

static bool samples_switches(const struct pmutrace_reader *reader)
{
	pt_vec_for_each (event, &reader->events)
		if (event->attr.context_switch || strstr(event->name, "sched_switch"))
			return true;
	return false;
}

int pt_timeline_survey(struct pt_timeline_source *source, struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = source->reader;
	PT_AUTO_READER struct pmutrace_reader *clone = NULL;
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;

	if (!reader->opened.name || !source->timeline->listener.stretch ||
	    (source->is_perf ? !samples_switches(reader) : reader->scope != PT_SCOPE_UNKNOWN))
		return 0;
	PT_TRY(pmutrace_reader_clone(reader, &clone, err));
	if (clone->ops->skim_for_losses) {
		if (!clone->ops->skim_for_losses(clone))
			return 0;
		pmutrace_reader_free(pt_take(clone));
		PT_TRY(pmutrace_reader_clone(reader, &clone, err));
	}

	int rc = (source->is_perf ? pt_survey_losses : survey_tasks)(source, clone, &fault);

	/* The reading itself comes to any damage, after the records before it. */
	if (rc && rc != PMUTRACE_E_CORRUPT)
		return pt_error_move(err, &fault);
	return source->timeline->failed ? pt_no_memory(err) : 0;
}
