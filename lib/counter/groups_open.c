// SPDX-License-Identifier: MIT
/* Deciding which attrs make a group and where it is opened, and what follows from a refusal. */
#include "counter/groups.h"
#include "sys/diagnose.h"

/* How often to try again when a running target forks or gains a thread in the middle of an open. */
#define FORK_TRIES 32
#define SCAN_TRIES 3

enum outcome {
	OPENED,
	REPLAN, /* the part must be made again: it is too large, or has lost an event */
	RESTART, /* an event that was already open elsewhere has been refused */
};

struct opening {
	struct pt_groups *groups;
	struct pmutrace_counters *counters;
	struct pmutrace_error **err;
	PT_VEC(uint32_t) sites; /* where the part in hand is opened */
	uint32_t room; /* the most members that it may have */
	bool may_split;
	bool no_slots; /* the kernel refused the leader that nobody asked for */
	bool any_gone;
};

static void opening_free(struct opening *o)
{
	pt_vec_free(&o->sites);
}

static bool is_wanted(const struct opening *o, const struct pt_event_attr *attr)
{
	if (attr->event == PT_NONE)
		return !o->no_slots;
	return !attr->tool && !o->counters->states[attr->event].refusal;
}

static bool same_socket(struct opening *o, struct pt_site *a, struct pt_site *b, bool and_die)
{
	pt_site_locate(o->counters->ctx, a);
	pt_site_locate(o->counters->ctx, b);
	return a->socket == b->socket && (!and_die || a->die == b->die);
}

/* A box is opened on its own CPU, which need not be in the target's list if its socket is. */
static int choose_uncore_sites(struct opening *o, const struct pt_cpuset *cpus)
{
	struct pt_cells *table = o->groups->table;

	pt_cpuset_for_each (cpu, cpus) {
		struct pt_site box = { .place = { .pid = -1, .cpu = cpu, .process = -1 },
				       .core = -1 };
		uint32_t site = 0;
		bool wanted = !o->counters->target->cpus;

		for (size_t i = 0; !wanted && i < o->groups->own_sites; i++)
			wanted = same_socket(o, &box, &table->sites.items[i], false);
		if (!wanted)
			continue;
		while (site < table->sites.count && table->sites.items[site].place.cpu != cpu)
			site++;
		if (site == table->sites.count)
			site = pt_cells_add_site(table, box.place);
		if (site == PT_NONE || !pt_vec_push(&o->sites, site))
			return pt_no_memory(o->err);
	}
	return 0;
}

static int choose_sites(struct opening *o, const struct pt_event_attr *leader)
{
	struct pt_site *sites = o->groups->table->sites.items;
	bool whole_cpus = sites->place.pid < 0;

	o->sites.count = 0;
	if ((leader->marks & PT_MARK_UNCORE) && leader->cpus && whole_cpus)
		return choose_uncore_sites(o, leader->cpus);
	for (uint32_t i = 0; i < o->groups->own_sites; i++) {
		int cpu = sites[i].place.cpu;
		bool skip = cpu >= 0 && leader->cpus && !(leader->marks & PT_MARK_UNCORE) &&
			    !pt_cpuset_has(leader->cpus, cpu);

		if (whole_cpus && (leader->marks & PT_MARK_PER_PKG))
			pt_vec_for_each (other, &o->sites)
				skip |= same_socket(o, &sites[i], &sites[*other], true);
		if (!skip && !pt_vec_push(&o->sites, i))
			return pt_no_memory(o->err);
	}
	return 0;
}

static size_t descriptors_needed(struct opening *o)
{
	const struct pmutrace_counters *counters = o->counters;
	size_t needed = 0, witnesses = 0;

	pt_vec_for_each (attr, &counters->events->attrs)
		if (is_wanted(o, attr) &&
		    !choose_sites(o, pt_counters_attr(counters, attr->leader)))
			needed += o->sites.count;
	pt_vec_for_each (group, &o->groups->groups)
		witnesses += group->part == PT_NONE;
	if (!witnesses && counters->target->kind == PT_TARGET_CGROUP)
		witnesses = o->groups->own_sites;
	return needed + witnesses;
}

/* The group has that many members open, and the next was refused. */
static int diagnose(struct opening *o, const struct pt_group *group, uint32_t member, int errnum,
		    struct pmutrace_error **why)
{
	struct pt_groups *groups = o->groups;
	const struct pt_part *part =
		group->part == PT_NONE ? NULL : &groups->parts.items[group->part];
	const struct pt_event_attr *own = part ? pt_part_attr(groups, part, member) : NULL;
	struct pt_attr attr = pt_group_attr(groups, part, member);
	struct pt_attr leader = pt_group_attr(groups, part, 0);
	struct pt_refusal refusal = {
		.name = !own		      ? "the event that times each CPU" :
			own->event == PT_NONE ? "slots" :
						o->counters->events->events.items[own->event].name,
		.attr = &attr,
		.place = group->place,
		.errnum = errnum,
		.group = groups->members.items[group->first].fd,
		.leader = &leader,
		.members = member,
		.uncore = own && (own->marks & PT_MARK_UNCORE),
		.fds_needed = errnum == EMFILE ? descriptors_needed(o) : 0,
	};

