// SPDX-License-Identifier: MIT
/* Every name that resolves on a machine. */
#include <pmutrace/listing.h>

#include "base/ascii.h"
#include "base/sized.h"
#include "base/text.h"
#include "catalog/builtin.h"
#include "event/resolver.h"

enum kind {
	HARDWARE,
	SOFTWARE,
	TOOL,
	CACHE,
	PMU,
	VENDOR,
	TRACEPOINT
};

static const char *const kinds[] = { "hardware", "software", "tool",	  "cache",
				     "pmu",	 "vendor",   "tracepoint" };

struct row {
	struct pmutrace_listing_info info;
	enum kind kind;
};

struct pmutrace_listing {
	struct pmutrace_context *ctx; /* which owns most of the strings */
	PT_VEC(struct row) rows;
	struct pt_arena arena;
};

struct lister {
	struct pmutrace_listing *listing;
	struct pt_pmus *pmus;
	const char *pattern; /* as it was given */
	const char *glob;
	struct pmutrace_error **err;
};

static bool wanted(const struct lister *lister, const struct pmutrace_listing_info *info)
{
	const char *pattern = lister->pattern;

	return !*pattern || pt_glob(lister->glob, info->name, true) ||
	       (*info->alias && pt_glob(lister->glob, info->alias, true)) ||
	       !pt_casecmp(pattern, info->kind) || !pt_casecmp(pattern, info->topic) ||
	       !pt_casecmp(pattern, info->pmu);
}

/* The name, PMU and description are copied. */
static int add(struct lister *lister, enum kind kind, struct pmutrace_listing_info info)
{
	const char **copied[] = { &info.name, &info.pmu, &info.description };

	info.kind = kinds[kind];
	info.alias = info.alias ?: "";
	info.topic = info.topic ?: "";
	info.terms = info.terms ?: "";
	if (!wanted(lister, &info))
		return 0;
	for (size_t i = 0; i < PT_COUNT(copied); i++)
		if (!(*copied[i] = pt_arena_strdup(&lister->listing->arena, *copied[i] ?: "")))
			return pt_no_memory(lister->err);
	return pt_vec_push(&lister->listing->rows, (struct row){ info, kind }) ?
		       0 :
		       pt_no_memory(lister->err);
}

static int add_builtin(void *data, const struct pt_builtin *builtin)
{
	struct lister *lister = data;
	bool software = builtin->type == PERF_TYPE_SOFTWARE;
	enum kind kind = builtin->type == PERF_TYPE_HARDWARE ? HARDWARE : CACHE;

	if (software)
		kind = builtin->tool ? TOOL : SOFTWARE;
	else if (!lister->pmus->cores.pmus.count)
		return 0;
	return add(lister, kind,
		   (struct pmutrace_listing_info){ .name = builtin->name,
						   .alias = builtin->other_name,
						   .pmu = kind == SOFTWARE ? "software" : "",
						   .description = builtin->description,
						   .source = "builtin" });
}

/* The name that stands for a PMU and the other boxes of its kind. */
static const char *kind_of(const struct pt_pmu *pmu, char name[PT_MAX_NAME + 1])
{
	size_t length = pt_pmu_kind_length(pmu->name);

	for (const struct pt_pmu *other = pmu->all->items;
	     !pmu->is_core && other < pmu->all->items + pmu->all->count; other++)
		if (other != pmu && !strncmp(other->name, pmu->name, length) &&
		    pt_pmu_kind_length(other->name) == length)
			return pt_span_copy((struct pt_span){ pmu->name, length }, name);
	return pmu->name;
}

static int add_aliases(struct lister *lister, struct pt_pmu *pmu)
{
	char buffer[PT_MAX_NAME + 1];

	PT_TRY(pt_pmu_list_aliases(pmu, lister->err));

	const char *kind = pmu->alias_count ? kind_of(pmu, buffer) : "";

	for (size_t i = 0; i < pmu->alias_count; i++) {
		PT_AUTOFREE char *name = pt_format("%s/%s/", kind, pmu->aliases[i].name);
		const struct pt_pmu_alias *alias = NULL;
		int rc = pt_pmu_alias(pmu, pmu->aliases[i].name, &alias, NULL);

		if (!name || rc == PMUTRACE_E_NO_MEMORY)
			return pt_no_memory(lister->err);
		PT_TRY(add(lister, PMU,
			   (struct pmutrace_listing_info){
				   .name = name,
				   .pmu = kind,
				   .terms = rc >= 0 && alias ? alias->terms : "",
				   .source = "sysfs",
				   .flags = rc < 0 ? PMUTRACE_LISTING_FAULTY : 0 }));
	}
	return 0;
}

static int add_entry(void *data, const struct pt_catalog_event *entry)
{
	struct lister *lister = data;
	const struct pt_pmu_set *set;
	struct pt_builtin builtin;

	/* perf's list repeats the generic names, which never resolve through it. */
	if (pt_builtin_find(entry->name, &builtin))
		return 0;
	PT_TRY(pt_unit_pmus(lister->listing->ctx, &entry->where, &set, lister->err));
	pt_vec_for_each (pmu, &set->pmus) {
		char buffer[PT_MAX_NAME + 1];

		PT_TRY(add(lister, VENDOR,
			   (struct pmutrace_listing_info){
				   .name = entry->name,
				   .pmu = kind_of(*pmu, buffer),
				   .topic = entry->topic,
				   .description = entry->description,
				   .terms = entry->terms,
				   .source = entry->source,
				   .flags = (entry->deprecated ? PMUTRACE_LISTING_DEPRECATED : 0) |
					    (entry->error[0] ? PMUTRACE_LISTING_FAULTY : 0) }));
		if (!(*pmu)->is_core)
			break;
	}
	return 0;
}

