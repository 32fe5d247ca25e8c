// SPDX-License-Identifier: MIT
#include "bpf/layout.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "bpf/btf.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU

#if PT_HAVE_BPF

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

static void find_offsets(const struct pt_btf *btf, struct pt_layout *layout)
{
	const char *type = "";
	uint32_t id = 0;

	for (size_t i = 0; i < PT_COUNT(param_members); i++) {
		if (strcmp(type, param_members[i].type) != 0) {
			type = param_members[i].type;
			id = pt_btf_struct(btf, type);
		}
		layout->params[i] = pt_btf_offset(btf, id, param_members[i].member);
	}
	for (size_t i = 0; i < PT_WORD_COUNT; i++)
		layout->words[i] = pt_btf_offset(btf, id, word_members[i]);
	/* This member came with the change that prepares samples early. */
	layout->prepares_samples = pt_btf_offset(btf, id, "dyn_size") >= 0;
}

static int parse_layout(const void *bytes, size_t size, struct pt_layout *layout,
			struct pmutrace_error **err)
{
	PT_CLEANUP(pt_btf_free) struct pt_btf btf = { 0 };
	int rc = pt_btf_parse(&btf, bytes, size, err);

	if (rc < 0) {
		pt_error_prefix(err, "cannot read " BTF_PATH);
		return rc;
	}

	/* This member follows one pointer. */
	bool usable = pt_btf_offset(&btf, pt_btf_struct(&btf, "list_head"), "prev") == 8;

	find_offsets(&btf, layout);
	for (int i = 0; i < PT_P_THREAD_POINTER; i++)
		usable &= layout->params[i] >= 0;
	if (!usable)
		return pt_fail(
			err, PMUTRACE_E_UNSUPPORTED,
			"this kernel is not 64-bit, or lays its tasks out in an unknown way");
	return 0;
}

static int read_layout(struct pt_layout *layout, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text bytes = { 0 };
	PT_AUTOCLOSE int fd = -1;
	struct stat status;

	if (access(BTF_PATH, F_OK) < 0 && errno == ENOENT) {
		pt_error_set(err, PMUTRACE_E_UNSUPPORTED, ENOENT, -1,
			     "this needs the kernel's BTF, and there is no " BTF_PATH);
		pt_error_hint(err, "mount sysfs, or use a kernel with CONFIG_DEBUG_INFO_BTF");
		return PMUTRACE_E_UNSUPPORTED;
	}
	PT_TRY(pt_file_open(AT_FDCWD, BTF_PATH, &fd, err));

	/* From Linux 6.16 its megabytes need not be copied. They are the kernel's, and never
	 * shrink. */
	void *mapped = fstat(fd, &status) ?
			       MAP_FAILED :
			       mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (mapped == MAP_FAILED) {
		PT_TRY(pt_file_slurp(fd, BTF_PATH, BTF_LIMIT, &bytes, err));
		return parse_layout(bytes.data, bytes.size, layout, err);
	}

	int rc = parse_layout(mapped, status.st_size, layout, err);

	munmap(mapped, status.st_size);
	return rc;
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
