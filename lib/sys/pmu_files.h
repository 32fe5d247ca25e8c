/* SPDX-License-Identifier: MIT */
/* Reading the files of a PMU, each at most once. */
#pragma once

#include "sys/pmu.h"

enum {
	PT_PMU_KNOWN_CPUS = 1 << 0,
	PT_PMU_KNOWN_BASICS = 1 << 1,
	PT_PMU_KNOWN_ALIAS = 1 << 2,
	PT_PMU_KNOWN_IDENTIFIER = 1 << 3,
	PT_PMU_KNOWN_FORMATS = 1 << 4,
	PT_PMU_KNOWN_ALIASES = 1 << 5,
};

/* *value is NULL if the file is missing. */
int pt_pmu_read_value(struct pt_pmu *pmu, const char *below, const char *file, const char *suffix,
		      const char **value, struct pmutrace_error **err);
int pt_pmu_bad_file(const struct pt_pmu *pmu, const char *below, const char *file,
		    const char *suffix, const char *value, struct pmutrace_error **err);
