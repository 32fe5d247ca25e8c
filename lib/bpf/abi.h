/* SPDX-License-Identifier: MIT */
/* What the programs in bpf/ and the library agree on. It is compiled for both. */
#pragma once

#include <stdint.h>

/* The kernel lets only GPL-compatible programs read counters. */
#define PT_BPF_LICENSE "Dual MIT/GPL"

/*
 * A program gets its maps and settings from 64-bit loads whose upper half is this mark and whose
 * lower half names a parameter. The loader writes the values in, so the verifier sees constants
 * and removes the code that they rule out.
 */
#define PT_BPF_PARAM_MARK 0x7ab1e5ed

enum pt_bpf_param {
	/* Offsets in the kernel's structs. */
	PT_P_TASK_LEADER,
	PT_P_TASK_START,
	PT_P_TASK_NAME,
	PT_P_TASK_PID,
	PT_P_TASK_TID,
	PT_P_TASK_CRED,
	PT_P_TASK_MM,
	PT_P_TASK_THREAD,
	PT_P_MM_STACK,
	PT_P_CRED_UID,
	PT_P_PID_LEVEL,
	PT_P_PID_NUMBERS,
	PT_P_EVENT_HW,
	PT_P_EVENT_VALUE,
	PT_P_HW_INTERRUPTS,
	/* A kernel may lack the rest of these. */
	PT_P_THREAD_POINTER,
	PT_P_TASK_UPROBES,
	PT_P_UPROBES_HIT,
	PT_P_UPROBE_OFFSET,
	PT_P_CGROUP_NODE,
	PT_P_CGROUP_ROOT,
	PT_P_ROOT_HIERARCHY,
	PT_P_CSS_PARENT,
	PT_P_NODE_ID,
	PT_P_NODE_NAME,
	PT_P_SAMPLE_FLAGS,
	/* The caller's pid namespace: its depth, 0 for the initial one, and its address. */
	PT_P_NS_LEVEL,
	PT_P_NS,
	/* A table. */
	PT_P_CONTROL,
	PT_P_CPUS,
	PT_P_SLOTS,
	PT_P_ENTRIES,
	PT_P_SLOT_COUNT,
	PT_P_ENTRY_COUNT,
	PT_P_KEYS,
	/* Which hits of a tracepoint belong to the target: a map of tasks or a cgroup, or 0. */
	PT_P_MEMBERS,
	PT_P_CGROUP,
	/* The events. */
	PT_P_EVENTS,
	PT_P_EVENT_COUNT,
	PT_P_EVENT,
	PT_P_WEIGHTED,
	PT_P_THROTTLES,
	/* Counting. */
	PT_P_UID,
	PT_P_VALUE_ONLY, /* the kernel will not read an event's times for a program */
	PT_P_SKIPS, /* the address of a struct pt_bpf_skips, or 0 to settle at every switch */
	PT_P_SETUID, /* the numbers of three system calls */
	PT_P_SETREUID,
	PT_P_SETRESUID,
	PT_P_REG_ARGUMENT, /* offsets in struct pt_regs */
	PT_P_REG_MODE,
	PT_P_MODE_MASK, /* a 32-bit task has PT_P_MODE_32 under this mask */
	PT_P_MODE_32,
	PT_P_CGROUP_LOG, /* the address of a struct pt_bpf_cgroup_log */
	PT_P_CGROUP_CHANGES, /* its array of changes */
	/* A gate. */
	PT_P_STRIPES,
	PT_P_PERIOD,
	PT_P_SCRATCH,
	PT_P_RECORD_ID,
	PT_P_RECORD_COPY,
	PT_P_RECORD_SIZE,
	PT_P_RECORD_STRINGS,
	PT_P_LANE, /* the index of the event that the program is for */
	PT_P_NOTES, /* an array of bpf-output events, by CPU */
	PT_P_REG_SP, /* an offset in struct pt_regs */
	PT_P_EXIT_REGS, /* those of an exit's note, in 16 bits each from the lowest */
	PT_P_PACES, /* a map of struct pt_bpf_paces, or 0 */
	PT_P_IS_CLOCK,
	PT_P_STEADY, /* it is a clock that no context switch pauses */
	PT_P_INHERITED, /* the event is, so the kernel will not read it for a program */
	PT_P_FAMILY, /* the address of a struct pt_bpf_family, or 0 */
	/* Probes. A site's cookie is a constant, or in a map by file offset, or else the link's. */
	PT_P_COOKIE,
	PT_P_COOKIES,
	PT_P_SHARED, /* the hits are not ours alone */
	PT_P_CALLS, /* a map of those that are under way */
	PT_P_NESTED, /* they are paired by their order, and not by the stack pointer */
	PT_P_POPPED, /* the bytes that the return has taken off the stack */
	PT_P_SHARERS, /* the most functions that one cookie has */
	PT_P_CHECKS_CALLER,
	PT_P_REG_LINK, /* an offset in struct pt_regs, or 0 if return addresses are on the stack */
	PT_P_REG_ARGUMENTS, /* those of three arguments and of the result, in 16 bits each */
	PT_P_HELD, /* a map of struct pt_bpf_block */
	PT_P_COUNT
};

