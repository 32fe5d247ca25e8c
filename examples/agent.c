// SPDX-License-Identifier: MIT
/*
 * A monitoring agent: it writes what each cgroup has counted, in Prometheus's format, again and
 * again until SIGINT or SIGTERM. Cgroups may come and go. It needs CAP_BPF and CAP_PERFMON.
 *
 *	agent [EVENTS [CGROUP [FILE]]]
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include <pmutrace/pmutrace.h>

static struct pmutrace_error *error;

static void check(int rc)
{
	if (!rc)
		return;
	fprintf(stderr, "agent: %s\n", pmutrace_error_describe(error));
	exit(1);
}

static struct pmutrace_counters *start(const char *names, const char *cgroup)
{
	struct pmutrace_target_options what = { .size = sizeof(what), .cgroup = cgroup };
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

/* A cgroup that is gone is written one last time, and its key is then freed. */
static void publish(struct pmutrace_counters *counters, const char *path)
{
	struct pmutrace_table_write_options how = { .size = sizeof(how),
						    .format = PMUTRACE_TABLE_PROMETHEUS };
	struct pmutrace_table *table;

	check(pmutrace_counters_table(counters, PMUTRACE_BY_CGROUP | PMUTRACE_READ_PRUNE, &table,
				      &error));
	check(pmutrace_table_write(table, path, &how, &error));
	pmutrace_table_free(table);
}

int main(int argc, char **argv)
{
	const char *path = argc > 3 ? argv[3] : "/dev/stdout";
	const struct timespec period = { .tv_sec = 1 };
	sigset_t endings;

	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);

	struct pmutrace_counters *counters =
		start(argc > 1 ? argv[1] : "cpu-clock,page-faults", argc > 2 ? argv[2] : "/");

	do
		publish(counters, path);
	while (sigtimedwait(&endings, NULL, &period) < 0);
	publish(counters, path);
	pmutrace_counters_free(counters);
	return 0;
}
