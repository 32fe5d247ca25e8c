// SPDX-License-Identifier: MIT
/* The groups count whole CPUs, and bpf/count.c credits each stretch to the task that ran in it. */
#include "counter/shares.h"

#include <sched.h>

#include "counter/groups.h"
#include "counter/owners.h"
#include "counter/reasons.h"
#include "bpf/sums.h"
#include "attach/user.h"

/* How often, and for how long, a read sleeps to see whether context switches reach the program. */
#define HOOK_TRIES 4
#define HOOK_SLEEP_NS 50000

/* What was last seen of one of the groups' members. */
struct link {
	uint64_t earlier_ns; /* changes when it is reopened, unless it had never run */
	uint64_t gaps;
};

struct shares {
	struct pmutrace_counters *counters;
	struct pt_groups groups;
	struct pt_cells whole; /* what the groups counted for all tasks */
	struct pt_owners owners; /* used only if there are keys */
	struct pt_bpf bpf;
	struct pt_sums table;
	int events; /* the map that the programs read counters from */
	int program; /* settles the CPU that it runs on */
	uint32_t width; /* attrs */
	PT_VEC(struct link) links;
	uint32_t reopenings;
	bool value_only; /* the programs cannot read the events' times */
	bool hook_works; /* a context switch has been seen */
};

static struct pt_bpf_count *count_at(const struct shares *s, int cpu, uint32_t attr)
{
	return (struct pt_bpf_count *)pt_sums_cpu(&s->table, cpu)->values + attr;
}

static int cpu_of(const struct shares *s, const struct pt_cell *cell)
{
	return s->whole.sites.items[cell->site].place.cpu;
}

static int settle_cpu(const struct shares *s, int cpu, struct pmutrace_error **err)
{
	uint32_t unused;
	int rc = pt_bpf_run(s->program, cpu, 0, &unused);

	/* An offline CPU was settled by its last switch. */
	return rc < 0 && rc != -ENXIO ? pt_bpf_fail(err, -rc, "collect a CPU's counts") : 0;
}

static int settle(const struct shares *s, struct pmutrace_error **err)
{
	pt_vec_for_each (site, &s->whole.sites)
		PT_TRY(settle_cpu(s, site->place.cpu, err));
	return 0;
}

static void switch_programs(struct shares *s, bool on)
{
	pt_vec_for_each (site, &s->whole.sites) {
		if ((uint32_t)site->place.cpu >= s->table.cpu_count)
			continue;

		struct pt_bpf_cpu *cpu = pt_sums_cpu(&s->table, site->place.cpu);

		if (!cpu->on)
			cpu->task = 0;
		for (uint32_t i = 0; s->value_only && !cpu->on && i < s->width; i++)
			count_at(s, site->place.cpu, i)->last[PT_BPF_ENABLED] = 0;
		__atomic_store_n(&cpu->on, on, __ATOMIC_RELEASE);
	}
}

static bool is_software(const struct pt_event_attr *attr, uint64_t config)
{
	return attr->attr.type == PERF_TYPE_SOFTWARE && attr->attr.config == config;
}

static int link_member(struct shares *s, size_t index, struct pmutrace_error **err)
{
	const struct pt_member *member = &s->groups.members.items[index];
	const struct pt_cell *cell = &s->whole.cells.items[index];
	struct link *link = &s->links.items[index];
	int cpu = cpu_of(s, cell), fd = s->counters->attach.fds.items[index].fd;
	uint32_t slot = cpu * s->width + cell->attr;

	if ((uint32_t)cpu >= s->table.cpu_count)
		return pt_fail(err, PMUTRACE_E_INVALID, "sysfs has CPU %d online, but not possible",
			       cpu);
	if (fd < 0)
		return 0;
	count_at(s, cpu, cell->attr)->counts_switches = is_software(
		pt_counters_attr(s->counters, cell->attr), PERF_COUNT_SW_CONTEXT_SWITCHES);
	if (link->earlier_ns != member->earlier.enabled_ns) {
		/* The new event starts from zero. Once the CPU has answered, it is done with the
		 * old. */
		PT_TRY(pt_bpf_set_fd(s->events, slot, -1, err));
		PT_TRY(settle_cpu(s, cpu, err));
		memset(count_at(s, cpu, cell->attr)->last, 0, sizeof(uint64_t[PT_BPF_READING]));
		link->earlier_ns = member->earlier.enabled_ns;
	}
	return pt_bpf_set_fd(s->events, slot, fd, err);
}

