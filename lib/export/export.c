// SPDX-License-Identifier: MIT
/* Writing a profile: choosing the format and the event, and streaming the bytes to a file. */
#include "export/export.h"

#include "base/clock.h"
#include "base/ascii.h"
#include "base/job.h"
#include "base/sized.h"

#define KNOWN_FLAGS (PMUTRACE_EXPORT_GZIP | PMUTRACE_EXPORT_UNWEIGHTED | PMUTRACE_EXPORT_INLINED)

static const struct format {
	void (*write)(struct pt_export *out);
	bool one_event;
	bool no_weights;
	bool no_markers;
} formats[] = {
	[PMUTRACE_EXPORT_FIREFOX] = { pt_write_firefox },
	[PMUTRACE_EXPORT_GECKO] = { pt_write_gecko, .no_weights = true },
	[PMUTRACE_EXPORT_PPROF] = { pt_write_pprof, .no_markers = true },
	[PMUTRACE_EXPORT_FOLDED] = { pt_write_folded, .one_event = true, .no_markers = true },
	[PMUTRACE_EXPORT_SVG] = { pt_write_svg, .one_event = true, .no_markers = true },
};

void pt_export_flush(struct pt_export *out, bool last)
{
	struct pt_text *text = &out->text;

	pt_export_got(out, !text->failed);
	if (!out->failure)
		pt_job_step(out->job, out->samples_done, out->samples_total, &out->failure);
	if (!out->failure && out->gzip)
		pt_gzip_write(out->gzip, out->output, text->data, text->size, last, &out->failure);
	else if (!out->failure)
		pt_output_write(out->output, text->data, text->size, &out->failure);
	pt_text_clear(text);
}

uint64_t pt_export_origin(const struct pt_export *out)
{
	return out->profile->first_time <= out->profile->last_time ? out->profile->first_time : 0;
}

static int64_t date_of_origin(const struct pt_export *out)
{
	const struct pt_profile_clock *clock = &out->profile->clock;
	uint64_t origin = pt_export_origin(out);

	if (out->profile->first_time > out->profile->last_time)
		return (int64_t)pt_clock_ns(CLOCK_REALTIME);
	if (!clock->name)
		return (int64_t)(origin + pt_clock_ns(CLOCK_REALTIME) - pt_monotonic_ns());
	return clock->dated ? (int64_t)(origin + clock->to_unix_ns) : 0;
}

/* Higher is closer: the very name, another case, without terms, modifiers or system. */
static int likeness(const char *name, const char *wanted)
{
	size_t length = strlen(wanted);
	const char *colon = strchr(name, ':');

	if (!strcmp(name, wanted))
		return 4;
	if (!pt_casecmp(name, wanted))
		return 3;
	if (!pt_ncasecmp(name, wanted, length) && (name[length] == ':' || name[length] == '/'))
		return 2;
	return pt_glob(wanted, name, true) || (colon && pt_glob(wanted, colon + 1, true));
}

static int find_event(const struct pmutrace_profile *profile, const char *wanted, uint32_t *found,
		      struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text names = { 0 };
	int best = 0, ties = 0;

	pt_vec_for_each (event, &profile->events) {
		const char *name = pt_string_at(profile, event->name);
		int like = likeness(name, wanted);

		pt_text_printf(&names, "%s%s", names.size ? ", " : "", name);
		ties = like > best ? 1 : ties + (like == best);
		if (like > best)
			*found = event - profile->events.items;
		best = PT_MAX(best, like);
	}
	if (best && ties == 1)
		return 0;

	int rc = best ? pt_fail(err, PMUTRACE_E_INVALID, "'%s' fits several events", wanted) :
			pt_fail(err, PMUTRACE_E_NOT_FOUND, "the profile has no event '%s'", wanted);

	if (names.size && !names.failed)
		pt_error_hint(err, "choose one of %s", names.data);
	return rc;
}

