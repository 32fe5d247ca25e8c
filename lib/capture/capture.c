// SPDX-License-Identifier: MIT
/* A capture's life: opening its sources, and moving their records to the profile and the file. */
#include <pmutrace/capture.h>
#include <pmutrace/perfdata.h>
#include <pmutrace/tracer.h>

#include "base/clock.h"
#include "base/job.h"
#include "capture/allocations.h"
#include "capture/sampling.h"
#include "capture/tracks.h"
#include "profile/heap.h"
#include "profile/import.h"
#include "profile/summary.h"

#define KNOWN_FLAGS                                                                        \
	(PMUTRACE_CAPTURE_OFF_CPU | PMUTRACE_CAPTURE_NO_STACKS | PMUTRACE_CAPTURE_THREAD | \
	 PMUTRACE_CAPTURE_OVERWRITE_PARTIAL | PMUTRACE_CAPTURE_ALLOCATIONS)
/* How soon the end of a run is seen, and how soon a new mapping's file is opened. */
#define STEP_MS 20

struct pmutrace_capture {
	struct pmutrace_context *ctx;
	struct pmutrace_target *target;
	struct pmutrace_sampler *sampler;
	struct pmutrace_tracer *tracer; /* or NULL; the reference to its reader keeps it alive */
	/* The sampler's comes first, because it knows which process each thread belongs to. */
	struct pmutrace_reader *readers[2];
	size_t reader_count;
	struct pt_tracks tracks;
	struct pt_allocations allocations;

	struct pmutrace_profile *profile; /* or NULL */
	struct pmutrace_import_options import;
	char *symfs;
	struct pmutrace_perfdata *file; /* or NULL */
	struct pmutrace_error *file_failure; /* once set, the file gets nothing more */

	bool started, stopped;
	struct pt_text summary;
};

PT_EXPORT void pmutrace_capture_free(struct pmutrace_capture *capture)
{
	if (!capture)
		return;
	pmutrace_perfdata_free(capture->file);
	pmutrace_error_free(capture->file_failure);
	pt_tracks_free(&capture->tracks);
	pmutrace_sampler_free(capture->sampler);
	pmutrace_reader_free(capture->readers[1]);
	pmutrace_profile_free(capture->profile);
	pt_allocations_free(&capture->allocations);
	pmutrace_target_free(capture->target);
	pmutrace_context_free(capture->ctx);
	pt_text_free(&capture->summary);
	free(capture->symfs);
	free(capture);
}

static void free_at(struct pmutrace_capture **capture)
{
	pmutrace_capture_free(*capture);
}

static int take_import_options(struct pmutrace_capture *capture,
			       const struct pmutrace_capture_options *options,
			       struct pmutrace_error **err)
{
	struct pmutrace_import_options *import = &capture->import;

	PT_TRY(pt_options(import, options->import, UINT32_MAX, err));
	if (import->job)
		return pt_fail(
			err, PMUTRACE_E_INVALID,
			"a capture's import takes no job: give that to pmutrace_capture_run()");
	if (import->symfs && !(import->symfs = capture->symfs = strdup(import->symfs)))
		return pt_no_memory(err);
	import->size = sizeof(*import);
	if (options->flags & PMUTRACE_CAPTURE_OFF_CPU)
		import->flags |= PMUTRACE_IMPORT_OFF_CPU;
	return 0;
}

/* The sampler takes every hit that the probes' programs let through. */
static int open_allocations(struct pmutrace_capture *capture,
			    struct pmutrace_capture_options options, struct pmutrace_error **err)
{
	struct pmutrace_sampler_options sampling;

	PT_TRY(pt_options(&sampling, options.sampling, UINT32_MAX, err));
	if (options.path || options.io)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "only a profile holds allocations, and no perf.data file");
	if (options.events || options.flags & PMUTRACE_CAPTURE_OFF_CPU || sampling.frequency_hz ||
	    sampling.filter || sampling.field_filter || sampling.field_filters ||
	    sampling.flags & PMUTRACE_SAMPLER_PERF_CLOCK)
		return pt_fail(
			err, PMUTRACE_E_INVALID,
			"allocations cannot go with events, waits, a frequency, a filter or perf's clock");

	uint64_t period = sampling.period ?: PT_ALLOCATION_PERIOD;

	PT_TRY(pt_allocations_open(&capture->allocations, capture->ctx, capture->target, period,
				   err));
	pt_heap_begin(capture->profile, period);
	sampling.size = sizeof(sampling);
	sampling.period = 1;
	options.sampling = &sampling;
	options.events = capture->allocations.events;
	return pt_capture_open_sampler(capture->ctx, capture->target, &options, &capture->sampler,
				       err);
}

