// SPDX-License-Identifier: MIT
/* Opening regions: choosing the events, and finding what measuring costs. */
#include "region/regions.h"

#include "base/sized.h"

#define DEFAULT_PATHS 4096
#define MOST_PATHS (1 << 20)
#define OVERFLOW_NAME "(other)"
/* How many empty regions are measured. The least of their counts is the cost of measuring. */
#define CALIBRATION_CALLS 32

static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

/* Returns 1 if the environment names anything. */
static int choose_from_environment(struct pmutrace_regions *regions, struct pmutrace_context *ctx,
				   struct pmutrace_error **err)
{
	const char *events = variable("PMUTRACE_EVENTS"), *metrics = variable("PMUTRACE_METRICS");
	struct pmutrace_metrics_options options = { sizeof(options), .events = events };

	if (!events && !metrics)
		return 0;

	int rc = metrics ?
			 pmutrace_metrics_resolve(ctx, metrics, &options, &regions->metrics, err) :
			 pmutrace_events_resolve(ctx, events, NULL, &regions->events, err);

	if (rc)
		pt_error_prefix(err, "in %s",
				!metrics ? "PMUTRACE_EVENTS" :
				!events	 ? "PMUTRACE_METRICS" :
					   "PMUTRACE_METRICS or PMUTRACE_EVENTS");
	return rc ?: 1;
}

static int choose_events(struct pmutrace_regions *regions, const struct pmutrace_events *events,
			 const struct pmutrace_regions_options *options,
			 struct pmutrace_context *ctx, struct pmutrace_error **err)
{
	int chosen = 0;

	if (options->flags & PMUTRACE_REGIONS_FROM_ENVIRONMENT)
		PT_TRY(chosen = choose_from_environment(regions, ctx, err));
	if (!chosen && options->metrics)
		regions->metrics = pt_metrics_ref(options->metrics);
	else if (!chosen && events)
		regions->events = pt_events_ref(events);
	if (regions->metrics && !pmutrace_events_count(regions->metrics->events))
		return pt_fail(err, PMUTRACE_E_INVALID, "the metrics have no event to count");
	if (regions->metrics)
		regions->events = pt_events_ref(regions->metrics->events);
	regions->width = regions->events ? regions->events->events.count : 1;
	return 0;
}

/* Take the events' names from a first reading. It fails if none of them can be counted. */
static int describe_events(struct pmutrace_regions *regions, const struct pmutrace_strand *strand,
			   struct pmutrace_error **err)
{
	bool any = false;

	for (size_t i = 0; i < regions->width; i++) {
		const struct pmutrace_count *row = &strand->rows[i];
		struct pt_region_event *column = &regions->columns[i];
		bool refused = row->status == PMUTRACE_COUNT_UNSUPPORTED;
		const char *reason =
			pmutrace_error_message(pmutrace_counters_reason(strand->counters, i));

		column->name = pt_arena_strdup(&regions->arena, row->name);
		column->unit = regions->events->events.items[i].unit;
		column->scale = regions->events->events.items[i].scale;
		column->reason = refused ? pt_arena_strdup(&regions->arena, reason) : NULL;
		if (!column->name || (refused && !column->reason))
			return pt_no_memory(err);
		any |= !refused;
	}
	return any ? 0 : pt_error_copy(err, pmutrace_counters_reason(strand->counters, 0));
}

/* An empty region, and then one that holds only an empty one. They take the same calls as a
 * program's. */
static int run_empty_regions(struct pmutrace_regions *regions, struct pmutrace_error **err)
{
	int rc = 0;

	for (int i = 0; !rc && i < CALIBRATION_CALLS; i++) {
		rc = pmutrace_regions_begin(regions, "outer", err);
		rc = rc ?: pmutrace_regions_begin(regions, "inner", err);
		rc = rc ?: pmutrace_regions_end(regions, err);
		rc = rc ?: pmutrace_regions_end(regions, err);
	}
	return rc;
}

static void take_costs(struct pmutrace_regions *regions, const struct pmutrace_strand *strand)
{
	const struct pt_region_entry *outer = strand->nodes.items[PT_OVERFLOW_NODE + 1].entry;
	const struct pt_region_entry *inner = strand->nodes.items[PT_OVERFLOW_NODE + 2].entry;

	for (size_t i = 0; i < regions->width; i++) {
		uint64_t empty = inner->sums[i].totals.least, both = outer->sums[i].totals.least;

		regions->columns[i].inner_cost = empty;
		regions->columns[i].outer_cost = both - PT_MIN(both, empty);
	}
}

static int start_paths(struct pmutrace_regions *regions, struct pmutrace_error **err)
{
	pt_intern_free(&regions->paths);
	regions->paths = (struct pt_intern){ 0 };
	return pt_intern_add(&regions->paths, OVERFLOW_NAME, strlen(OVERFLOW_NAME)) == PT_NONE ?
		       pt_no_memory(err) :
		       0;
}

