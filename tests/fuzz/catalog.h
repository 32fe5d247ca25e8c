/* SPDX-License-Identifier: MIT */
/* What the fuzz targets of catalogs share. */
#pragma once

#include <pmutrace/catalog.h>
#include <string.h>

#include "catalog/catalog.h"

static int check_event(void *ctx, const struct pt_catalog_event *event)
{
	const struct pt_catalog_event *found;
	size_t count;

	pt_catalog_applies(&event->where, "uncore_cha_0", "uncore_type_1_0", "43401", false);

	bool indexed = !pt_catalog_find(ctx, event->name, &found, &count, NULL) && count;

	if ((!indexed && !FORGED_INDEX) || (*event->error && event->error_code >= 0))
		abort();
	return 0;
}

/* Open bytes as a source, and read all that it has. */
static void read_everything(const void *data, size_t size, const char *cpuid)
{
	struct pmutrace_context_options options = { .size = sizeof(options),
						    .flags = PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG,
						    .cpuid = cpuid };
	PT_AUTO_CONTEXT struct pmutrace_context *ctx = NULL;
	PT_AUTO_ERROR struct pmutrace_error *error = NULL;
	const struct pt_catalog_metric *metrics;
	size_t count;

	if (pmutrace_context_new(&options, &ctx, NULL) ||
	    pmutrace_context_add_catalog_buffer(ctx, "input", data, size, &error) ||
	    pmutrace_context_add_catalog_buffer(ctx, "again", data, size, &error))
		return;
	pt_catalog_each_event(ctx, check_event, ctx, NULL);
	pt_catalog_metrics(ctx, &metrics, &count, &error);
}
