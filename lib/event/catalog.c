// SPDX-License-Identifier: MIT
/* A context's stack of sources. */
#include "event/catalog.h"

#include <pmutrace/catalog.h>

#include "sys/cpuid.h"

PT_EXPORT int pmutrace_context_cpuid(struct pmutrace_context *context, const char **cpuid,
				     struct pmutrace_error **error)
{
	PT_REQUIRE(error, context && cpuid);
	return pt_cpuid(context, cpuid, error);
}

static int no_reader(const char *name, struct pmutrace_error **err)
{
	return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "%s: this build reads no catalogs", name);
}

PT_EXPORT int pmutrace_catalog_add(struct pmutrace_context *context, const char *path,
				   struct pmutrace_error **error)
{
	PT_REQUIRE(error, context && path);
	return no_reader(path, error);
}

int pt_catalog_find(struct pmutrace_context *ctx, const char *name,
		    const struct pt_catalog_event **entries, size_t *count,
		    struct pmutrace_error **err)
{
	(void)ctx, (void)name, (void)err;
	*entries = NULL;
	*count = 0;
	return 0;
}

int pt_catalog_ask_perf(struct pmutrace_context *ctx, const char *name,
			const struct pt_catalog_event **entries, size_t *count,
			struct pmutrace_error **cause, struct pmutrace_error **err)
{
	*cause = NULL;
	return pt_catalog_find(ctx, name, entries, count, err);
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

int pt_catalog_each_event(struct pmutrace_context *ctx,
			  int (*visit)(void *data, const struct pt_catalog_event *entry),
			  void *data, struct pmutrace_error **err)
{
	(void)ctx, (void)visit, (void)data, (void)err;
	return 0;
}

int pt_catalog_metrics(struct pmutrace_context *ctx, const struct pt_catalog_metric **metrics,
		       size_t *count, struct pmutrace_error **err)
{
	(void)ctx, (void)err;
	*metrics = NULL;
	*count = 0;
	return 0;
}

size_t pt_catalog_generation(struct pmutrace_context *ctx)
{
	(void)ctx;
	return 0;
}

bool pt_catalog_has_table(struct pmutrace_context *ctx)
{
	(void)ctx;
	return false;
}