/* Show the programs the groups' descriptors, which hotplug replaces. */
static int link_members(struct shares *s, struct pmutrace_error **err)
{
	while (s->links.count < s->groups.members.count)
		if (!pt_vec_add(&s->links))
			return pt_no_memory(err);
	for (size_t i = 0; i < s->groups.members.count; i++)
		PT_TRY(link_member(s, i, err));
	s->reopenings = s->groups.reopenings;
	switch_programs(s, s->groups.on);
	return 0;
}

static int follow_groups(struct shares *s, struct pmutrace_error **err)
{
	bool same =
		s->reopenings == s->groups.reopenings && s->links.count == s->groups.members.count;

	return same ? 0 : link_members(s, err);
}

static int refuse_ownerless(struct pmutrace_counters *counters, struct pmutrace_error **err)
{
	pt_vec_for_each (attr, &counters->events->attrs) {
		PT_AUTO_ERROR struct pmutrace_error *why = NULL;

		bool wide = attr->marks & (PT_MARK_UNCORE | PT_MARK_PER_PKG | PT_MARK_SNAPSHOT);
		bool between = counters->target->kind == PT_TARGET_CGROUP &&
			       is_software(attr, PT_COUNT_SW_CGROUP_SWITCHES);

		if ((!wide && !between) || attr->event == PT_NONE)
			continue;
		pt_error_set(&why, PMUTRACE_E_UNSUPPORTED, 0, -1,
			     "%s %s, so it belongs to no user, process or cgroup",
			     counters->events->events.items[attr->event].name,
			     wide ? "counts for more than one CPU" :
				    "is counted after its task has left");
		PT_TRY(pt_counters_refuse(counters, attr->event, &why, err));
	}
	return 0;
}

static int hook_programs(struct shares *s, struct pt_bpf_params *params,
			 struct pmutrace_error **err)
{
	if (s->counters->target->kind == PT_TARGET_USER)
		PT_TRY(pt_user_hook(&s->bpf, s->counters->ctx, params, err));
	s->program = pt_bpf_load_hook(&s->bpf, "sched_switch", &pt_bpf_count_switch, params, err);
	return PT_MIN(s->program, 0);
}

static int load_programs(struct shares *s, struct pmutrace_error **err)
{
	const struct pmutrace_target *target = s->counters->target;
	struct pt_bpf_params params = { 0 };

	PT_TRY(pt_sums_open(&s->table, s->counters->ctx, &s->bpf, &params, err));
	PT_TRY(s->events = pt_bpf_map(&s->bpf, BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int),
				      s->table.cpu_count * s->width, err));
	pt_bpf_param_map(&params, PT_P_EVENTS, s->events);
	params.values[PT_P_EVENT_COUNT] = s->width;
	params.values[PT_P_UID] = target->kind == PT_TARGET_USER ? target->uid : PT_BPF_ANY_USER;
	if (target->kind == PT_TARGET_CGROUP)
		PT_TRY(pt_bpf_confine(&s->bpf, target->cgroup_fd, &params, err));

	PT_AUTO_ERROR struct pmutrace_error *why = NULL;
	int rc = hook_programs(s, &params, &why);

	if (rc != PMUTRACE_E_UNSUPPORTED)
		return rc < 0 ? pt_error_move(err, &why) : 0;
	/* Some builds of Linux 6.12 refuse the helper that reads times. */
	s->value_only = true;
	params.values[PT_P_VALUE_ONLY] = 1;
	return hook_programs(s, &params, err);
}