/* It leaves no strand and no path behind. */
static int calibrate(struct pmutrace_regions *regions, struct pmutrace_error **err)
{
	regions->every = 1;
	regions->max_paths = DEFAULT_PATHS;
	PT_TRY(start_paths(regions, err));
	PT_TRY(run_empty_regions(regions, err));

	struct pmutrace_strand *strand = regions->strands;

	if (regions->events)
		PT_TRY(describe_events(regions, strand, err));
	take_costs(regions, strand);
	pthread_setspecific(regions->key, NULL);
	pt_strand_destroy(pt_take(regions->strands));
	return start_paths(regions, err);
}

static void end_thread(void *strand)
{
	pt_strand_retire(strand);
}

static int set_up(struct pmutrace_regions *regions, const struct pmutrace_events *events,
		  const struct pmutrace_regions_options *options, struct pmutrace_error **err)
{
	struct pmutrace_context *ctx = options->context ?:
					       events	? events->ctx :
				       options->metrics ? options->metrics->ctx :
							  NULL;

	PT_TRY(choose_events(regions, events, options, ctx, err));
	regions->columns =
		pt_arena_alloc(&regions->arena, regions->width * sizeof(*regions->columns));
	if (!regions->columns)
		return pt_no_memory(err);
	*regions->columns = (struct pt_region_event){ "duration_time", "ns", 1 };

	int errnum = pthread_key_create(&regions->key, end_thread);

	if (errnum)
		return pt_fail_full(err, PMUTRACE_E_LIMIT, errnum, -1,
				    "this process has no pthread key left");
	regions->has_key = true;
	PT_TRY(calibrate(regions, err));
	regions->every = options->every ?: 1;
	regions->max_paths = options->max_paths ?: DEFAULT_PATHS;
	if (options->flags & PMUTRACE_REGIONS_MARKS)
		PT_TRY(pmutrace_marks_open(ctx, NULL, &regions->marks, err));
	if (!pmutrace_marks_active(regions->marks))
		pmutrace_marks_free(pt_take(regions->marks));
	return 0;
}

PT_EXPORT int pmutrace_regions_open(const struct pmutrace_events *events,
				    const struct pmutrace_regions_options *options,
				    struct pmutrace_regions **regions,
				    struct pmutrace_error **error)
{
	struct pmutrace_regions_options ours;

	PT_REQUIRE(error, regions);
	PT_TRY(pt_options(&ours, options,
			  PMUTRACE_REGIONS_MARKS | PMUTRACE_REGIONS_FROM_ENVIRONMENT, error));
	if (events && ours.metrics)
		return pt_fail(
			error, PMUTRACE_E_INVALID,
			"give events or metrics: more events go in the options of the metrics");
	if (ours.max_paths > MOST_PATHS)
		return pt_fail(error, PMUTRACE_E_LIMIT, "regions can have at most %d paths",
			       MOST_PATHS);

	struct pmutrace_regions *made = malloc(sizeof(*made));

	if (!made)
		return pt_no_memory(error);
	*made = (struct pmutrace_regions){ .owner = getpid(), .lock = PTHREAD_MUTEX_INITIALIZER };

	int rc = set_up(made, events, &ours, error);

	if (rc)
		pmutrace_regions_free(made);
	else
		*regions = made;
	return rc;
}

static void release(struct pmutrace_regions *regions)
{
	if (!pt_refs_put(&regions->refs))
		return;
	for (struct pmutrace_strand *strand = regions->strands, *next; strand; strand = next) {
		next = strand->next;
		pt_strand_destroy(strand);
	}
	pt_ledger_clear(&regions->ended, regions->width);
	pt_intern_free(&regions->paths);
	pt_arena_free(&regions->arena);
	pmutrace_marks_free(regions->marks);
	pmutrace_metrics_free(regions->metrics);
	pmutrace_events_free(regions->events);
	free(regions);
}

PT_EXPORT void pmutrace_regions_free(struct pmutrace_regions *regions)
{
	if (!regions)
		return;
	if (regions->has_key)
		pthread_key_delete(regions->key);
	release(regions);
}

PT_EXPORT int pmutrace_strand_open(struct pmutrace_regions *regions,
				   struct pmutrace_strand **strand, struct pmutrace_error **error)
{
	struct pmutrace_strand *made;

	PT_REQUIRE(error, regions && strand);
	PT_TRY(pt_strand_new(regions, &made, error));

	int rc = pt_strand_open_counters(made, error);

	if (rc) {
		pt_strand_retire(made);
		return rc;
	}
	pt_refs_get(&regions->refs);
	*strand = made;
	return 0;
}

PT_EXPORT void pmutrace_strand_free(struct pmutrace_strand *strand)
{
	if (!strand)
		return;

	struct pmutrace_regions *regions = strand->regions;

	pt_strand_retire(strand);
	release(regions);
}
