// SPDX-License-Identifier: MIT
/* The definitions of metrics as a table. */
#include "table/table.h"

#include <pmutrace/metrics.h>

#include "base/ascii.h"

#define DETAIL PMUTRACE_COLUMN_DETAIL

static const struct pmutrace_column columns[] = {
	{ "name", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_KEY },
	{ "kind", PMUTRACE_CELL_TEXT, DETAIL },
	{ "pmu", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_KEY },
	{ "groups", PMUTRACE_CELL_TEXT },
	{ "description", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_WIDE },
	{ "expression", PMUTRACE_CELL_TEXT, DETAIL },
	{ "threshold", PMUTRACE_CELL_TEXT, DETAIL },
	{ "unit", PMUTRACE_CELL_TEXT },
	{ "source", PMUTRACE_CELL_TEXT, DETAIL },
	{ "scale", PMUTRACE_CELL_REAL, DETAIL },
};

struct definitions {
	PT_VEC(struct pmutrace_metric_info) all;
};

static bool in_group(const char *groups, const char *group)
{
	for (size_t length; *groups; groups += length + !!groups[length]) {
		length = strcspn(groups, ";");
		if (length == strlen(group) && !pt_ncasecmp(groups, group, length))
			return true;
	}
	return false;
}

static bool matches(const struct pmutrace_metric_info *metric, const char *pattern)
{
	for (const char *at = metric->name; *at; at++)
		if (!pt_ncasecmp(at, pattern, strlen(pattern)))
			return true;
	return pt_glob(pattern, metric->name, true) || !pt_casecmp(pattern, "metric") ||
	       !pt_casecmp(pattern, metric->pmu) || in_group(metric->groups, pattern);
}

/* Another thread may define a metric meanwhile. */
static int list(struct pmutrace_context *context, struct definitions *found,
		struct pmutrace_error **err)
{
	for (size_t needed = 1;;) {
		PT_AUTO_ERROR struct pmutrace_error *failure = NULL;

		if (!pt_vec_reserve(&found->all, needed))
			return pt_no_memory(err);

		int rc = pmutrace_context_metrics(context, found->all.items,
						  sizeof(*found->all.items), found->all.capacity,
						  &needed, &failure);

		if (rc != PMUTRACE_E_SHORT_BUFFER) {
			found->all.count = rc ? 0 : needed;
			return rc ? pt_error_move(err, &failure) : 0;
		}
	}
}

PT_EXPORT int pmutrace_context_metrics_table(struct pmutrace_context *context, const char *pattern,
					     struct pmutrace_table **table,
					     struct pmutrace_error **error)
{
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;
	PT_AUTOFREE struct definitions found = { 0 };

	PT_REQUIRE(error, context && table);
	PT_TRY(list(context, &found, error));
	PT_TRY(pt_table_new(columns, PT_COUNT(columns), &made, error));
	pt_vec_for_each (metric, &found.all) {
		const char *texts[] = { metric->name,	     "metric",
					metric->pmu,	     metric->groups,
					metric->description, metric->expression,
					metric->threshold,   metric->unit,
					metric->source };

		if (pattern && !matches(metric, pattern))
			continue;
		for (size_t i = 0; i < PT_COUNT(texts); i++)
			pt_rows_text(&made->rows, texts[i]);
		pt_rows_real(&made->rows, metric->scale);
	}
	return pt_table_finish(&made, table, error);
}