static int add_vendor_events(struct lister *lister)
{
	struct pmutrace_context *ctx = lister->listing->ctx;
	PT_AUTO_ERROR struct pmutrace_error *cause = NULL;
	const struct pt_catalog_event *entries;
	size_t count;

	/* Any look-up opens the installed catalog. */
	PT_TRY(pt_catalog_find(ctx, "-", &entries, &count, lister->err));
	if (lister->pmus->cores.pmus.count && !pt_catalog_has_table(ctx)) {
		PT_TRY(pt_catalog_ask_perf(ctx, "-", &entries, &count, &cause, lister->err));
		if (!pt_catalog_has_table(ctx))
			pt_log(ctx, PMUTRACE_LOG_WARNING,
			       "vendor events are not listed: no catalog covers this CPU%s%s",
			       cause ? ", and " : "", pmutrace_error_message(cause));
	}
	return pt_catalog_each_event(ctx, add_entry, lister, lister->err);
}

static int add_tracepoint(void *lister, const char *name, uint64_t id)
{
	(void)id;
	return add(lister, TRACEPOINT,
		   (struct pmutrace_listing_info){
			   .name = name, .pmu = "tracepoint", .source = "tracefs" });
}

static int add_tracepoints(struct lister *lister)
{
	struct pmutrace_listing *listing = lister->listing;
	PT_AUTO_ERROR struct pmutrace_error *failure = NULL;
	struct lister own = *lister;

	own.err = &failure;

	int rc = pt_tracepoints_each(listing->ctx, "*", "*", true, add_tracepoint, &own, &failure);

	if (rc == PMUTRACE_E_NO_MEMORY)
		return pt_no_memory(lister->err);
	if (rc < 0)
		pt_log(listing->ctx,
		       *lister->pattern && listing->rows.count ? PMUTRACE_LOG_INFO :
								 PMUTRACE_LOG_WARNING,
		       "tracepoints are not listed: %s", pmutrace_error_describe(failure));
	return 0;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return PT_COMPARE(a->kind, b->kind)		      ?:
		       pt_casecmp(a->info.name, b->info.name) ?:
								strcmp(a->info.pmu, b->info.pmu);
}

static int fill(struct lister *lister)
{
	struct pmutrace_listing *listing = lister->listing;
	PT_LOCK(&listing->ctx->lock);
	size_t kept = 0;

	PT_TRY(pt_pmus_get(listing->ctx, &lister->pmus, lister->err));
	PT_TRY(pt_pmus_cores(lister->pmus, lister->err));
	PT_TRY(pt_builtin_each(add_builtin, lister));
	for (size_t i = 0; i < lister->pmus->count; i++)
		PT_TRY(add_aliases(lister, &lister->pmus->items[i]));
	PT_TRY(add_vendor_events(lister));
	PT_TRY(add_tracepoints(lister));
	pt_vec_sort(&listing->rows, compare_rows);
	/* Each box of a kind gave the same row. */
	pt_vec_for_each (row, &listing->rows)
		if (!kept || compare_rows(row, &listing->rows.items[kept - 1]))
			listing->rows.items[kept++] = *row;
	listing->rows.count = kept;
	return 0;
}

PT_EXPORT int pmutrace_listing_new(struct pmutrace_context *context,
				   const struct pmutrace_listing_options *options,
				   struct pmutrace_listing **listing, struct pmutrace_error **err)
{
	struct pmutrace_listing_options ours;

	PT_REQUIRE(err, listing);
	PT_TRY(pt_options(&ours, options, 0, err));

	const char *pattern = ours.pattern ?: "", *around = strpbrk(pattern, "*?[") ? "" : "*";
	PT_AUTOFREE char *glob = pt_format("%s%s%s", around, pattern, around);
	struct pmutrace_listing *made = glob ? calloc(1, sizeof(*made)) : NULL;
	struct lister lister = { made, NULL, pattern, glob, err };

	if (!made)
		return pt_no_memory(err);

	int rc = pt_context_get(context, &made->ctx, err) ?: fill(&lister);

	if (rc < 0)
		pmutrace_listing_free(made);
	else
		*listing = made;
	return rc;
}

PT_EXPORT size_t pmutrace_listing_count(const struct pmutrace_listing *listing)
{
	return listing ? listing->rows.count : 0;
}

PT_EXPORT int pmutrace_listing_info(const struct pmutrace_listing *listing, size_t index,
				    struct pmutrace_listing_info *info, size_t info_size,
				    struct pmutrace_error **err)
{
	PT_REQUIRE(err, listing && info && index < pmutrace_listing_count(listing));
	PT_TRY(pt_row_check(info_size, err));
	pt_row_store(info, info_size, 0, &listing->rows.items[index].info);
	return 0;
}

PT_EXPORT void pmutrace_listing_free(struct pmutrace_listing *listing)
{
	if (!listing)
		return;
	pt_vec_free(&listing->rows);
	pt_arena_free(&listing->arena);
	pmutrace_context_free(listing->ctx);
	free(listing);
}