	pt_vec_for_each (other, &groups->members)
		refusal.fds_opened += other->fd >= 0;
	return pt_diagnose_open(o->counters->ctx, &refusal, why);
}

/*
 * A child that is forked between two members has only part of the group. It may also swap its
 * events with its parent's, and so take the leader away, even to its exit.
 */
static int open_whole(struct opening *o, struct pt_group *group, uint32_t *opened)
{
	struct pt_groups *groups = o->groups;
	const struct pmutrace_target *target = o->counters->target;
	bool may_fork = group->count > 1 && target->inherit && !pt_target_held(target);

	for (int tries = 1;; tries++) {
		int errnum = pt_group_open(groups, group, opened);
		bool spoilt = *opened && (errnum == EINVAL || errnum == ENODEV);

		if (!may_fork || tries == FORK_TRIES || (errnum && !spoilt))
			return errnum;
		if (!errnum && groups->kernel->read(
				       groups->members.items[group->first].fd, groups->buffer.items,
				       groups->buffer.capacity * sizeof(uint64_t)) != -ECHILD)
			return 0;
		pt_group_close(groups, group);
	}
}

/*
 * The kernel accepts some groups that can never run: it leaves out of its check the counters that
 * others hold for good, and on arm64 a disabled leader. A pinned copy shows at once if one can.
 */
static bool can_run(struct opening *o, uint32_t part, uint32_t site, int *fds)
{
	const struct pt_kernel *kernel = o->groups->kernel;
	const struct pt_part *plan = &o->groups->parts.items[part];
	struct pt_place place = o->groups->table->sites.items[site].place;
	uint64_t words[3];
	uint32_t opened = 0;
	bool runs = true;

	place = pt_place_is_task(&place) ? (struct pt_place){ .cpu = -1 } :
					   (struct pt_place){ .pid = -1, .cpu = place.cpu };
	for (; opened < plan->count; opened++) {
		struct pt_attr attr = pt_group_attr(o->groups, plan, opened);

		attr.pinned = !opened;
		attr.inherit = attr.enable_on_exec = attr.exclusive = 0;
		attr.read_format = 0;
		fds[opened] = pt_perf_open(o->counters->ctx, &attr, &place, opened ? *fds : -1);
		if (fds[opened] < 0)
			break;
	}
	if (opened == plan->count && !kernel->ioctl(*fds, PERF_EVENT_IOC_ENABLE, 0))
		runs = kernel->read(*fds, words, sizeof(words)) != 0;
	while (opened)
		kernel->close(fds[--opened]);
	return runs;
}

static bool needs_counters(const struct pt_groups *groups, const struct pt_part *part)
{
	for (uint32_t i = 0; i < part->count; i++)
		if (pt_part_attr(groups, part, i)->marks & (PT_MARK_CORE | PT_MARK_UNCORE))
			return true;
	return false;
}

/* Top-down events open only under slots, so a part is never cut before one. */
static bool can_cut(const struct opening *o, const struct pt_part *part, uint32_t member)
{
	return o->may_split && member &&
	       !(pt_part_attr(o->groups, part, member)->marks & PT_MARK_TOPDOWN);
}

static bool is_open_before(const struct opening *o, uint32_t event, size_t cells)
{
	for (size_t i = 0; i < cells; i++)
		if (pt_counters_attr(o->counters, o->groups->table->cells.items[i].attr)->event ==
		    event)
			return true;
	return false;
}

/* Another PMU on which the attr's event counts, or NULL. */
static const char *other_type(const struct opening *o, const struct pt_event_attr *attr)
{
	pt_vec_for_each (other, &o->counters->events->attrs)
		if (other->event == attr->event && strcmp(other->pmu, attr->pmu) != 0)
			return other->pmu;
	return NULL;
}

