/* SPDX-License-Identifier: MIT */
/* Where the running kernel keeps things, from its BTF, which a context reads at most once. */
#pragma once

#include "bpf/load.h"

enum pt_sample_word {
	PT_WORD_IP,
	PT_WORD_ID,
	PT_WORD_TIME,
	PT_WORD_ADDR,
	PT_WORD_PHYS_ADDR,
	PT_WORD_CODE_PAGE,
	PT_WORD_DATA_PAGE,
	PT_WORD_WEIGHT,
	PT_WORD_DATA_SRC,
	PT_WORD_TXN,
	PT_WORD_COUNT
};

/* Offsets in bytes, or -1 for what this kernel lacks. */
struct pt_layout {
	int32_t params[PT_P_SAMPLE_FLAGS + 1];
	int32_t words[PT_WORD_COUNT];
	bool prepares_samples; /* before a program sees them, as from Linux 6.3 */
};

/* Also sets the parameters that are offsets. The layout lasts as long as the context. */
int pt_layout_get(struct pmutrace_context *ctx, struct pt_bpf_params *params,
		  const struct pt_layout **layout, struct pmutrace_error **err);
/* Set the parameters by which programs number tasks as the caller does. Needs BTF in a container.
 */
int pt_layout_pids(struct pmutrace_context *ctx, struct pt_bpf_params *params,
		   struct pmutrace_error **err);
/* False too if there is no /proc to tell. */
bool pt_in_initial_pid_namespace(void);