/* Settle which events are written, and say what the format cannot hold. */
static void fit_events(struct pt_export *out, const struct format *format)
{
	const struct pmutrace_profile *profile = out->profile;
	bool chosen = out->event != PT_NONE;

	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct pt_profile_event *event = &profile->events.items[i];
		const char *name = pt_string_at(profile, event->name);

		if (!event->samples || (chosen && out->event != i))
			continue;
		if (format->one_event && out->event == PT_NONE)
			out->event = i;
		if (!pt_export_wants(out, i)) {
			pt_log(profile->ctx, PMUTRACE_LOG_WARNING,
			       "this format holds one event, so %s is left out: choose it by name",
			       name);
			continue;
		}
		out->samples_total += event->samples;
		if (format->no_weights && event->least_weight != event->most_weight &&
		    !(out->flags & PMUTRACE_EXPORT_UNWEIGHTED))
			pt_log(profile->ctx, PMUTRACE_LOG_WARNING,
			       "the samples of %s differ in weight, which the Gecko format cannot "
			       "show: use the Firefox format",
			       name);
	}
	if (format->no_markers && !out->samples_total && profile->quality.trace_events)
		pt_log(profile->ctx, PMUTRACE_LOG_WARNING,
		       "this format holds only stacks, and the trace gave none: record them as "
		       "pmutrace-record -T does, and keep kernel_stack among any chosen events");
}

/* The name of the process with the most samples and markers. */
static uint32_t default_title(struct pt_export *out)
{
	struct pmutrace_profile *profile = out->profile;
	PT_AUTOFREE uint64_t *sizes = calloc(profile->threads.count, sizeof(*sizes));
	uint32_t busiest = 0;

	if (!pt_export_got(out, sizes))
		return 0;
	pt_vec_for_each (thread, &profile->threads) {
		sizes[thread->leader] += thread->markers.count;
		pt_vec_for_each (track, &thread->tracks)
			sizes[thread->leader] += track->samples.count;
		if (thread->tid && sizes[thread->leader] > sizes[busiest])
			busiest = thread->leader;
	}
	return profile->threads.items[busiest].name ?: pt_profile_string(profile, "pmutrace");
}

static void release(struct pt_export *out)
{
	pt_text_free(&out->text);
	pt_gzip_free(out->gzip);
	pt_output_free(out->output);
	pmutrace_error_free(out->failure);
}

static bool named_gz(const char *path)
{
	const char *dot = strrchr(path, '.');

	return dot && !pt_casecmp(dot, ".gz");
}

static int stream(struct pt_export *out, const struct format *format, struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = out->profile;
	struct pmutrace_profile_summary summary;

	fit_events(out, format);
	pt_profile_sort(profile);
	pt_profile_summarize(profile, &summary);
	if (profile->summary.failed)
		return pt_no_memory(err);
	out->summary = summary.text;
	out->title = profile->title ?: default_title(out);
	out->date_ns = date_of_origin(out);
	out->json.text = &out->text;
	format->write(out);
	pt_export_flush(out, true);
	if (out->failure)
		return pt_error_move(err, &out->failure);
	PT_TRY(pt_profile_check(profile, err));
	return pt_output_finish(out->output, err);
}

PT_EXPORT int pmutrace_profile_export(struct pmutrace_profile *profile, const char *path,
				      const struct pmutrace_export_options *options,
				      struct pmutrace_error **err)
{
	PT_CLEANUP(release) struct pt_export out = { .profile = profile, .event = PT_NONE };
	struct pmutrace_export_options ours;

	PT_REQUIRE(err, profile && path);
	PT_TRY(pt_options(&ours, options, KNOWN_FLAGS, err));
	PT_REQUIRE(err, !ours.reserved);
	if (ours.format >= PT_COUNT(formats))
		return pt_fail(err, PMUTRACE_E_INVALID, "%u is not a profile format", ours.format);
	PT_TRY(pt_profile_check(profile, err));
	if (ours.event)
		PT_TRY(find_event(profile, ours.event, &out.event, err));
	if ((ours.flags & PMUTRACE_EXPORT_GZIP) || named_gz(path))
		PT_TRY(pt_gzip_new(&out.gzip, err));
	PT_TRY(pt_output_open(path, &out.output, err));
	out.flags = ours.flags;
	out.job = ours.job;
	return stream(&out, &formats[ours.format], err);
}
