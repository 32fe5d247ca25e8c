// SPDX-License-Identifier: MIT
/*
 * What this machine and this user can do, found without asking the library. A test that skipped
 * because the library refused would hide a library that wrongly refuses.
 */
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "test.h"

/* The kernel gives its first pid namespace this inode number. */
#define HOST_PID_NAMESPACE 0xeffffffc

/* Whether the kernel opens the type's first event: cycles, or cpu-clock. */
static bool counts(uint32_t type, bool user_only, pid_t pid, int cpu)
{
	struct perf_event_attr attr = { .type = type,
					.size = sizeof(attr),
					.exclude_kernel = user_only,
					.exclude_hv = user_only };
	int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

bool test_has_pmu(void)
{
	return counts(PERF_TYPE_HARDWARE, true, 0, -1);
}

void test_need_user_events(void)
{
	if (!counts(PERF_TYPE_SOFTWARE, true, 0, -1))
		test_skip("needs the right to measure user space");
}

void test_need_kernel_events(void)
{
	if (!counts(PERF_TYPE_SOFTWARE, false, 0, -1))
		test_skip("needs the right to measure the kernel");
}

void test_need_cpu_events(void)
{
	if (!counts(PERF_TYPE_SOFTWARE, false, -1, sched_getcpu()))
		test_skip("needs the right to measure whole CPUs");
}

void test_need_host_pids(void)
{
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace) || namespace.st_ino != HOST_PID_NAMESPACE)
		test_skip("needs the host's pid namespace");
}
