// SPDX-License-Identifier: MIT
#include "timeline/clock.h"

#include "tracedat/options.h"

#define UNKNOWN "unknown"

bool pt_reader_has_option(const struct pmutrace_reader *reader, uint32_t id)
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
		pt_error_hint(err, "select buffers that share a clock");
		return PMUTRACE_E_INVALID;
	}
	if (text && !*first)
		return pt_fail(
			err, PMUTRACE_E_UNSUPPORTED,
			"the file holds a latency tracer's text, and no events for a timeline");
	return 0;
}

int pt_source_clock(const struct pmutrace_reader *reader, uint64_t hz,
		    struct pt_source_clock *clock, struct pmutrace_error **err)
{
	const char *host = reader->info.host;
	const struct pmutrace_source_buffer *buffer;

	*clock = (struct pt_source_clock){ 0 };
	PT_TRY(common_clock(reader, &buffer, err));
	if (!buffer)
		return 0;

	bool ticks = !(buffer->flags & PMUTRACE_BUFFER_NANOSECONDS);

	clock->name = *buffer->clock ? buffer->clock : UNKNOWN;
	if (!ticks && pt_reader_has_option(reader, PT_OPTION_DATE))
		clock->name = PT_CLOCK_OF_DATES;
	clock->hz = ticks ? hz : 0;
	/* Only a hash, because profiles get shared. */
	clock->host = host && *host ? pt_hash_bytes(host, strlen(host)) : 0;
	if (!ticks || hz)
		return 0;
	pt_error_set(err, PMUTRACE_E_INVALID, 0, -1,
		     "the clock '%s' does not count nanoseconds, and its rate is unknown",
		     clock->name);
	pt_error_hint(err, "give its ticks a second as clock_hz");
	return PMUTRACE_E_INVALID;
}

/* Why the two cannot share a timeline, or NULL. */
static const char *conflict(const struct pt_source_clock *a, const struct pt_source_clock *b)
{
	if (strcmp(a->name, b->name) != 0)
		return "they are different clocks";
	if (!strcmp(a->name, UNKNOWN))
		return "neither says which clock it used";
	if (a->hz != b->hz)
		return "they were given different rates";
	if (a->host && b->host && a->host != b->host && strcmp(a->name, PT_CLOCK_OF_DATES) != 0 &&
	    strcmp(a->name, "tai") != 0)
		return "they were recorded on different machines";
	return NULL;
}

int pt_clocks_agree(const struct pt_source_clock *earlier, const struct pt_source_clock *later,
		    struct pmutrace_error **err)
{
	const char *why = earlier->name && later->name ? conflict(earlier, later) : NULL;

	if (!why)
		return 0;
	pt_error_set(err, PMUTRACE_E_INVALID, 0, -1,
		     "an earlier source is on the clock '%s', and this source on '%s': %s",
		     earlier->name, later->name, why);
	pt_error_hint(err, "record both on one machine and on 'mono': this library's default, "
			   "perf record -k mono, trace-cmd record -C mono");
	return PMUTRACE_E_INVALID;
}
