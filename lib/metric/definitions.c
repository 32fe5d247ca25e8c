// SPDX-License-Identifier: MIT
#include "metric/definitions.h"

#include <math.h>

#include "base/ascii.h"
#include "base/sized.h"
#include "event/resolver.h"
#include "metric/literals.h"

#define MAX_OWN 16384

struct literal {
	const char *name;
	double value;
};

/* What the caller has added to a context. */
struct own {
	PT_VEC(struct pmutrace_metric_info) metrics;
	PT_VEC(struct literal) literals;
	struct pt_arena arena;
};

static void free_own(void *data)
{
	struct own *own = data;

	pt_vec_free(&own->metrics);
	pt_vec_free(&own->literals);
	pt_arena_free(&own->arena);
	free(own);
}

static struct own *get_own(struct pmutrace_context *ctx)
{
	struct pt_slot *slot = &ctx->slots[PT_SLOT_METRICS];

	if (!slot->data)
		*slot = (struct pt_slot){ calloc(1, sizeof(struct own)), free_own };
	return slot->data;
}

const char *pt_metric_next_group(const char *groups, char name[128])
{
	groups += strspn(groups, "; ");

	size_t length = strcspn(groups, ";"), kept = PT_MIN(length, 127);

	while (kept && groups[kept - 1] == ' ')
		kept--;
	memcpy(name, groups, kept);
	name[kept] = '\0';
	return length ? groups + length : NULL;
}

/* AMD's top-down levels are its pipeline groups. */
static uint32_t topdown_level(const char *groups)
{
	static const char *const prefixes[] = { "TopdownL", "PipelineL" };
	char name[128];

	while ((groups = pt_metric_next_group(groups, name)))
		for (size_t i = 0; i < PT_COUNT(prefixes); i++) {
			size_t length = strlen(prefixes[i]);
			uint64_t level;

			if (!pt_ncasecmp(name, prefixes[i], length) &&
			    pt_parse_u64(name + length, 10, &level) && level <= UINT32_MAX)
				return level;
		}
	return 0;
}

static int check_formula(const char *name, const char *part, const char *text,
			 struct pmutrace_error **err)
{
	PT_AUTO_ARENA struct pt_arena arena = { 0 };
	struct pt_formula formula;
	int rc = pt_formula_parse(text, &arena, &formula, err);

	if (rc)
		pt_error_prefix(err, "%smetric %s", part, name);
	return rc;
}

static int add_own(struct own *own, struct pmutrace_metric_info info, struct pmutrace_error **err)
{
	const char **strings[] = { &info.name,	    &info.pmu,	      &info.expression,
				   &info.threshold, &info.groups,     &info.constraint,
				   &info.unit,	    &info.description };

	for (size_t i = 0; i < PT_COUNT(strings); i++) {
		*strings[i] = pt_arena_strdup(&own->arena, *strings[i] ?: "");
		if (!*strings[i])
			return pt_no_memory(err);
	}
	info.source = "caller";
	info.scale = info.scale == 0 ? 1 : info.scale;
	info.level = topdown_level(info.groups);
	info.reserved = 0;
	pt_vec_for_each (old, &own->metrics)
		if (!pt_casecmp(old->name, info.name) && !strcmp(old->pmu, info.pmu)) {
			*old = info;
			return 0;
		}
	if (own->metrics.count == MAX_OWN)
		return pt_fail(err, PMUTRACE_E_LIMIT, "a context may define %d metrics", MAX_OWN);
	return pt_vec_push(&own->metrics, info) ? 0 : pt_no_memory(err);
}

PT_EXPORT int pmutrace_context_define_metric(struct pmutrace_context *context,
					     const struct pmutrace_metric_info *info,
					     size_t info_size, struct pmutrace_error **error)
{
	struct pmutrace_metric_info ours;

	PT_REQUIRE(error, context && info);
	PT_TRY(pt_row_check(info_size, error));
	PT_TRY(pt_row_load(&ours, info, info_size, 0, error));
	PT_REQUIRE(error, ours.name && ours.expression && isfinite(ours.scale));
	if (!*ours.name || strlen(ours.name) > PT_MAX_NAME || strchr(ours.name, ','))
		return pt_fail(error, PMUTRACE_E_INVALID,
			       "a metric's name has 1 to %d bytes, and no comma", PT_MAX_NAME);
	PT_TRY(check_formula(ours.name, "", ours.expression, error));
	if (ours.threshold && *ours.threshold)
		PT_TRY(check_formula(ours.name, "the threshold of ", ours.threshold, error));

	PT_LOCK(&context->lock);
	struct own *own = get_own(context);

	return own ? add_own(own, ours, error) : pt_no_memory(error);
}

static struct literal *find_literal(const struct own *own, const char *name)
{
	pt_vec_for_each (literal, &own->literals)
		if (!pt_casecmp(literal->name, name))
			return literal;
	return NULL;
}

