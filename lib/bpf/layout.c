// SPDX-License-Identifier: MIT
#include "bpf/layout.h"

#include <sys/stat.h>

#include "base/file.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU

#if PT_HAVE_BPF
#include <bpf/btf.h>

/* Always the running kernel's, whatever sysfs the context describes. */
#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define BTF_LIMIT (256 << 20)

static const struct {
	const char *type;
	const char *member;
} param_members[] = {
	[PT_P_TASK_LEADER] = { "task_struct", "group_leader" },
	[PT_P_TASK_START] = { "task_struct", "start_time" },
	[PT_P_TASK_NAME] = { "task_struct", "comm" },
	[PT_P_TASK_PID] = { "task_struct", "thread_pid" },
	[PT_P_TASK_TID] = { "task_struct", "pid" },
	[PT_P_TASK_CRED] = { "task_struct", "real_cred" },
	[PT_P_TASK_MM] = { "task_struct", "mm" },
	[PT_P_TASK_THREAD] = { "task_struct", "thread" },
	[PT_P_MM_STACK] = { "mm_struct", "start_stack" },
	[PT_P_CRED_UID] = { "cred", "uid" },
	[PT_P_PID_LEVEL] = { "pid", "level" },
	[PT_P_PID_NUMBERS] = { "pid", "numbers" },
	[PT_P_EVENT_HW] = { "perf_event", "hw" },
	[PT_P_EVENT_VALUE] = { "perf_event", "count" },
	[PT_P_HW_INTERRUPTS] = { "hw_perf_event", "interrupts" },
#ifdef __aarch64__
	[PT_P_THREAD_POINTER] = { "thread_struct", "uw" }, /* which begins with tp_value */
#else
	[PT_P_THREAD_POINTER] = { "thread_struct", "fsbase" },
#endif
	[PT_P_TASK_UPROBES] = { "task_struct", "utask" },
	[PT_P_UPROBES_HIT] = { "uprobe_task", "vaddr" },
	[PT_P_UPROBE_OFFSET] = { "trace_uprobe", "offset" },
	[PT_P_CGROUP_NODE] = { "cgroup", "kn" },
	[PT_P_CGROUP_ROOT] = { "cgroup", "root" },
	[PT_P_ROOT_HIERARCHY] = { "cgroup_root", "hierarchy_id" },
	[PT_P_CSS_PARENT] = { "cgroup_subsys_state", "parent" },
	[PT_P_NODE_ID] = { "kernfs_node", "id" },
	[PT_P_NODE_NAME] = { "kernfs_node", "name" },
	[PT_P_SAMPLE_FLAGS] = { "perf_sample_data", "sample_flags" },
};

static const char *const word_members[PT_WORD_COUNT] = {
	[PT_WORD_IP] = "ip",
	[PT_WORD_ID] = "id",
	[PT_WORD_TIME] = "time",
	[PT_WORD_ADDR] = "addr",
	[PT_WORD_PHYS_ADDR] = "phys_addr",
	[PT_WORD_CODE_PAGE] = "code_page_size",
	[PT_WORD_DATA_PAGE] = "data_page_size",
	[PT_WORD_WEIGHT] = "weight",
	[PT_WORD_DATA_SRC] = "data_src",
	[PT_WORD_TXN] = "txn",
};

/* Members may sit in unnamed structs, as they do when the layout is randomised. */
static int32_t offset_of(const struct btf *btf, int id, const char *name)
{
	const struct btf_type *type = id > 0 ? btf__type_by_id(btf, id) : NULL;

	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		int32_t at = btf_member_bit_offset(type, i) / 8;

		if (member->name_off) {
			if (!strcmp(btf__name_by_offset(btf, member->name_off), name))
				return at;
			continue;
		}

		int32_t inner = offset_of(btf, member->type, name);

		if (inner >= 0)
			return at + inner;
	}
	return -1;
}

