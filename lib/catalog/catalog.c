// SPDX-License-Identifier: MIT
/* A context's stack of sources. */
#include "catalog/catalog.h"

#include <pmutrace/catalog.h>

#include "base/arena.h"
#include "base/ascii.h"
#include "base/sized.h"
#include "base/vec.h"
#include "catalog/perf.h"
#include "catalog/source.h"
#include "sys/cpuid.h"

#define FILE_NAME "catalog.bin"

struct stack {
	/* The caller's, then the installed ones, then perf's list. */
	PT_VEC(struct pt_source) sources;
	size_t added; /* how many are the caller's */
	size_t generation;
	bool have_installed;
	bool ran_perf;
	struct pmutrace_error *perf_failure;
	const struct pt_catalog_metric *metrics; /* NULL until they are asked for */
	size_t metric_count;
	struct pt_arena arena;
};

static void drop_sources(struct stack *stack, size_t keep)
{
	while (stack->sources.count > keep)
		pt_image_free(stack->sources.items[--stack->sources.count].image);
}

static void free_stack(void *data)
{
	struct stack *stack = data;

	drop_sources(stack, 0);
	pt_vec_free(&stack->sources);
	pmutrace_error_free(stack->perf_failure);
	pt_arena_free(&stack->arena);
	free(stack);
}

/* The caller holds the lock, here and in every function that takes a stack. */
static int get_stack(struct pmutrace_context *ctx, struct stack **stack,
		     struct pmutrace_error **err)
{
	struct pt_slot *slot = &ctx->slots[PT_SLOT_CATALOGS];

	if (!slot->data)
		*slot = (struct pt_slot){ calloc(1, sizeof(**stack)), free_stack };
	*stack = slot->data;
	return *stack ? 0 : pt_no_memory(err);
}

/* Put a source at that place in the stack, which then owns it. On failure it is freed. */
static int insert(struct pmutrace_context *ctx, struct stack *stack, size_t place,
		  struct pt_source source, struct pmutrace_error **err)
{
	const struct pt_image_choice *choices;
	size_t count = pt_image_choices(source.image, &choices);

	if (!pt_vec_reserve(&stack->sources, 1)) {
		pt_image_free(source.image);
		return pt_no_memory(err);
	}

	struct pt_source *at = stack->sources.items + place;

	memmove(at + 1, at, (stack->sources.count++ - place) * sizeof(*at));
	*at = source;
	stack->metrics = NULL;
	for (size_t i = 0; i < count; i++)
		pt_log(ctx, PMUTRACE_LOG_INFO, "%s: the table for this CPU is %s",
		       pt_image_name(source.image),
		       *choices[i].table ? choices[i].table : "missing");
	return 0;
}

static int append_path(struct pmutrace_context *ctx, struct stack *stack, const char *path,
		       struct pmutrace_error **err)
{
	struct pt_source source;

	PT_TRY(pt_source_open(ctx, path, &source, err));
	return insert(ctx, stack, stack->sources.count, source, err);
}

static int append_listed(struct pmutrace_context *ctx, struct stack *stack, const char *list,
			 struct pmutrace_error **err)
{
	PT_AUTOFREE char *copy = strdup(list);
	char *rest = copy;

	if (!copy)
		return pt_no_memory(err);
	for (const char *path; (path = strsep(&rest, ":"));) {
		int rc = *path ? append_path(ctx, stack, path, err) : 0;

		if (rc) {
			pt_error_prefix(err, "PMUTRACE_CATALOG");
			return rc;
		}
	}
	return 0;
}

static char *user_path(const char *variable, const char *in_home)
{
	const char *base = secure_getenv(variable), *home = secure_getenv("HOME");

	if (base && *base == '/')
		return pt_format("%s/pmutrace/" FILE_NAME, base);
	return home && *home ? pt_format("%s/%s/pmutrace/" FILE_NAME, home, in_home) : strdup("");
}

