// SPDX-License-Identifier: MIT
/* Writing a profile: choosing the samples, the writer of the format and the output. */
#include "export/export.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/sized.h"
#include "profile/summary.h"

#define KNOWN_FLAGS                                                                    \
	(PMUTRACE_EXPORT_GZIP | PMUTRACE_EXPORT_UNWEIGHTED | PMUTRACE_EXPORT_INLINED | \
	 PMUTRACE_EXPORT_RESCUE)
/* The viewer reads a file as one string, and Chrome's longest has a little under 2^29 letters. */
#define MOST_FOR_A_BROWSER ((1 << 29) - 24)

static const struct format {
	void (*write)(struct pt_export *out);
	const char *ending;
	bool one_event; /* and it can show a baseline */
	bool no_weights;
	bool no_markers;
} formats[] = {
	[PMUTRACE_EXPORT_FIREFOX] = { pt_write_firefox, ".json" },
	[PMUTRACE_EXPORT_GECKO] = { pt_write_gecko, ".json", .no_weights = true },
	[PMUTRACE_EXPORT_PPROF] = { pt_write_pprof, ".pb", .no_markers = true },
	[PMUTRACE_EXPORT_FOLDED] = { pt_write_folded, ".folded", .one_event = true,
				     .no_markers = true },
	[PMUTRACE_EXPORT_SVG] = { pt_write_svg, ".svg", .one_event = true, .no_markers = true },
};

static int take_options(struct pmutrace_export_options *ours,
			const struct pmutrace_export_options *options, struct pt_choice *choice,
			struct pmutrace_error **err)
{
	PT_TRY(pt_options(ours, options, KNOWN_FLAGS, err));
	PT_REQUIRE(err, !ours->reserved);
	if (ours->format == PMUTRACE_EXPORT_PERF || ours->format == PMUTRACE_EXPORT_PERFETTO)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "%s is written from records, and a profile keeps none",
			       ours->format == PMUTRACE_EXPORT_PERF ? "perf.data" :
								      "a Perfetto trace");
	if (ours->format >= PT_COUNT(formats))
		return pt_fail(err, PMUTRACE_E_INVALID, "%u is not a profile format", ours->format);

	const struct format *format = &formats[ours->format];

	if (ours->baseline && !format->one_event)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "only a flame graph or folded stacks can show a baseline");
	*choice = (struct pt_choice){
		.event = ours->event,
		.one_event = format->one_event,
		.only_sampled = format->no_weights || (ours->flags & PMUTRACE_EXPORT_UNWEIGHTED),
		.shows_date = !format->one_event,
		.span = ours->span,
	};
	return 0;
}

static int64_t date_of_origin(const struct pmutrace_profile *profile)
{
	const struct pt_profile_clock *clock = &profile->clock;
	uint64_t origin = pt_profile_origin(profile);

	if (profile->first_time > profile->last_time)
		return (int64_t)pt_clock_ns(CLOCK_REALTIME);
	if (!clock->name)
		return (int64_t)(origin + pt_clock_ns(CLOCK_REALTIME) - pt_monotonic_ns());
	return clock->dated ? (int64_t)(origin + clock->to_unix_ns) : 0;
}

/* Say what the format cannot hold. */
static void warn_of_omissions(const struct pt_export *out, const struct format *format, bool named)
{
	const struct pmutrace_profile *profile = out->profile;

	for (uint32_t i = 0; !named && format->one_event && i < profile->events.count; i++)
		if (profile->events.items[i].samples && out->view.shown_as.items[i] == PT_NONE)
			pt_log(profile->ctx, PMUTRACE_LOG_WARNING,
			       "this format holds one event, so %s is left out: choose it by name",
			       pt_string_at(profile, profile->events.items[i].name));
	pt_vec_for_each (event, &out->view.events)
		if (format->no_weights && event->least_weight != event->most_weight &&
		    !(out->flags & PMUTRACE_EXPORT_UNWEIGHTED))
			pt_log(profile->ctx, PMUTRACE_LOG_WARNING,
			       "the samples of %s differ in weight, which the Gecko format cannot "
			       "show: use the Firefox format",
			       event->name);
	if (format->no_markers && !out->view.tracks.count && profile->quality.trace_events)
		pt_log(profile->ctx, PMUTRACE_LOG_WARNING,
		       "this format holds only stacks, and the trace gave none: record them as "
		       "pmutrace-record -T does, and keep kernel_stack among any chosen events");
}

