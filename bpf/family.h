/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A family is the processes of a target and all that they start, for sampling them by CPU. */
#pragma once

#include "kernel.h"

INLINE uint64_t *family_word(uint64_t pid)
{
	struct pt_bpf_family *family = POINTER(FAMILY);

	OPAQUE(pid);
	return &family->bits[pid / 64 % (PT_BPF_PIDS / 64)];
}

INLINE bool in_family(uint64_t pid)
{
	return ONCE(*family_word(pid)) >> pid % 64 & 1;
}
