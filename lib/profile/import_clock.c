// SPDX-License-Identifier: MIT
/* Keeping a profile on one clock, and tying that to a date. */
#include "profile/import.h"
#include "timeline/clock.h"
#include "tracedat/options.h"

int pt_import_clock(struct pt_import *import, uint64_t hz, struct pmutrace_error **err)
{
	struct pmutrace_profile *profile = import->profile;
	const struct pmutrace_source_info *info = &import->reader->info;
	struct pt_profile_clock *ours = &profile->clock;
	struct pt_source_clock earlier = { pt_string_at(profile, ours->name), ours->hz,
					   ours->host };
	struct pt_source_clock clock;

	PT_TRY(pt_source_clock(import->reader, hz, &clock, err));
	if (!clock.name)
		return 0;
	if (ours->name)
		PT_TRY(pt_clocks_agree(&earlier, &clock, err));
	import->clock_hz = ours->hz = clock.hz;
	ours->name = pt_profile_string(profile, clock.name);
	ours->host = ours->host ?: clock.host;
	if (pt_reader_has_option(import->reader, PT_OPTION_OFFSET))
		pt_profile_caveat(profile,
				  "A trace's times include the offset that it was recorded with");
	if (ours->dated || clock.hz)
		return 0;
	if (!strcmp(clock.name, PT_CLOCK_OF_DATES)) {
		ours->dated = true;
	} else if (info->wall_time_ns && info->clock_time) {
		ours->dated = true;
		ours->to_unix_ns = (int64_t)(info->wall_time_ns - info->clock_time);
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