/* The name of the process with the most samples and markers. */
static const char *default_title(struct pt_export *out)
{
	const struct pmutrace_profile *profile = out->profile;
	PT_AUTOFREE uint64_t *sizes = calloc(profile->threads.count, sizeof(*sizes));
	uint32_t busiest = 0;

	if (!pt_export_got(out, sizes))
		return "";
	pt_vec_for_each (thread, &profile->threads) {
		sizes[thread->leader] += thread->markers.count;
		pt_vec_for_each (track, &thread->tracks)
			sizes[thread->leader] += track->samples.count;
		if (thread->tid && sizes[thread->leader] > sizes[busiest])
			busiest = thread->leader;
	}
	busiest = profile->threads.items[busiest].name;
	return busiest ? pt_string_at(profile, busiest) : "pmutrace";
}

/* The baseline's event is the one of the same name, so that like is compared with like. */
static int open_baseline(struct pt_export *out, struct pmutrace_profile *baseline,
			 struct pt_choice choice, struct pmutrace_error **err)
{
	if (!choice.event && out->view.events.count && baseline->events.count)
		choice.event = out->view.events.items[0].name;

	int rc = pt_view_open(&out->baseline, baseline, &choice, err);

	if (rc)
		pt_error_prefix(err, "in the baseline");
	return rc;
}

static int prepare(struct pt_export *out, struct pmutrace_profile *profile,
		   const struct pmutrace_export_options *options, const struct pt_choice *choice,
		   struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	struct pmutrace_profile_summary summary;

	PT_TRY(pt_profile_check(profile, err));
	pt_profile_take_inbox(profile);
	PT_TRY(pt_view_open(&out->view, profile, choice, err));
	if (options->baseline && options->baseline == profile)
		return pt_fail(err, PMUTRACE_E_INVALID, "a profile cannot be its own baseline");
	if (options->baseline)
		PT_TRY(open_baseline(out, options->baseline, *choice, err));
	if (!pt_view_summarize(&out->view, &text, &summary))
		return pt_no_memory(err);
	out->profile = profile;
	out->flags = options->flags;
	out->job = options->job;
	out->summary = pt_export_format(out, "%s", summary.text);
	out->title = profile->title ? pt_string_at(profile, profile->title) : default_title(out);
	out->date_ns = date_of_origin(profile);
	pt_vec_for_each (track, &out->view.tracks)
		out->samples_total += track->count;
	pt_vec_for_each (track, &out->baseline.tracks)
		out->samples_total += track->count;
	return out->failure ? pt_error_move(err, &out->failure) : 0;
}

/* An export is no copy, so how private its inputs are does not pass on to it. */
static int create_output(const struct pt_export *out, const struct format *format,
			 struct pt_output_request request, struct pt_output **output,
			 struct pmutrace_error **err)
{
	PT_AUTO_VEC(struct pt_provenance) inputs = { 0 };

	pt_vec_for_each (input, &out->profile->inputs) {
		if (!pt_vec_push(&inputs, *input))
			return pt_no_memory(err);
		inputs.items[inputs.count - 1].is_public = true;
	}
	request.origins = inputs.items;
	request.origin_count = inputs.count;
	if (!format->no_markers && pt_markers_have_pointers(out->profile))
		request.flags |= PT_OUTPUT_PRIVATE;
	return pt_output_create(&request, output, err);
}

static int write_to(struct pt_export *out, const struct format *format,
		    struct pt_output_request request, struct pmutrace_error **err)
{
	PT_AUTO_OUTPUT struct pt_output *output = NULL;

	pt_gzip_free(pt_take(out->gzip));
	if (out->flags & PMUTRACE_EXPORT_GZIP)
		PT_TRY(pt_gzip_new(&out->gzip, err));
	PT_TRY(create_output(out, format, request, &output, err));
	out->output = output;
	out->json = (struct pt_json){ .text = &out->text };
	out->bytes = out->samples_done = 0;
	format->write(out);
	pt_export_flush(out, true);
	out->output = NULL;
	return out->failure ? pt_error_move(err, &out->failure) : pt_output_finish(output, err);
}

