// SPDX-License-Identifier: MIT
#include "context.h"

#include <stdlib.h>

#include <pmutrace/catalog.h>

#define MAX_CATALOGS 64

static struct pmutrace_context_options options = {
	.size = sizeof(options),
	.flags = PMUTRACE_CONTEXT_RUN_PERF,
};
static const char *catalogs[MAX_CATALOGS];
static size_t catalog_count;
static struct pmutrace_context *context;

bool context_option(int option, const char *value)
{
	switch (option) {
	case CONTEXT_OPTION_SYSFS:
		options.sysfs_root = value;
		return true;
	case CONTEXT_OPTION_CPUID:
		options.cpuid = value;
		return true;
	case CONTEXT_OPTION_CATALOG:
		if (catalog_count == MAX_CATALOGS)
			cli_usage("--catalog may be given at most %d times", MAX_CATALOGS);
		catalogs[catalog_count++] = value;
		options.flags |= PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG;
		options.flags &= ~PMUTRACE_CONTEXT_RUN_PERF;
		return true;
	case CONTEXT_OPTION_NO_PERF:
		options.flags &= ~PMUTRACE_CONTEXT_RUN_PERF;
		return true;
	default:
		return false;
	}
}

static void show_warning(void *data, uint32_t level, const char *message)
{
	(void)data;
	if (level == PMUTRACE_LOG_WARNING)
		cli_warn("%s", message);
}

static void release(void)
{
	pmutrace_context_free(context);
}

struct pmutrace_context *context_get(void)
{
	if (context)
		return context;
	options.log = show_warning;
	cli_check(pmutrace_context_new(&options, &context, &cli_error));
	atexit(release);
	for (size_t i = 0; i < catalog_count; i++)
		cli_check(pmutrace_context_add_catalog(context, catalogs[i], &cli_error));
	return context;
}
