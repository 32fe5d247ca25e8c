// SPDX-License-Identifier: MIT
/* Merging rings of the test's own making, whose right order is known. */

#include "sampler/sampler.h"
#include "sampling.h"

#define RING_SIZE 32768
#define SAMPLES 600

static struct {
	struct perf_event_mmap_page page;
	uint64_t words[RING_SIZE / 8];
} fakes[3];

static void put(size_t ring, uint32_t type, uint16_t misc, const uint64_t *body, size_t words)
{
	struct perf_event_header header = { type, misc, 8 + 8 * words };
	__u64 *head = &fakes[ring].page.data_head;

	for (size_t i = 0; i <= words; i++, *head += 8)
		fakes[ring].words[*head % RING_SIZE / 8] =
			i ? body[i - 1] : pt_load64(&header, false);
}

static const size_t ring_counts[] = { 1, 2, 3 };

TEST_EACH(samples_come_in_order_across_wraps_and_losses, ring_counts)
{
	struct pmutrace_sampler *sampler =
		sampling_start("page-faults:u",
			       SAMPLER_OPTIONS(.period = 1, .flags = PMUTRACE_SAMPLER_PERF_CLOCK));
	struct pt_ring rings[3];
	struct drained all = { 0 };
	int32_t cpus[SAMPLES];
	uint64_t times[SAMPLES], seen = 0, lost = 0;
	unsigned int seed = 1;

	ck_ok(pmutrace_sampler_stop(sampler, &test_error));
	ck_assert_uint_eq(sampler->decoder.layouts.items->sample.size, 32);
	for (size_t i = 0; i < PT_COUNT(rings); i++) {
		fakes[i].page.data_head = RING_SIZE - 8 * (101 + 150 * i);
		rings[i] = (struct pt_ring){ &fakes[i].page, (uint8_t *)fakes[i].words, .cpu = i };
		rings[i].tail = fakes[i].page.data_head;
	}
	for (size_t i = 0; i < SAMPLES; i++) {
		/* Finely interleaved at first, and then in long runs. */
		bool stays = i > SAMPLES / 2 && rand_r(&seed) % 25;

		cpus[i] = stays ? cpus[i - 1] : (int32_t)(rand_r(&seed) % ring_counts[_i]);
		times[i] = 1 + i;
		if (i % 97 == 50)
			put(cpus[i], PERF_RECORD_LOST, 0, (uint64_t[]){ 0, ++lost, 0, times[i] },
			    4);
		put(cpus[i], PERF_RECORD_SAMPLE,
		    i % 3 ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL,
		    (uint64_t[]){ i, i << 32 | i, times[i] }, 3);
	}

	__typeof__(sampler->rings) real = sampler->rings;
	size_t real_size = sampler->window;

	sampler->rings.items = rings;
	sampler->rings.count = ring_counts[_i];
	sampler->window = RING_SIZE;
	drain(&sampler->reader, 37, &all);
	sampler->rings = real;
	sampler->window = real_size;
	for (const struct pmutrace_record *record = all.records; record < all.records + all.count;
	     record++) {
		if (record->type != PMUTRACE_RECORD_SAMPLE)
			continue;
		ck_assert_uint_eq(record->ip, seen);
		ck_assert(record->cpu == cpus[seen] && record->time == times[seen]);
		ck_assert(record->tid == (int32_t)seen && record->period == 1 && !record->buffer);
		ck_assert_uint_eq(record->flags, seen++ % 3 ? 0 : PMUTRACE_RECORD_KERNEL);
	}
	ck_assert_uint_eq(seen, SAMPLES);
	ck_assert_uint_eq(all.lost, lost * (lost + 1) / 2);
	drained_free(&all);
	pmutrace_sampler_free(sampler);
}
