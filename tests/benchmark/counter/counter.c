// SPDX-License-Identifier: MIT
/* usage: bench-counter read | open-close | stat PROGRAM.  Ours and the peer take turns. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pmutrace/counters.h>
#include <pmutrace/error.h>
#include <pmutrace/events.h>
#include <pmutrace/target.h>

#include "../bench.h"

#define MEMBERS 8
#define MAX_ROUNDS 2001
#define BATCH 100

static struct pmutrace_events *events;
static struct pmutrace_target *counted;
static struct pmutrace_counters_options options = { .size = sizeof(options) };
static struct pmutrace_counters *counters;
static struct perf_event_attr attrs[MEMBERS];
static int members, cpus, fds[CPU_SETSIZE][MEMBERS];
static char *our_program;

static void compare(const char *what, double (*ours)(void), const char *peers_name,
		    double (*peer)(void), int rounds, double target)
{
	static double times[2][MAX_ROUNDS];

	for (int round = 0; round < rounds; round++)
		for (int turn = 0; turn < 2; turn++) {
			int side = (round + turn) % 2;

			times[side][round] = side ? peer() : ours();
		}

	double our_ns = median(times[0], rounds), peers_ns = median(times[1], rounds);

	printf("%s: ours %.3f us, %s %.3f us, ratio %.3f, target %.2f\n", what, our_ns / 1e3,
	       peers_name, peers_ns / 1e3, our_ns / peers_ns, target);
}

static void prepare(const char *text, int on_machine)
{
	struct pmutrace_target_options where = { .size = sizeof(where),
						 .flags =
							 on_machine ? PMUTRACE_TARGET_MACHINE : 0 };

	pmutrace_events_free(events);
	pmutrace_target_free(counted);
	check(pmutrace_events_resolve(NULL, text, NULL, &events, &error));
	check(pmutrace_target_new(NULL, &where, &counted, &error));
	options.target = counted;
	members = pmutrace_events_attr_count(events);
	cpus = on_machine ? sysconf(_SC_NPROCESSORS_ONLN) : 0;
	for (int i = 0; i < members; i++) {
		check(pmutrace_events_attr(events, i, &attrs[i], sizeof(*attrs), &error));
		attrs[i].disabled = !i;
		attrs[i].read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
				       PERF_FORMAT_TOTAL_TIME_RUNNING | (i ? 0 : PERF_FORMAT_GROUP);
	}
}

static void raw_open(int (*to)[MEMBERS])
{
	for (int cpu = 0; cpu < (cpus ?: 1); cpu++)
		for (int i = 0; i < members; i++) {
			to[cpu][i] =
				syscall(SYS_perf_event_open, &attrs[i], cpus ? -1 : 0,
					cpus ? cpu : -1, i ? to[cpu][0] : -1, PERF_FLAG_FD_CLOEXEC);
			check(to[cpu][i]);
		}
}

static double our_reads(void)
{
	struct pmutrace_count rows[MEMBERS];
	double start = now_ns(CLOCK_MONOTONIC);

	for (int i = 0; i < BATCH; i++)
		check(pmutrace_counters_read(counters, rows, sizeof(*rows), MEMBERS, NULL, &error));
	return (now_ns(CLOCK_MONOTONIC) - start) / BATCH;
}

static double raw_reads(void)
{
	uint64_t words[3 + MEMBERS];
	double start = now_ns(CLOCK_MONOTONIC);

	for (int i = 0; i < BATCH; i++)
		check(read(fds[0][0], words, sizeof(words)) > 0 ? 0 : -1);
	return (now_ns(CLOCK_MONOTONIC) - start) / BATCH;
}

static double our_cycle(void)
{
	struct pmutrace_counters *own = NULL;
	double start = now_ns(CLOCK_MONOTONIC);

	check(pmutrace_counters_open(events, &options, &own, &error));
	check(pmutrace_counters_start(own, &error));
	check(pmutrace_counters_stop(own, &error));
	pmutrace_counters_free(own);
	return now_ns(CLOCK_MONOTONIC) - start;
}

static double raw_cycle(void)
{
	double start = now_ns(CLOCK_MONOTONIC);

	raw_open(fds);
	for (int cpu = 0; cpu < (cpus ?: 1); cpu++)
		check(ioctl(fds[cpu][0], PERF_EVENT_IOC_ENABLE, 0));
	for (int cpu = 0; cpu < (cpus ?: 1); cpu++)
		check(ioctl(fds[cpu][0], PERF_EVENT_IOC_DISABLE, 0));
	for (int cpu = 0; cpu < (cpus ?: 1); cpu++)
		for (int i = members; i--;)
			close(fds[cpu][i]);
	return now_ns(CLOCK_MONOTONIC) - start;
}

/* The CPU time of a program and its children. */
static double cpu_time_of(char *const *argv)
{
	posix_spawn_file_actions_t actions;
	struct rusage usage;
	int status;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	if (posix_spawnp(&pid, *argv, &actions, NULL, argv, environ) ||
	    wait4(pid, &status, 0, &usage) < 0 || status) {
		fprintf(stderr, "%s does not work here\n", *argv);
		exit(*argv == our_program ? 1 : SKIPPED);
	}
	posix_spawn_file_actions_destroy(&actions);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e9 +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e3;
}

static double our_stat(void)
{
	return cpu_time_of((char *[]){ our_program, "--", "true", NULL });
}

static double perf_stat(void)
{
	return cpu_time_of((char *[]){ "perf", "stat", "--", "true", NULL });
}

int main(int argc, char **argv)
{
	static const char four[] = "{task-clock,page-faults,minor-faults,major-faults}:u";
	static const char eight[] = "{dummy,dummy,dummy,dummy,dummy,dummy,dummy,dummy}:u";
	cpu_set_t here;

	/* These stay open, or each first open would wait for the kernel to patch itself. */
	prepare(four, 0);
	check(pmutrace_counters_open(events, &options, &counters, &error));
	if (argc == 3 && !strcmp(argv[1], "stat")) {
		our_program = argv[2];
		compare("CPU time of stat -- true", our_stat, "perf", perf_stat, 101, 0.5);
		return 0;
	}
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	check(sched_setaffinity(0, sizeof(here), &here));
	if (argc == 2 && !strcmp(argv[1], "read")) {
		raw_open(fds);
		check(ioctl(fds[0][0], PERF_EVENT_IOC_ENABLE, 0));
		check(pmutrace_counters_start(counters, &error));
		compare("read a group of 4", our_reads, "raw", raw_reads, MAX_ROUNDS, 1.05);
		return 0;
	}
	if (argc != 2 || strcmp(argv[1], "open-close") != 0)
		return 2;
	compare("open and close a group of 4 on a thread", our_cycle, "raw", raw_cycle, MAX_ROUNDS,
		1.1);
	prepare(eight, 1);
	compare("open and close a group of 8 on each CPU", our_cycle, "raw", raw_cycle, MAX_ROUNDS,
		1.1);
	return 0;
}
