// SPDX-License-Identifier: MIT
#include "sys/kernel.h"

#include <linux/capability.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/ascii.h"
#include "base/file.h"

/* The kernel gives the initial user namespace this fixed inode number. */
#define INITIAL_USER_NAMESPACE 0xeffffffdU

static long or_errno(long result)
{
	return result < 0 ? -errno : result;
}

static int real_open(struct pt_attr *attr, int pid, int cpu, int group, unsigned long flags)
{
	return or_errno(PT_RETRY(syscall(SYS_perf_event_open, attr, pid, cpu, group, flags)));
}

static ssize_t real_read(int fd, void *buffer, size_t size)
{
	return or_errno(PT_RETRY(read(fd, buffer, size)));
}

static int real_ioctl(int fd, unsigned long request, unsigned long argument)
{
	return or_errno(PT_RETRY(ioctl(fd, request, argument)));
}

static void real_close(int fd)
{
	close(fd);
}

static int real_map(int fd, size_t size, int protection, void **address)
{
	void *mapped = mmap(NULL, size, protection, MAP_SHARED, fd, 0);

	if (mapped == MAP_FAILED)
		return -errno;
	*address = mapped;
	return 0;
}

static void real_unmap(void *address, size_t size)
{
	munmap(address, size);
}

#if defined(__x86_64__) || defined(__i386__)

static uint64_t real_counter(uint32_t index)
{
	return __builtin_ia32_rdpmc(index);
}

static uint64_t real_cycles(void)
{
	return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

#define READ_REGISTER(name)                                       \
	({                                                        \
		uint64_t value_;                                  \
		__asm__ volatile("mrs %0, " name : "=r"(value_)); \
		value_;                                           \
	})

/* A register's name is part of the instruction, so each counter needs its own. */
static uint64_t real_counter(uint32_t index)
{
	/* clang-format off */
#define EVENT(n) case n: return READ_REGISTER("pmevcntr" #n "_el0");
	switch (index) {
	EVENT(0) EVENT(1) EVENT(2) EVENT(3) EVENT(4) EVENT(5) EVENT(6) EVENT(7)
	EVENT(8) EVENT(9) EVENT(10) EVENT(11) EVENT(12) EVENT(13) EVENT(14) EVENT(15)
	EVENT(16) EVENT(17) EVENT(18) EVENT(19) EVENT(20) EVENT(21) EVENT(22) EVENT(23)
	EVENT(24) EVENT(25) EVENT(26) EVENT(27) EVENT(28) EVENT(29) EVENT(30)
	case 31: return READ_REGISTER("pmccntr_el0");
	default: return READ_REGISTER("s3_3_c9_c4_0"); /* the fixed instruction counter */
	}
	/* clang-format on */
}

static uint64_t real_cycles(void)
{
	return READ_REGISTER("cntvct_el0");
}

#else
#define real_counter NULL
#define real_cycles NULL
#endif

static int real_sysctl(const char *name, int64_t *value)
{
	char path[96], text[32];
	uint64_t magnitude;

	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	PT_TRY(pt_file_value(AT_FDCWD, path, text, sizeof(text)));
	if (!pt_parse_u64(text + (*text == '-'), 10, &magnitude) || magnitude > INT64_MAX)
		return -EINVAL;
	*value = *text == '-' ? -(int64_t)magnitude : (int64_t)magnitude;
	return 0;
}

static uint64_t real_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2] = { 0 };
	struct stat space;

	if (syscall(SYS_capget, &header, data) ||
	    (!stat("/proc/self/ns/user", &space) && space.st_ino != INITIAL_USER_NAMESPACE))
		return 0;
	return (uint64_t)data[1].effective << 32 | data[0].effective;
}

const struct pt_kernel pt_real_kernel = {
	.open = real_open,
	.read = real_read,
	.ioctl = real_ioctl,
	.close = real_close,
	.map = real_map,
	.unmap = real_unmap,
	.counter = real_counter,
	.cycles = real_cycles,
	.sysctl = real_sysctl,
	.capabilities = real_capabilities,
};

int pt_perf_open(const struct pmutrace_context *ctx, const struct pt_attr *attr,
		 const struct pt_place *place, int group)
{
	/* The kernel writes its own size into an attr that it finds too new. */
	struct pt_attr copy = *attr;

	copy.size = sizeof(copy);
	return pt_kernel(ctx)->open(&copy, place->pid, place->cpu, group,
				    place->flags | PERF_FLAG_FD_CLOEXEC);
}

int64_t pt_sysctl(const struct pmutrace_context *ctx, const char *name, int64_t fallback)
{
	int64_t value;

	return pt_kernel(ctx)->sysctl(name, &value) ? fallback : value;
}

bool pt_capable(const struct pmutrace_context *ctx, enum pt_capability capability)
{
	uint64_t wanted = 1ULL << capability;

	if (capability == PT_CAP_PERFMON || capability == PT_CAP_BPF)
		wanted |= 1ULL << PT_CAP_SYS_ADMIN;
	return pt_kernel(ctx)->capabilities() & wanted;
}
