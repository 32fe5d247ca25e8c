/* SPDX-License-Identifier: MIT */
/* Following a user's tasks through changes of uid, for bpf/count.c. */
#pragma once

#include "bpf/load.h"

/* Attach the program that runs before each change, and complete the parameters of count_switch. */
int pt_user_hook(struct pt_bpf *bpf, struct pmutrace_context *ctx, struct pt_bpf_params *params,
		 struct pmutrace_error **err);
