/* SPDX-License-Identifier: MIT */
/* Unsampled time: what a program used of the CPU beyond what its samples stand for. */
#pragma once

#include "profile/profile.h"

/* The nanoseconds of each of the profile's threads, to be freed. NULL if memory ran out. */
uint64_t *pt_profile_unsampled(const struct pmutrace_profile *profile);
