// SPDX-License-Identifier: MIT
#include "fake_kernel.h"

#include <time.h>

#define FIRST_FD 5000
#define TYPE_CORE 4
#define TYPE_ATOM 8
#define TYPE_MSR 10
#define SLOTS 0x400

#define for_each_event(e)                                                                   \
	for (struct fake_event * (e) = fake.events; (e) < fake.events + fake.opened; (e)++) \
		if ((e)->open)

struct fake_kernel fake;
static const char *root;
static bool hybrid, no_pmu;
static uint64_t online = 0xff;

static struct fake_event *event_of(int fd)
{
	if (fd < FIRST_FD || fd >= FIRST_FD + fake.opened || !fake.events[fd - FIRST_FD].open)
		ck_abort_msg("descriptor %d is not open", fd);
	return &fake.events[fd - FIRST_FD];
}

/* The type of the hardware PMU that counts it, or 0. */
static uint32_t pmu_of(const struct pt_attr *attr)
{
	if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
		return attr->config >> PT_PMU_TYPE_SHIFT ?: TYPE_CORE;
	return attr->type == TYPE_CORE ||
			       (attr->type > PERF_TYPE_BREAKPOINT && attr->type != TYPE_MSR) ?
		       attr->type :
		       0;
}

static bool is_topdown(const struct pt_attr *attr)
{
	return attr->type == TYPE_CORE && (attr->config & 0xf8ff) == 0x8000;
}

static bool takes_counter(const struct pt_attr *attr)
{
	return pmu_of(attr) && !is_topdown(attr) && attr->config != SLOTS;
}

static int group_needs(const struct fake_event *leader, uint32_t *pmu)
{
	int needs = 0;

	*pmu = 0;
	for_each_event(e) if (e->leader == leader)
	{
		needs += takes_counter(&e->attr);
		*pmu = pmu_of(&e->attr) ?: *pmu;
	}
	return needs;
}

static bool counts_on(uint32_t pmu, int cpu)
{
	return !hybrid || !pmu || (pmu == TYPE_ATOM) == (cpu >= 4);
}

static int check(const struct pt_attr *attr, int pid, int cpu, const struct fake_event *leader)
{
	uint32_t pmu = pmu_of(attr), leaders = 0;
	int needs = leader ? group_needs(leader, &leaders) : 0;

	if (!fake.capabilities && (fake.paranoid > 2 || (fake.paranoid > 0 && pid < 0) ||
				   (fake.paranoid > 1 && !attr->exclude_kernel)))
		return EACCES;
	if (pid < 0 && !(online >> cpu & 1))
		return ENODEV;
	if (pmu && (no_pmu || (cpu >= 0 && !counts_on(pmu, cpu))))
		return ENOENT;
	if ((pmu > TYPE_MSR && pid >= 0) || (pmu && leaders && pmu != leaders) ||
	    (is_topdown(attr) && !(leader && leader->attr.config == SLOTS)) ||
	    (leader && attr->pinned) || needs + takes_counter(attr) > fake.counters)
		return EINVAL;
	return 0;
}

static int fake_open(struct pt_attr *attr, int pid, int cpu, int group, unsigned long flags)
{
	struct fake_event *leader = group < 0 ? NULL : event_of(group);
	int errnum = fake.refuse ? fake.refuse(attr, pid, cpu, group) : 0;

	if (errnum || !attr)
		return -(errnum ?: EFAULT);
	errnum = check(attr, pid, cpu, leader);
	if (errnum)
		return -errnum;
	if (fake.opened == FAKE_EVENTS || !(flags & PERF_FLAG_FD_CLOEXEC))
		ck_abort_msg("too many events, or one that is not close-on-exec");

	struct fake_event *e = &fake.events[fake.opened];

	*e =
		(struct fake_event){ *attr,	  pid,		cpu,
				     leader ?: e, .open = true, .on = !attr->disabled };
	fake.still_open++;
	return FIRST_FD + fake.opened++;
}

/* The times of a whole CPU's events pass with the real clock too, as the library expects. */
static void keep_time(struct fake_event *leader)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	uint64_t ns = now.tv_sec * 1000000000ULL + now.tv_nsec, passed = ns - leader->clock_ns;

	leader->clock_ns = ns;
	for_each_event(e) if (e->leader == leader && e->pid < 0 && leader->on && !e->frozen)
	{
		e->enabled_ns += passed;
		e->running_ns += passed;
	}
}

