/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel as the programs see it, without its headers, so that they build for any machine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "bpf/abi.h"

/* Each program has a section of its own, which becomes pt_bpf_NAME in the library. */
#define PROGRAM(name, ...)      \
	long name(__VA_ARGS__); \
	__attribute__((section("bpf." #name))) long name(__VA_ARGS__)
#define INLINE static inline __attribute__((always_inline))

#define PARAM_AT(index)                                                      \
	({                                                                   \
		uint64_t value_;                                             \
		__asm__("%0 = %1 ll"                                         \
			: "=r"(value_)                                       \
			: "i"((uint64_t)PT_BPF_PARAM_MARK << 32 | (index))); \
		value_;                                                      \
	})
#define PARAM(name) PARAM_AT(PT_P_##name)
#define POINTER(name) ((void *)PARAM(name))

#define ONCE(object) (*(volatile __typeof__(object) *)&(object))
/* Keeps the compiler from rewriting a bounds check into one that the verifier cannot follow. */
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

#define CURRENT_CPU 0xffffffffULL

/* What lies behind a perf event program's context: the kernel's bpf_perf_event_data_kern. */
struct sample_context {
	uint64_t registers;
	uint64_t data;
	uint64_t event;
};

/* Helpers are called by their numbers in enum bpf_func_id. */
static void *(*const map_lookup)(void *map, const void *key) = (void *)1;
static long (*const map_update)(void *map, const void *key, const void *value,
				uint64_t flags) = (void *)2;
static long (*const map_delete)(void *map, const void *key) = (void *)3;
static uint64_t (*const monotonic_ns)(void) = (void *)5;
static uint32_t (*const random_bits)(void) = (void *)7;
static uint32_t (*const current_cpu)(void) = (void *)8;
static uint64_t (*const current_pid_tgid)(void) = (void *)14;
static uint64_t (*const current_uid_gid)(void) = (void *)15;
/* Linux 6.12 lets a tracepoint's program call this, but not event_read(). */
static int64_t (*const event_count)(void *map, uint64_t index) = (void *)22;
static long (*const event_output)(void *ctx, void *map, uint64_t index, void *data,
				  uint64_t size) = (void *)25;
static uint64_t (*const current_task)(void) = (void *)35;
static long (*const under_cgroup)(void *map, uint32_t index) = (void *)37;
static long (*const event_read)(void *map, uint64_t index, void *reading,
				uint32_t size) = (void *)55;
static long (*const sample_read)(void *ctx, void *reading, uint32_t size) = (void *)56;
static uint64_t (*const current_cgroup)(void) = (void *)80;
static long (*const current_name)(void *name, uint32_t size) = (void *)16;
static uint64_t (*const jiffies)(void) = (void *)118;
static void *(*const current_typed_task)(void) = (void *)158;
static uint64_t (*const link_cookie)(void *ctx) = (void *)174;
static uint64_t (*const user_registers)(void *typed_task) = (void *)175;
/* These give zeros where they cannot read. */
static long (*const read_user)(void *to, uint32_t size, uint64_t from) = (void *)112;
static long (*const read_kernel)(void *to, uint32_t size, uint64_t from) = (void *)113;

INLINE bool is_error(uint64_t result)
{
	return result >= -4095ULL;
}

INLINE void *element(void *array, uint32_t index)
{
	return map_lookup(array, &index);
}

INLINE uint64_t peek64(uint64_t address)
{
	uint64_t value;

	read_kernel(&value, sizeof(value), address);
	return value;
}

INLINE uint32_t peek32(uint64_t address)
{
	uint32_t value;

	read_kernel(&value, sizeof(value), address);
	return value;
}

INLINE uint64_t leader_of(uint64_t task)
{
	return peek64(task + PARAM(TASK_LEADER));
}

/* A task's number in the caller's pid namespace, or 0 if it has none there. */
INLINE uint32_t number_of(uint64_t task)
{
	uint64_t pid = peek64(task + PARAM(TASK_PID));
	uint64_t upid = pid + PARAM(PID_NUMBERS) + PARAM(NS_LEVEL) * PT_BPF_UPID_SIZE;

	if (!pid || peek32(pid + PARAM(PID_LEVEL)) < PARAM(NS_LEVEL))
		return 0;
	return peek64(upid + PT_BPF_UPID_NS) == PARAM(NS) ? peek32(upid) : 0;
}

INLINE uint32_t current_tid(void)
{
	return PARAM(NS_LEVEL) ? number_of(current_task()) : (uint32_t)current_pid_tgid();
}

INLINE uint32_t current_pid(void)
{
	return PARAM(NS_LEVEL) ? number_of(leader_of(current_task())) : current_pid_tgid() >> 32;
}

INLINE bool outside_cgroup(void)
{
	return PARAM(CGROUP) && under_cgroup(POINTER(CGROUP), 0) != 1;
}
