// SPDX-License-Identifier: MIT
#include "probe/multi.h"

#include <stdio.h>
#include <sys/syscall.h>

#include "base/file.h"

#define RETURN_FLAG 1

/* The part of union bpf_attr that BPF_LINK_CREATE reads for this attach type. */
struct link_attr {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, probe_flags;
	int32_t pid;
	uint32_t unused;
};

/* A descriptor, or -errno. */
static int create_link(struct link_attr attr)
{
	attr.attach_type = PT_BPF_UPROBE_MULTI;

	int fd = PT_RETRY(syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr)));

	return fd < 0 ? -errno : fd;
}

/*
 * A kernel that knows the type gets as far as to refuse a directory. The first ones ran the program
 * for only one thread of a process, and the change that mended that also refuses a negative pid.
 */
bool pt_multi_works(void)
{
	struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
				      { .code = BPF_JMP | BPF_EXIT } };
	struct pt_bpf_params params = { .attach_type = PT_BPF_UPROBE_MULTI };
	PT_AUTO_BPF struct pt_bpf bpf = { 0 };
	uint64_t offset = 0;
	int program = pt_bpf_load_insns(&bpf, BPF_PROG_TYPE_KPROBE, "pt_nothing", nothing,
					PT_COUNT(nothing), &params, NULL);
	struct link_attr attr = { program, .path = (uintptr_t) "/", .offsets = (uintptr_t)&offset,
				  .count = 1 };

	if (program < 0 || create_link(attr) != -EBADF)
		return false;
	attr.pid = -1;
	return create_link(attr) == -EINVAL;
}

int pt_multi_attach(struct pt_bpf *bpf, int program, const struct pt_site *sites,
		    const uint64_t *cookies, size_t count, int32_t pid, struct pmutrace_error **err)
{
	PT_AUTOFREE uint64_t *offsets = calloc(2 * count, sizeof(*offsets));
	char path[48];

	if (!offsets)
		return pt_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		offsets[i] = sites[i].offset;
		offsets[count + i] = sites[i].semaphore;
	}
	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", sites->file->binary->fd);

	int fd = create_link((struct link_attr){
		program, .path = (uintptr_t)path, .offsets = (uintptr_t)offsets,
		.semaphores = (uintptr_t)(offsets + count), .cookies = (uintptr_t)cookies,
		.count = count, .probe_flags = sites->role == PT_SITE_RETURN ? RETURN_FLAG : 0,
		.pid = pid });

	if (fd < 0)
		return pt_fail_errno(err, -fd, "cannot put probes in %s", sites->file->path);
	PT_TRY(pt_bpf_keep(bpf, fd, err));
	return 0;
}
