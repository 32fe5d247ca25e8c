// SPDX-License-Identifier: MIT
/*
 * perf tells of a loss only when it is over. By then the other CPUs' records have ended waits that
 * the lost ones may have interrupted, so a file's losses are found in a pass of their own.
 */
#include "timeline/state.h"

#define BATCH 256

/* What is known of one CPU's ring. */
struct surveyed_ring {
	uint64_t last_time; /* of its latest record */
	uint32_t open_loss; /* the index of a loss that lasts until its next record, or PT_NONE */
};

struct loss_survey {
	struct pt_timeline_source *source;
	PT_VEC(struct surveyed_ring) rings;
	struct pt_map ring_index; /* by CPU */
};

/* NULL if memory ran out. */
static struct surveyed_ring *ring_of(struct loss_survey *survey, int32_t cpu)
{
	uint32_t index = pt_map_get(&survey->ring_index, cpu);

	if (index != PT_NONE)
		return &survey->rings.items[index];
	if (!pt_map_set(&survey->ring_index, cpu, survey->rings.count) ||
	    !pt_vec_push(&survey->rings, (struct surveyed_ring){ .open_loss = PT_NONE }))
		return NULL;
	return &survey->rings.items[survey->rings.count - 1];
}

/* The earliest that a loss in any ring can have begun. If no record names a CPU, that is 0. */
static uint64_t earliest_last_time(const struct loss_survey *survey)
{
	uint64_t time = survey->rings.count ? UINT64_MAX : 0;

	pt_vec_for_each (ring, &survey->rings)
		time = PT_MIN(time, ring->last_time);
	return time;
}

/* False if memory ran out. */
static bool note(struct loss_survey *survey, const struct pmutrace_record *record)
{
	__auto_type losses = &survey->source->surveyed_losses;
	struct pt_coming_loss loss = { 0, record->time, record->buffer, record->cpu };

	if (record->cpu < 0) {
		if (record->type != PMUTRACE_RECORD_LOST)
			return true;
		loss.from = earliest_last_time(survey);
		return pt_vec_push(losses, loss);
	}

	struct surveyed_ring *ring = ring_of(survey, record->cpu);

	if (!ring)
		return false;
	/* Our own sampler dates a loss by its beginning. */
	if (ring->open_loss != PT_NONE)
		losses->items[ring->open_loss].until = record->time;
	loss.from = ring->last_time;
	*ring = (struct surveyed_ring){ record->time, PT_NONE };
	if (record->type != PMUTRACE_RECORD_LOST)
		return true;
	ring->open_loss = losses->count;
	return pt_vec_push(losses, loss);
}

static int by_start(const void *a, const void *b)
{
	const struct pt_coming_loss *x = a, *y = b;

	return PT_COMPARE(x->from, y->from);
}

int pt_survey_losses(struct pt_timeline_source *source, struct pmutrace_reader *clone,
		     struct pmutrace_error **err)
{
	struct loss_survey survey = { source };
	struct pmutrace_record records[BATCH];
	size_t count = 1;
	int rc = 0;

	while (!rc && count) {
		rc = pmutrace_reader_read(clone, records, sizeof(*records), BATCH, 0, &count, err);
		for (size_t i = 0; !rc && i < count; i++)
			if (!note(&survey, &records[i]))
				rc = pt_no_memory(err);
	}
	pt_vec_sort(&source->surveyed_losses, by_start);
	pt_vec_free(&survey.rings);
	pt_map_free(&survey.ring_index);
	return rc;
}
