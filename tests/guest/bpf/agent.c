// SPDX-License-Identifier: MIT
/* examples/agent.c, over several of its periods. */
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "common.h"

/* The value of a cgroup's series, or -1. label is its path with Prometheus's escapes. */
static int64_t published(const char *family, uint64_t id, const char *label, const char *more)
{
	const char *series = test_format("\n%s{cgroup_id=\"%" PRIu64 "\",cgroup=\"%s\"%s} ", family,
					 id, label, more);
	const char *found = strstr(test_read_file("agent.prom", NULL), series);

	return found ? strtoll(found + strlen(series), NULL, 10) : -1;
}

static int64_t faults(uint64_t id, const char *label)
{
	return published("pmutrace_faults_total", id, label, ",event=\"faults:u\"");
}

#define WAIT_UNTIL(condition)                        \
	for (int tries = 0; !(condition); tries++) { \
		ck_assert_int_lt(tries, 3000);       \
		usleep(20000);                       \
	}

TEST_TAGGED(the_agent_publishes_what_each_cgroup_has_done, "smp")
{
	const char *top = test_cgroup("agent");
	const char *groups[] = { test_cgroup("agent/a"), test_cgroup("agent/b \"\\x2d") };
	const char *awkward = test_format("%s/b \\\"\\\\x2d", top);
	const uint64_t ids[] = { test_cgroup_id(groups[0]), test_cgroup_id(groups[1]) };
	struct actor actors[] = { actor_start((struct actor_role){ .cgroup = groups[0] }),
				  actor_start((struct actor_role){ .cgroup = groups[1] }) };
	int status;

	test_need_bpf();
	for (int i = 0; i < 2; i++)
		actor_do(actors[i], actor_faults, 1);

	pid_t agent = fork();

	if (!agent) {
		execl(test_built("examples/agent"), "agent", "faults:u", top, "agent.prom", NULL);
		_exit(127);
	}
	WAIT_UNTIL(!access("agent.prom", F_OK));
	actor_do(actors[0], actor_faults, 1000);
	actor_begin(actors[1], actor_faults, 30000);
	WAIT_UNTIL(faults(ids[0], groups[0]) == 1000);
	actor_wait(actors[1]);
	actor_do(actors[0], actor_faults, 234);
	kill(agent, SIGTERM);
	ck_assert(waitpid(agent, &status, 0) == agent && !status);
	ck_assert_int_eq(faults(ids[0], groups[0]), 1234);
	ck_assert_int_eq(faults(ids[1], awkward), 30000);
}
