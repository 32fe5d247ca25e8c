/* SPDX-License-Identifier: MIT */
/*
 * The PMUs in sysfs. Each file is read when it is first needed and then kept, so that resolving a
 * name costs a handful of system calls on a machine with hundreds of PMUs.
 *
 * The caller holds the context's lock. What these functions give lasts as long as the context.
 */
#pragma once

#include "base/arena.h"
#include "base/context.h"
#include "base/vec.h"
#include "sys/cpuset.h"

#define PT_CONFIG_FIELDS 5 /* config to config4 */

/* A file of format/: where a term's bits go, lowest first. */
struct pt_pmu_format {
	const char *name;
	uint32_t field;
	uint64_t mask; /* 0 until it is read */
};

/* A file of events/, with the files beside it. */
struct pt_pmu_alias {
	const char *name;
	const char *terms; /* NULL until it is read */
	const char *unit;
	double scale;
	bool per_pkg;
	bool snapshot;
	uint8_t side_files; /* which of those four exist */
};

struct pt_pmu {
	struct pt_pmus *all;
	const char *name;
	uint32_t known; /* which parts below have been read */
	bool is_core; /* after pt_pmus_cores() or pt_pmu_load() */

	/* After pt_pmu_load(). A PMU that is not a core's and has cpus is an uncore's. */
	uint32_t type;
	const struct pt_cpuset *cpus;
	const char *cpu_list;

	/* After pt_pmu_load_alias() and pt_pmu_load_identifier(); NULL if there is no such file. */
	const char *other_name;
	const char *identifier;

	struct pt_pmu_format usual_formats[2]; /* private to pt_pmu_format() */

	/* After pt_pmu_list_formats() and pt_pmu_list_aliases(). */
	struct pt_pmu_format *formats;
	size_t format_count;
	struct pt_pmu_alias *aliases;
	size_t alias_count;
};

struct pt_pmu_set {
	PT_VEC(struct pt_pmu *) pmus;
};

struct pt_pmus {
	const char *directory;
	struct pt_pmu *items; /* by name */
	size_t count;
	bool cores_known;
	struct pt_pmu_set cores; /* after pt_pmus_cores(); more than one on a hybrid machine */
	struct pt_arena arena;
};

static inline void pt_pmu_set_free(struct pt_pmu_set *set)
{
	pt_vec_free(&set->pmus);
}
#define PT_AUTO_PMU_SET PT_CLEANUP(pt_pmu_set_free)

int pt_pmus_get(struct pmutrace_context *ctx, struct pt_pmus **pmus, struct pmutrace_error **err);
/* Find the core PMUs and load them. */
int pt_pmus_cores(struct pt_pmus *pmus, struct pmutrace_error **err);
/* The loaded PMU with that type, or NULL. */
int pt_pmus_by_type(struct pt_pmus *pmus, uint32_t type, struct pt_pmu **pmu,
		    struct pmutrace_error **err);
/* Add those that a name means: one PMU, every box of a kind, or the matches of a wildcard. */
int pt_pmus_match(struct pt_pmus *pmus, const char *pattern, struct pt_pmu_set *set,
		  struct pmutrace_error **err);
/* The length of a PMU's name without the number of its box. */
size_t pt_pmu_kind_length(const char *name);

int pt_pmu_load(struct pt_pmu *pmu, struct pmutrace_error **err);
int pt_pmu_load_alias(struct pt_pmu *pmu, struct pmutrace_error **err);
int pt_pmu_load_identifier(struct pt_pmu *pmu, struct pmutrace_error **err);
int pt_pmu_list_formats(struct pt_pmu *pmu, struct pmutrace_error **err);
int pt_pmu_list_aliases(struct pt_pmu *pmu, struct pmutrace_error **err);

/* Each gives NULL if the PMU has no such thing. The name of an alias matches in any case. */
int pt_pmu_format(struct pt_pmu *pmu, const char *name, size_t length,
		  const struct pt_pmu_format **format, struct pmutrace_error **err);
int pt_pmu_alias(struct pt_pmu *pmu, const char *name, const struct pt_pmu_alias **alias,
		 struct pmutrace_error **err);
/* The text of any one-value file, such as "caps/slots". */
int pt_pmu_value(struct pt_pmu *pmu, const char *file, const char **value,
		 struct pmutrace_error **err);
