// SPDX-License-Identifier: MIT
/* What happens at a bad moment: a fork while a filter is attached, and a ring that is full. */
#include <pmutrace/filter.h>
#include <sched.h>

#include "actor.h"
#include "machine.h"
#include "sampler/sampler.h"
#include "sampling.h"
#include "sys/kernel.h"

#define PAGES 2000

static struct region region;
static struct worker child;

/* Fork once, right after the first event that samples has been opened. */
static int open_and_fork(struct pt_attr *attr, int pid, int cpu, int group, unsigned long flags)
{
	int fd = pt_real_kernel.open(attr, pid, cpu, group, flags);

	if (fd >= 0 && attr->inherit && attr->sample_period && cpu == sched_getcpu() && !child.pid)
		child = worker_new(0, touch_all, region);
	return fd;
}

TEST(child_that_is_forked_before_the_filter_is_attached_is_not_sampled_without_it)
{
	struct pmutrace_context *ctx = test_machine_context("/sys", NULL);
	struct pt_kernel kernel = pt_real_kernel;
	struct pmutrace_events *events;
	struct pmutrace_filter *filter;
	struct pmutrace_sampler *sampler;
	struct drained all = { 0 };

	test_need_bpf();
	move_to_cpu(0);
	region = region_new(PAGES);
	kernel.open = open_and_fork;
	ctx->kernel = &kernel;
	ck_ok(pmutrace_events_resolve(ctx, "page-faults:u", NULL, &events, &test_error));
	ck_ok(pmutrace_filter_new(ctx, "comm == nobody", NULL, &filter, &test_error));

	struct pmutrace_target *target = TARGET_OF(.flags = PMUTRACE_TARGET_CHILDREN);

	ck_ok(pmutrace_sampler_open(
		events, SAMPLER_OPTIONS(.target = target, .filter = filter, .period = 1), &sampler,
		&test_error));
	ck_ok(pmutrace_sampler_start(sampler, &test_error));
	ck_assert_int_gt(child.pid, 0);
	/* The two may have traded their events, so either can be the one without the program. */
	touch_all(region);
	worker_go(child);
	worker_wait(child);
	ck_assert_uint_eq(sampling_finish(sampler, &all).samples, 0);
	drained_free(&all);
	pmutrace_target_free(target);
	pmutrace_filter_free(filter);
	pmutrace_events_free(events);
	pmutrace_context_free(ctx);
}

TEST(full_ring_is_announced_before_the_kernel_tells_of_its_loss)
{
	struct drained all = { 0 };

	move_to_cpu(0);
	region = region_new(PAGES);

	struct pmutrace_sampler *sampler =
		sampling_start("page-faults:u", SAMPLER_OPTIONS(.period = 1, .ring_size = 4096));

	sampler->reader.announces_gaps = true;
	region_touch(region, 0, PAGES);

	uint64_t touched = sampling_now();

	ck_ok(pmutrace_sampler_stop(sampler, &test_error));
	while (!sampler->reader.coming_losses.count)
		ck_assert_uint_gt(drain_once(&sampler->reader, 256, 0, &all), 0);
	ck_assert_uint_eq(all.of_type[PMUTRACE_RECORD_LOST], 0);
	ck_assert_uint_eq(sampler->reader.coming_losses.items->from, all.latest);
	ck_assert_uint_ge(sampler->reader.coming_losses.items->until, touched);
	drained_free(&all);
	pmutrace_sampler_free(sampler);
}