static int open_file(struct pmutrace_capture *capture,
		     const struct pmutrace_capture_options *options, struct pmutrace_error **err)
{
	struct pmutrace_perfdata_options writing = { sizeof(writing), .symfs = capture->symfs,
						     .io = options->io };

	if (capture->import.flags & PMUTRACE_IMPORT_NO_LINES)
		writing.flags |= PMUTRACE_PERFDATA_NO_LINES;
	if (options->flags & PMUTRACE_CAPTURE_OVERWRITE_PARTIAL)
		writing.flags |= PMUTRACE_PERFDATA_OVERWRITE_PARTIAL;
	return pmutrace_perfdata_open(capture->readers, capture->reader_count, options->path,
				      &writing, &capture->file, err);
}

PT_EXPORT int pmutrace_capture_open(struct pmutrace_context *context,
				    const struct pmutrace_capture_options *options,
				    struct pmutrace_capture **capture, struct pmutrace_error **err)
{
	struct pmutrace_capture_options ours;

	PT_TRY(pt_options(&ours, options, KNOWN_FLAGS, err));
	PT_REQUIRE(err, capture && !ours.reserved && (ours.profile || ours.path || ours.io));
	if ((ours.counters || ours.metrics) && !ours.profile)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "only a profile holds the tracks of counters and metrics");

	PT_CLEANUP(free_at) struct pmutrace_capture *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	made->profile = ours.profile;
	if (made->profile)
		pt_refs_get(&made->profile->refs);
	PT_TRY(pt_context_get(context, &made->ctx, err));
	PT_TRY(pt_target_get(made->ctx, ours.target, &made->target, err));
	PT_TRY(take_import_options(made, &ours, err));
	if (ours.flags & PMUTRACE_CAPTURE_ALLOCATIONS)
		PT_TRY(open_allocations(made, ours, err));
	else
		PT_TRY(pt_capture_open_sampler(made->ctx, made->target, &ours, &made->sampler,
					       err));
	made->readers[made->reader_count++] = pmutrace_sampler_reader(made->sampler);
	if (ours.tracer) {
		made->tracer = ours.tracer;
		made->readers[made->reader_count++] =
			pt_reader_ref(pmutrace_tracer_reader(ours.tracer));
	}
	PT_TRY(pt_tracks_open(&made->tracks, made->ctx, made->target, &ours, err));
	if (ours.path || ours.io)
		PT_TRY(open_file(made, &ours, err));
	*capture = pt_take(made);
	return 0;
}

/* The file's failure is kept for later, so that the profile still gets these records. */
static void append(void *data, struct pmutrace_reader *reader,
		   const struct pmutrace_record *records, size_t count)
{
	struct pmutrace_capture *capture = data;

	if (capture->file && !capture->file_failure)
		pmutrace_perfdata_append(capture->file, reader, records, sizeof(*records), count,
					 &capture->file_failure);
}

/* Only the sampler is waited for, unless the wait is for the end. */
static int take(struct pmutrace_capture *capture, int32_t timeout_ms, struct pmutrace_error **err)
{
	struct pmutrace_import_options options = capture->import;
	struct pt_import_tap tap = { append, capture };

	if (!capture->profile && !capture->file_failure)
		pmutrace_perfdata_drain(capture->file, timeout_ms, &capture->file_failure);
	for (size_t i = 0; capture->profile && i < capture->reader_count; i++) {
		PT_TRY(pt_profile_import(capture->profile, capture->readers[i], timeout_ms,
					 &options, &tap, err));
		options.flags &= ~PMUTRACE_IMPORT_OFF_CPU;
		timeout_ms = PT_MIN(timeout_ms, 0);
	}
	return 0;
}

static int check_file(const struct pmutrace_capture *capture, struct pmutrace_error **err)
{
	return capture->file_failure ? pt_error_copy(err, capture->file_failure) : 0;
}

PT_EXPORT int pmutrace_capture_start(struct pmutrace_capture *capture, struct pmutrace_error **err)
{
	PT_REQUIRE(err, capture);
	if (capture->started)
		return 0;
	capture->started = true;
	if (capture->tracer)
		PT_TRY(pmutrace_tracer_start(capture->tracer, err));
	/* A thread that samples itself would otherwise find this work in its profile. */
	if (capture->profile)
		PT_TRY(pt_profile_prepare(capture->profile, capture->readers[0], &capture->import,
					  err));
	PT_TRY(pmutrace_sampler_start(capture->sampler, err));
	pt_allocations_switch(&capture->allocations, true);
	return pt_tracks_start(&capture->tracks, err);
}

