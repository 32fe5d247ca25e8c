// SPDX-License-Identifier: MIT
/*
 * usage: bench-tracedat ours|peer open|iterate FILE, or bench-tracedat run CMD...
 * Prints wall seconds, CPU seconds, peak KiB, and a sum over the records.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <trace-cmd.h>
#include <unistd.h>

#include <pmutrace/reader.h>
#include <pmutrace/record.h>

static double wall, cpu;
static unsigned long long sum;

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* Once to start, and again to stop. */
static void lap(void)
{
	wall = seconds(CLOCK_MONOTONIC) - wall;
	cpu = seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu;
}

static int ours(const char *path, bool iterate)
{
	struct pmutrace_reader_options options = { .size = sizeof(options), .threads = 2 };
	struct pmutrace_record records[256];
	struct pmutrace_reader *reader;

	if (!iterate)
		lap();
	if (pmutrace_reader_open(NULL, path, &options, &reader, NULL))
		return 1;
	lap();
	if (!iterate)
		return 0;
	for (size_t count = 1; count;) {
		if (pmutrace_reader_read(reader, records, sizeof(*records), 256, 0, &count, NULL))
			return 1;
		for (size_t i = 0; i < count; i++)
			sum += records[i].time + *(const uint8_t *)records[i].data;
	}
	lap();
	return 0;
}

static int visit(struct tracecmd_input *input, struct tep_record *record, int on_cpu, void *data)
{
	sum += record->ts + *(const uint8_t *)record->data;
	return 0;
}

static int peer(const char *path, bool iterate)
{
	if (!iterate)
		lap();

	struct tracecmd_input *input = tracecmd_open(path, TRACECMD_FL_LOAD_NO_PLUGINS);

	lap();
	if (input && iterate) {
		tracecmd_iterate_events(input, NULL, 0, visit, NULL);
		lap();
	}
	tracecmd_close(input);
	return !input;
}

static int run(char **command, struct rusage *usage)
{
	int status;

	lap();
	if (!fork()) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		execvp(*command, command);
		_exit(127);
	}
	wait4(-1, &status, 0, usage);
	lap();
	cpu = usage->ru_utime.tv_sec + usage->ru_stime.tv_sec +
	      (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
	return status != 0;
}

int main(int argc, char **argv)
{
	struct rusage usage;
	int failed;

	if (argc < 4)
		return 2;
	if (!strcmp(argv[1], "run")) {
		failed = run(argv + 2, &usage);
	} else {
		/* A process starts with the peak of the one that ran it, unless it is forked anew.
		 */
		if (fork())
			return wait(&failed) < 0 || failed;
		failed = (strcmp(argv[1], "peer") ? ours : peer)(argv[3],
								 !strcmp(argv[2], "iterate"));
		getrusage(RUSAGE_SELF, &usage);
	}
	printf("%.6f %.6f %ld %llu\n", wall, cpu, usage.ru_maxrss, sum);
	return failed;
}
