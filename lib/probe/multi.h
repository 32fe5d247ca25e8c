/* SPDX-License-Identifier: MIT */
/*
 * The kernel's uprobe_multi, from Linux 6.6: one BPF link for any number of sites, quick to make
 * and to close. It takes all threads of one process, or the whole machine, and no children.
 */
#pragma once

#include "bpf/load.h"
#include "probe/sites.h"

/* The attach type that its programs are loaded with. Debian 12's headers lack it. */
#define PT_BPF_UPROBE_MULTI 48

/* Whether the kernel has it, in a form that takes every thread. */
bool pt_multi_works(void);
/* The sites are in one file, and have one role. A pid of 0 is every process. bpf keeps the link. */
int pt_multi_attach(struct pt_bpf *bpf, int program, const struct pt_site *sites,
		    const uint64_t *cookies, size_t count, int32_t pid,
		    struct pmutrace_error **err);
