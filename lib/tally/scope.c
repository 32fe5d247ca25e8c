// SPDX-License-Identifier: MIT
#include "tally/scope.h"

#include "bpf/layout.h"

/* How many of a target's tasks can be alive at once. A tally reports the hits of more as lost. */
#define MAX_MEMBERS 65536

int pt_scope_open(struct pt_tally_scope *scope, struct pmutrace_context *ctx,
		  const struct pmutrace_target *target, struct pt_bpf *bpf,
		  struct pt_bpf_params *params, struct pmutrace_error **err)
{
	if (target->kind == PT_TARGET_CGROUP)
		return pt_bpf_confine(bpf, target->cgroup_fd, params, err);
	if (!pt_target_has_tasks(target))
		return 0;
	PT_TRY(scope->members =
		       pt_bpf_map(bpf, BPF_MAP_TYPE_HASH, sizeof(uint64_t), MAX_MEMBERS, err));
	scope->target = target;
	pt_bpf_param_map(params, PT_P_MEMBERS, scope->members);
	PT_TRY(pt_layout_pids(ctx, params, err));
	if (pt_target_held(target))
		PT_TRY(pt_bpf_load_hook(bpf, "sched_process_exec", &pt_bpf_member_exec, params,
					err));
	return 0;
}

int pt_scope_follow(const struct pt_tally_scope *scope, struct pt_bpf *bpf,
		    const struct pt_bpf_params *params, struct pmutrace_error **err)
{
	if (!scope->target)
		return 0;
	PT_TRY(pt_bpf_load_hook(bpf, "sched_process_exit", &pt_bpf_member_exit, params, err));
	if (scope->target->inherit)
		PT_TRY(pt_bpf_load_hook(bpf, "task_newtask", &pt_bpf_member_fork, params, err));
	return 0;
}

int pt_scope_add(const struct pt_tally_scope *scope, int32_t tid, struct pmutrace_error **err)
{
	if (!scope->target)
		return 0;

	uint64_t state =
		pt_target_held(scope->target) ? PT_BPF_MEMBER_AFTER_EXEC : PT_BPF_MEMBER_NOW;

	return pt_bpf_set(scope->members, &(uint64_t){ tid }, &state, err);
}
