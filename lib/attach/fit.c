// SPDX-License-Identifier: MIT
/*
 * The kernel's check of a new group overlooks the counters that others hold for good, such as the
 * NMI watchdog's, and on arm64 also a leader that is disabled. So a pinned copy of the group is
 * enabled for a moment: if that does not get its counters at once, it reads as nothing.
 */
#include "attach/fit.h"

#include <sys/ioctl.h>

#include "attach/group.h"

struct probe {
	const struct pt_attach *attach;
	const struct pt_attach_group *group;
	int *fds; /* with room for one more than the members */
	uint32_t count;
};

static int add(struct probe *probe, struct pt_attr attr, const struct pt_place *place)
{
	attr.pinned = !probe->count;
	attr.disabled = attr.inherit = attr.enable_on_exec = attr.exclusive = 0;
	attr.freq = attr.precise_ip = 0;
	attr.sample_period = attr.sample_type = attr.branch_sample_type = attr.read_format = 0;

	int fd = pt_perf_open(probe->attach->ctx, &attr, place, probe->count ? *probe->fds : -1);

	if (fd >= 0)
		probe->fds[probe->count++] = fd;
	return PT_MIN(fd, 0);
}

static int add_members(struct probe *probe, const struct pt_place *place)
{
	while (probe->count < probe->group->count)
		PT_TRY(add(probe, pt_attach_group_attr(probe->attach, probe->group, probe->count),
			   place));
	return 0;
}

static bool runs(const struct probe *probe)
{
	const struct pt_kernel *kernel = probe->attach->kernel;
	uint64_t words[3];

	return kernel->ioctl(*probe->fds, PERF_EVENT_IOC_ENABLE, 0) ||
	       kernel->read(*probe->fds, words, sizeof(words));
}

/*
 * A copy on this thread never runs if the thread is on another core type. The kernel's own check
 * still holds, so add to the copy what the watchdog takes: a cycles event of the same type.
 */
static bool fits_beside_watchdog(struct probe *probe, const struct pt_place *place)
{
	struct pt_attr cycles = pt_attach_group_attr(probe->attach, probe->group, 0);
	bool generic = cycles.type == PERF_TYPE_HARDWARE || cycles.type == PERF_TYPE_HW_CACHE;
	uint64_t pmu = generic ? cycles.config >> PT_PMU_TYPE_SHIFT : cycles.type;

	if (!pt_sysctl(probe->attach->ctx, "nmi_watchdog", 0))
		return true;
	cycles.type = PERF_TYPE_HARDWARE;
	cycles.config = pmu << PT_PMU_TYPE_SHIFT | PERF_COUNT_HW_CPU_CYCLES;
	cycles.config1 = cycles.config2 = cycles.config3 = cycles.config4 = 0;
	return add(probe, cycles, place) != -EINVAL;
}

static uint32_t find_room(struct probe *probe)
{
	const struct pt_attach_group *group = probe->group;
	const struct pt_attach_event *leader = pt_attach_member(probe->attach, group, 0);
	const struct pt_place self = { .cpu = -1 };
	struct pt_place whole = { .pid = -1, .cpu = group->place.cpu };
	bool on_task = pt_place_is_task(&group->place);
	bool hybrid = leader->marks & PT_MARK_HYBRID && leader->cpus;
	int rc = 0;

	if (hybrid && whole.cpu < 0)
		whole.cpu = pt_cpuset_next(leader->cpus, -1);
	if (!on_task || hybrid)
		rc = add_members(probe, &whole);

	bool on_self = on_task && !probe->count;

	if (on_self)
		rc = add_members(probe, &self);
	if (rc)
		return rc == -EINVAL && probe->count ? probe->count : group->count;
	if (runs(probe) && (!on_self || !hybrid || fits_beside_watchdog(probe, &self)))
		return group->count;
	return group->count - 1;
}

int pt_attach_group_room(const struct pt_attach *attach, const struct pt_attach_group *group,
			 struct pmutrace_error **err)
{
	PT_AUTOFREE int *fds = calloc(group->count + 1, sizeof(*fds));
	struct probe probe = { attach, group, fds };

	if (!fds)
		return pt_no_memory(err);

	uint32_t room = find_room(&probe);

	while (probe.count)
		attach->kernel->close(fds[--probe.count]);
	return (int)room;
}