PT_EXPORT int pmutrace_capture_read(struct pmutrace_capture *capture, uint32_t timeout_ms,
				    struct pmutrace_error **err)
{
	PT_REQUIRE(err, capture);
	if (!capture->started || capture->stopped)
		return pt_fail(err, PMUTRACE_E_INVALID, "the capture is not running");

	uint64_t deadline = pt_monotonic_ns() + (uint64_t)timeout_ms * PT_NS_PER_MS, until, now;

	/* A step that ends early was cut short by a signal, or by the end of the target. */
	do {
		until = deadline;
		PT_TRY(pt_tracks_step(&capture->tracks, &until, err));
		now = pt_monotonic_ns();

		uint64_t wait_ms =
			until > now ? (until - now + PT_NS_PER_MS - 1) / PT_NS_PER_MS : 0;

		PT_TRY(take(capture, (int32_t)PT_MIN(wait_ms, INT32_MAX), err));
		PT_TRY(check_file(capture, err));
		now = pt_monotonic_ns();
	} while (now >= until && now < deadline);
	return 0;
}

static bool has_more(const struct pmutrace_capture *capture)
{
	for (size_t i = 0; i < capture->reader_count; i++)
		if (!pmutrace_reader_at_end(capture->readers[i]))
			return capture->profile || !capture->file_failure;
	return false;
}

static int stop_sources(struct pmutrace_capture *capture, struct pmutrace_error **err)
{
	pt_allocations_switch(&capture->allocations, false);
	PT_TRY(pmutrace_sampler_stop(capture->sampler, err));
	if (capture->tracer)
		PT_TRY(pmutrace_tracer_stop(capture->tracer, err));
	return 0;
}

PT_EXPORT int pmutrace_capture_stop(struct pmutrace_capture *capture, struct pmutrace_error **err)
{
	PT_REQUIRE(err, capture);
	if (!capture->started || capture->stopped)
		return 0;
	capture->stopped = true;
	PT_TRY(stop_sources(capture, err));

	int counted = pt_tracks_stop(&capture->tracks, err);

	err = counted ? NULL : err;
	while (has_more(capture))
		PT_TRY(take(capture, -1, err));
	PT_TRY(pt_allocations_finish(&capture->allocations, capture->profile, err));
	if (capture->file && !capture->file_failure)
		pmutrace_perfdata_finish(capture->file, &capture->file_failure);
	return counted ?: check_file(capture, err);
}

static int follow(struct pmutrace_capture *capture, struct pmutrace_target *until,
		  struct pmutrace_job *job, struct pmutrace_error **err)
{
	int32_t status = -1;

	PT_TRY(pmutrace_capture_start(capture, err));
	PT_TRY(pmutrace_target_release(until, err));
	while (status < 0 && !pt_job_cancelled(job)) {
		PT_TRY(pmutrace_capture_read(capture, STEP_MS, err));
		/* Once the recorded tasks are gone, a read no longer waits. */
		PT_TRY(pmutrace_target_wait(
			until, pmutrace_reader_at_end(capture->readers[0]) ? STEP_MS : 0, &status,
			err));
	}
	return 0;
}

PT_EXPORT int pmutrace_capture_run(struct pmutrace_capture *capture, struct pmutrace_target *until,
				   struct pmutrace_job *job, struct pmutrace_error **err)
{
	PT_REQUIRE(err, capture);

	int rc = follow(capture, until ?: capture->target, job, err);
	int stopped = pmutrace_capture_stop(capture, rc ? NULL : err);

	return rc ?: stopped;
}

PT_EXPORT int pmutrace_capture_summary(struct pmutrace_capture *capture, const char **text,
				       struct pmutrace_error **err)
{
	struct pmutrace_perfdata_totals written;
	struct pmutrace_source_totals read;

	PT_REQUIRE(err, capture && text);
	pt_text_clear(&capture->summary);
	pt_tracks_describe(&capture->tracks, &capture->summary);
	if (!capture->profile) {
		PT_TRY(pmutrace_perfdata_totals(capture->file, &written, sizeof(written), err));
		PT_TRY(pmutrace_reader_totals(capture->readers[0], &read, sizeof(read), err));
		pt_summarize_totals(
			&capture->summary, &read,
			&(struct pmutrace_profile_summary){ .samples = written.samples,
							    .unnamed = written.unnamed,
							    .cut_short = written.cut_short });
	}
	*text = capture->summary.data ?: "";
	return capture->summary.failed ? pt_no_memory(err) : 0;
}
