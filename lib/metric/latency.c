// SPDX-License-Identifier: MIT
#include "metric/latency.h"

#include <math.h>

#include "catalog/catalog.h"
#include "metric/planner.h"

bool pt_is_latency(const char *name)
{
	const char *mark = strrchr(name, '/') ?: strrchr(name, ':');

	return mark && strchr(mark, 'R') && !mark[1 + strspn(mark + 1, ":R" PT_MODIFIER_LETTERS)];
}

int pt_latency_mean(struct pmutrace_context *ctx, const char *name, const char *core, double *mean,
		    struct pmutrace_error **err)
{
	PT_AUTOFREE char *copy = strdup(name);
	const struct pt_catalog_event *entries;
	char *rest = copy;
	size_t count;

	if (!copy)
		return pt_no_memory(err);
	if (strchr(rest, '/'))
		core = strsep(&rest, "/");
	/* An event with further terms is in no table, which is right: the mean would not hold. */
	PT_TRY(pt_catalog_find(ctx, strsep(&rest, "/:"), &entries, &count, err));
	*mean = NAN;
	for (size_t i = 0; i < count; i++)
		if (entries[i].has_latency &&
		    (!*entries[i].where.pmu || !strcmp(entries[i].where.pmu, core)))
			*mean = entries[i].latency;
	return 0;
}
