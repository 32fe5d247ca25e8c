// SPDX-License-Identifier: MIT
/* What is left of a recording after a kill or a full disk. */
#include <errno.h>
#include <pmutrace/io.h>
#include <pmutrace/writer.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "tracers.h"

#define CALLS_A_STEP 100
#define MOST_STEPS 4096
#define VICTIMS 4

/* When each step's calls had been made, for the steps whose drain has returned. */
struct progress {
	volatile int steps;
	double times[MOST_STEPS];
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int record_steps(struct pmutrace_tracer *tracer, struct progress *progress, int pause_us)
{
	int rc = 0;

	while (!rc && progress->steps < MOST_STEPS) {
		tracer_calls(CALLS_A_STEP);
		progress->times[progress->steps] = now();
		rc = pmutrace_tracer_drain(tracer, 0, &test_error);
		progress->steps += !rc;
		usleep(pause_us);
	}
	return rc;
}

/* The second is counted back from the recorder's last drain, so a busy machine cannot stretch it.
 */
static long calls_due(const struct progress *progress)
{
	int step = 0;

	while (step < progress->steps &&
	       progress->times[step] < progress->times[progress->steps - 1] - 1)
		step++;
	return (long)step * CALLS_A_STEP;
}

TEST(a_kill_at_a_random_time_costs_at_most_the_last_second)
{
	tracer_slow_in_guest();
	pmutrace_tracer_free(tracer_on_self(0));

	struct progress *progress = mmap(NULL, VICTIMS * sizeof(*progress), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t victims[VICTIMS];
	unsigned int seed = 12;
	int steps = 0;

	for (int i = 0; i < VICTIMS; i++) {
		if ((victims[i] = fork()))
			continue;

		struct pmutrace_tracer *tracer = tracer_on_self(0);

		ck_ok(pmutrace_tracer_record(tracer, test_format("%d.dat", i), NULL, &test_error));
		_exit(record_steps(tracer, &progress[i], 10000));
	}
	for (int i = 0; i < VICTIMS; i++) {
		for (steps += 1 + rand_r(&seed) % 60 + 40 * !!i; progress[i].steps < steps;)
			ck_assert(!usleep(1000) && !waitpid(victims[i], NULL, WNOHANG));
		ck_assert(!kill(victims[i], SIGKILL) && waitpid(victims[i], NULL, 0) > 0);

		struct tracer_tally tally = tracer_tally_file(test_format("%d.dat.partial", i));

		ck_assert(!tally.first && !tally.skipped && !tally.losses);
		ck_assert_int_ge(tally.calls, calls_due(&progress[i]));
	}
	ck_assert_int_gt(calls_due(&progress[VICTIMS - 1]), 0);
	pmutrace_tracer_free(tracer_open((struct pmutrace_tracer_options){ 0 }, NULL));
	for (int i = 0; i < VICTIMS; i++)
		ck_assert_int_eq(tracer_instances(victims[i]), 0);
}

TEST(a_disk_of_a_random_size_keeps_what_fits)
{
	tracer_slow_in_guest();

	static struct progress progress;
	struct pmutrace_tracer *tracer = tracer_on_self(0);
	unsigned int seed = 5;

	ck_assert_int_eq(mkdir("small", 0700), 0);
	for (int round = 0; round < 6; round++) {
		/* The names of the machine's tasks, and the formats, come first. */
		int kib = 256 + rand_r(&seed) % 400;

		ck_assert(!mount("none", "small", "tmpfs", 0, test_format("size=%dk", kib)));
		test_write_text("small/t.dat", "older");
		ck_ok(pmutrace_tracer_record(tracer, "small/t.dat", NULL, &test_error));
		ck_ok(pmutrace_tracer_start(tracer, &test_error));
		progress.steps = 0;
		ck_fails(record_steps(tracer, &progress, 0), PMUTRACE_E_SYSTEM,
			 "kept in small/t.dat.partial");
		ck_assert_int_eq(pmutrace_error_errno(test_error), ENOSPC);

		struct tracer_tally tally = tracer_tally_file("small/t.dat.partial");

		/* Only the chunk that did not fit, and a part of one for each CPU, may be missing.
		 */
		ck_assert_int_gt(tally.calls, (long)progress.steps * CALLS_A_STEP -
						      2000 * (1 + sysconf(_SC_NPROCESSORS_ONLN)));
		ck_assert_int_gt(tally.calls, 1000);
		ck_assert_str_eq(test_read_file("small/t.dat", NULL), "older");
		ck_fails(pmutrace_tracer_record(tracer, "small/t.dat", NULL, &test_error),
			 PMUTRACE_E_BUSY, "not finished");
		ck_assert_int_eq(umount("small"), 0);
	}
	pmutrace_tracer_free(tracer);
}

TEST(a_recording_goes_to_memory_with_no_file_at_all)
{
	tracer_slow_in_guest();

	struct pmutrace_writer_options writing = { .size = sizeof(writing) };
	struct pmutrace_reader_options reading = { .size = sizeof(reading) };
	struct pmutrace_tracer *tracer = tracer_on_self(0);
	struct pmutrace_reader *reader;

	ck_ok(pmutrace_io_from_memory(NULL, 0, &writing.io, &test_error));
	ck_ok(pmutrace_tracer_record(tracer, NULL, &writing, &test_error));
	tracer_calls(3000);
	ck_ok(pmutrace_tracer_drain(tracer, 0, &test_error));
	ck_assert_str_eq(test_shell("ls -A").out, "");
	ck_ok(pmutrace_tracer_finish(tracer, &test_error));
	pmutrace_tracer_free(tracer);
	reading.io = writing.io;
	ck_ok(pmutrace_reader_open(NULL, NULL, &reading, &reader, &test_error));
	pmutrace_io_free(reading.io);
	ck_assert_int_eq(tracer_tally(reader).calls, 3000);
	pmutrace_reader_free(reader);
}

TEST(a_tracer_that_never_started_is_not_copied)
{
	tracer_slow_in_guest();

	struct pmutrace_tracer *tracer = tracer_open((struct pmutrace_tracer_options){ 0 }, NULL);

	ck_fails(pmutrace_reader_copy(pmutrace_tracer_reader(tracer), "t.dat", NULL, &test_error),
		 PMUTRACE_E_INVALID, "not been started");
	pmutrace_tracer_free(tracer);
}
