// SPDX-License-Identifier: MIT
/*
 * A monitoring agent: on an event loop, it prints what each cgroup counted in each period, until
 * SIGINT or SIGTERM. Cgroups may come and go. It needs CAP_BPF and CAP_PERFMON.
 *
 *	agent [EVENTS [CGROUP]]
 */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <pmutrace/pmutrace.h>

#define PERIOD_NS 500000000

static struct pmutrace_error *error;
static struct pmutrace_count *rows;
static size_t capacity;

static void check(int rc)
{
	if (!rc)
		return;
	fprintf(stderr, "agent: %s\n", pmutrace_error_describe(error));
	exit(1);
}

static void require(int holds)
{
	if (holds)
		return;
	perror("agent");
	exit(1);
}

static void report(struct pmutrace_counters *counters, unsigned period)
{
	size_t count;
	int rc;

	/* The reset makes room for new cgroups. A read that does not fit loses nothing. */
	while ((rc = pmutrace_counters_read_by(counters, PMUTRACE_BY_CGROUP | PMUTRACE_READ_RESET,
					       rows, sizeof(*rows), capacity, &count, &error)) ==
	       PMUTRACE_E_SHORT_BUFFER) {
		pmutrace_error_free(error);
		capacity = 2 * count;
		rows = realloc(rows, capacity * sizeof(*rows));
		require(rows != NULL);
	}
	check(rc);
	for (size_t i = 0; i < count; i++)
		if (rows[i].estimate)
			printf("%u %s %" PRIu64 " %s %" PRIu64 " %s\n", period, rows[i].name,
			       rows[i].estimate,
			       rows[i].status == PMUTRACE_COUNT_EXACT ? "exact" : "estimated",
			       rows[i].cgroup_id, rows[i].owner);
	require(!fflush(stdout));
}

static struct pmutrace_counters *start(const char *names, const char *cgroup)
{
	struct pmutrace_target_options what = { .size = sizeof(what),
						.flags = cgroup ? 0 : PMUTRACE_TARGET_MACHINE,
						.cgroup = cgroup };
	struct pmutrace_counters_options how = { .size = sizeof(how),
						 .flags = PMUTRACE_COUNTERS_PER_CGROUP };
	struct pmutrace_counters *counters;
	struct pmutrace_events *events;
	struct pmutrace_target *target;

	check(pmutrace_events_resolve(NULL, names, NULL, &events, &error));
	check(pmutrace_target_new(NULL, &what, &target, &error));
	how.target = target;
	check(pmutrace_counters_open(events, &how, &counters, &error));
	pmutrace_target_free(target);
	pmutrace_events_free(events);
	check(pmutrace_counters_start(counters, &error));
	return counters;
}

int main(int argc, char **argv)
{
	struct itimerspec every = { { 0, PERIOD_NS }, { 0, PERIOD_NS } };
	sigset_t endings;
	uint64_t ticks;

	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);

	struct pmutrace_counters *counters =
		start(argc > 1 ? argv[1] : "cpu-clock,page-faults", argc > 2 ? argv[2] : NULL);
	struct pollfd fds[] = { { timerfd_create(CLOCK_MONOTONIC, 0), POLLIN, 0 },
				{ signalfd(-1, &endings, 0), POLLIN, 0 } };

	require(fds[0].fd >= 0 && fds[1].fd >= 0 && !timerfd_settime(fds[0].fd, 0, &every, NULL));
	puts("PERIOD EVENT COUNT STATUS ID CGROUP");
	require(!fflush(stdout));
	for (unsigned period = 0; !fds[1].revents; period++) {
		require(poll(fds, 2, -1) > 0);
		if (fds[0].revents)
			require(read(fds[0].fd, &ticks, sizeof(ticks)) > 0);
		report(counters, period);
	}
	pmutrace_counters_free(counters);
	free(rows);
	return 0;
}
