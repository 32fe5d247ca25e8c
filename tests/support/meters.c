// SPDX-License-Identifier: MIT
#include "meters.h"

#include <pmutrace/pmutrace.h>

#define MOST_EVENTS 16

void meter_need(enum meter_kind kind)
{
	if (kind == METER_TALLY)
		test_need_bpf();
	test_need_tracefs();
}

int meter_open(struct meter *meter, enum meter_kind kind, const struct pmutrace_events *events,
	       const struct pmutrace_target *target)
{
	struct pmutrace_counters_options counting = { sizeof(counting), .target = target };
	struct pmutrace_sampler_options sampling = { sizeof(sampling), .target = target,
						     .period = 1 };
	struct pmutrace_tally_options tallying = { sizeof(tallying), .target = target, .period = 1,
						   .keys = PMUTRACE_TALLY_BY_USER };

	*meter = (struct meter){ kind };
	if (kind == METER_COUNTERS)
		return pmutrace_counters_open(events, &counting, &meter->counters, &test_error);
	if (kind == METER_SAMPLER)
		return pmutrace_sampler_open(events, &sampling, &meter->sampler, &test_error);
	return pmutrace_tally_open(events, &tallying, &meter->tally, &test_error);
}

void meter_start(struct meter *meter)
{
	ck_ok(meter->counters ? pmutrace_counters_start(meter->counters, &test_error) :
	      meter->sampler  ? pmutrace_sampler_start(meter->sampler, &test_error) :
				pmutrace_tally_start(meter->tally, &test_error));
}

struct meter meter_begin(enum meter_kind kind, const char *events,
			 const struct pmutrace_target *target)
{
	struct meter meter;

	ck_ok(meter_open(&meter, kind, actor_events(events), target));
	meter_start(&meter);
	return meter;
}

static struct meter_reading reading(uint64_t count, bool incomplete, const char *name)
{
	struct meter_reading made = { count, incomplete };

	snprintf(made.name, sizeof(made.name), "%s", name);
	return made;
}

static struct meter_reading read_counters(struct pmutrace_counters *counters)
{
	struct pmutrace_count rows[MOST_EVENTS];

	ck_ok(pmutrace_counters_read(counters, rows, sizeof(*rows), MOST_EVENTS, NULL,
				     &test_error));
	ck_assert_uint_le(rows->status, PMUTRACE_COUNT_ESTIMATED);
	return reading(rows->raw, rows->flags & PMUTRACE_COUNT_GAP, rows->name);
}

static struct meter_reading read_sampler(struct meter *meter)
{
	struct pmutrace_reader *reader = pmutrace_sampler_reader(meter->sampler);
	struct pmutrace_sampler_totals totals;
	struct pmutrace_source_event event;
	struct pmutrace_record records[256];

	for (size_t count = 1; count;) {
		ck_ok(pmutrace_reader_read(reader, records, sizeof(*records), 256, 0, &count,
					   &test_error));
		for (size_t i = 0; i < count; i++)
			meter->samples +=
				records[i].type == PMUTRACE_RECORD_SAMPLE && !records[i].event;
	}
	ck_ok(pmutrace_sampler_totals(meter->sampler, &totals, sizeof(totals), &test_error));
	ck_ok(pmutrace_reader_event(reader, 0, &event, sizeof(event), &test_error));
	ck_assert_uint_eq(totals.lost, 0);
	return reading(meter->samples, totals.gaps, event.name);
}

static struct meter_reading read_tally(struct pmutrace_tally *tally)
{
	struct pmutrace_tally_row rows[8 * MOST_EVENTS];
	struct pmutrace_tally_totals totals;
	size_t count;

	ck_ok(pmutrace_tally_read(tally, 0, rows, sizeof(*rows), 8 * MOST_EVENTS, &count,
				  &test_error));
	ck_ok(pmutrace_tally_totals(tally, 0, &totals, sizeof(totals), &test_error));
	ck_assert_uint_eq(totals.lost, 0);
	return reading(totals.sum, totals.gaps, totals.name);
}

static struct meter_reading read_meter(struct meter *meter)
{
	return meter->counters ? read_counters(meter->counters) :
	       meter->sampler  ? read_sampler(meter) :
				 read_tally(meter->tally);
}

void meter_poll(struct meter *meter)
{
	/* A sampler looks for CPUs only ten times a second. */
	if (meter->sampler)
		usleep(150000);
	read_meter(meter);
}

struct meter_reading meter_finish(struct meter *meter)
{
	ck_ok(meter->counters ? pmutrace_counters_stop(meter->counters, &test_error) :
	      meter->sampler  ? pmutrace_sampler_stop(meter->sampler, &test_error) :
				pmutrace_tally_stop(meter->tally, &test_error));

	struct meter_reading last = read_meter(meter);

	pmutrace_counters_free(meter->counters);
	pmutrace_sampler_free(meter->sampler);
	pmutrace_tally_free(meter->tally);
	return last;
}
