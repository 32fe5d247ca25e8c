/* SPDX-License-Identifier: MIT */
/* The metrics that a context knows: its caller's, and then its catalogs'. */
#pragma once

#include <pmutrace/metrics.h>

#include "catalog/catalog.h"
#include "metric/formula.h"

struct pt_metric_definition {
	struct pmutrace_metric_info info; /* its strings last as long as the context */
	const struct pt_catalog_metric *entry; /* NULL if it is the caller's */
	bool pmu_absent; /* it is for a PMU that this machine lacks */

	/* link.c keeps its notes here, so that a metric used twice is expanded once. */
	struct pt_formula formula; /* empty until it is parsed */
	bool open; /* it is being linked, so a reference to it closes a cycle */
	uint32_t program; /* the serial number of the last program that it was linked into */
	uint32_t op; /* the op that is its value in that program */
	uint32_t height; /* how many metrics deep it goes */
	bool chosen;
};

/* Sorted by name without case, and then by core type. */
typedef PT_VEC(struct pt_metric_definition) pt_metric_definitions;

/* The caller holds the context's lock for these. */
int pt_metric_definitions_get(struct pmutrace_context *ctx, pt_metric_definitions *all,
			      struct pmutrace_error **err);
/* Whether pmutrace_context_set_literal() gave this one, which has no '#', a value. */
bool pt_literal_is_set(const struct pmutrace_context *ctx, const char *name, double *value);

/* The first of the count definitions that have a name. */
struct pt_metric_definition *pt_metric_definitions_find(const pt_metric_definitions *all,
							const char *name, size_t *count);
/* Step through a list of groups, copying each name. NULL at its end. */
const char *pt_metric_next_group(const char *groups, char name[128]);
