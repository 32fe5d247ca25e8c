// SPDX-License-Identifier: MIT
#include "sampler/family.h"

#include "bpf/layout.h"

static int follow_forks(struct pt_family *family, struct pmutrace_context *ctx,
			struct pmutrace_error **err)
{
	struct pt_bpf_params params = { 0 };
	struct pt_bpf *bpf = &family->bpf;
	const struct pt_layout *layout;

	PT_TRY(pt_bpf_check(ctx, "sampling by CPU", err));
	PT_TRY(pt_layout_get(ctx, &params, &layout, err));
	PT_TRY(pt_layout_pids(ctx, &params, err));
	PT_TRY(family->map = pt_bpf_array(bpf, sizeof(*family->shared), 1, &family->shared, err));
	pt_bpf_param_data(&params, PT_P_FAMILY, family->map);
	PT_TRY(pt_bpf_load_hook(bpf, "sched_process_fork", &pt_bpf_family_fork, &params, err));
	PT_TRY(pt_bpf_load_hook(bpf, "sched_process_exec", &pt_bpf_family_exec, &params, err));
	return 0;
}

int pt_family_add(struct pt_family *family, struct pmutrace_context *ctx,
		  const struct pmutrace_target *target, struct pmutrace_error **err)
{
	PT_AUTOFREE pt_places threads = { 0 };

	if (!family->shared)
		PT_TRY(follow_forks(family, ctx, err));
	PT_TRY(pt_target_threads(target, PT_NEVER, &threads, err));
	pt_vec_for_each (thread, &threads) {
		uint32_t pid = (uint32_t)thread->process % PT_BPF_PIDS;

		if (pt_target_held(target))
			family->shared->held = pid;
		else
			__atomic_fetch_or(&family->shared->bits[pid / 64], 1ULL << pid % 64,
					  __ATOMIC_SEQ_CST);
	}
	return 0;
}