static int shares_open(struct pmutrace_counters *counters, struct pmutrace_error **err)
{
	struct shares *s = counters->state = calloc(1, sizeof(*s));
	uint32_t flags = counters->flags, keys = 0;

	if (!s)
		return pt_no_memory(err);
	s->counters = counters;
	s->width = counters->events->attrs.count;
	if (flags & PMUTRACE_COUNTERS_PER_PROCESS) {
		keys |= PT_BPF_BY_PROCESS;
		counters->keys |= 1 << PMUTRACE_BY_PROCESS;
	}
	if (flags & PMUTRACE_COUNTERS_PER_CGROUP) {
		keys |= PT_BPF_BY_CGROUP;
		counters->keys |= 1 << PMUTRACE_BY_CGROUP;
	}
	if (!keys || flags & PMUTRACE_COUNTERS_PER_CPU) {
		keys |= keys ? PT_BPF_BY_CPU : 0;
		counters->keys |=
			1 << PMUTRACE_BY_CPU | 1 << PMUTRACE_BY_CORE | 1 << PMUTRACE_BY_SOCKET;
	}
	s->table = (struct pt_sums){
		.keys = keys,
		.max_rows = PT_SUMS_DEFAULT_ROWS,
		.width = s->width * PT_BPF_READING,
		.cpu_width = s->width * sizeof(struct pt_bpf_count) / sizeof(uint64_t),
	};
	if (pt_target_has_tasks(counters->target))
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "rows for each cgroup need CPUs, a user or a cgroup as the target");
	PT_TRY(pt_bpf_check(counters->ctx,
			    keys ? "counting by process or cgroup" : "counting a user", err));
	if (s->width > PT_BPF_MAX_COUNTED)
		return pt_fail(err, PMUTRACE_E_LIMIT,
			       "BPF can count at most %d events at once, not %u",
			       PT_BPF_MAX_COUNTED, s->width);
	PT_TRY(refuse_ownerless(counters, err));
	PT_TRY(pt_groups_open(&s->groups, counters, &s->whole, err));
	PT_TRY(pt_owners_open(&s->owners, counters, &s->table, &s->bpf, err));
	PT_TRY(load_programs(s, err));
	return link_members(s, err);
}

static bool has_fired(const struct shares *s)
{
	for (uint32_t cpu = 0; cpu < s->table.cpu_count; cpu++)
		if (__atomic_load_n(&pt_sums_cpu(&s->table, cpu)->fired, __ATOMIC_RELAXED))
			return true;
	return false;
}

/*
 * A kernel that takes the hook but never runs it would make every count look like an exact 0. If no
 * switch has been seen, this thread makes some by sleeping. That shows nothing unless it is on one
 * of the target's CPUs.
 */
static void check_hook(struct shares *s)
{
	for (int tries = 0; !s->hook_works && tries < HOOK_TRIES; tries++) {
		s->hook_works = has_fired(s);
		if (!s->hook_works && !pt_cpuset_has(s->counters->attach.cpus, sched_getcpu()))
			return;
		if (!s->hook_works)
			nanosleep(&(struct timespec){ .tv_nsec = HOOK_SLEEP_NS }, NULL);
	}
	if (!s->hook_works)
		pt_vec_for_each (group, &s->groups.groups)
			pt_group_add_gap(&s->groups, group);
}

static int shares_enable(struct pmutrace_counters *counters, bool on, struct pmutrace_error **err)
{
	struct shares *s = counters->state;

	if (on) {
		switch_programs(s, true);
		PT_TRY(pt_groups_enable(&s->groups, true, err));
		PT_TRY(follow_groups(s, err));
		return s->value_only ? settle(s, err) : 0;
	}

	if (s->groups.on)
		check_hook(s);
	/* BPF cannot read a pinned event once it is stopped. */
	settle(s, NULL);
	PT_TRY(pt_groups_enable(&s->groups, false, err));
	PT_TRY(settle(s, err));
	switch_programs(s, false);
	return 0;
}