static void find_offsets(const struct btf *btf, struct pt_layout *layout)
{
	const char *type = "";
	int id = 0;

	for (size_t i = 0; i < PT_COUNT(param_members); i++) {
		if (strcmp(type, param_members[i].type) != 0) {
			type = param_members[i].type;
			id = btf__find_by_name_kind(btf, type, BTF_KIND_STRUCT);
		}
		layout->params[i] = offset_of(btf, id, param_members[i].member);
	}
	for (size_t i = 0; i < PT_WORD_COUNT; i++)
		layout->words[i] = offset_of(btf, id, word_members[i]);
	/* This member came with the change that prepares samples early. */
	layout->prepares_samples = offset_of(btf, id, "dyn_size") >= 0;
}

static int read_layout(struct pt_layout *layout, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text bytes = { 0 };

	if (access(BTF_PATH, F_OK) < 0 && errno == ENOENT) {
		pt_error_set(err, PMUTRACE_E_UNSUPPORTED, ENOENT, -1,
			     "this needs the kernel's BTF, and there is no " BTF_PATH);
		pt_error_hint(err, "mount sysfs, or use a kernel with CONFIG_DEBUG_INFO_BTF");
		return PMUTRACE_E_UNSUPPORTED;
	}
	PT_TRY(pt_file_read(AT_FDCWD, BTF_PATH, BTF_LIMIT, &bytes, err));

	struct btf *btf = btf__new(bytes.data, bytes.size);

	if (!btf)
		return pt_fail_errno(err, errno, "libbpf cannot parse " BTF_PATH);

	bool usable = btf__pointer_size(btf) == sizeof(uint64_t);

	find_offsets(btf, layout);
	btf__free(btf);
	for (int i = 0; i < PT_P_THREAD_POINTER; i++)
		usable &= layout->params[i] >= 0;
	if (!usable)
		return pt_fail(
			err, PMUTRACE_E_UNSUPPORTED,
			"this kernel is not 64-bit, or lays its tasks out in an unknown way");
	return 0;
}

#else

static int read_layout(struct pt_layout *layout, struct pmutrace_error **err)
{
	return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "this libpmutrace was built without BPF");
}

#endif

int pt_layout_get(struct pmutrace_context *ctx, struct pt_bpf_params *params,
		  const struct pt_layout **layout, struct pmutrace_error **err)
{
	PT_LOCK(&ctx->lock);
	struct pt_slot *slot = &ctx->slots[PT_SLOT_LAYOUT];

	if (!slot->data) {
		PT_AUTOFREE struct pt_layout *fresh = calloc(1, sizeof(*fresh));

		if (!fresh)
			return pt_no_memory(err);
		pt_log(ctx, PMUTRACE_LOG_DEBUG, "reading the kernel's BTF");
		PT_TRY(read_layout(fresh, err));
		*slot = (struct pt_slot){ pt_take(fresh), free };
	}
	*layout = slot->data;
	for (size_t i = 0; i < PT_COUNT((*layout)->params); i++)
		params->values[i] = (*layout)->params[i];
	return 0;
}

bool pt_in_initial_pid_namespace(void)
{
	struct stat ns;

	return stat("/proc/self/ns/pid", &ns) == 0 && ns.st_ino == INITIAL_PID_NAMESPACE;
}

int pt_layout_pids(struct pmutrace_context *ctx, struct pt_bpf_params *params,
		   struct pmutrace_error **err)
{
	if (params->values[PT_P_NS] || pt_in_initial_pid_namespace())
		return 0;

	PT_AUTO_BPF struct pt_bpf bpf = { 0 };
	const struct pt_layout *layout;
	uint32_t answers[3];
	int rc = pt_layout_get(ctx, params, &layout, err);

	if (rc < 0) {
		pt_error_prefix(err, "cannot number tasks inside a pid namespace");
		return rc;
	}

	int program =
		pt_bpf_load(&bpf, BPF_PROG_TYPE_RAW_TRACEPOINT, &pt_bpf_own_namespace, params, err);

	PT_TRY(program);
	for (size_t i = 0; i < PT_COUNT(answers); i++) {
		rc = pt_bpf_run(program, -1, i, &answers[i]);
		if (rc < 0)
			return pt_bpf_fail(err, -rc, "find this process's pid namespace");
	}
	params->values[PT_P_NS_LEVEL] = answers[0];
	params->values[PT_P_NS] = answers[1] | (uint64_t)answers[2] << 32;
	return 0;
}
