// SPDX-License-Identifier: MIT
/* Decoding full rings of small samples, beside a bare walk of the same bytes. */
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "sampler/sampler.h"
#include "base/clock.h"

#include "../bench.h"

#define ROUNDS 10001
#define PAGES 512

static volatile uint64_t sink;

/* More faults than a ring holds, on the nth CPU that is allowed. */
static void fault_on(int nth)
{
	size_t page = getpagesize();
	char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	cpu_set_t allowed, one = { 0 };
	int cpu = 0;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (nth %= CPU_COUNT(&allowed); !CPU_ISSET(cpu, &allowed) || nth--;)
		cpu++;
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
	madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
	for (int turn = 0; turn < 40; turn++) {
		for (size_t i = 0; i < PAGES; i++)
			memory[i * page] = 1;
		madvise(memory, PAGES * page, MADV_DONTNEED);
	}
	_exit(0);
}

static struct pmutrace_sampler *fill_rings(const char *names, int workers)
{
	struct pmutrace_target_options family = { sizeof(family), PMUTRACE_TARGET_CHILDREN };
	struct pmutrace_sampler_options options = { .size = sizeof(options), .period = 1 };
	PT_AUTO_EVENTS struct pmutrace_events *events = NULL;
	PT_AUTO_TARGET struct pmutrace_target *target = NULL;
	struct pmutrace_sampler *sampler;

	check(pmutrace_events_resolve(NULL, names, NULL, &events, &error));
	check(pmutrace_target_new(NULL, &family, &target, &error));
	options.target = target;
	check(pmutrace_sampler_open(events, &options, &sampler, &error));
	check(pmutrace_sampler_start(sampler, &error));
	for (int i = 0; i < workers; i++)
		if (!fork())
			fault_on(i);
	while (wait(NULL) > 0)
		;
	check(pmutrace_sampler_stop(sampler, &error));
	return sampler;
}

/* Follow the sizes, one ring after another, and add up each sample's first three fields. */
static size_t walk(const struct pmutrace_sampler *sampler)
{
	uint64_t sum = 0;
	size_t count = 0;

	pt_vec_for_each (ring, &sampler->rings) {
		for (uint64_t at = 0, head = ring->page->data_head; at < head;) {
			const struct perf_event_header *header = (const void *)(ring->data + at);
			const uint64_t *fields = (const void *)(header + 1);

			if (header->type == PERF_RECORD_SAMPLE) {
				sum += fields[0] + fields[1] + fields[2];
				count++;
			}
			at += header->size;
		}
	}
	sink = sum;
	return count;
}

static size_t decode(struct pmutrace_sampler *sampler)
{
	static struct pmutrace_record records[256];
	size_t count;

	/* Nothing writes to the rings, so they can be read again. */
	pt_vec_for_each (ring, &sampler->rings)
		ring->tail = 0;
	sampler->time = sampler->samples = 0;
	do
		check(pmutrace_reader_read(&sampler->reader, records, sizeof(*records),
					   PT_COUNT(records), 0, &count, &error));
	while (count);
	return sampler->samples;
}

static void compare(const char *title, const char *names, int workers)
{
	struct pmutrace_sampler *sampler = fill_rings(names, workers);
	static double times[2][ROUNDS];
	size_t count = 0;

	for (int i = 0; i < ROUNDS; i++) {
		uint64_t start = pt_monotonic_ns();

		count = walk(sampler);
		times[0][i] = pt_monotonic_ns() - start;
		start += times[0][i];
		if (decode(sampler) != count) {
			fprintf(stderr, "the decoder and the walk found different samples\n");
			exit(1);
		}
		times[1][i] = pt_monotonic_ns() - start;
	}

	double bare = median(times[0], ROUNDS) / (double)count;
	double ours = median(times[1], ROUNDS) / (double)count;

	printf("%-22s ours %5.2f ns, bare walk %5.2f ns a sample: %.2f times (target: at most 2); "
	       "%.0f million a second (target: at least 10)\n",
	       title, ours, bare, ours / bare, 1000 / ours);
	pmutrace_sampler_free(sampler);
}

int main(void)
{
	compare("one ring:", "page-faults:u", 1);
	compare("one ring, two events:", "page-faults:u,minor-faults:u", 1);
	compare("two rings, merged:", "page-faults:u", 2);
	return 0;
}
