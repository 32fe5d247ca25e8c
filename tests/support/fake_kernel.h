/* SPDX-License-Identifier: MIT */
/*
 * A kernel with x86's PMUs, behind the system-call seam, for the machines of machine.h. Nothing
 * counts until fake_run(), and then each running event counts one for every nanosecond.
 */
#pragma once

#include "machine.h"
#include "sys/kernel.h"

#define FAKE_EVENTS 1024

struct fake_event {
	struct pt_attr attr;
	int pid, cpu;
	struct fake_event *leader; /* itself, if it has none */
	bool open, on;
	bool failed; /* pinned, and without a counter */
	bool frozen; /* its CPU has been offline */
	uint64_t value, enabled_ns, running_ns;
	uint64_t clock_ns;
	struct perf_event_mmap_page page;
};

extern struct fake_kernel {
	struct fake_event events[FAKE_EVENTS]; /* in the order opened */
	int opened, still_open, reads, mapped;
	int counters; /* of each hardware PMU; 4 at first */
	int held; /* by the watchdog: groups that need them open, but never run */
	int share; /* the per cent of the time that hardware groups get; 100 at first */
	int paranoid; /* 2 at first */
	uint64_t capabilities; /* all at first */
	int read_errno, failing_reads;
	/* If set, it may refuse an open with an errno. attr is NULL in a probe for seccomp. */
	int (*refuse)(const struct pt_attr *attr, int pid, int cpu, int group);
	uint64_t (*rdpmc)(uint32_t index);
	uint64_t tsc;
} fake;

/* A context on that machine of machine.h, whose system calls come here. The caller frees it. */
struct pmutrace_context *fake_context(const char *machine);
/* The target runs on that CPU. */
void fake_run(int cpu, uint64_t ns);
/* Change the online CPUs to a list such as "0-1,3". */
void fake_online(const char *list);
