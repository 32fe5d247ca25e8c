// SPDX-License-Identifier: MIT
/* The rules that keep a profile on one clock. Labels are taken as written; nothing is guessed. */
#include "profile/import.h"
#include "tracedat/options.h"

#define UNKNOWN "unknown"
#define DATE "realtime"

static bool has_option(const struct pmutrace_reader *reader, uint32_t id)
{
	pt_vec_for_each (option, &reader->options)
		if (option->id == id)
			return true;
	return false;
}

/* Whether the buffer can give records. An empty one's clock does not matter. */
static bool matters(const struct pmutrace_reader *reader, uint32_t index)
{
	return pt_selects(&reader->selection.buffers, index) &&
	       (reader->events.count || (reader->info.flags & PMUTRACE_SOURCE_LIVE) ||
		reader->buffers.items[index].cpu_count);
}

/* Gives NULL if no buffer has records. */
static int common_clock(const struct pmutrace_reader *reader,
			const struct pmutrace_source_buffer **first, struct pmutrace_error **err)
{
	bool text = false;

	*first = NULL;
	for (uint32_t i = 0; i < reader->buffers.count; i++) {
		const struct pmutrace_source_buffer *buffer = &reader->buffers.items[i];

		text |= buffer->flags & PMUTRACE_BUFFER_TEXT;
		if (!matters(reader, i))
			continue;
		*first = *first ?: buffer;
		if (!strcmp(buffer->clock, (*first)->clock))
			continue;
		pt_error_set(err, PMUTRACE_E_INVALID, 0, -1,
			     "the buffer '%s' is on the clock '%s', and the buffer '%s' on '%s'",
			     (*first)->name, (*first)->clock, buffer->name, buffer->clock);
		pt_error_hint(err, "select buffers that share a clock, as --buffer does");
		return PMUTRACE_E_INVALID;
	}
	if (text && !*first)
		return pt_fail(
			err, PMUTRACE_E_UNSUPPORTED,
			"the file holds a latency tracer's text, and no events for a timeline");
	return 0;
}

/* Why the two cannot share a timeline, or NULL. */
static const char *conflict(const struct pt_profile_clock *ours,
			    const struct pt_profile_clock *theirs, const char *name)
{
	if (ours->name != theirs->name)
		return "they are different clocks";
	if (!strcmp(name, UNKNOWN))
		return "neither says which clock it used";
	if (ours->hz != theirs->hz)
		return "they were given different rates";
	if (ours->host && theirs->host && ours->host != theirs->host && strcmp(name, DATE) != 0 &&
	    strcmp(name, "tai") != 0)
		return "they were recorded on different machines";
	return NULL;
}

int pt_import_clock(struct pt_import *import, uint64_t hz, struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = import->profile;
	const struct pmutrace_reader *reader = import->reader;
	const struct pmutrace_source_info *info = &reader->info;
	const struct pmutrace_source_buffer *buffer;

	PT_TRY(common_clock(reader, &buffer, err));
	if (!buffer)
		return 0;

	bool ticks = !(buffer->flags & PMUTRACE_BUFFER_NANOSECONDS);
	const char *name = !ticks && has_option(reader, PT_OPTION_DATE) ? DATE :
			   *buffer->clock				? buffer->clock :
									  UNKNOWN;
	struct pt_profile_clock clock = {
		.name = pt_profile_string(profile, name),
		.hz = ticks ? hz : 0,
		/* Only a hash, because profiles get shared. */
		.host = info->host && *info->host ? pt_hash_bytes(info->host, strlen(info->host)) :
						    0,
	};
	const char *why = profile->clock.name ? conflict(&profile->clock, &clock, name) : NULL;

	PT_TRY(pt_profile_check(profile, err));
	if (ticks && !hz) {
		pt_error_set(err, PMUTRACE_E_INVALID, 0, -1,
			     "the clock '%s' does not count nanoseconds, and its rate is unknown",
			     name);
		pt_error_hint(err, "give its ticks a second as clock_hz, or with --clock-rate");
		return PMUTRACE_E_INVALID;
	}
	if (why) {
		pt_error_set(err, PMUTRACE_E_INVALID, 0, -1,
			     "the profile is on the clock '%s', and this source on '%s': %s",
			     pt_string_at(profile, profile->clock.name), name, why);
		pt_error_hint(err,
			      "record both on one machine and on 'mono': this library's default, "
			      "perf record -k mono, trace-cmd record -C mono");
		return PMUTRACE_E_INVALID;
	}
	import->clock_hz = profile->clock.hz = clock.hz;
	profile->clock.name = clock.name;
	profile->clock.host = profile->clock.host ?: clock.host;
	if (has_option(reader, PT_OPTION_OFFSET))
		pt_profile_caveat(profile,
				  "A trace's times include the offset that it was recorded with");
	if (profile->clock.dated || ticks)
		return 0;
	if (!strcmp(name, DATE)) {
		profile->clock.dated = true;
	} else if (info->wall_time_ns && info->clock_time) {
		profile->clock.dated = true;
		profile->clock.to_unix_ns = (int64_t)(info->wall_time_ns - info->clock_time);
	}
	return 0;
}

uint64_t pt_import_time(const struct pt_import *import, const struct pmutrace_record *record)
{
	return import->clock_hz ? pt_mul_div(record->time, PT_NS_PER_S, import->clock_hz) :
				  record->time;
}

void pt_import_cover(struct pt_import *import, const struct pmutrace_record *record)
{
	while (pt_unlikely(import->ranges.count <= record->buffer))
		if (!pt_profile_got(import->profile,
				    pt_vec_push(&import->ranges,
						(struct pt_time_range){ .first = UINT64_MAX })))
			return;

	struct pt_time_range *range = &import->ranges.items[record->buffer];

	range->first = PT_MIN(range->first, record->time);
	range->last = PT_MAX(range->last, record->time);
}

/* A wrong label, or a reboot between two recordings, shows only as times that are far apart. */
void pt_import_check_overlap(struct pt_import *import)
{
	struct pmutrace_profile *profile = import->profile;
	const struct pmutrace_reader *reader = import->reader;
	uint32_t input = ++profile->clock.inputs;

	if (reader->info.flags & PMUTRACE_SOURCE_LIVE)
		return;
	for (uint32_t i = 0; i < import->ranges.count; i++) {
		struct pt_time_range range = import->ranges.items[i];
		const char *name = reader->buffers.items[i].name;

		if (range.first > range.last)
			continue;
		range.name =
			*name ? pt_profile_format(profile, "buffer '%s' of input %u", name, input) :
				pt_profile_format(profile, "input %u", input);
		pt_vec_for_each (other, &profile->ranges) {
			if (other->first <= range.last && range.first <= other->last)
				continue;
			pt_profile_note(
				profile,
				"The times of %s and %s do not overlap: if they were "
				"recorded together, their clocks differ despite the label '%s'",
				pt_string_at(profile, other->name),
				pt_string_at(profile, range.name),
				pt_string_at(profile, profile->clock.name));
			break;
		}
		pt_profile_got(profile, pt_vec_push(&profile->ranges, range));
	}
}