static int append_installed(struct pmutrace_context *ctx, struct stack *stack,
			    struct pmutrace_error **err)
{
	const char *list = secure_getenv("PMUTRACE_CATALOG");

	if (list)
		return append_listed(ctx, stack, list, err);

	PT_AUTOFREE char *data = user_path("XDG_DATA_HOME", ".local/share");
	PT_AUTOFREE char *cache = user_path("XDG_CACHE_HOME", ".cache");
	const char *const paths[] = { data, cache, PT_DATADIR "/" FILE_NAME };

	if (!data || !cache)
		return pt_no_memory(err);
	for (size_t i = 0; i < PT_COUNT(paths); i++)
		if (!access(paths[i], F_OK))
			return append_path(ctx, stack, paths[i], err);
	return 0;
}

/*
 * Append the installed catalog. This waits until a search has found nothing in the caller's own
 * sources.
 */
static int complete(struct pmutrace_context *ctx, struct stack *stack, struct pmutrace_error **err)
{
	if (stack->have_installed || (ctx->flags & PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG))
		return 0;

	int rc = append_installed(ctx, stack, err);

	if (rc)
		drop_sources(stack, stack->added);
	stack->have_installed = !rc;
	return rc;
}

static int get_whole_stack(struct pmutrace_context *ctx, struct stack **stack,
			   struct pmutrace_error **err)
{
	PT_TRY(get_stack(ctx, stack, err));
	return complete(ctx, *stack, err);
}

static int add_callers(struct pmutrace_context *ctx, struct pt_source source,
		       struct pmutrace_error **err)
{
	PT_LOCK(&ctx->lock);
	struct stack *stack;
	int rc = get_stack(ctx, &stack, err);

	if (rc) {
		pt_image_free(source.image);
		return rc;
	}
	PT_TRY(insert(ctx, stack, stack->added, source, err));
	stack->added++;
	stack->generation++;
	return 0;
}

PT_EXPORT int pmutrace_context_add_catalog(struct pmutrace_context *context, const char *path,
					   struct pmutrace_error **error)
{
	struct pt_source source;

	PT_REQUIRE(error, context && path);
	PT_TRY(pt_source_open(context, path, &source, error));
	return add_callers(context, source, error);
}

PT_EXPORT int pmutrace_context_add_catalog_buffer(struct pmutrace_context *context,
						  const char *name, const void *data, size_t size,
						  struct pmutrace_error **error)
{
	PT_AUTO_TEXT struct pt_text bytes = { 0 };
	struct pt_source source;

	PT_REQUIRE(error, context && name && (data || !size));
	if (size > PT_IMAGE_MAX_SIZE)
		return pt_fail(error, PMUTRACE_E_LIMIT, "%s is larger than 1 GiB", name);
	pt_text_add(&bytes, data, size);
	if (bytes.failed)
		return pt_no_memory(error);
	PT_TRY(pt_source_open_bytes(context, name, &bytes, &source, error));
	return add_callers(context, source, error);
}

PT_EXPORT int pmutrace_context_cpuid(struct pmutrace_context *context, const char **cpuid,
				     struct pmutrace_error **error)
{
	PT_REQUIRE(error, context && cpuid);
	return pt_cpuid(context, cpuid, error);
}

PT_EXPORT int pmutrace_context_catalogs(struct pmutrace_context *context,
					struct pmutrace_catalog_info *rows, size_t row_size,
					size_t capacity, size_t *count,
					struct pmutrace_error **error)
{
	PT_REQUIRE(error, context && count && (rows || !capacity));
	PT_TRY(pt_row_check(row_size, error));

	PT_LOCK(&context->lock);
	const struct pt_image_choice *choices;
	struct stack *stack;
	size_t needed = 0, at = 0;