/* The part's first cell has that index. Returns an outcome, or a failure of the whole call. */
static int refused(struct opening *o, const struct pt_group *group, uint32_t member, int errnum,
		   size_t first_cell)
{
	const struct pt_part *part = &o->groups->parts.items[group->part];
	const struct pt_event_attr *attr = pt_part_attr(o->groups, part, member);
	PT_AUTO_ERROR struct pmutrace_error *why = NULL;
	int code = diagnose(o, group, member, errnum, &why);

	if (code == PMUTRACE_E_LIMIT && errnum != EMFILE && errnum != ENFILE &&
	    can_cut(o, part, member)) {
		o->room = member;
		return REPLAN;
	}
	if (code == PMUTRACE_E_UNSUPPORTED && (attr->marks & PT_MARK_HYBRID)) {
		pt_error_prefix(&why, "on %s", attr->pmu);
		if (errnum == ENOENT && other_type(o, attr))
			pt_error_hint(&why, "to count it on one core type only, write %s/EVENT/",
				      other_type(o, attr));
	}
	PT_TRY(pt_counters_refuse(o->counters, attr->event, &why, o->err));
	o->no_slots |= attr->event == PT_NONE;
	/* A sum that lacked some boxes or core types would be wrong, so the event goes as a whole.
	 */
	return is_open_before(o, attr->event, first_cell) ? RESTART : REPLAN;
}

/* Open the newest part at each of its sites. */
static int open_part(struct opening *o)
{
	struct pt_groups *groups = o->groups;
	uint32_t index = groups->parts.count - 1;
	const struct pt_part *part = &groups->parts.items[index];
	const struct pt_event_attr *leader = pt_part_attr(groups, part, 0);
	size_t first_cell = groups->table->cells.count;

	PT_TRY(choose_sites(o, leader));
	if (o->sites.count && can_cut(o, part, part->count - 1) && needs_counters(groups, part)) {
		PT_AUTOFREE int *fds = calloc(part->count, sizeof(*fds));

		if (!fds)
			return pt_no_memory(o->err);
		if (!can_run(o, index, *o->sites.items, fds)) {
			o->room = part->count - 1;
			return REPLAN;
		}
	}
	for (size_t i = 0; i < o->sites.count; i++) {
		uint32_t site = o->sites.items[i], opened = 0;
		struct pt_group *group = pt_group_add(groups, index, site,
						      groups->table->sites.items[site].place.cpu);

		if (!group)
			return pt_no_memory(o->err);
		/* Some uncore drivers would accept a task or a cgroup, and count everything. */
		if ((leader->marks & PT_MARK_UNCORE) && group->place.pid >= 0)
			return refused(o, group, 0, EINVAL, first_cell);

		int errnum = open_whole(o, group, &opened);

		if (!errnum)
			continue;
		if (!pt_place_gone(o->counters->ctx, &group->place, errnum))
			return refused(o, group, opened, errnum, first_cell);
		o->any_gone = true;
		if (pt_place_is_task(&group->place)) {
			pt_groups_drop(groups, groups->groups.count - 1);
		} else {
			pt_group_close(groups, group);
			groups->any_away = true;
		}
	}
	return OPENED;
}

/* Keep those of the attrs from first on that are still wanted. Returns how many. */
static uint32_t prune(struct opening *o, size_t first)
{
	uint32_t *attrs = o->groups->attrs.items;
	size_t kept = first;
	bool asked = false;

	for (size_t i = first; i < o->groups->attrs.count; i++) {
		const struct pt_event_attr *attr = pt_counters_attr(o->counters, attrs[i]);

		if (!is_wanted(o, attr))
			continue;
		attrs[kept++] = attrs[i];
		asked |= attr->event != PT_NONE;
	}
	o->groups->attrs.count = asked ? kept : first;
	return o->groups->attrs.count - first;
}

/* Open the attrs from first on as one part, or as few as the hardware allows. */
static int open_parts(struct opening *o, size_t first)
{
	struct pt_groups *groups = o->groups;
	bool split = false;

	o->room = UINT32_MAX;
	for (uint32_t left; (left = prune(o, first));) {
		size_t first_group = groups->groups.count;
		struct pt_part part = { first, PT_MIN(left, o->room), split || o->room < left };

		if (!pt_vec_push(&groups->parts, part))
			return pt_no_memory(o->err);

		int outcome = open_part(o);

		if (outcome < 0 || outcome == RESTART)
			return outcome;
		if (outcome == REPLAN) {
			pt_groups_drop(groups, first_group);
			groups->parts.count--;
			continue;
		}
		split = part.split;
		first += part.count;
		o->room = UINT32_MAX;
	}
	return OPENED;
}

static int open_events(struct opening *o)
{
	const struct pt_event_attr *attrs = o->counters->events->attrs.items;
	size_t count = o->counters->events->attrs.count;
	struct pt_groups *groups = o->groups;

	for (size_t leader = 0, end; leader < count; leader = end) {
		size_t first = groups->attrs.count;

		o->may_split = o->counters->flags & PMUTRACE_COUNTERS_SPLIT;
		for (end = leader; end < count && attrs[end].leader == leader; end++)
			o->may_split |= attrs[end].marks & PT_MARK_WEAK_GROUP;
		/* What must stay with the leader comes first. */
		for (int pass = 0; pass < 2; pass++)
			for (size_t i = leader; i < end; i++)
				if (pass == (i != leader && !(attrs[i].marks & PT_MARK_TOPDOWN)))
					groups->attrs.items[groups->attrs.count++] = i;

		int outcome = open_parts(o, first);

		if (outcome != OPENED)
			return outcome;
	}
	return OPENED;
}

