/* SPDX-License-Identifier: MIT */
/* Counts that BPF shares out among the tasks of whole CPUs: to a user, or by process or cgroup. */
#pragma once

#include "counter/counters.h"

extern const struct pt_counter_backend pt_shares_backend;
