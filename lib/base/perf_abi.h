/* SPDX-License-Identifier: MIT */
/* The parts of the perf ABI that are newer than the oldest kernel headers we build with. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* struct perf_event_attr as of Linux 6.19, under the kernel's field names. */
struct pt_attr {
	uint32_t type;
	uint32_t size;
	uint64_t config;
	union {
		uint64_t sample_period;
		uint64_t sample_freq;
	};
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t disabled : 1, inherit : 1, pinned : 1, exclusive : 1, exclude_user : 1,
		exclude_kernel : 1, exclude_hv : 1, exclude_idle : 1, mmap : 1, comm : 1, freq : 1,
		inherit_stat : 1, enable_on_exec : 1, task : 1, watermark : 1, precise_ip : 2,
		mmap_data : 1, sample_id_all : 1, exclude_host : 1, exclude_guest : 1,
		exclude_callchain_kernel : 1, exclude_callchain_user : 1, mmap2 : 1, comm_exec : 1,
		use_clockid : 1, context_switch : 1, write_backward : 1, namespaces : 1,
		ksymbol : 1, bpf_event : 1, aux_output : 1, cgroup : 1, text_poke : 1, build_id : 1,
		inherit_thread : 1, remove_on_exec : 1, sigtrap : 1, unused_flags : 26;
	union {
		uint32_t wakeup_events;
		uint32_t wakeup_watermark;
	};
	uint32_t bp_type;
	union {
		uint64_t bp_addr;
		uint64_t config1;
	};
	union {
		uint64_t bp_len;
		uint64_t config2;
	};
	uint64_t branch_sample_type;
	uint64_t sample_regs_user;
	uint32_t sample_stack_user;
	int32_t clockid;
	uint64_t sample_regs_intr;
	uint32_t aux_watermark;
	uint16_t sample_max_stack;
	uint16_t unused16;
	uint32_t aux_sample_size;
	uint32_t unused32;
	uint64_t sig_data;
	uint64_t config3;
	uint64_t config4;
};
_Static_assert(sizeof(struct pt_attr) == 144, "PERF_ATTR_SIZE_VER9");

/* On a hybrid machine, a generic event names its PMU in the top half of config. */
#define PT_PMU_TYPE_SHIFT 32

#define PT_COUNT_SW_CGROUP_SWITCHES 11

#define PT_FORMAT_LOST (1U << 4)

#define PT_SAMPLE_AUX (1ULL << 20)
#define PT_SAMPLE_CGROUP (1ULL << 21)
#define PT_SAMPLE_DATA_PAGE_SIZE (1ULL << 22)
#define PT_SAMPLE_CODE_PAGE_SIZE (1ULL << 23)
#define PT_SAMPLE_WEIGHT_STRUCT (1ULL << 24)

#define PT_SAMPLE_BRANCH_HW_INDEX (1ULL << 17)
#define PT_SAMPLE_BRANCH_COUNTERS (1ULL << 19)

#define PT_RECORD_MISC_MMAP_BUILD_ID (1U << 14)

/* The kernel's timer is never faster, but its samples would still claim the shorter period. */
#define PT_LEAST_CLOCK_PERIOD_NS 10000

/* Whether the kernel's own code counts events of that type, so that they need no hardware counter.
 */
static inline bool pt_type_is_software(uint32_t type)
{
	return type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT ||
	       type == PERF_TYPE_BREAKPOINT;
}

/* The scheduler counts these with the kernel's registers, so exclude_kernel makes them read 0. */
static inline bool pt_attr_is_scheduler(const struct pt_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		attr->config == PT_COUNT_SW_CGROUP_SWITCHES);
}

/* cpu-clock or task-clock. */
static inline bool pt_attr_is_clock(const struct pt_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}
