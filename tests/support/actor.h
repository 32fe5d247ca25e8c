/* SPDX-License-Identifier: MIT */
/* Child processes with an identity of their own, which do a known amount of work when told to. */
#pragma once

#include <pmutrace/events.h>
#include <pmutrace/filter.h>
#include <pmutrace/target.h>

#include "test.h"

/* What is zero stays as the test has it. */
struct actor_role {
	uint32_t uid;
	uint32_t gid;
	const char *name;
	const char *cgroup; /* a directory */
	bool pinned;
	int cpu;
};

struct actor {
	int32_t pid;
	int channel;
};

/* It ends with the test, if not before. */
struct actor actor_start(struct actor_role role);
void actor_begin(struct actor actor, void (*work)(long), long amount);
void actor_wait(struct actor actor);
/* Begin and wait. */
void actor_do(struct actor actor, void (*work)(long), long amount);
void actor_end(struct actor actor);

/* Pages at the same address in every actor. Only actor_fault() touches them. */
#define ACTOR_PAGES 8
uint64_t actor_page(int page);
void actor_fault(int page, long times);
/* The instruction that faults lies within these. */
uint64_t actor_code_start(void);
uint64_t actor_code_end(void);
/* A filter for those pages, which passes no other fault. */
const char *actor_pages_filter(void);

/* Work: that many faults on page 0, or calls of getppid(). */
void actor_faults(long times);
void actor_calls(long times);

/* A uid, numbered from 0 to 7, that no other test or user has. */
uint32_t test_uid(int number);
/* The nth of the CPUs that the test may use, wrapping round. */
int test_cpu(int nth);
void test_pin(int cpu);
bool test_in_guest(void);
/* Skip unless this build and this process can use BPF. */
void test_need_bpf(void);
/* Make a cgroup below the test's own, and give its directory; or skip, outside the guest. */
const char *test_cgroup(const char *path);
uint64_t test_cgroup_id(const char *directory);
/* Run a function as the first process of a new pid namespace, with a /proc of its own. */
void test_in_pid_namespace(void (*body)(void));

/* These share one context, and what they return is freed when the test ends. */
struct pmutrace_context *actor_context(void);
struct pmutrace_events *actor_events(const char *names);
struct pmutrace_filter *actor_filter(const char *expression);
struct pmutrace_target *actor_target(struct pmutrace_target_options options);
struct pmutrace_target *actor_user(uint32_t uid);
struct pmutrace_target *actor_process(struct actor actor);
struct pmutrace_target *actor_machine(void);
