/* SPDX-License-Identifier: MIT */
/* Counts that BPF shares out among the tasks of whole CPUs: to a user, or by process or cgroup. */
#pragma once

#include "counter/counters.h"

extern const struct pt_counter_backend pt_shares_backend;

/* Give a path to each site from that index on: its cgroup's directory, or "" if that is gone. */
int pt_name_cgroups(struct pt_cells *table, size_t from, struct pmutrace_error **err);