	PT_TRY(get_whole_stack(context, &stack, error));
	pt_vec_for_each (source, &stack->sources)
		needed += pt_image_choices(source->image, &choices);
	PT_TRY(pt_rows_fit(needed, capacity, count, error));
	pt_vec_for_each (source, &stack->sources)
		for (size_t left = pt_image_choices(source->image, &choices); left;
		     left--, choices++) {
			struct pmutrace_catalog_info row = { pt_image_name(source->image),
							     choices->table, choices->key,
							     source->kind, 0 };

			pt_row_store(rows, row_size, at++, &row);
		}
	return 0;
}

/* Search the sources from one place in the stack to its present end. */
static int search(const struct stack *stack, size_t from, const char *name,
		  const struct pt_catalog_event **entries, size_t *count,
		  struct pmutrace_error **err)
{
	*entries = NULL;
	*count = 0;
	for (size_t place = from; place < stack->sources.count && !*count; place++) {
		struct pt_image *image = stack->sources.items[place].image;

		for (size_t table = 0; table < pt_image_table_count(image) && !*count; table++)
			PT_TRY(pt_image_find(image, table, name, entries, count, err));
	}
	return 0;
}

int pt_catalog_find(struct pmutrace_context *ctx, const char *name,
		    const struct pt_catalog_event **entries, size_t *count,
		    struct pmutrace_error **err)
{
	PT_LOCK(&ctx->lock);
	struct stack *stack;

	PT_TRY(get_stack(ctx, &stack, err));
	PT_TRY(search(stack, 0, name, entries, count, err));
	if (*count || stack->have_installed)
		return 0;

	size_t searched = stack->sources.count;

	PT_TRY(complete(ctx, stack, err));
	return search(stack, searched, name, entries, count, err);
}

static int append_perf(struct pmutrace_context *ctx, struct stack *stack,
		       struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text output = { 0 };
	struct pt_source source;

	pt_log(ctx, PMUTRACE_LOG_INFO, "running " PT_PERF_LIST);
	PT_TRY(pt_run_perf_list(ctx, &output, err));
	PT_TRY(pt_source_open_bytes(ctx, PT_PERF_LIST, &output, &source, err));
	PT_TRY(insert(ctx, stack, stack->sources.count, source, err));
	stack->generation++;
	return 0;
}

int pt_catalog_ask_perf(struct pmutrace_context *ctx, const char *name,
			const struct pt_catalog_event **entries, size_t *count,
			struct pmutrace_error **cause, struct pmutrace_error **err)
{
	PT_LOCK(&ctx->lock);
	struct stack *stack;

	*cause = NULL;
	*entries = NULL;
	*count = 0;
	if (!(ctx->flags & PMUTRACE_CONTEXT_RUN_PERF))
		return 0;
	PT_TRY(get_whole_stack(ctx, &stack, err));
	if (!stack->ran_perf) {
		stack->ran_perf = true;
		append_perf(ctx, stack, &stack->perf_failure);
	}
	if (!stack->perf_failure)
		return search(stack, stack->sources.count - 1, name, entries, count, err);
	if (pmutrace_error_code(stack->perf_failure) == PMUTRACE_E_NO_MEMORY)
		return pt_no_memory(err);
	pt_error_copy(cause, stack->perf_failure);
	return 0;
}

void pt_catalog_event_blame(const struct pt_catalog_event *entry, struct pmutrace_error **err)
{
	pt_error_prefix(err, "%s%s%s: event %s", entry->source, *entry->file ? ": " : "",
			entry->file, entry->name);
}

int pt_catalog_event_fail(const struct pt_catalog_event *entry, struct pmutrace_error **err)
{
	int rc = pt_fail(err, entry->error_code, "%s", entry->error);

	pt_catalog_event_blame(entry, err);
	return rc;
}

