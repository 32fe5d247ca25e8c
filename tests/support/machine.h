/* SPDX-License-Identifier: MIT */
/* Stand-ins for other machines' sysfs, made in the test's directory. */
#pragma once

#include <pmutrace/context.h>

#include "test.h"

/*
 * Write a small machine of our own, and return its sysfs root. Each has 8 CPUs.
 *
 * "server": 2 packages of 2 cores of 2 threads. PMUs cpu (type 4, with slots and top-down events),
 *     msr (10), power (11), uncore_imc_0 and _1 (20, 21), uncore_imc_free_running_0 (22) and
 *     uncore_cha_0 and _1 (30, 31); the last three kinds count on CPUs 0 and 4.
 * "hybrid": cpu_core (4; CPUs 0-3, with slots) and cpu_atom (8; CPUs 4-7).
 * "virtual": no hardware PMU.
 */
const char *test_machine(const char *name);
/* Unpack a machine of the reference data, such as "skx", and return its sysfs root; or skip. */
const char *test_reference_machine(const char *name);
const char *test_reference_cpuid(const char *name);
/* The reference data's pmu-events tree, unpacked; or skip. */
const char *test_reference_tree(void);

/* A context with no installed catalog, which never runs perf. The caller frees it. */
struct pmutrace_context *test_machine_context(const char *sysfs_root, const char *cpuid);