/* Write the export into the first directory that takes it, and name the file in the hint. */
static void rescue(struct pt_export *out, const struct format *format, struct pmutrace_error **err)
{
	const char *const directories[] = { secure_getenv("TMPDIR"), "/var/tmp", "/tmp" };

	for (size_t i = 0; i < PT_COUNT(directories); i++) {
		if (!directories[i] || !*directories[i])
			continue;

		PT_AUTOFREE char *path =
			pt_format("%s/pmutrace-XXXXXX%s%s", directories[i], format->ending,
				  out->flags & PMUTRACE_EXPORT_GZIP ? ".gz" : "");
		PT_AUTOCLOSE int fd =
			path ? mkostemps(path, strlen(strchr(strrchr(path, '/'), '.')), O_CLOEXEC) :
			       -1;

		if (fd < 0)
			continue;
		if (!write_to(
			    out, format,
			    (struct pt_output_request){ .path = path, .flags = PT_OUTPUT_PRIVATE },
			    NULL)) {
			const char *hint = err ? pmutrace_error_hint(*err) : NULL;
			PT_AUTOFREE char *earlier = strdup(hint ?: "");

			pt_error_hint(err, "%s%sthe profile was saved as %s instead", earlier ?: "",
				      earlier && *earlier ? "; " : "", path);
			return;
		}
		unlink(path);
	}
}

static void release(struct pt_export *out)
{
	pt_view_free(&out->view);
	pt_view_free(&out->baseline);
	pt_arena_free(&out->arena);
	pt_text_free(&out->text);
	pt_gzip_free(out->gzip);
	pmutrace_error_free(out->failure);
}

/* When the choice of samples has failed, all of them are saved, in the format that holds all. */
static void rescue_all(struct pmutrace_profile *profile,
		       const struct pmutrace_export_options *asked, struct pmutrace_error **err)
{
	struct pmutrace_export_options options = { .job = asked->job };
	PT_CLEANUP(release) struct pt_export out = { 0 };

	if (!prepare(&out, profile, &options, &(struct pt_choice){ .shows_date = true }, NULL))
		rescue(&out, &formats[PMUTRACE_EXPORT_FIREFOX], err);
}

PT_EXPORT int pmutrace_profile_export(struct pmutrace_profile *profile, const char *path,
				      const struct pmutrace_export_options *options,
				      struct pmutrace_error **err)
{
	PT_CLEANUP(release) struct pt_export out = { 0 };
	struct pmutrace_export_options ours;
	struct pt_choice choice;

	PT_TRY(take_options(&ours, options, &choice, err));
	PT_REQUIRE(err, profile && (path || ours.io));
	if (!ours.io && pt_glob("*.gz", path, true))
		ours.flags |= PMUTRACE_EXPORT_GZIP;

	const struct format *format = &formats[ours.format];
	int rc = prepare(&out, profile, &ours, &choice, err);

	if (rc && (ours.flags & PMUTRACE_EXPORT_RESCUE))
		rescue_all(profile, &ours, err);
	PT_TRY(rc);
	warn_of_omissions(&out, format, ours.event);
	rc = write_to(&out, format, (struct pt_output_request){ .path = path, .io = ours.io }, err);

	if (rc && rc != PMUTRACE_E_CANCELLED && (ours.flags & PMUTRACE_EXPORT_RESCUE))
		rescue(&out, format, err);
	if (!rc && !format->no_markers && out.bytes > MOST_FOR_A_BROWSER)
		pt_log(profile->ctx, PMUTRACE_LOG_WARNING,
		       "this profile is %" PRIu64 " MiB of JSON, too large for a browser to load: "
		       "write the format perfetto and open that at ui.perfetto.dev, or cut it by time",
		       out.bytes >> 20);
	return rc;
}

PT_EXPORT int pmutrace_profile_export_summary(struct pmutrace_profile *profile,
					      const struct pmutrace_export_options *options,
					      struct pmutrace_profile_summary *summary,
					      size_t summary_size, struct pmutrace_error **err)
{
	struct pmutrace_export_options ours;
	struct pt_choice choice;

	PT_REQUIRE(err, profile && summary);
	PT_TRY(take_options(&ours, options, &choice, err));
	return pt_profile_summary_of(profile, &choice, summary, summary_size, err);
}
