// SPDX-License-Identifier: MIT
/*
 * A task's event that counts on only some CPUs stays enabled while the task is on the others, which
 * looks like multiplexing. So such a cell's enabled time is its running time, plus the time that it
 * is shown here to have missed.
 */
#include "counter/groups.h"

/* Groups are switched and read one after another. A shortfall below this comes from that. */
#define SKEW_NS 50000

static bool is_counted(const struct pmutrace_counters *counters, const struct pt_event_attr *attr)
{
	return attr->event != PT_NONE && !counters->states[attr->event].refusal;
}

/* Whether each hybrid event has an attr for every core type, so that their times add up. */
static int covers_all(struct pmutrace_counters *counters, bool *covers, struct pmutrace_error **err)
{
	struct pt_cpuset online;

	PT_TRY(pt_cpuset_read(counters->ctx, "online", &online, err));
	pt_vec_for_each (attr, &counters->events->attrs) {
		if (!(attr->marks & PT_MARK_HYBRID) || !attr->cpus || !is_counted(counters, attr))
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

/* Where tasks are followed with no CPU, a witness is on each CPU that a roaming event counts on. */
static int place_on_core_types(struct pt_attach *attach, struct pt_attach_event *witness,
			       struct pmutrace_error **err)
{
	struct pt_cpuset *cpus = pt_arena_alloc(&attach->arena, sizeof(*cpus));

	if (!cpus)
		return pt_no_memory(err);
	pt_vec_for_each (attr, &attach->asked->attrs)
		if ((attr->marks & PT_ROAMING_MARKS) && attr->cpus)
			pt_cpuset_for_each (cpu, attr->cpus)
				pt_cpuset_add(cpus, cpu);
	witness->cpus = cpus;
	witness->each_cpu = true;
	return 0;
}

int pt_witness_plan(struct pmutrace_counters *counters, struct pmutrace_error **err)
{
	static const struct pt_attr dummy = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	struct pt_attach *attach = &counters->attach;
	bool by_cpu = counters->target->cpus || counters->flags & PMUTRACE_COUNTERS_PER_CPU;
	bool needed = false, chosen = false, covers = false;

	pt_vec_for_each (attr, &counters->events->attrs) {
		if (!is_counted(counters, attr) || attr->marks & PT_MARK_SOFTWARE)
			continue;
		needed |= by_cpu || attr->marks & PT_ROAMING_MARKS;
		chosen |= !!(attr->marks & PT_MARK_CHOSEN_CPUS);
	}
	needed &= pt_target_has_tasks(counters->target);
	if (needed && !by_cpu && !chosen)
		PT_TRY(covers_all(counters, &covers, err));
	needed &= !covers;
	if (attach->events.count > counters->events->attrs.count) {
		attach->events.items[attach->events.count - 1].skipped = !needed;
		return 0;
	}
	if (!needed)
		return 0;

	struct pt_attach_event *witness =
		pt_attach_add_helper(attach, "the event that times each CPU", &dummy);

	if (!witness)
		return pt_no_memory(err);
	return by_cpu ? 0 : place_on_core_types(attach, witness, err);
}

int pt_witnesses_link(struct pt_groups *groups, struct pmutrace_error **err)
{
	PT_AUTOFREE struct {
		uint32_t end, count;
	} *ranges = calloc(groups->table->sites.count, sizeof(*ranges));

	if (!ranges)
		return pt_no_memory(err);
	pt_vec_for_each (group, &groups->groups) {
		if (!group->is_witness)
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
	struct pt_cell *cells = groups->table->cells.items;
	const struct pt_cpuset *cpus =
		pt_counters_attr(groups->counters, cells[group->first].attr)->cpus;
	uint64_t due = 0;

	for (uint32_t i = 0; i < group->witnesses; i++) {
		const struct pt_group *witness = &groups->groups.items[group->witness + i];

		if (group->place.cpu >= 0 ? group->place.cpu == witness->place.cpu :
					    pt_cpuset_has(cpus, witness->place.cpu))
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
	} else if (!groups->attach->cpus) {
		pt_vec_for_each (site, &groups->table->sites)
			settle_by_sum(groups, site);
	}
}
