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
 * @PMUTRACE_RECORD_SWITCH_IN: a task got a CPU; see struct pmutrace_record_switch
 * @PMUTRACE_RECORD_SWITCH_OUT: a task left its CPU; see struct pmutrace_record_switch
 * @PMUTRACE_RECORD_THROTTLE: the kernel paused an event that sampled too often
 * @PMUTRACE_RECORD_UNTHROTTLE: the kernel resumed that event
 * @PMUTRACE_RECORD_TEXT: a line from a latency tracer, with its newline, in the record's data
 * @PMUTRACE_RECORD_CPU_TIME: the process has used as many more nanoseconds of CPU time as the
 * period says, sampled or not, since its last such record or the start. It is a lower bound, and
 * may come after the process's exit.
 * @PMUTRACE_RECORD_LABEL: the thread's later samples have a label. The record's data is its key and
 *                         its value, each with a NUL; an empty value takes the label off.
 * @PMUTRACE_RECORD_STOP: sampling stopped; a wait that is still open lasted at least until now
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
	PMUTRACE_RECORD_TEXT = 12,
	PMUTRACE_RECORD_CPU_TIME = 13,
	PMUTRACE_RECORD_LABEL = 14,
	PMUTRACE_RECORD_STOP = 15
};

/**
 * enum pmutrace_record_flag - more about a record
 * @PMUTRACE_RECORD_KERNEL: the sample was taken in the kernel, or the mapping is the kernel's
 * @PMUTRACE_RECORD_GUEST: it comes from a virtual machine
 * @PMUTRACE_RECORD_EXEC: the new name comes from an exec
 * @PMUTRACE_RECORD_PREEMPTED: the task that left its CPU could still run
 * @PMUTRACE_RECORD_UNCOUNTED: how many records were lost is unknown
 * @PMUTRACE_RECORD_EXACT: the sample's ip is the very instruction that caused it, though its
 *                         registers are from just after
 * @PMUTRACE_RECORD_ONGOING: the thread was already blocked when sampling started. Its switch, and
 *                           the sample with its stack, have the time of that start.
 * @PMUTRACE_RECORD_BLOCKED: with PMUTRACE_RECORD_ONGOING, the thread waits uninterruptibly
 */
enum pmutrace_record_flag {
	PMUTRACE_RECORD_KERNEL = 1 << 0,
	PMUTRACE_RECORD_GUEST = 1 << 1,
	PMUTRACE_RECORD_EXEC = 1 << 2,
	PMUTRACE_RECORD_PREEMPTED = 1 << 3,
	PMUTRACE_RECORD_UNCOUNTED = 1 << 4,
	PMUTRACE_RECORD_EXACT = 1 << 5,
	PMUTRACE_RECORD_ONGOING = 1 << 6,
	PMUTRACE_RECORD_BLOCKED = 1 << 7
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
 * struct pmutrace_record_branch - a branch that the CPU took
 * @from: the address of the branch instruction
 * @to: where it led
 * @flags: the bit-fields of the kernel's struct perf_branch_entry, from the lowest bit up: bit 0 is
 *         set if it was mispredicted, bit 1 if it was predicted, bits 4 to 19 are the cycles since
 *         the branch before, and bits 20 to 23 are its PERF_BR_* type
 *
 * Like the kernel's, this struct never grows.
 */
struct pmutrace_record_branch {
	uint64_t from;
	uint64_t to;
	uint64_t flags;
};

/**
 * enum pmutrace_chain_flag - where the user part of a sample's call chain comes from
 * @PMUTRACE_CHAIN_BRANCHES: from its branches, which are the calls that had not returned. The CPU
 *                           keeps only the last 8 to 32.
 * @PMUTRACE_CHAIN_NO_USER: from nowhere: it was not asked for, or was deferred and never came
 * @PMUTRACE_CHAIN_UNWOUND: from a copy of the stack, which a recorder unwound and did not store
 */
enum pmutrace_chain_flag {
	PMUTRACE_CHAIN_BRANCHES = 1 << 0,
	PMUTRACE_CHAIN_NO_USER = 1 << 1,
	PMUTRACE_CHAIN_UNWOUND = 1 << 2
};

/**
 * struct pmutrace_record_names - the names that a recording stored for a sample's stack
 *
 * A profile or a symbolizer that is given the sample uses them.
 */
struct pmutrace_record_names;

/**
 * struct pmutrace_record_sample - the detail of a sample that has more than the record holds
 * @size: the size of this struct, which may grow
 * @stack_depth: the entries in @stack
 * @stack: the call chain, leaf first, with the kernel's PERF_CONTEXT_* marks
 * @address: the data address, or 0
 * @user_register_mask: which of the architecture's PERF_REG_* are in @user_registers
 * @user_registers: one value for each bit of the mask, lowest first; or NULL
 * @user_stack: a copy of the user stack from the stack pointer up; or NULL
 * @user_stack_size: the bytes in @user_stack
 * @user_abi: the PERF_SAMPLE_REGS_ABI_* of @user_registers
 * @names: what a recording stored of the names in the stack; or NULL
 * @chain_flags: PMUTRACE_CHAIN_* bits
 * @branch_count: the entries in @branches
 * @branches: the last branches taken, newest first; or NULL
 * @registers: the registers at the moment of the sample, in the kernel or not: one value for each
 *             bit of @register_mask, lowest first; or NULL
 * @register_mask: which of the architecture's PERF_REG_* are in @registers
 * @register_abi: the PERF_SAMPLE_REGS_ABI_* of @registers
 * @weight2: a second cost where the CPU gives several: on x86, the instruction's latency
 * @weight3: a third: on x86, its retirement latency
 * @weight: what the sampled instruction cost, usually in cycles
 * @data_source: where its data came from, as the kernel's union perf_mem_data_src
 * @physical_address: the physical address of @address
 * @data_page_size: the bytes in the page that holds @address
 * @code_page_size: the bytes in the page that holds the record's ip
 * @transaction: why a transaction was aborted, as PERF_TXN_* bits
 * @cgroup: the id of the task's cgroup
 *
 * A number is 0 if it was not asked for, or the kernel did not know it.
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
	const struct pmutrace_record_names *names;
	uint32_t chain_flags;
	uint32_t branch_count;
	const struct pmutrace_record_branch *branches;
	const uint64_t *registers;
	uint64_t register_mask;
	uint32_t register_abi;
	uint16_t weight2;
	uint16_t weight3;
	uint64_t weight;
	uint64_t data_source;
	uint64_t physical_address;
	uint64_t data_page_size;
	uint64_t code_page_size;
	uint64_t transaction;
	uint64_t cgroup;
};

/**
 * struct pmutrace_record_switch - the detail of a switch that was seen from the side of its CPU
 * @size: the size of this struct, which may grow
 * @other_pid: the process that left the CPU to this task, or that got it next; 0 is the idle task
 * @other_tid: its thread
 * @reserved: 0
 *
 * The kernel does not name the other task to one who watches only tasks, so those switches have no
 * detail.
 */
struct pmutrace_record_switch {
	uint32_t size;
	int32_t other_pid;
	int32_t other_tid;
	uint32_t reserved;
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
