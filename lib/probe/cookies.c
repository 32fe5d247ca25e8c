// SPDX-License-Identifier: MIT
#include "probe/cookies.h"

#include "bpf/layout.h"

/* Offsets in struct pt_regs. */
#ifdef __aarch64__
#define REG_SP 248
#define REG_LINK 240
#define REG_ARGUMENTS (8 << 16 | 16ULL << 32) /* x0, x1, x2 and x0 */
#else
#define REG_SP 152
#define REG_LINK 0
#define REG_ARGUMENTS (112 | 104 << 16 | 96ULL << 32 | 80ULL << 48) /* di, si, dx and ax */
#endif

void pt_probe_registers(struct pt_bpf_params *params, enum pt_site_role role)
{
	params->values[PT_P_REG_SP] = REG_SP;
	params->values[PT_P_REG_LINK] = REG_LINK;
	params->values[PT_P_REG_ARGUMENTS] = REG_ARGUMENTS;
	params->values[PT_P_POPPED] = role == PT_SITE_RETURN && !REG_LINK ? sizeof(uint64_t) : 0;
}

/* A definition has one cookie for all of its sites, so the program asks the kernel for the offset.
 */
int pt_probe_cookies(struct pmutrace_context *ctx, struct pt_bpf *bpf, const struct pt_site *sites,
		     const uint64_t *cookies, size_t count, struct pt_bpf_params *params,
		     struct pmutrace_error **err)
{
	const struct pt_layout *layout;
	size_t same = 1;
	int map;

	while (same < count && cookies[same] == *cookies)
		same++;
	if (same == count) {
		params->values[PT_P_COOKIE] = *cookies;
		return 0;
	}
	PT_TRY(pt_layout_get(ctx, params, &layout, err));
	for (int i = PT_P_TASK_UPROBES; i <= PT_P_UPROBE_OFFSET; i++)
		if (layout->params[i] < 0)
			return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
				       "this kernel keeps its uprobes in an unknown way");
	PT_TRY(map = pt_bpf_map(bpf, BPF_MAP_TYPE_HASH, sizeof(*cookies), count, err));
	pt_bpf_param_map(params, PT_P_COOKIES, map);
	for (size_t i = 0; i < count; i++)
		PT_TRY(pt_bpf_set(map, &sites[i].offset, &cookies[i], err));
	return 0;
}
