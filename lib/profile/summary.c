// SPDX-License-Identifier: MIT
/* The quality of a profile: what is missing from it, why, and what to do. */
#include <inttypes.h>

#include "base/sized.h"
#include "codec/json.h"
#include "profile/profile.h"

#define LIBRARIES_LISTED 5

struct cause {
	const char *what, *remedy;
};

static const struct cause library_causes[] = {
	[PT_LIBRARY_OK] = { "no symbol covers the address", "build it with symbols" },
	[PT_LIBRARY_STRIPPED] = { "the file is stripped",
				  "install its debug package, or build it unstripped" },
	[PT_LIBRARY_MISSING] = { "the file is missing or unreadable",
				 "put a copy in a directory tree and give that as symfs" },
	[PT_LIBRARY_MISMATCH] = { "the file here is not the one that was recorded",
				  "put that build in a directory tree and give that as symfs" },
	[PT_LIBRARY_HIDDEN] = { "the kernel hides its addresses from this user",
				"run with CAP_SYSLOG, or with kernel.kptr_restrict=0 and "
				"kernel.perf_event_paranoid=1" },
};
static const struct cause jit_cause = {
	"compiled at run time",
	"have the runtime write /tmp/perf-PID.map, as node --perf-basic-prof does"
};
static const struct cause kernel_cause = {
	"the symbols of the recording's kernel are not here",
	"export where it was recorded, or copy that machine's /proc/kallsyms into the symfs"
};
static const struct cause unmapped_cause = {
	"no recorded mapping holds the address",
	"start the program under the profiler; a sampler needs PMUTRACE_SAMPLER_SIDE_BAND"
};

static const struct cause stack_causes[] = {
	[PT_STACK_NO_FRAME_POINTER] = { "in code without frame pointers",
					"build it with -fno-omit-frame-pointer, or record with "
					"--call-graph dwarf" },
	[PT_STACK_COPY_TOO_SHORT] = { "at the end of the copy of the stack",
				      "record a larger copy, as with --call-graph dwarf,65528" },
	[PT_STACK_NO_UNWIND_INFO] = { "in code whose unwind tables are missing",
				      "make its file available, or record with --call-graph fp" },
	[PT_STACK_TOO_DEEP] = { "at the kernel's limit on depth",
				"raise kernel.perf_event_max_stack" },
};

void pt_profile_unnamed(struct pmutrace_profile *profile, const struct pt_stack_frame *frame,
			enum pt_library_state state)
{
	uint32_t library = pt_function_at(profile, frame->function)->library;

	while (profile->quality.unnamed.count <= library)
		if (!pt_profile_got(profile, pt_vec_add(&profile->quality.unnamed)))
			return;

	struct pt_unnamed *unnamed = &profile->quality.unnamed.items[library];

	unnamed->samples++;
	unnamed->state = state;
	unnamed->category = frame->category;
}

void pt_profile_note(struct pmutrace_profile *profile, const char *fmt, ...)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	va_list args;

	va_start(args, fmt);
	pt_text_vprintf(&text, fmt, args);
	va_end(args);
	pt_profile_got(profile, !text.failed && pt_intern_add(&profile->quality.notes, text.data,
							      text.size) != PT_NONE);
}

/* The summary goes to terminals, so names from outside lose their control characters. */
static void add_name(struct pt_text *text, const char *name)
{
	size_t from = text->size;

	pt_utf8_add(text, name, strlen(name));
	for (size_t at = from; at < text->size; at++)
		if ((uint8_t)text->data[at] < ' ' || text->data[at] == 0x7f)
			text->data[at] = '?';
}

static void add_share(struct pt_text *text, uint64_t part, uint64_t whole, const char *what)
{
	uint64_t tenths = whole ? (pt_mul_div(part, 2000, whole) + 1) / 2 : 0;

	pt_text_printf(text, "%" PRIu64 " %s (%" PRIu64 ".%" PRIu64 "%%)", part, what, tenths / 10,
		       tenths % 10);
}

static void add_events(struct pmutrace_profile *profile)
{
	const char *before = ": ";

	pt_vec_for_each (event, &profile->events) {
		if (!event->samples)
			continue;
		pt_text_printf(&profile->summary, "%s%" PRIu64 " ", before, event->samples);
		add_name(&profile->summary, pt_string_at(profile, event->name));
		before = ", ";
	}
	pt_text_putc(&profile->summary, '\n');
}

static void add_losses(struct pt_text *text, const struct pt_quality *quality, uint64_t kept)
{
	add_share(text, quality->lost, kept + quality->lost, "lost");
	if (quality->uncounted_losses)
		pt_text_printf(text, ", and an unknown number in %" PRIu64 " more gaps",
			       quality->uncounted_losses);
	if (quality->lost || quality->uncounted_losses)
		pt_text_puts(text, ": use a larger buffer, or sample less often");
	pt_text_putc(text, '\n');
	if (quality->throttled)
		pt_text_printf(text,
			       "%" PRIu64 " pauses by the kernel's throttle: sample less often, or "
			       "raise kernel.perf_event_max_sample_rate\n",
			       quality->throttled);
}

