// SPDX-License-Identifier: MIT
/* The kernel takes a group only on one PMU, and Intel's top-down events only behind slots. */
#include "event/resolver.h"

struct grouper {
	struct pt_resolver *resolver;
	size_t leader; /* of the group being built */
};

static bool is_software(const struct pt_event_attr *attr)
{
	return attr->marks & PT_MARK_SOFTWARE;
}

static bool same_pmu(const struct pt_event_attr *a, const struct pt_event_attr *b)
{
	/* A raw code may have no PMU's name, yet counts on the one core PMU. */
	if ((a->marks & b->marks & PT_MARK_CORE) && !((a->marks | b->marks) & PT_MARK_HYBRID))
		return true;
	return !strcmp(a->pmu, b->pmu);
}

static bool same_chosen_cpus(const struct pt_event_attr *a, const struct pt_event_attr *b)
{
	return !strcmp(a->chosen_cpus ?: "", b->chosen_cpus ?: "");
}

static bool same_filter(const struct pt_attr *a, const struct pt_attr *b)
{
	return a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
	       a->exclude_hv == b->exclude_hv && a->exclude_idle == b->exclude_idle &&
	       a->exclude_host == b->exclude_host && a->exclude_guest == b->exclude_guest;
}

static void start_group(struct grouper *grouper)
{
	grouper->leader = grouper->resolver->events->attrs.count;
}

static int emit(struct grouper *grouper, struct pt_event_attr attr)
{
	struct pmutrace_events *events = grouper->resolver->events;

	if (events->attrs.count >= PT_MAX_ATTRS)
		return pt_fail(grouper->resolver->err, PMUTRACE_E_LIMIT,
			       "the events expand to more than %d attrs", PT_MAX_ATTRS);
	attr.leader = grouper->leader;
	/* The kernel takes these two only from a leader. */
	if (attr.leader != events->attrs.count) {
		struct pt_attr *leader = &events->attrs.items[attr.leader].attr;

		leader->pinned |= attr.attr.pinned;
		leader->exclusive |= attr.attr.exclusive;
		attr.attr.pinned = attr.attr.exclusive = 0;
	}
	return pt_vec_push(&events->attrs, attr) ? 0 : pt_no_memory(grouper->resolver->err);
}

static int take(struct grouper *grouper, struct pt_event_attr *attr)
{
	PT_TRY(emit(grouper, *attr));
	attr->pmu = NULL;
	return 0;
}

static int emit_implied_slots(struct grouper *grouper, struct pt_event_attr slots)
{
	slots.attr.config = PT_SLOTS_CONFIG;
	slots.attr.config1 = slots.attr.config2 = slots.attr.config3 = slots.attr.config4 = 0;
	slots.ratio_to_prev = 0;
	slots.attr.sample_period = slots.attr.freq = slots.attr.precise_ip = 0;
	slots.marks &= PT_MARK_CORE | PT_MARK_HYBRID | PT_MARK_WEAK_GROUP | PT_MARK_CHOSEN_CPUS;
	slots.marks |= PT_MARK_SLOTS | PT_MARK_IMPLIED;
	slots.event = PT_NONE;
	slots.source = "sysfs";
	slots.scale = 1;
	slots.unit = "";
	return emit(grouper, slots);
}

/* Whether an attr outside braces may join the top-down group of another. */
static bool joins_topdown(const struct pt_event_attr *attr, const struct pt_event_attr *first)
{
	return (attr->marks & (PT_MARK_SLOTS | PT_MARK_TOPDOWN)) && attr->pmu && !attr->leader &&
	       same_pmu(attr, first) && same_chosen_cpus(attr, first) &&
	       same_filter(&attr->attr, &first->attr);
}

static int gather_topdown(struct grouper *grouper, struct pt_event_attr *from,
			  const struct pt_event_attr *end)
{
	const struct pt_event_attr first = *from;
	struct pt_event_attr *slots = from;
	unsigned int taken = 0;

	while (slots < end && !(joins_topdown(slots, &first) && (slots->marks & PT_MARK_SLOTS)))
		slots++;
	PT_TRY(slots < end ? take(grouper, slots) : emit_implied_slots(grouper, first));
	for (struct pt_event_attr *attr = from; attr < end; attr++) {
		unsigned int fraction = 1U << (attr->attr.config >> 8 & 7);

		/* The hardware has each fraction once, so a second one starts another group. */
		if ((attr->marks & PT_MARK_TOPDOWN) && !(taken & fraction) &&
		    joins_topdown(attr, &first)) {
			taken |= fraction;
			PT_TRY(take(grouper, attr));
		}
	}
	return 0;
}

static int lead_with_slots(struct grouper *grouper, struct pt_event_attr *from,
			   const struct pt_event_attr *end, const struct pt_event_attr *model)
{
	const struct pt_event_attr *topdown = NULL;

	for (struct pt_event_attr *attr = from; attr < end; attr++) {
		if (!attr->pmu || !same_pmu(attr, model))
			continue;
		if (attr->marks & PT_MARK_SLOTS)
			return take(grouper, attr);
		if (!topdown && (attr->marks & PT_MARK_TOPDOWN))
			topdown = attr;
	}
	return topdown ? emit_implied_slots(grouper, *topdown) : 0;
}

