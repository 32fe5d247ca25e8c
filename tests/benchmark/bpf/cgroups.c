// SPDX-License-Identifier: MIT
/* What idle cgroups add to a read by cgroup, and the memory that passing ones leave behind. */
#include <fcntl.h>
#include <malloc.h>
#include <pmutrace/pmutrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../bench.h"

#define IDLE 2000
#define PASSING 10000
#define READS 201
#define ROWS 4096
#define MOUNT "/sys/fs/cgroup"

static struct pmutrace_counters *counters;
static char top[64];

static const char *path_of(const char *kind, int number, const char *file)
{
	static char path[128];

	snprintf(path, sizeof(path), "%s/%s%d%s", top, kind, number, file);
	return path;
}

static void run_in(const char *kind, int number)
{
	int fd = open(path_of(kind, number, "/cgroup.procs"), O_WRONLY);

	check(fd);
	check((int)write(fd, "0", 1));
	close(fd);
	usleep(1);
}

static void read_rows(uint32_t bit)
{
	static struct pmutrace_count rows[ROWS];

	check(pmutrace_counters_read_by(counters, PMUTRACE_BY_CGROUP | bit, rows, sizeof(*rows),
					ROWS, NULL, &error));
}

static double time_read(void)
{
	double times[READS];

	for (int i = 0; i < READS; i++) {
		usleep(100);
		times[i] = -now_ns(CLOCK_THREAD_CPUTIME_ID);
		read_rows(PMUTRACE_READ_RESET);
		times[i] += now_ns(CLOCK_THREAD_CPUTIME_ID);
	}
	return median(times, READS) / 1000;
}

static void compare_reads(void)
{
	double few = time_read();

	for (int i = 0; i < IDLE; i++)
		check(mkdir(path_of("idle", i, ""), 0755));

	double many = time_read();

	printf("a read: %.1f us, and %.1f us beside %d idle cgroups, ratio %.2f\n", few, many, IDLE,
	       many / few);
	for (int i = 0; i < IDLE; i++)
		check(rmdir(path_of("idle", i, "")));
}

static void follow_memory(void)
{
	for (int i = 1; i <= PASSING; i++) {
		check(mkdir(path_of("job", i, ""), 0755));
		run_in("job", i);
		run_in("home", 0);
		check(rmdir(path_of("job", i, "")));
		if (i % 100 == 0)
			read_rows(PMUTRACE_READ_PRUNE);
		if (i % (PASSING / 4) == 0)
			printf("heap after %d cgroups: %zu KiB\n", i, mallinfo2().uordblks / 1024);
	}
}

int main(void)
{
	struct pmutrace_target_options what = { sizeof(what), .cgroup = top };
	struct pmutrace_counters_options how = { sizeof(how), PMUTRACE_COUNTERS_PER_CGROUP };
	struct pmutrace_events *events;
	struct pmutrace_target *target;

	snprintf(top, sizeof(top), MOUNT "/pmutrace-bench-%d", getpid());
	if (!getenv("PMUTRACE_GUEST")) {
		puts("makes cgroups, so it runs only in the guest");
		return SKIPPED;
	}
	check(mkdir(top, 0755));
	check(mkdir(path_of("home", 0, ""), 0755));
	check(pmutrace_events_resolve(NULL, "task-clock,page-faults", NULL, &events, &error));
	check(pmutrace_target_new(NULL, &what, &target, &error));
	how.target = target;
	check(pmutrace_counters_open(events, &how, &counters, &error));
	check(pmutrace_counters_start(counters, &error));
	run_in("home", 0);
	compare_reads();
	follow_memory();

	int root = open(MOUNT "/cgroup.procs", O_WRONLY);

	check((int)write(root, "0", 1));
	return rmdir(path_of("home", 0, "")) || rmdir(top);
}
