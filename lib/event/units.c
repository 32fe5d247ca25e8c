// SPDX-License-Identifier: MIT
/*
 * Which of this machine's PMUs a catalog's unit means. A table has thousands of events but few
 * units, so each answer is kept.
 */
#include "base/ascii.h"
#include "event/resolver.h"
#include "sys/cpuid.h"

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

/* An Arm core's type is its MIDR, without the variant and revision. 0 if the text is none. */
static uint64_t type_of(const char *id)
{
	uint64_t midr;

	return id[0] == '0' && pt_parse_u64(id, 0, &midr) ? midr & ~0x00f0000fULL : 0;
}

/* The types of a PMU's first and last online CPUs: one PMU may span several clusters. */
static int read_types(struct pmutrace_context *ctx, const struct pt_pmu *pmu,
		      const struct pt_cpuset *online, uint64_t types[2],
		      struct pmutrace_error **err)
{
	int ends[2] = { -1, -1 };

	pt_cpuset_for_each (cpu, pmu->cpus ?: online)
		if (pt_cpuset_has(online, cpu))
			ends[ends[0] >= 0] = cpu;
	for (int i = 0; i < 2; i++) {
		char id[PT_CPUID_SIZE];
		int found = ends[i] < 0 ? 0 : pt_cpu_midr(ctx, ends[i], id, err);

		PT_TRY(found);
		types[i] = found ? type_of(id) : i ? types[0] : 0;
	}
	return 0;
}

/*
 * Arm's tables name no PMU. Where cores are mixed, keep only the PMUs of the core type that chose
 * the table.
 */
static int keep_own_type(struct pmutrace_context *ctx, struct pt_pmu_set *set,
			 struct pmutrace_error **err)
{
	struct pt_cpuset online;
	const char *cpuid;
	uint64_t seen = 0;
	bool mixed = false;
	size_t kept = 0;

	PT_TRY(pt_cpuid(ctx, &cpuid, err));
	if (!type_of(cpuid) || !set->pmus.count)
		return 0;
	PT_TRY(pt_cpuset_read(ctx, "online", &online, err));
	/*
	 * If the cores are all alike and none has that type, the caller has set the CPU id on
	 * purpose, and every PMU stays.
	 */
	pt_vec_for_each (pmu, &set->pmus) {
		uint64_t types[2];

		PT_TRY(read_types(ctx, *pmu, &online, types, err));
		seen = seen ?: types[0];
		mixed |= types[0] != types[1] || (types[0] && types[0] != seen);
		if (types[0] == type_of(cpuid) && types[1] == types[0])
			set->pmus.items[kept++] = *pmu;
	}
	if (mixed || kept)
		set->pmus.count = kept;
	return 0;
}

static int fill(struct pmutrace_context *ctx, struct unit *unit, struct pmutrace_error **err)
{
	struct pt_pmus *pmus;

	PT_TRY(pt_pmus_get(ctx, &pmus, err));
	PT_TRY(pt_pmus_cores(pmus, err));
	PT_TRY(find_pmus(pmus, unit, false, err));
	if (!unit->where.pmu[0])
		return keep_own_type(ctx, &unit->set, err);
	return unit->set.pmus.count ? 0 : find_pmus(pmus, unit, true, err);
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
