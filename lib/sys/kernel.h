/* SPDX-License-Identifier: MIT */
/* The perf system calls, behind a seam where tests put a stand-in for any machine. */
#pragma once

#include <sys/types.h>

#include "base/context.h"
#include "base/perf_abi.h"

/* Those that can fail return -errno, and never -EINTR. */
struct pt_kernel {
	int (*open)(struct pt_attr *attr, int pid, int cpu, int group, unsigned long flags);
	ssize_t (*read)(int fd, void *buffer, size_t size);
	int (*ioctl)(int fd, unsigned long request, unsigned long argument);
	void (*close)(int fd);
	/* Shared, from offset 0. protection is PROT_* bits. */
	int (*map)(int fd, size_t size, int protection, void **address);
	void (*unmap)(void *address, size_t size);
	/* The hardware counter that an event's page calls index + 1, and the clock of that page. */
	uint64_t (*counter)(uint32_t index);
	uint64_t (*cycles)(void);
	/* A number under /proc/sys/kernel. */
	int (*sysctl)(const char *name, int64_t *value);
	/* The effective capabilities that count for perf and BPF: none in a user namespace. */
	uint64_t (*capabilities)(void);
};

extern const struct pt_kernel pt_real_kernel;

static inline const struct pt_kernel *pt_kernel(const struct pmutrace_context *ctx)
{
	return ctx->kernel ? ctx->kernel : &pt_real_kernel;
}

/* Where one event is opened: the arguments of perf_event_open(). */
struct pt_place {
	int32_t pid; /* a thread; a cgroup's descriptor; or -1 for every task */
	int32_t cpu; /* or -1 for any */
	uint32_t flags; /* PERF_FLAG_PID_CGROUP or 0 */
	int32_t process; /* the thread's process, or -1 */
};

static inline bool pt_place_is_task(const struct pt_place *place)
{
	return place->pid >= 0 && !(place->flags & PERF_FLAG_PID_CGROUP);
}

/* A close-on-exec descriptor, or -errno. attr->size need not be set. group may be -1. */
int pt_perf_open(const struct pmutrace_context *ctx, const struct pt_attr *attr,
		 const struct pt_place *place, int group);

/* A number under /proc/sys/kernel, or the fallback if it cannot be read. */
int64_t pt_sysctl(const struct pmutrace_context *ctx, const char *name, int64_t fallback);

enum pt_capability {
	PT_CAP_IPC_LOCK = 14,
	PT_CAP_SYS_PTRACE = 19,
	PT_CAP_SYS_ADMIN = 21,
	PT_CAP_PERFMON = 38,
	PT_CAP_BPF = 39,
};

/* As the kernel judges it: CAP_SYS_ADMIN stands in for CAP_PERFMON and CAP_BPF. */
bool pt_capable(const struct pmutrace_context *ctx, enum pt_capability capability);

/* Whether events may include the kernel, as far as perf_event_paranoid and capabilities go. */
static inline bool pt_may_measure_kernel(const struct pmutrace_context *ctx)
{
	return pt_sysctl(ctx, "perf_event_paranoid", 2) <= 1 || pt_capable(ctx, PT_CAP_PERFMON);
}
