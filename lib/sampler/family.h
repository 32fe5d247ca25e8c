/* SPDX-License-Identifier: MIT */
/*
 * A family is the processes of a target, and all that they start later. BPF keeps it, so that an
 * event on a whole CPU can drop every other task's samples before they reach a ring.
 */
#pragma once

#include "bpf/load.h"
#include "sys/target.h"

/* Starts zeroed. Release its bpf. */
struct pt_family {
	struct pt_bpf bpf;
	struct pt_bpf_family *shared; /* NULL until the first are added */
	int map;
};

/* Add the processes that the target has now. A held command joins at its exec. */
int pt_family_add(struct pt_family *family, struct pmutrace_context *ctx,
		  const struct pmutrace_target *target, struct pmutrace_error **err);
