// SPDX-License-Identifier: MIT
/*
 * A task's event that counts on only some CPUs stays enabled while the task is on the others, which
 * looks like multiplexing. So such a cell's enabled time is its running time, plus the time that it
 * is shown here to have missed.
 */
#include "counter/groups.h"

/* Groups are switched and read one after another. A shortfall below this comes from that. */
#define SKEW_NS 50000

/* Whether each hybrid event has an attr for every core type, so that their times add up. */
static int covers_all(struct pt_groups *groups, bool *covers, struct pmutrace_error **err)
{
	struct pmutrace_counters *counters = groups->counters;
	struct pt_cpuset online;

	PT_TRY(pt_cpuset_read(counters->ctx, "online", &online, err));
	pt_vec_for_each (index, &groups->attrs) {
		const struct pt_event_attr *attr = pt_counters_attr(counters, *index);

		if (!(attr->marks & PT_MARK_HYBRID) || !attr->cpus || attr->event == PT_NONE)
			continue;

		struct pt_cpuset own = *attr->cpus;

		pt_cpuset_intersect(&own, &online);
		counters->sums[attr->event].sources += pt_cpuset_count(&own);
	}
	*covers = true;
	for (size_t i = 0; i < counters->events->events.count; i++) {
		uint32_t cpus = counters->sums[i].sources;

		*covers &= !cpus || cpus == pt_cpuset_count(&online);
		counters->sums[i].sources = 0;
	}
	return 0;
}

int pt_witnesses_needed(struct pt_groups *groups, bool *needed, struct pmutrace_error **err)
{
	bool covers = false;

	*needed = groups->counters->target->kind == PT_TARGET_CGROUP && groups->groups.count;
	pt_vec_for_each (group, &groups->groups)
		*needed |= group->roams && !group->software;
	if (*needed && !groups->cpus)
		PT_TRY(covers_all(groups, &covers, err));
	*needed &= !covers;
	return 0;
}

int pt_witnesses_add(struct pt_groups *groups, uint32_t site, struct pmutrace_error **err)
{
	int own = groups->table->sites.items[site].place.cpu;
	struct pt_cpuset cpus = { 0 };

	if (own >= 0)
		pt_cpuset_add(&cpus, own);
	for (size_t i = 0; own < 0 && i < groups->parts.count; i++) {
		const struct pt_event_attr *attr = pt_part_attr(groups, &groups->parts.items[i], 0);

		if ((attr->marks & PT_MARK_HYBRID) && attr->cpus)
			pt_cpuset_for_each (cpu, attr->cpus)
				pt_cpuset_add(&cpus, cpu);
	}
	pt_cpuset_for_each (cpu, &cpus)
		if (!pt_group_add(groups, PT_NONE, site, cpu))
			return pt_no_memory(err);
	return 0;
}

int pt_witnesses_link(struct pt_groups *groups, struct pmutrace_error **err)
{
	PT_AUTOFREE struct {
		uint32_t end, count;
	} *ranges = calloc(groups->table->sites.count, sizeof(*ranges));

	if (!ranges)
		return pt_no_memory(err);
	pt_vec_for_each (group, &groups->groups) {
		if (group->part != PT_NONE)
			continue;
		ranges[group->site].end = group - groups->groups.items + 1;
		ranges[group->site].count++;
	}
	pt_vec_for_each (group, &groups->groups) {
		group->witnesses = ranges[group->site].count;
		group->witness = ranges[group->site].end - group->witnesses;
	}
	return 0;
}

/* How much more than is already on record was missed. */
static uint64_t shortfall(uint64_t due_ns, const struct pt_reading *now)
{
	uint64_t missed = due_ns - PT_MIN(due_ns, now->enabled_ns);
	bool only_skew = missed < SKEW_NS && now->running_ns && now->running_ns == now->enabled_ns;

	return only_skew ? 0 : missed;
}

static void settle_by_witness(struct pt_groups *groups, const struct pt_group *group)
{
	const struct pt_cpuset *cpus =
		pt_part_attr(groups, &groups->parts.items[group->part], 0)->cpus;
	struct pt_cell *cells = groups->table->cells.items;
	uint64_t due = 0;

	for (uint32_t i = 0; i < group->witnesses; i++) {
		const struct pt_group *witness = &groups->groups.items[group->witness + i];

		if (group->place.cpu >= 0 || pt_cpuset_has(cpus, witness->place.cpu))
			due += cells[witness->first].history.now.running_ns;
	}
	for (uint32_t i = 0; i < group->count; i++) {
		struct pt_reading *now = &cells[group->first + i].history.now;

		now->enabled_ns += shortfall(due, now);
	}
}

static struct pt_sum *hybrid_sum(const struct pt_groups *groups, const struct pt_cell *cell)
{
	const struct pt_event_attr *attr = pt_counters_attr(groups->counters, cell->attr);

	return (attr->marks & PT_MARK_HYBRID) && attr->event != PT_NONE ?
		       &groups->counters->sums[attr->event] :
		       NULL;
}

/* What an event's core types missed between them is shared out by how long each ran. */
static void settle_by_sum(struct pt_groups *groups, const struct pt_site *site)
{
	struct pt_cell *cells = groups->table->cells.items;
	struct pt_sum *sum;

	for (uint32_t i = site->cells; i != PT_NONE; i = cells[i].next) {
		uint64_t due = groups->members.items[i].kernel_enabled_ns;

		sum = hybrid_sum(groups, &cells[i]);
		if (!sum)
			continue;
		sum->estimate = sum->sources++ ? PT_MIN(sum->estimate, due) : due;
		sum->reading.enabled_ns += cells[i].history.now.enabled_ns;
		sum->reading.running_ns += cells[i].history.now.running_ns;
	}
	for (uint32_t i = site->cells; i != PT_NONE; i = cells[i].next) {
		struct pt_reading *now = &cells[i].history.now;

		sum = hybrid_sum(groups, &cells[i]);
		if (!sum)
			continue;

		uint64_t missed = shortfall(sum->estimate, &sum->reading);

		now->enabled_ns += sum->reading.running_ns ? pt_mul_div(missed, now->running_ns,
									sum->reading.running_ns) :
							     missed / sum->sources;
	}
	memset(groups->counters->sums, 0, groups->counters->events->events.count * sizeof(*sum));
}

void pt_roaming_settle(struct pt_groups *groups)
{
	if (groups->witnessed) {
		pt_vec_for_each (group, &groups->groups)
			if (group->roams && !group->software)
				settle_by_witness(groups, group);
	} else if (!groups->cpus) {
		pt_vec_for_each (site, &groups->table->sites)
			settle_by_sum(groups, site);
	}
}
