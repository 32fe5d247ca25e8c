// SPDX-License-Identifier: MIT
/* Which of this machine's PMUs a catalog's unit means. A table has thousands of events but few
 * units. */
#include "event/resolver.h"

struct unit {
	struct unit *next;
	struct pt_catalog_unit where;
	struct pt_pmu_set set;
};

static void free_units(void *data)
{
	for (struct unit *unit = data, *next; unit; unit = next) {
		next = unit->next;
		pt_pmu_set_free(&unit->set);
		free(unit);
	}
}

static int find_pmus(struct pt_pmus *pmus, struct unit *unit, bool by_other_name,
		     struct pmutrace_error **err)
{
	for (struct pt_pmu *pmu = pmus->items; pmu < pmus->items + pmus->count; pmu++) {
		if (by_other_name)
			PT_TRY(pt_pmu_load_alias(pmu, err));
		if (unit->where.compat[0])
			PT_TRY(pt_pmu_load_identifier(pmu, err));
		if (!pt_catalog_applies(&unit->where, pmu->name,
					by_other_name ? pmu->other_name : NULL, pmu->identifier,
					pmu->is_core))
			continue;
		PT_TRY(pt_pmu_load(pmu, err));
		if (!pt_vec_push(&unit->set.pmus, pmu))
			return pt_no_memory(err);
	}
	return 0;
}

static int fill(struct pmutrace_context *ctx, struct unit *unit, struct pmutrace_error **err)
{
	struct pt_pmus *pmus;

	PT_TRY(pt_pmus_get(ctx, &pmus, err));
	PT_TRY(pt_pmus_cores(pmus, err));
	PT_TRY(find_pmus(pmus, unit, false, err));
	return unit->set.pmus.count || !unit->where.pmu[0] ? 0 : find_pmus(pmus, unit, true, err);
}

int pt_unit_pmus(struct pmutrace_context *ctx, const struct pt_catalog_unit *where,
		 const struct pt_pmu_set **set, struct pmutrace_error **err)
{
	struct pt_slot *slot = &ctx->slots[PT_SLOT_EVENTS];
	struct unit *unit = slot->data;

	while (unit && (strcmp(unit->where.pmu, where->pmu) != 0 ||
			strcmp(unit->where.compat, where->compat) != 0))
		unit = unit->next;
	if (!unit) {
		unit = calloc(1, sizeof(*unit));
		if (!unit)
			return pt_no_memory(err);
		unit->where = *where;

		int rc = fill(ctx, unit, err);

		if (rc < 0) {
			free_units(unit);
			return rc;
		}
		unit->next = slot->data;
		*slot = (struct pt_slot){ unit, free_units };
	}
	*set = &unit->set;
	return 0;
}