#define PT_BPF_ANY_USER 0xffffffffU
#define PT_BPF_NAME 16

/* Offsets in struct upid, which is an int and a pointer. */
#define PT_BPF_UPID_NS 8
#define PT_BPF_UPID_SIZE 16

/* CPUs share a gate's counters only on machines that have more of them than this. */
#define PT_BPF_STRIPES 64
struct pt_bpf_stripe {
	uint64_t filtered;
	uint64_t dropped;
	uint64_t on;
	uint64_t stack_limit; /* the most bytes of stack to copy for a sample */
	uint64_t clock_period; /* if it was changed, which the samples of a clock do not show */
	uint64_t unused[3];
};

/* The processes of a target, as a bit for each pid in the caller's namespace. */
#define PT_BPF_PIDS (1 << 22) /* PID_MAX_LIMIT */
struct pt_bpf_family {
	uint64_t held; /* a pid that joins at its exec, or 0 */
	uint64_t bits[PT_BPF_PIDS / 64];
};

/* For each event that has lately had a sample on a CPU: its count when that sample was due. */
#define PT_BPF_PACE_BITS 6
struct pt_bpf_paces {
	struct pt_bpf_pace {
		uint64_t event; /* its address */
		uint64_t due;
		uint64_t period;
		uint64_t kept; /* whether that sample was */
		uint64_t held_up; /* all ones if it came off a steady timer's beat */
	} slots[1 << PT_BPF_PACE_BITS];
};

/* A note is what a program writes into a sampler's ring, about the sample that comes next. */
enum pt_bpf_note_kind {
	PT_BPF_NOTE_STACK, /* the first piece of the user stack */
	PT_BPF_NOTE_MORE_STACK,
	PT_BPF_NOTE_EXIT, /* that stack is of a task that exits; these are its registers */
	PT_BPF_NOTE_VERDICT, /* whether hits of a tracepoint pass the filter, from here on */
};

struct pt_bpf_note {
	uint32_t kind;
	uint32_t size; /* of the bytes that follow */
	union {
		struct {
			uint64_t sp;
			uint64_t offset; /* of those bytes, from sp */
		};
		struct {
			uint64_t lane;
			uint64_t passes;
		};
	};
};

#define PT_BPF_EXIT_REGISTERS 4
#define PT_BPF_STACK_MAX (1 << 20)
/* A value of a per-CPU array has at most 32 KiB. */
#define PT_BPF_PIECE_MAX (28 << 10)
struct pt_bpf_piece {
	uint64_t end, by_page_until; /* for the program alone */
	struct pt_bpf_note note;
	uint8_t bytes[PT_BPF_PIECE_MAX];
};

/* The room for a tracepoint's record, and for how many of its fields of variable size. */
#define PT_BPF_RECORD_MAX 8192
#define PT_BPF_RECORD_STRINGS 4
struct pt_bpf_scratch {
	uint64_t hits[2]; /* towards the next sample, of those rejected and those kept */
	uint8_t record[PT_BPF_RECORD_MAX];
};

enum pt_bpf_key_bit {
	PT_BPF_BY_PROCESS = 1 << 0,
	PT_BPF_BY_THREAD = 1 << 1,
	PT_BPF_BY_CPU = 1 << 2,
	PT_BPF_BY_USER = 1 << 3,
	PT_BPF_BY_CGROUP = 1 << 4,
	PT_BPF_BY_BUCKET =
		1 << 5, /* a function takes the place of the user, and a bucket the cgroup's */
};

/* Parts that were not chosen are 0. Ids are those of the initial namespaces. */
struct pt_bpf_key {
	uint64_t start_ns; /* tells apart the tasks that have had one pid */
	uint64_t cgroup;
	uint32_t pid;
	uint32_t tid;
	uint32_t uid;
	uint32_t cpu;
};