static int open_witnesses(struct opening *o)
{
	struct pt_groups *groups = o->groups;

	groups->first_witness = groups->groups.count;
	PT_TRY(pt_witnesses_needed(groups, &groups->witnessed, o->err));
	if (!groups->witnessed)
		return 0;
	for (uint32_t site = 0; site < groups->own_sites; site++)
		PT_TRY(pt_witnesses_add(groups, site, o->err));
	for (size_t i = groups->first_witness; i < groups->groups.count; i++) {
		struct pt_group *group = &groups->groups.items[i];
		uint32_t opened;
		int errnum = pt_group_open(groups, group, &opened);

		if (errnum && !pt_place_gone(o->counters->ctx, &group->place, errnum))
			return diagnose(o, group, 0, errnum, o->err);
	}
	return pt_witnesses_link(groups, o->err);
}

static int expand(const struct opening *o, pt_places *places)
{
	const struct pmutrace_counters *counters = o->counters;

	return pt_target_expand(counters->ctx, counters->target,
				counters->flags & PMUTRACE_COUNTERS_PER_CPU ? PT_EXPAND_PER_CPU : 0,
				places, o->err);
}

static int open_at(struct opening *o, const pt_places *places)
{
	struct pt_groups *groups = o->groups;
	struct pt_cells *table = groups->table;
	int outcome;

	if (places->items->cpu >= 0) {
		free(groups->cpus);
		groups->cpus = calloc(1, sizeof(*groups->cpus));
		if (!groups->cpus)
			return pt_no_memory(o->err);
	}
	pt_groups_drop(groups, 0);
	table->sites.count = table->order.count = 0;
	pt_vec_for_each (place, places) {
		uint32_t site = pt_cells_add_site(table, *place);

		if (site == PT_NONE)
			return pt_no_memory(o->err);
		table->sites.items[site].cgroup_id = o->counters->target->cgroup_id;
		if (groups->cpus)
			pt_cpuset_add(groups->cpus, place->cpu);
	}
	groups->own_sites = places->count;
	do {
		pt_groups_drop(groups, 0);
		groups->attrs.count = groups->parts.count = 0;
		outcome = open_events(o);
	} while (outcome == RESTART);
	PT_TRY(outcome);
	if (o->any_gone && !groups->groups.count)
		return pt_fail_full(o->err, PMUTRACE_E_NOT_FOUND, ESRCH, -1,
				    "the target has exited");
	return open_witnesses(o);
}

/* Both are in the order of pt_target_expand(). */
static bool has_new_place(const pt_places *before, const pt_places *after)
{
	size_t at = 0;

	pt_vec_for_each (place, after) {
		while (at < before->count &&
		       (before->items[at].pid != place->pid || before->items[at].cpu != place->cpu))
			at++;
		if (at == before->count)
			return true;
	}
	return false;
}

int pt_groups_open(struct pt_groups *groups, struct pmutrace_counters *counters,
		   struct pt_cells *table, struct pmutrace_error **err)
{
	PT_CLEANUP(opening_free)
	struct opening o = { .groups = groups, .counters = counters, .err = err };
	PT_AUTOFREE pt_places places = { 0 };
	const struct pmutrace_target *target = counters->target;

	groups->counters = counters;
	groups->kernel = pt_kernel(counters->ctx);
	groups->table = table;
	groups->on = counters->running;
	if (!pt_vec_reserve(&groups->attrs, counters->events->attrs.count))
		return pt_no_memory(err);
	PT_TRY(expand(&o, &places));
	/* A thread that began during the open may or may not have inherited the events. */
	for (int tries = 1;; tries++) {
		PT_AUTOFREE pt_places after = { 0 };

		PT_TRY(open_at(&o, &places));
		if (!target->pids.count || !target->inherit)
			break;
		PT_TRY(expand(&o, &after));
		if (!has_new_place(&places, &after))
			break;
		if (tries == SCAN_TRIES) {
			pt_log(counters->ctx, PMUTRACE_LOG_WARNING,
			       "threads kept starting while the counters were opened, and those "
			       "that started just then may not be counted");
			break;
		}
		free(places.items);
		places = after;
		after.items = NULL;
	}
	if (pt_user_read_wanted(counters))
		pt_user_read_map(groups);
	return 0;
}