/* One group, of the members on the model's PMU and perhaps a copy of the software ones. */
static int emit_part(struct grouper *grouper, struct pt_event_attr *from,
		     const struct pt_event_attr *end, struct pt_event_attr model,
		     bool with_software)
{
	start_group(grouper);
	PT_TRY(lead_with_slots(grouper, from, end, &model));
	for (struct pt_event_attr *attr = from; attr < end; attr++) {
		if (!attr->pmu || attr->tool)
			continue;
		if (!is_software(attr) && same_pmu(attr, &model)) {
			PT_TRY(take(grouper, attr));
		} else if (with_software && is_software(attr)) {
			struct pt_event_attr copy = *attr;

			copy.marks |= model.marks & PT_MARK_HYBRID;
			copy.cpus = model.cpus;
			copy.cpu_list = model.cpu_list;
			PT_TRY(emit(grouper, copy));
		}
	}
	return 0;
}

/*
 * A software member counts only while its group does. So on a hybrid machine it stays in the
 * groups only if there is one for each core type, or if samples are to read it.
 */
static int covers_all_cores(struct grouper *grouper, const struct pt_event_attr *from,
			    const struct pt_event_attr *end, bool *covers)
{
	struct pt_pmus *pmus;

	PT_TRY(pt_pmus_get(grouper->resolver->ctx, &pmus, grouper->resolver->err));
	*covers = true;
	pt_vec_for_each (core, &pmus->cores.pmus) {
		const struct pt_event_attr *attr = from;

		while (attr < end && attr->pmu != (*core)->name)
			attr++;
		*covers &= attr < end || (from->marks & PT_MARK_SAMPLE_READ);
	}
	return 0;
}

static int split_group(struct grouper *grouper, struct pt_event_attr *from,
		       const struct pt_event_attr *end)
{
	bool on_hybrid = false, software_placed = false;
	const struct pt_event_attr *hybrid = from;

	while (hybrid < end && !(hybrid->marks & PT_MARK_HYBRID))
		hybrid++;
	if (hybrid < end)
		PT_TRY(covers_all_cores(grouper, from, end, &on_hybrid));
	for (struct pt_event_attr *attr = from; attr < end; attr++) {
		if (!attr->pmu || is_software(attr))
			continue;

		bool with_software = hybrid < end ?
					     on_hybrid && (attr->marks & PT_MARK_HYBRID) :
					     !software_placed && !(attr->marks & PT_MARK_UNCORE);

		PT_TRY(emit_part(grouper, from, end, *attr, with_software));
		software_placed |= with_software;
	}
	start_group(grouper);
	for (struct pt_event_attr *attr = from; attr < end && !software_placed; attr++)
		if (attr->pmu && !attr->tool)
			PT_TRY(take(grouper, attr));
	for (struct pt_event_attr *attr = from; attr < end; attr++) {
		start_group(grouper);
		if (attr->tool)
			PT_TRY(take(grouper, attr));
	}
	return 0;
}

/* A group opens on one list of CPUs, so members that differ in cpu= cannot share one. */
static int split_by_cpus(struct grouper *grouper, struct pt_event_attr *from,
			 struct pt_event_attr *end)
{
	const struct pt_event_attr *unlike = from;

	while (unlike < end && same_chosen_cpus(unlike, from))
		unlike++;
	if (unlike == end)
		return split_group(grouper, from, end);

	PT_AUTOFREE struct pt_event_attr *alike = malloc((end - from) * sizeof(*alike));

	if (!alike)
		return pt_no_memory(grouper->resolver->err);
	for (struct pt_event_attr *first = from; first < end; first++) {
		size_t count = 0;

		for (struct pt_event_attr *attr = first; attr < end && (count || first->pmu);
		     attr++)
			if (attr->pmu && same_chosen_cpus(attr, first)) {
				alike[count++] = *attr;
				attr->pmu = NULL;
			}
		PT_TRY(split_group(grouper, alike, alike + count));
	}
	return 0;
}

static int regroup(struct pt_resolver *resolver, size_t first)
{
	size_t count = resolver->events->attrs.count - first;
	/* In this copy, an attr that has found its group gets a NULL pmu. */
	PT_AUTOFREE struct pt_event_attr *written = malloc(count * sizeof(*written));
	struct grouper grouper = { resolver, 0 };

	if (!written)
		return pt_no_memory(resolver->err);
	memcpy(written, resolver->events->attrs.items + first, count * sizeof(*written));
	resolver->events->attrs.count = first;
	for (struct pt_event_attr *attr = written, *end = written + count, *next; attr < end;
	     attr = next) {
		next = attr + 1;
		while (attr->leader && next < end && next->leader == attr->leader)
			next++;
		start_group(&grouper);
		if (attr->leader)
			PT_TRY(split_by_cpus(&grouper, attr, next));
		else if (attr->pmu && (attr->marks & (PT_MARK_SLOTS | PT_MARK_TOPDOWN)))
			PT_TRY(gather_topdown(&grouper, attr, end));
		else if (attr->pmu)
			PT_TRY(take(&grouper, attr));
	}
	return 0;
}

int pt_attrs_group(struct pt_resolver *resolver, size_t first)
{
	struct pt_event_attr *attrs = resolver->events->attrs.items;
	size_t count = resolver->events->attrs.count;

	for (size_t i = first; i < count; i++)
		if (attrs[i].leader || (attrs[i].marks & PT_MARK_TOPDOWN) ||
		    attrs[i].ratio_to_prev > 0)
			return regroup(resolver, first) ?: pt_attrs_apply_ratios(resolver, first);
	for (size_t i = first; i < count; i++)
		attrs[i].leader = i;
	return 0;
}