PT_EXPORT int pmutrace_context_set_literal(struct pmutrace_context *context, const char *name,
					   double value, struct pmutrace_error **error)
{
	PT_REQUIRE(error, context && name && name[*name == '#'] && isfinite(value));
	name += *name == '#';
	pt_literal_check_name(context, name);

	PT_LOCK(&context->lock);
	struct own *own = get_own(context);

	if (!own)
		return pt_no_memory(error);

	struct literal *old = find_literal(own, name);

	if (old) {
		old->value = value;
		return 0;
	}
	name = pt_arena_strdup(&own->arena, name);
	if (!name || !pt_vec_push(&own->literals, (struct literal){ name, value }))
		return pt_no_memory(error);
	return 0;
}

bool pt_literal_is_set(const struct pmutrace_context *ctx, const char *name, double *value)
{
	const struct own *own = ctx->slots[PT_SLOT_METRICS].data;
	const struct literal *literal = own ? find_literal(own, name) : NULL;

	if (literal)
		*value = literal->value;
	return literal;
}

static int compare_definitions(const void *left, const void *right)
{
	const struct pt_metric_definition *a = left, *b = right;

	return pt_casecmp(a->info.name, b->info.name)	?:
		       strcmp(a->info.pmu, b->info.pmu) ?:
							  PT_COMPARE(a->entry, b->entry);
}

struct pt_metric_definition *pt_metric_definitions_find(const pt_metric_definitions *all,
							const char *name, size_t *count)
{
	size_t low = 0, high = all->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (pt_casecmp(all->items[middle].info.name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < all->count && !pt_casecmp(all->items[high].info.name, name))
		high++;
	*count = high - low;
	return *count ? &all->items[low] : NULL;
}

/* On an Arm machine with mixed cores, a table's formulas hold only for the type that chose it. */
static int narrow_to_own_type(struct pmutrace_context *ctx, struct pt_metric_definition *definition,
			      struct pmutrace_error **err)
{
	const struct pt_pmu_set *set;
	struct pt_pmus *pmus;

	PT_TRY(pt_unit_pmus(ctx, &definition->entry->where, &set, err));
	PT_TRY(pt_pmus_get(ctx, &pmus, err));
	if (set->pmus.count == pmus->cores.pmus.count)
		return 0;
	if (set->pmus.count)
		definition->info.pmu = set->pmus.items[0]->name;
	else
		definition->pmu_absent = true;
	return 0;
}

static int add_entry(struct pmutrace_context *ctx, pt_metric_definitions *all,
		     const struct pt_catalog_metric *entry, struct pmutrace_error **err)
{
	struct pt_metric_definition definition = {
		.info = { entry->name,
			  pt_skip_prefix(entry->where.pmu, "cpu_") ? entry->where.pmu : "",
			  entry->expression, entry->threshold, entry->groups, entry->constraint,
			  entry->unit, entry->description, entry->source, entry->scale,
			  topdown_level(entry->groups), 0 },
		.entry = entry,
	};

	if (*entry->where.pmu || *entry->where.compat) {
		const struct pt_pmu_set *set;

		PT_TRY(pt_unit_pmus(ctx, &entry->where, &set, err));
		definition.pmu_absent = !set->pmus.count;
	}
	if (!*entry->where.pmu && !*entry->where.compat && !pt_catalog_metric_is_common(entry))
		PT_TRY(narrow_to_own_type(ctx, &definition, err));
	/* If no PMU matches its Compat, the entry is for another chip, and is not even listed. */
	if (definition.pmu_absent && *entry->where.compat)
		return 0;
	return pt_vec_push(all, definition) ? 0 : pt_no_memory(err);
}

int pt_metric_definitions_get(struct pmutrace_context *ctx, pt_metric_definitions *all,
			      struct pmutrace_error **err)
{
	const struct own *own = ctx->slots[PT_SLOT_METRICS].data;
	size_t own_count = own ? own->metrics.count : 0, count;
	const struct pt_catalog_metric *entries;

	all->count = 0;
	PT_TRY(pt_catalog_metrics(ctx, &entries, &count, err));
	if (!pt_vec_reserve(all, own_count + count))
		return pt_no_memory(err);
	for (size_t i = 0; i < own_count; i++)
		all->items[all->count++] =
			(struct pt_metric_definition){ .info = own->metrics.items[i] };
	pt_vec_sort(all, compare_definitions);

	const pt_metric_definitions callers = *all;

	for (size_t i = 0, found; i < count; i++)
		if (!pt_metric_definitions_find(&callers, entries[i].name, &found))
			PT_TRY(add_entry(ctx, all, &entries[i], err));
	pt_vec_sort(all, compare_definitions);
	return 0;
}

PT_EXPORT int pmutrace_context_metrics(struct pmutrace_context *context,
				       struct pmutrace_metric_info *rows, size_t row_size,
				       size_t capacity, size_t *count,
				       struct pmutrace_error **error)
{
	PT_REQUIRE(error, context && count && (rows || !capacity));
	PT_TRY(pt_row_check(row_size, error));

	PT_LOCK(&context->lock);
	PT_AUTOFREE pt_metric_definitions all = { 0 };
	size_t needed = 0, at = 0;

	PT_TRY(pt_metric_definitions_get(context, &all, error));
	pt_vec_for_each (definition, &all)
		needed += !definition->pmu_absent;
	PT_TRY(pt_rows_fit(needed, capacity, count, error));
	pt_vec_for_each (definition, &all)
		if (!definition->pmu_absent)
			pt_row_store(rows, row_size, at++, &definition->info);
	return 0;
}
