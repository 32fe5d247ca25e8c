// SPDX-License-Identifier: MIT
/* What counting adds to a context switch: two processes on one CPU pass a byte back and forth. */
#include <pmutrace/counters.h>
#include <pmutrace/events.h>
#include <pmutrace/target.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../bench.h"

#define ROUNDS 61
#define TRIPS 3000
#define CALLS 20000

enum way {
	NOTHING,
	BY_USER,
	BY_TASK,
	WAYS
};

static int there[2], back[2];

static void pass(int out, int in)
{
	char byte = 0;

	if (write(out, &byte, 1) != 1 || read(in, &byte, 1) != 1)
		_exit(1);
}

/* This thread's time holds one of the two switches of a trip. */
static double time_switch(void)
{
	double start = now_ns(CLOCK_THREAD_CPUTIME_ID);

	for (int i = 0; i < TRIPS; i++)
		pass(there[1], back[0]);
	return (now_ns(CLOCK_THREAD_CPUTIME_ID) - start) / TRIPS;
}

static double time_call(void)
{
	double start = now_ns(CLOCK_THREAD_CPUTIME_ID);

	for (int i = 0; i < CALLS; i++)
		syscall(SYS_getppid);
	return (now_ns(CLOCK_THREAD_CPUTIME_ID) - start) / CALLS;
}

static pid_t start_partner(uid_t uid)
{
	cpu_set_t one;
	char byte;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	check(sched_setaffinity(0, sizeof(one), &one) | pipe(there) | pipe(back));

	pid_t partner = fork();

	check(partner);
	close(partner ? back[1] : there[1]);
	if (partner)
		return partner;
	check(setuid(uid));
	check((int)read(there[0], &byte, 1));
	for (;;)
		pass(back[1], there[0]);
}

/* The per-task events are on the tasks that are the user's. */
static void compare(const char *names, bool both)
{
	int32_t pids[] = { getpid(), start_partner(getuid() + !both) };
	double switches[WAYS][ROUNDS], calls[WAYS][ROUNDS];
	char user[16];
	const struct pmutrace_target_options targets[WAYS] = {
		[BY_USER] = { sizeof(*targets), .user = user },
		[BY_TASK] = { sizeof(*targets), .tids = pids, .tid_count = 1 + both },
	};
	struct pmutrace_events *events;

	snprintf(user, sizeof(user), "%u", getuid());
	check(pmutrace_events_resolve(NULL, names, NULL, &events, &error));
	for (int i = 0; i < WAYS * ROUNDS; i++) {
		struct pmutrace_counters_options options = { sizeof(options) };
		struct pmutrace_counters *counters = NULL;
		struct pmutrace_target *target = NULL;
		enum way way = i % WAYS;

		if (way != NOTHING) {
			check(pmutrace_target_new(NULL, &targets[way], &target, &error));
			options.target = target;
			check(pmutrace_counters_open(events, &options, &counters, &error));
			check(pmutrace_counters_start(counters, &error));
		}
		switches[way][i / WAYS] = time_switch();
		calls[way][i / WAYS] = time_call();
		pmutrace_counters_free(counters);
		pmutrace_target_free(target);
	}
	close(there[1]);
	wait(NULL);
	close(there[0]);
	close(back[0]);
	pmutrace_events_free(events);

	for (int i = 0; i < ROUNDS; i++) {
		switches[BY_USER][i] -= switches[NOTHING][i];
		switches[BY_TASK][i] -= switches[NOTHING][i];
		calls[BY_USER][i] -= calls[NOTHING][i];
	}

	double ours = median(switches[BY_USER], ROUNDS), peer = median(switches[BY_TASK], ROUNDS);

	printf("%s: a switch of %.0f ns gains %.0f ns by user, %.0f ns per task, ratio %.2f%s\n",
	       both ? "both tasks the user's" : "one task the user's",
	       median(switches[NOTHING], ROUNDS), ours, peer, ours / peer,
	       both ? " (target: at most 0.5)" : " (target: at most 1)");
	if (both)
		printf("a system call of %.0f ns gains %.0f ns by user\n",
		       median(calls[NOTHING], ROUNDS), median(calls[BY_USER], ROUNDS));
	fflush(stdout);
}

int main(int argc, char **argv)
{
	const char *names = argc > 1 ? argv[1] : "page-faults,task-clock";

	compare(names, true);
	if (!getuid())
		compare(names, false);
	return 0;
}
