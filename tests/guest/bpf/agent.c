// SPDX-License-Identifier: MIT
/* examples/agent.c, over several of its periods. */
#include <inttypes.h>
#include <signal.h>

#include "common.h"

TEST_TAGGED(the_agents_periods_add_up_to_what_each_cgroup_did, "smp")
{
	const char *top = test_cgroup("agent");
	const char *groups[] = { test_cgroup("agent/a"), test_cgroup("agent/b") };
	struct actor actors[] = { actor_start((struct actor_role){ .cgroup = groups[0] }),
				  actor_start((struct actor_role){ .cgroup = groups[1] }) };
	uint64_t sums[2] = { 0 }, count, id;
	char line[512], path[sizeof(line)];
	unsigned period, last = 0;
	int pid;

	test_need_bpf();
	for (int i = 0; i < 2; i++)
		actor_do(actors[i], actor_faults, 1);

	FILE *agent = popen(
		test_format("echo $$; exec %s faults:u %s", test_built("examples/agent"), top),
		"r");

	ck_assert(agent && fgets(line, sizeof(line), agent) && sscanf(line, "%d", &pid) == 1);
	ck_assert_msg(fgets(line, sizeof(line), agent), "the agent did not start");

	/* The second is still at work while the first period is read and reset. */
	actor_do(actors[0], actor_faults, 1000);
	actor_begin(actors[1], actor_faults, 30000);
	for (bool first = true; fgets(line, sizeof(line), agent); first = false) {
		ck_assert_int_eq(sscanf(line, "%u faults:u %" SCNu64 " %*s %" SCNu64 " %s", &period,
					&count, &id, path),
				 4);

		int which = id == test_cgroup_id(groups[1]);

		ck_assert_str_eq(path, groups[which]);
		sums[which] += count;
		last = period;
		if (!first)
			continue;
		actor_wait(actors[1]);
		actor_do(actors[0], actor_faults, 234);
		kill(pid, SIGTERM);
	}
	ck_assert_int_eq(pclose(agent), 0);
	ck_assert_uint_gt(last, 0);
	ck_assert_uint_eq(sums[0], 1234);
	ck_assert_uint_eq(sums[1], 30000);
}
