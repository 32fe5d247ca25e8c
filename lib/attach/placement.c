// SPDX-License-Identifier: MIT
#include "attach/placement.h"

#include "sys/topology.h"

/*
 * A PMU outside the cores lists one CPU for each of its units, be that a socket, a cache or a
 * core. A list of CPUs gets the units that its CPUs are in, through whichever CPU reads them.
 */
static int choose_units(const struct pt_attach *attach, const struct pt_cpuset *units,
			const struct pt_cpuset *offered, struct pt_cpuset *chosen,
			struct pmutrace_error **err)
{
	if (!attach->target->cpus) {
		*chosen = *units;
		return 0;
	}
	pt_cpuset_for_each (cpu, offered)
		PT_TRY(pt_cpu_nearest(attach->ctx, cpu, units, chosen, err));
	return 0;
}

static int keep_one_for_each_die(const struct pt_attach *attach, struct pt_cpuset *chosen,
				 struct pmutrace_error **err)
{
	PT_AUTO_MAP struct pt_map dies = { 0 };
	struct pt_cpuset kept = { 0 };

	pt_cpuset_for_each (cpu, chosen) {
		struct pt_cpu_position at = pt_cpu_locate(attach->ctx, cpu);
		uint64_t die = (uint64_t)at.socket << 32 | (uint32_t)at.die;

		if (pt_map_get(&dies, die) == PT_NONE)
			pt_cpuset_add(&kept, cpu);
		if (!pt_map_set(&dies, die, 0))
			return pt_no_memory(err);
	}
	*chosen = kept;
	return 0;
}

int pt_choose_cpus(const struct pt_attach *attach, const struct pt_attach_event *leader,
		   const struct pt_place *subject, const struct pt_cpuset *offered,
		   struct pt_cpuset *chosen, struct pmutrace_error **err)
{
	bool every_task = subject->pid < 0;

	if (!offered && (!leader->each_cpu || !leader->cpus))
		return 1;
	*chosen = (struct pt_cpuset){ 0 };
	/* A CPU that comes online belongs to units and dies that are counted already. */
	if (attach->late && leader->marks & (PT_MARK_UNCORE | PT_MARK_PER_PKG))
		return 0;
	if (leader->marks & PT_MARK_UNCORE && leader->cpus && every_task)
		return choose_units(attach, leader->cpus, offered, chosen, err);
	*chosen = offered ? *offered : *leader->cpus;
	/* A core type's list lacks the CPUs that were offline, so for those the kernel decides. */
	if (leader->cpus && !(leader->marks & PT_MARK_UNCORE) &&
	    (!attach->late || leader->marks & PT_MARK_CHOSEN_CPUS))
		pt_cpuset_intersect(chosen, leader->cpus);
	return every_task && leader->marks & PT_MARK_PER_PKG ?
		       keep_one_for_each_die(attach, chosen, err) :
		       0;
}