static int visit_table(const struct stack *stack, struct pt_image *image, size_t table,
		       int (*visit)(void *data, const struct pt_catalog_event *entry), void *data,
		       struct pmutrace_error **err)
{
	for (uint32_t position = 0;;) {
		const struct pt_catalog_event *entries, *winners;
		size_t count, winner_count;

		PT_TRY(pt_image_next(image, table, &position, &entries, &count, err));
		if (!count)
			return 0;
		PT_TRY(search(stack, 0, entries->name, &winners, &winner_count, err));
		for (size_t i = 0; i < count && winners == entries; i++) {
			int rc = visit(data, &entries[i]);

			if (rc)
				return rc;
		}
	}
}

int pt_catalog_each_event(struct pmutrace_context *ctx,
			  int (*visit)(void *data, const struct pt_catalog_event *entry),
			  void *data, struct pmutrace_error **err)
{
	PT_LOCK(&ctx->lock);
	struct stack *stack;
	int rc = get_whole_stack(ctx, &stack, err);

	for (size_t place = 0; !rc && place < stack->sources.count; place++) {
		struct pt_image *image = stack->sources.items[place].image;

		for (size_t table = 0; !rc && table < pt_image_table_count(image); table++)
			rc = visit_table(stack, image, table, visit, data, err);
	}
	return rc;
}

/* Merge a table's sorted metrics into the stack's, leaving out the names that it has. */
static int merge_metrics(struct stack *stack, const struct pt_catalog_metric *more, size_t count,
			 struct pmutrace_error **err)
{
	const struct pt_catalog_metric *old = stack->metrics;
	size_t old_count = stack->metric_count, from = 0, to = 0;

	if (!old_count) {
		stack->metrics = more;
		stack->metric_count = count;
		return 0;
	}

	struct pt_catalog_metric *all =
		pt_arena_alloc(&stack->arena, (old_count + count) * sizeof(*all));

	if (!all)
		return pt_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		while (from < old_count && pt_casecmp(old[from].name, more[i].name) < 0)
			all[to++] = old[from++];
		if (from == old_count || pt_casecmp(old[from].name, more[i].name))
			all[to++] = more[i];
	}
	while (from < old_count)
		all[to++] = old[from++];
	stack->metrics = all;
	stack->metric_count = to;
	return 0;
}

static int gather_metrics(struct stack *stack, struct pmutrace_error **err)
{
	stack->metric_count = 0;
	pt_vec_for_each (source, &stack->sources)
		for (size_t table = 0; table < pt_image_table_count(source->image); table++) {
			const struct pt_catalog_metric *metrics;
			size_t count;

			PT_TRY(pt_image_metrics(source->image, table, &metrics, &count, err));
			if (count)
				PT_TRY(merge_metrics(stack, metrics, count, err));
		}
	return 0;
}

int pt_catalog_metrics(struct pmutrace_context *ctx, const struct pt_catalog_metric **metrics,
		       size_t *count, struct pmutrace_error **err)
{
	PT_LOCK(&ctx->lock);
	struct stack *stack;

	PT_TRY(get_whole_stack(ctx, &stack, err));

	int rc = stack->metrics ? 0 : gather_metrics(stack, err);

	if (rc) {
		stack->metrics = NULL;
		return rc;
	}
	*metrics = stack->metrics;
	*count = stack->metric_count;
	return 0;
}

size_t pt_catalog_generation(struct pmutrace_context *ctx)
{
	PT_LOCK(&ctx->lock);
	const struct stack *stack = ctx->slots[PT_SLOT_CATALOGS].data;

	return stack ? stack->generation : 0;
}

bool pt_catalog_has_table(struct pmutrace_context *ctx)
{
	PT_LOCK(&ctx->lock);
	const struct stack *stack = ctx->slots[PT_SLOT_CATALOGS].data;

	for (size_t place = 0; stack && place < stack->sources.count; place++) {
		const struct pt_image_choice *choices;

		for (size_t i = pt_image_choices(stack->sources.items[place].image, &choices); i--;)
			if (*choices[i].table)
				return true;
	}
	return false;
}
