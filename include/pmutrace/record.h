/* SPDX-License-Identifier: MIT */
/* The one record type that every source delivers. */
#ifndef PMUTRACE_RECORD_H
#define PMUTRACE_RECORD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * enum pmutrace_record_type - what a record tells
 * @PMUTRACE_RECORD_TRACE: an ftrace event; its fields are in the record's data
 * @PMUTRACE_RECORD_SAMPLE: a perf sample; if its event is a tracepoint, the fields are in its data
 * @PMUTRACE_RECORD_LOST: records were lost just before this place, as many as its period says
 * @PMUTRACE_RECORD_MAP: a file or memory was mapped; see struct pmutrace_record_map
 * @PMUTRACE_RECORD_NAME: a task got a name; see struct pmutrace_record_task
 * @PMUTRACE_RECORD_FORK: a task was created; see struct pmutrace_record_task
 * @PMUTRACE_RECORD_EXIT: a task ended; see struct pmutrace_record_task
 * @PMUTRACE_RECORD_SWITCH_IN: a task got a CPU
 * @PMUTRACE_RECORD_SWITCH_OUT: a task left its CPU
 * @PMUTRACE_RECORD_THROTTLE: the kernel paused an event that sampled too often
 * @PMUTRACE_RECORD_UNTHROTTLE: the kernel resumed that event
 * @PMUTRACE_RECORD_TEXT: a line from a latency tracer, with its newline, in the record's data
 *
 * Later releases may add types; skip those that you do not know.
 */
enum pmutrace_record_type {
	PMUTRACE_RECORD_TRACE = 1,
	PMUTRACE_RECORD_SAMPLE = 2,
	PMUTRACE_RECORD_LOST = 3,
	PMUTRACE_RECORD_MAP = 4,
	PMUTRACE_RECORD_NAME = 5,
	PMUTRACE_RECORD_FORK = 6,
	PMUTRACE_RECORD_EXIT = 7,
	PMUTRACE_RECORD_SWITCH_IN = 8,
	PMUTRACE_RECORD_SWITCH_OUT = 9,
	PMUTRACE_RECORD_THROTTLE = 10,
	PMUTRACE_RECORD_UNTHROTTLE = 11,
	PMUTRACE_RECORD_TEXT = 12
};

/**
 * enum pmutrace_record_flag - more about a record
 * @PMUTRACE_RECORD_KERNEL: the sample was taken in the kernel, or the mapping is the kernel's
 * @PMUTRACE_RECORD_GUEST: it comes from a virtual machine
 * @PMUTRACE_RECORD_EXEC: the new name comes from an exec
 * @PMUTRACE_RECORD_PREEMPTED: the task that left its CPU could still run
 * @PMUTRACE_RECORD_UNCOUNTED: how many records were lost is unknown
 */
enum pmutrace_record_flag {
	PMUTRACE_RECORD_KERNEL = 1 << 0,
	PMUTRACE_RECORD_GUEST = 1 << 1,
	PMUTRACE_RECORD_EXEC = 1 << 2,
	PMUTRACE_RECORD_PREEMPTED = 1 << 3,
	PMUTRACE_RECORD_UNCOUNTED = 1 << 4
};

/**
 * struct pmutrace_record - one thing that happened
 * @time: when, on the clock of its buffer, which is not always in nanoseconds
 * @type: a PMUTRACE_RECORD_* type
 * @flags: PMUTRACE_RECORD_* bits
 * @event: which of the reader's events this is, for trace events and samples
 * @buffer: the index of its buffer in the reader
 * @cpu: the CPU, or -1 if unknown
 * @pid: the process, or -1 if unknown; ftrace knows only the thread, and gives that here too
 * @tid: the thread, or -1 if unknown
 * @data_size: the bytes in @data
 * @data: the tracepoint's payload, from common_type on, in the source's byte order; or NULL
 * @period: how many occurrences the record stands for: 1 for a trace event
 * @ip: a sample's instruction address, or 0
 * @detail: the struct that goes with @type, or NULL
 * @reserved: 0
 *
 * What a record points to lasts until the next read from the same reader.
 */
struct pmutrace_record {
	uint64_t time;
	uint16_t type;
	uint16_t flags;
	uint32_t event;
	uint32_t buffer;
	int32_t cpu;
	int32_t pid;
	int32_t tid;
	const void *data;
	const void *detail;
	uint64_t period;
	uint64_t ip;
	uint32_t data_size;
	uint32_t reserved;
};

/**
 * struct pmutrace_record_sample - the detail of a sample that has more than the record holds
 * @size: the size of this struct, which may grow
 * @stack_depth: the entries in @stack
 * @stack: the kernel's call chain, leaf first, with its PERF_CONTEXT_* marks
 * @address: the data address, or 0
 * @user_register_mask: which of the architecture's PERF_REG_* are in @user_registers
 * @user_registers: one value for each bit of the mask, lowest first; or NULL
 * @user_stack: a copy of the user stack from the stack pointer up; or NULL
 * @user_stack_size: the bytes in @user_stack
 * @user_abi: the PERF_SAMPLE_REGS_ABI_* of @user_registers
 */
struct pmutrace_record_sample {
	uint32_t size;
	uint32_t stack_depth;
	const uint64_t *stack;
	const uint64_t *user_registers;
	uint64_t user_register_mask;
	uint64_t address;
	const void *user_stack;
	uint32_t user_stack_size;
	uint32_t user_abi;
};

/**
 * struct pmutrace_record_map - the detail of a new mapping
 * @size: the size of this struct, which may grow
 * @protection: PROT_* bits
 * @start: the first address
 * @length: the length in bytes
 * @offset: the offset in the file
 * @inode: the file's inode number, or 0 if unknown
 * @device: the file's device, as makedev() gives it, or 0 if unknown
 * @build_id_size: the bytes in @build_id; 0 if unknown
 * @build_id: the file's build id
 * @path: the file, or a name such as "[vdso]"
 */
struct pmutrace_record_map {
	uint32_t size;
	uint32_t protection;
	uint64_t start;
	uint64_t length;
	uint64_t offset;
	uint64_t inode;
	uint64_t device;
	uint32_t build_id_size;
	uint8_t build_id[20];
	const char *path;
};

/**
 * struct pmutrace_record_task - the detail of a name, a fork or an exit
 * @size: the size of this struct, which may grow
 * @parent_pid: the parent's process, or -1
 * @parent_tid: the parent's thread, or -1
 * @reserved: 0
 * @name: the new name, or NULL
 */
struct pmutrace_record_task {
	uint32_t size;
	int32_t parent_pid;
	int32_t parent_tid;
	uint32_t reserved;
	const char *name;
};

#ifdef __cplusplus
}
#endif

#endif