/* The words may be written as they are read, and must neither fall nor seem to differ by chance. */
static void store(const struct shares *s, struct pt_cell *cell,
		  const uint64_t words[PT_BPF_READING], const struct pt_reading *whole)
{
	struct pt_reading *now = &cell->history.now;
	uint64_t enabled = __atomic_load_n(&words[PT_BPF_ENABLED], __ATOMIC_RELAXED);
	uint64_t idle = __atomic_load_n(&words[PT_BPF_NOT_RUNNING], __ATOMIC_RELAXED);

	/* Without times of its own, a task is taken to have had a counter as often as its CPU. */
	if (s->value_only && whole->running_ns < whole->enabled_ns)
		idle = enabled - pt_mul_div(enabled, whole->running_ns, whole->enabled_ns);
	now->raw = __atomic_load_n(&words[PT_BPF_VALUE], __ATOMIC_RELAXED);
	now->enabled_ns = enabled;
	now->running_ns = PT_MAX(now->running_ns, enabled - PT_MIN(idle, enabled));
}

/* With no keys, the counters' table has the shape of the groups'. */
static int copy_cpus(struct shares *s, struct pmutrace_error **err)
{
	struct pt_cells *own = &s->counters->table;

	while (own->sites.count < s->whole.sites.count)
		if (pt_cells_add_site(own, s->whole.sites.items[own->sites.count].place) == PT_NONE)
			return pt_no_memory(err);
	for (size_t i = 0; i < s->whole.cells.count; i++) {
		const struct pt_cell *whole = &s->whole.cells.items[i];

		if (i == own->cells.count &&
		    pt_cells_add_cell(own, whole->site, whole->attr) == PT_NONE)
			return pt_no_memory(err);
		store(s, &own->cells.items[i], count_at(s, cpu_of(s, whole), whole->attr)->sum,
		      &whole->history.now);
		own->cells.items[i].history.now.gaps =
			whole->history.now.gaps +
			__atomic_load_n(&pt_sums_cpu(&s->table, cpu_of(s, whole))->gaps,
					__ATOMIC_RELAXED);
		own->cells.items[i].flags = whole->flags;
	}
	return 0;
}

static int share_by_key(struct shares *s, struct pmutrace_error **err)
{
	struct pt_share_column columns[PT_BPF_MAX_COUNTED];

	memset(columns, 0, s->width * sizeof(*columns));
	for (size_t i = 0; i < s->whole.cells.count; i++) {
		const struct pt_cell *whole = &s->whole.cells.items[i];
		struct pt_share_column *column = &columns[whole->attr];

		column->open = true;
		column->flags |= whole->flags;
		column->gaps += whole->history.now.gaps - s->links.items[i].gaps;
		column->enabled_ns += s->value_only ? whole->history.now.enabled_ns : 0;
		column->running_ns += s->value_only ? whole->history.now.running_ns : 0;
	}
	PT_TRY(pt_owners_update(&s->owners, columns, err));
	for (size_t i = 0; i < s->whole.cells.count; i++)
		s->links.items[i].gaps = s->whole.cells.items[i].history.now.gaps;
	return 0;
}

static int shares_update(struct pmutrace_counters *counters, struct pmutrace_error **err)
{
	struct shares *s = counters->state;

	PT_TRY(pt_groups_update(&s->groups, err));
	PT_TRY(follow_groups(s, err));
	if (s->groups.on) {
		check_hook(s);
		PT_TRY(settle(s, err));
	}
	return s->table.keys ? share_by_key(s, err) : copy_cpus(s, err);
}

static void shares_forget(struct pmutrace_counters *counters)
{
	struct shares *s = counters->state;

	if (s->table.keys)
		pt_owners_forget(&s->owners);
}

static void shares_prune(struct pmutrace_counters *counters)
{
	pt_owners_prune(&((struct shares *)counters->state)->owners);
}

static void shares_close(struct pmutrace_counters *counters)
{
	struct shares *s = counters->state;

	if (!s)
		return;
	pt_bpf_free(&s->bpf);
	pt_sums_free(&s->table);
	pt_groups_close(&s->groups);
	pt_cells_free(&s->whole);
	pt_owners_close(&s->owners);
	pt_vec_free(&s->links);
	free(s);
}

const struct pt_counter_backend pt_shares_backend = {
	.open = shares_open,
	.enable = shares_enable,
	.update = shares_update,
	.forget = shares_forget,
	.prune = shares_prune,
	.close = shares_close,
};
