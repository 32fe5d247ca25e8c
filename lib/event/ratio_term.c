// SPDX-License-Identifier: MIT
/*
 * The term ratio-to-prev=, a short way to set up Intel's automatic counter reload. Two neighbours
 * in a group race to the end of their periods. If the later one wins, both start again with no
 * sample, so the earlier one is sampled only where its rate is high beside the other's.
 */
#include "event/resolver.h"

static int refuse(const struct pt_resolver *resolver, const struct pt_event_attr *attr, int code,
		  const char *need)
{
	return pt_fail(resolver->err, code, "%.255s: ratio-to-prev needs %s",
		       resolver->events->events.items[attr->event].name, need);
}

/* The bits of config2 that list the members to reload on an overflow; 0 if the PMU has none. */
static int find_mask(struct pt_resolver *resolver, const char *name, uint64_t *mask)
{
	const struct pt_pmu_format *format = NULL;
	struct pt_pmus *pmus;

	PT_TRY(pt_pmus_get(resolver->ctx, &pmus, resolver->err));
	pt_vec_for_each (core, &pmus->cores.pmus)
		if (!strcmp((*core)->name, name))
			PT_TRY(pt_pmu_format(*core, "acr_mask", strlen("acr_mask"), &format,
					     resolver->err));
	*mask = format && format->field == 2 ? format->mask : 0;
	return 0;
}

static bool has_own_period(const struct pt_event_attr *attr)
{
	return attr->marks & PT_MARK_PERIOD_GIVEN;
}

static int derive_period(const struct pt_resolver *resolver, struct pt_event_attr *earlier,
			 struct pt_event_attr *later)
{
	bool forward = has_own_period(earlier);
	struct pt_event_attr *given = forward ? earlier : later,
			     *derived = forward ? later : earlier;
	double period = (double)given->attr.sample_period;

	if (!has_own_period(given) || has_own_period(derived) || given->attr.freq)
		return refuse(resolver, later, PMUTRACE_E_INVALID,
			      "period= on just one of this event and the one before");
	period = forward ? period * later->ratio_to_prev : period / later->ratio_to_prev;
	if (period < 1 || period >= 0x1p63)
		return refuse(resolver, later, PMUTRACE_E_INVALID,
			      "to give a period of at least 1, and below 2^63");
	derived->attr.sample_period = (uint64_t)(period + 0.5);
	derived->marks |= PT_MARK_PERIOD_GIVEN;
	return 0;
}

static int apply(struct pt_resolver *resolver, size_t index)
{
	struct pt_event_attr *attrs = resolver->events->attrs.items, *later = &attrs[index];
	size_t rank = index - later->leader;
	uint64_t mask;

	if (!rank || later[-1].event + 1 != later->event || strcmp(later[-1].pmu, later->pmu) != 0)
		return refuse(resolver, later, PMUTRACE_E_INVALID,
			      "an event of the same PMU before it in its group");

	struct pt_event_attr *earlier = later - 1;

	PT_TRY(find_mask(resolver, later->pmu, &mask));
	if (rank >= 64 || !(mask >> rank & 1))
		return refuse(resolver, later, PMUTRACE_E_UNSUPPORTED,
			      "a core PMU with the term acr_mask");
	if ((earlier->attr.config2 | later->attr.config2) & mask)
		return refuse(resolver, later, PMUTRACE_E_INVALID,
			      "two events whose acr_mask is not set otherwise");
	if (later->marks & PT_MARK_WEAK_GROUP)
		return refuse(resolver, later, PMUTRACE_E_INVALID,
			      "a group that stays whole, without the modifier W");
	PT_TRY(derive_period(resolver, earlier, later));
	earlier->attr.config2 |= 1ULL << rank;
	later->attr.config2 |= 3ULL << (rank - 1);
	return 0;
}

int pt_attrs_apply_ratios(struct pt_resolver *resolver, size_t first)
{
	for (size_t i = first; i < resolver->events->attrs.count; i++)
		if (resolver->events->attrs.items[i].ratio_to_prev > 0)
			PT_TRY(apply(resolver, i));
	return 0;
}