static ssize_t fake_read(int fd, void *buffer, size_t size)
{
	struct fake_event *event = event_of(fd);
	bool group = event->attr.read_format & PERF_FORMAT_GROUP;
	uint64_t words[3 + FAKE_EVENTS];
	size_t count = 1;

	fake.reads++;
	if (fake.failing_reads && fake.failing_reads--)
		return -fake.read_errno;
	if (event->failed)
		return 0;
	keep_time(event->leader);
	words[0] = group ? 0 : event->value;
	if (event->attr.read_format) {
		words[count++] = event->enabled_ns;
		words[count++] = event->running_ns;
	}
	for_each_event(e) if (group && e->leader == event->leader && (!e->frozen || e == e->leader))
	{
		words[0]++;
		words[count++] = e->value;
	}
	if (size < count * sizeof(*words))
		return -ENOSPC;
	memcpy(buffer, words, count * sizeof(*words));
	return count * sizeof(*words);
}

static int fake_ioctl(int fd, unsigned long request, unsigned long argument)
{
	struct fake_event *event = event_of(fd);
	uint32_t pmu;

	keep_time(event->leader);
	event->on = request == PERF_EVENT_IOC_ENABLE;

	int needs = group_needs(event, &pmu);

	/* The caller is on CPU 0, so its own group for another core type is not even tried. */
	if (event->on && (event->pid || counts_on(pmu, 0)))
		event->failed = event->attr.pinned && needs > fake.counters - fake.held;
	return 0;
}

static void fake_close(int fd)
{
	event_of(fd)->open = false;
	fake.still_open--;
}

static int fake_map(int fd, size_t size, int protection, void **address)
{
	*address = &event_of(fd)->page;
	fake.mapped++;
	return 0;
}

static void fake_unmap(void *address, size_t size)
{
	fake.mapped--;
}

static uint64_t fake_counter(uint32_t index)
{
	return fake.rdpmc(index);
}

static uint64_t fake_cycles(void)
{
	return fake.tsc;
}

static int fake_sysctl(const char *name, int64_t *value)
{
	bool watchdog = !strcmp(name, "nmi_watchdog");

	*value = watchdog ? fake.held : fake.paranoid;
	return watchdog || !strcmp(name, "perf_event_paranoid") ? 0 : -ENOENT;
}

static uint64_t fake_capabilities(void)
{
	return fake.capabilities;
}

struct pmutrace_context *fake_context(const char *machine)
{
	static const struct pt_kernel kernel = {
		fake_open,  fake_read,	  fake_ioctl,  fake_close,  fake_map,
		fake_unmap, fake_counter, fake_cycles, fake_sysctl, fake_capabilities,
	};

	root = test_machine(machine);
	hybrid = !strcmp(machine, "hybrid");
	no_pmu = !strcmp(machine, "virtual");
	fake.counters = 4;
	fake.share = 100;
	fake.paranoid = 2;
	fake.capabilities = UINT64_MAX;

	struct pmutrace_context *context = test_machine_context(root, "GenuineIntel-6-55-4");

	context->kernel = &kernel;
	return context;
}

void fake_run(int cpu, uint64_t ns)
{
	for_each_event(e)
	{
		uint32_t pmu;
		int needs = group_needs(e->leader, &pmu);
		bool here = (e->cpu < 0 || e->cpu == cpu) && counts_on(pmu, cpu);
		uint64_t ran = pmu ? ns * fake.share / 100 : ns;

		if (!e->leader->on || e->leader->failed || e->frozen || (e->pid < 0 && !here))
			continue;
		e->enabled_ns += ns;
		if (here && needs <= fake.counters - fake.held) {
			e->running_ns += ran;
			e->value += ran;
		}
	}
}

void fake_online(const char *list)
{
	test_write_text(test_format("%s/devices/system/cpu/online", root), list);
	online = 0;
	for (char *at = (char *)list; *at; at += *at == ',') {
		long first = strtol(at, &at, 10),
		     last = *at == '-' ? strtol(at + 1, &at, 10) : first;

		while (first <= last)
			online |= 1ULL << first++;
	}
	for_each_event(e) if (e->pid < 0 && !(online >> e->cpu & 1))
	{
		keep_time(e->leader);
		e->frozen = true;
	}
}
