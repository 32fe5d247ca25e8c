// SPDX-License-Identifier: MIT
/* Samplers on stand-ins for an old kernel, a failing one and a hybrid machine. */

#include "machine.h"
#include "sampler/sampler.h"
#include "sampling.h"

static struct pt_kernel kernel;

static struct pmutrace_events *resolve(const char *sysfs, const char *names)
{
	struct pmutrace_context *ctx = test_machine_context(sysfs, NULL);
	struct pmutrace_events *events;

	pmutrace_sampler_free(sampling_start("dummy:u", NULL));
	kernel = pt_real_kernel;
	ctx->kernel = &kernel;
	ck_ok(pmutrace_events_resolve(ctx, names, NULL, &events, &test_error));
	pmutrace_context_free(ctx);
	return events;
}

static int open_as_linux_5_10(struct pt_attr *attr, int pid, int cpu, int group,
			      unsigned long flags)
{
	if (attr->build_id || attr->read_format & PT_FORMAT_LOST)
		return -EINVAL;
	return pt_real_kernel.open(attr, pid, cpu, group, flags);
}

TEST(an_old_kernel_gives_samples_without_build_ids_and_counts_of_losses)
{
	PT_AUTO_EVENTS struct pmutrace_events *events =
		resolve("/sys", "{page-faults,major-faults}:u");
	struct region region = region_new(100);
	struct pmutrace_sampler *sampler;
	struct drained all = { 0 };

	kernel.open = open_as_linux_5_10;
	ck_ok(pmutrace_sampler_open(
		events,
		SAMPLER_OPTIONS(.flags = PMUTRACE_SAMPLER_ADDRESS | PMUTRACE_SAMPLER_SIDE_BAND,
				.period = 1),
		&sampler, &test_error));
	ck_ok(pmutrace_sampler_start(sampler, &test_error));
	touch_all(region);
	sampling_finish(sampler, &all);
	ck_assert_uint_eq(drained_in(&all, region, 0), 100);
	drained_free(&all);
}

static int calls_left, mapped;

static int failing_open(struct pt_attr *attr, int pid, int cpu, int group, unsigned long flags)
{
	return calls_left-- ? pt_real_kernel.open(attr, pid, cpu, group, flags) : -EIO;
}

static ssize_t failing_read(int fd, void *buffer, size_t size)
{
	return calls_left-- ? pt_real_kernel.read(fd, buffer, size) : -EIO;
}

static int failing_ioctl(int fd, unsigned long request, unsigned long argument)
{
	return calls_left-- ? pt_real_kernel.ioctl(fd, request, argument) : -EIO;
}

static int failing_map(int fd, size_t size, int protection, void **address)
{
	int rc = calls_left-- ? pt_real_kernel.map(fd, size, protection, address) : -EIO;

	mapped += !rc;
	return rc;
}

static void counting_unmap(void *address, size_t size)
{
	mapped--;
	pt_real_kernel.unmap(address, size);
}

TEST(a_failure_of_any_call_is_reported_and_leaves_nothing_behind)
{
	PT_AUTO_EVENTS struct pmutrace_events *events = resolve("/sys", "{dummy,dummy}:u");
	uint32_t flags = PMUTRACE_SAMPLER_SIDE_BAND | PMUTRACE_SAMPLER_PER_THREAD;
	int fds = test_count_fds(), failures = 0;

	kernel.open = failing_open;
	kernel.read = failing_read;
	kernel.ioctl = failing_ioctl;
	kernel.map = failing_map;
	kernel.unmap = counting_unmap;
	for (;; failures++) {
		PT_AUTO_ERROR struct pmutrace_error *error = NULL;
		struct pmutrace_sampler *sampler = NULL;
		struct pmutrace_sampler_totals totals;

		calls_left = failures;

		int rc = pmutrace_sampler_open(events, SAMPLER_OPTIONS(.flags = flags), &sampler,
					       &error);

		rc = rc ?: pmutrace_sampler_start(sampler, &error);
		rc = rc ?: pmutrace_sampler_stop(sampler, &error);
		rc = rc ?: pmutrace_sampler_totals(sampler, &totals, sizeof(totals), &error);
		ck_assert_int_eq(rc != 0, calls_left < 0);
		pmutrace_sampler_free(sampler);
		ck_assert(!mapped && test_count_fds() == fds);
		if (!rc)
			break;
		ck_assert_int_eq(pmutrace_error_errno(error), EIO);
	}
	ck_assert_int_ge(failures, 16);
}

/* For each CPU, the PMU and the precision of the hardware event that was opened on it. */
static char pmus[9], precisions[9];

static int open_as_hybrid(struct pt_attr *attr, int pid, int cpu, int group, unsigned long flags)
{
	struct pt_attr dummy = { PERF_TYPE_SOFTWARE, sizeof(dummy), PERF_COUNT_SW_DUMMY,
				 .exclude_kernel = 1 };
	unsigned int pmu = attr->config >> PT_PMU_TYPE_SHIFT;

	if (attr->precise_ip > (pmu == 4 ? 2 : 1))
		return -EOPNOTSUPP;
	pmus[cpu] = pmus[cpu] ? '!' : '0' + pmu;
	precisions[cpu] = '0' + attr->precise_ip;
	return pt_real_kernel.open(&dummy, 0, -1, -1, flags);
}

TEST(each_core_type_is_sampled_on_its_cpus_as_precisely_as_it_can_be)
{
	const char *sysfs = test_machine("hybrid");
	PT_AUTO_EVENTS struct pmutrace_events *events = resolve(sysfs, "cycles:P");
	PT_AUTO_EVENTS struct pmutrace_events *atom = resolve(sysfs, "cpu_atom/cycles/");
	struct pmutrace_target_options big = { .size = sizeof(big), .cpus = "0-1" };
	PT_AUTO_TARGET struct pmutrace_target *target = NULL;
	struct pmutrace_sampler *sampler;

	kernel.open = open_as_hybrid;
	ck_ok(pmutrace_sampler_open(events, SAMPLER_OPTIONS(.ring_size = 1), &sampler,
				    &test_error));
	ck_assert_str_eq(pmus, "44448888");
	ck_assert_str_eq(precisions, "22221111");
	pmutrace_sampler_free(sampler);

	ck_ok(pmutrace_target_new(events->ctx, &big, &target, &test_error));
	ck_ok(pmutrace_sampler_open(events, SAMPLER_OPTIONS(.target = target, .ring_size = 1),
				    &sampler, &test_error));
	pmutrace_sampler_free(sampler);
	ck_fails(pmutrace_sampler_open(atom, SAMPLER_OPTIONS(.target = target), &sampler,
				       &test_error),
		 PMUTRACE_E_NOT_FOUND, "only on CPUs 4-7");
}