struct pt_bpf_entry {
	struct pt_bpf_key key;
	char name[PT_BPF_NAME];
	uint32_t pid; /* as the caller's namespace numbers it, or 0 */
	uint32_t tid;
	uint64_t slot; /* the one that points here */
	uint64_t gaps;
	uint64_t values[];
};

/* A table has two halves. Programs write to the active one while the library empties the other. */
struct pt_bpf_control {
	uint64_t active;
	uint64_t used[2]; /* entries given out, after entry 0, which takes the overflow */
};

struct pt_bpf_cpu {
	uint64_t busy; /* how many programs are using the table */
	uint64_t on; /* whether tracepoints count here */
	/* For counting. */
	uint64_t task; /* the one that the last switch led to, or 0 if unknown */
	uint16_t wanted; /* whether that is the user's, where switches are skipped */
	uint16_t skipped; /* whether the last one was */
	uint16_t unsure; /* whether its uid may have changed */
	uint16_t fired; /* whether any context switch has reached the program */
	uint64_t gaps; /* stretches that may have been credited wrongly */
	uint64_t values[];
};

/* For a tally, a CPU's values hold one of these for each event. */
struct pt_bpf_dropped {
	uint64_t filtered;
	uint64_t throttled;
};

/* The kernel reads a counter as its value, enabled time and running time. Counts keep these. */
enum pt_bpf_word {
	PT_BPF_VALUE,
	PT_BPF_ENABLED,
	PT_BPF_NOT_RUNNING,
	PT_BPF_READING
};
#define PT_BPF_MAX_COUNTED 128
/* For counting, a CPU's values hold one of these for each event. */
struct pt_bpf_count {
	uint64_t last[PT_BPF_READING];
	uint64_t sum[PT_BPF_READING];
	uint64_t counts_switches; /* set by the library, for the event context-switches */
};

/* A ring of the cgroups that were made or removed. The counts never wrap; the places do. */
#define PT_BPF_CGROUP_CHANGES 8192
struct pt_bpf_cgroup_log {
	uint64_t written;
	uint64_t read;
	uint64_t dropped; /* because it was full */
};

struct pt_bpf_cgroup_change {
	uint64_t id;
	uint64_t parent;
	uint64_t removed;
	char name[256];
};

/* From which jiffy a switch may be skipped. */
struct pt_bpf_skips {
	uint64_t any_from;
	uint64_t others_from; /* one between other users' tasks; 0 until the first switch */
};

/* The values in a map of members. */
enum pt_bpf_member {
	PT_BPF_MEMBER_AFTER_EXEC,
	PT_BPF_MEMBER_NOW,
};

/* The values in a row of a latency table. Starts are counted in a bucket of their own. */
enum pt_bpf_span_value {
	PT_BPF_CALLS,
	PT_BPF_TOTAL,
	PT_BPF_STARTS,
	PT_BPF_LONGEST,
	PT_BPF_SPAN_VALUES
};
#define PT_BPF_STARTS_BUCKET 0xffff
#define PT_BPF_BUCKET_BITS 5
/* A cookie has the numbers of the functions that a site serves, from 1, in 16 bits each. */
#define PT_BPF_SHARERS 4
/* What struct pt_bpf_cpu's "on" is on a CPU where calls may end, but not begin. */
#define PT_BPF_ONLY_ENDS 2

struct pt_bpf_call {
	uint64_t start_ns; /* or, in a thread's count of nested spans, that count */
	uint64_t caller;
	uint64_t cpu;
};

/* The cookies of an allocator's functions, by their arguments. */
enum pt_bpf_allocator {
	PT_BPF_MALLOC = 1, /* size */
	PT_BPF_CALLOC, /* count, size */
	PT_BPF_REALLOC, /* old, size */
	PT_BPF_REALLOCARRAY, /* old, count, size */
	PT_BPF_MEMALIGN, /* alignment, size */
	PT_BPF_POSIX_MEMALIGN, /* where to store it, alignment, size */
	PT_BPF_FREE, /* old */
};

/* A thread's outermost call of the allocator. */
struct pt_bpf_allocation {
	uint64_t sp;
	uint64_t chosen_ns; /* or 0 */
	uint64_t result_at; /* 0 if the block is returned */
};

/* A chosen allocation that is still held, or that failed. Its sample lies between the times. */
struct pt_bpf_block {
	uint64_t from_ns, until_ns;
	uint32_t tid;
	uint32_t failed;
};

struct pt_bpf_heap {
	uint64_t on;
	uint64_t untracked; /* chosen blocks that found no room in the map */
};