static const struct cause *cause_of(const struct pt_unnamed *unnamed, uint32_t library)
{
	if (!library)
		return &unmapped_cause;
	if (unnamed->category == PT_CATEGORY_JIT)
		return &jit_cause;
	if (unnamed->category == PT_CATEGORY_KERNEL && unnamed->state != PT_LIBRARY_HIDDEN)
		return &kernel_cause;
	return &library_causes[unnamed->state];
}

/* The library with the most unnamed samples after another in that order; PT_NONE at both ends. */
static uint32_t next_library(const struct pt_quality *quality, uint32_t after)
{
	const struct pt_unnamed *all = quality->unnamed.items;
	uint32_t best = PT_NONE;

	for (uint32_t i = 0; i < quality->unnamed.count; i++) {
		bool later = after == PT_NONE || all[i].samples < all[after].samples ||
			     (all[i].samples == all[after].samples && i > after);

		if (later && all[i].samples > (best == PT_NONE ? 0 : all[best].samples))
			best = i;
	}
	return best;
}

static void add_unnamed(struct pmutrace_profile *profile, uint64_t left)
{
	struct pt_text *text = &profile->summary;
	uint32_t library = PT_NONE;

	for (int listed = 0; left && listed < LIBRARIES_LISTED; listed++) {
		library = next_library(&profile->quality, library);

		const struct pt_unnamed *unnamed = &profile->quality.unnamed.items[library];
		const struct cause *cause = cause_of(unnamed, library);

		pt_text_printf(text, "  %" PRIu64 " in ", unnamed->samples);
		add_name(text,
			 library ? pt_string_at(profile, pt_library_at(profile, library)->path) :
				   "[unknown]");
		pt_text_printf(text, ": %s; %s\n", cause->what, cause->remedy);
		left -= unnamed->samples;
	}
	if (left)
		pt_text_printf(text, "  %" PRIu64 " in other libraries\n", left);
}

static void add_totals(const struct pmutrace_profile *profile,
		       struct pmutrace_profile_summary *summary)
{
	const struct pt_quality *quality = &profile->quality;

	*summary = (struct pmutrace_profile_summary){ .lost = quality->lost,
						      .throttled = quality->throttled };
	pt_vec_for_each (event, &profile->events)
		summary->samples += event->samples;
	pt_vec_for_each (unnamed, &quality->unnamed)
		summary->unnamed += unnamed->samples;
	for (size_t end = PT_STACK_WHOLE + 1; end < PT_COUNT(quality->cut_short); end++)
		summary->cut_short += quality->cut_short[end];
}

void pt_profile_summarize(struct pmutrace_profile *profile,
			  struct pmutrace_profile_summary *summary)
{
	const struct pt_quality *quality = &profile->quality;
	struct pt_text *text = &profile->summary;

	add_totals(profile, summary);
	pt_text_clear(text);
	pt_text_printf(text, "%" PRIu64 " samples kept", summary->samples);
	add_events(profile);
	if (quality->trace_events)
		pt_text_printf(text, "%" PRIu64 " trace events kept\n", quality->trace_events);
	if (quality->filtered)
		pt_text_printf(text, "%" PRIu64 " filtered out\n", quality->filtered);
	add_losses(text, quality, summary->samples + quality->trace_events);
	add_share(text, summary->unnamed, summary->samples, "unnamed");
	pt_text_putc(text, '\n');
	add_unnamed(profile, summary->unnamed);
	add_share(text, summary->cut_short, summary->samples, "cut short");
	pt_text_putc(text, '\n');
	for (size_t end = PT_STACK_WHOLE + 1; end < PT_COUNT(quality->cut_short); end++)
		if (quality->cut_short[end])
			pt_text_printf(text, "  %" PRIu64 " %s: %s\n", quality->cut_short[end],
				       stack_causes[end].what, stack_causes[end].remedy);
	if (quality->stackless_waits)
		pt_text_printf(
			text,
			"%" PRIu64
			" waits with no stack: sample every one of the context-switches too, "
			"which needs kernel.perf_event_paranoid=1 or CAP_PERFMON\n",
			quality->stackless_waits);
	pt_vec_for_each (note, &quality->notes.all) {
		add_name(text, note->bytes);
		pt_text_putc(text, '\n');
	}
	summary->text = text->data;
}

PT_EXPORT int pmutrace_profile_summary(struct pmutrace_profile *profile,
				       struct pmutrace_profile_summary *summary,
				       size_t summary_size, struct pmutrace_error **err)
{
	struct pmutrace_profile_summary ours;

	PT_REQUIRE(err, profile && summary);
	PT_TRY(pt_row_check(summary_size, err));
	PT_TRY(pt_profile_check(profile, err));
	pt_profile_summarize(profile, &ours);
	if (profile->summary.failed)
		return pt_no_memory(err);
	pt_row_store(summary, summary_size, 0, &ours);
	return 0;
}
