// SPDX-License-Identifier: MIT
#include "attach/user.h"

#include <sys/syscall.h>

#include "base/ascii.h"
#include "base/file.h"
#include "bpf/layout.h"
#include "attach/tracepoint.h"

/* Always the running kernel's, whatever sysfs the context describes. */
#define KPROBE_TYPE "/sys/bus/event_source/devices/kprobe/type"

static const struct {
	bool known;
	uint32_t argument, mode, mode_mask, mode_32;
} registers = {
#if defined(__x86_64__)
	true, 112, 136, 0xffff, 0x23 /* di and cs */
#elif defined(__aarch64__)
	true, 0, 264, 0x10, 0x10 /* x0 and pstate */
#else
	false
#endif
};

/* Such a probe is private. It returns 1 if attached, and 0 if the kernel will not have it. */
static int try_probe(struct pt_bpf *bpf, const struct pmutrace_context *ctx,
		     const struct pt_bpf_params *params, struct pmutrace_error **err)
{
	PT_AUTO_ERROR struct pmutrace_error *why = NULL;
	char text[32];
	uint64_t type;

	if (!registers.known || !params->values[PT_P_TASK_CRED] ||
	    pt_file_value(AT_FDCWD, KPROBE_TYPE, text, sizeof(text)) < 0 ||
	    !pt_parse_u64(text, 10, &type))
		return 0;

	struct pt_attr attr = { .type = type,
				.config1 = (uintptr_t) "commit_creds",
				.disabled = 1 };
	int rc = pt_bpf_load(bpf, BPF_PROG_TYPE_KPROBE, &pt_bpf_count_commit, params, &why);

	if (rc >= 0)
		rc = pt_bpf_attach_through(bpf, ctx, "commit_creds", &attr, rc, &why);
	if (rc == PMUTRACE_E_NO_MEMORY || rc == PMUTRACE_E_LIMIT)
		return pt_error_move(err, &why);
	if (rc < 0)
		pt_log(ctx, PMUTRACE_LOG_DEBUG, "%s", pmutrace_error_message(why));
	return rc >= 0;
}

int pt_user_hook(struct pt_bpf *bpf, struct pmutrace_context *ctx, struct pt_bpf_params *params,
		 struct pmutrace_error **err)
{
	PT_AUTO_ERROR struct pmutrace_error *why = NULL;
	const struct pt_layout *layout;
	int rc = pt_layout_get(ctx, params, &layout, &why);

	/* Without BTF, the next task's uid is out of reach, and every switch settles. */
	if (rc < 0 && rc != PMUTRACE_E_UNSUPPORTED)
		return pt_error_move(err, &why);
	if (rc >= 0 && !params->values[PT_P_KEYS]) {
		PT_TRY(rc = pt_bpf_map(bpf, BPF_MAP_TYPE_ARRAY, sizeof(struct pt_bpf_skips), 1,
				       err));
		pt_bpf_param_data(params, PT_P_SKIPS, rc);
	}
	params->values[PT_P_REG_ARGUMENT] = registers.argument;
	params->values[PT_P_REG_MODE] = registers.mode;
	params->values[PT_P_MODE_MASK] = registers.mode_mask;
	params->values[PT_P_MODE_32] = registers.mode_32;
	params->values[PT_P_SETUID] = SYS_setuid;
	params->values[PT_P_SETREUID] = SYS_setreuid;
	params->values[PT_P_SETRESUID] = SYS_setresuid;

	PT_TRY(rc = try_probe(bpf, ctx, params, err));
	if (rc)
		return 0;
	PT_TRY(pt_bpf_load_hook(bpf, "sys_enter", &pt_bpf_count_syscall, params, err));
	pt_log(ctx, PMUTRACE_LOG_DEBUG, "watching every system call for changes of uid");
	return 0;
}
