// SPDX-License-Identifier: MIT
/* Recordings and snapshots. */
#include <pmutrace/writer.h>
#include <sys/wait.h>

#include "tracers.h"

static const struct pmutrace_writer_options plain = { .size = sizeof(plain), .version = 6 };

TEST(a_recording_outgrows_its_buffer_and_marks_what_it_lost)
{
	test_pin(test_cpu(0));

	struct pmutrace_tracer *tracer = tracer_on_self(16 << 10);

	ck_fails(pmutrace_tracer_drain(tracer, 0, &test_error), PMUTRACE_E_INVALID,
		 "not recording");
	ck_fails(pmutrace_tracer_record(tracer, "no/a.dat", NULL, &test_error),
		 PMUTRACE_E_NOT_FOUND, "no/a.dat");
	ck_ok(pmutrace_tracer_record(tracer, "a.dat", &plain, &test_error));
	for (int i = 0; i < 20; i++) {
		tracer_calls(i == 10 ? 2200 : 200);
		ck_ok(pmutrace_tracer_drain(tracer, 0, &test_error));
	}
	ck_assert_int_ne(access("a.dat", F_OK), 0);
	ck_ok(pmutrace_tracer_finish(tracer, &test_error));

	struct tracer_tally tally = tracer_tally_file("a.dat");

	ck_assert(!tally.first && tally.last == 5999 && tally.losses == 1);
	ck_assert(tally.skipped > 0 && tally.skipped < 2200);
	ck_assert_int_eq(tracer_lost(tracer), tally.skipped);

	/* One that is not finished leaves the older file as it was. */
	ck_ok(pmutrace_tracer_record(tracer, "a.dat", NULL, &test_error));
	pmutrace_tracer_free(tracer);
	ck_assert_str_eq(test_shell("ls -A").out, "a.dat\n");
	ck_assert_int_eq(tracer_tally_file("a.dat").calls, tally.calls);
}

static struct tracer_tally snapshot(struct pmutrace_tracer *tracer, uint64_t last_ns)
{
	ck_ok(pmutrace_tracer_snapshot(tracer, "s.dat", last_ns, &plain, &test_error));
	return tracer_tally_file("s.dat");
}

/* Making and removing instances holds the lock that a snapshot needs to ask the time. */
TEST(a_snapshot_reaches_back_from_its_call_however_long_it_waits)
{
	tracer_slow_in_guest();
	test_pin(test_cpu(0));

	struct pmutrace_tracer *tracer = tracer_on_self(64 << 10);
	pid_t rival = fork();

	for (int i = 0; !rival && i < 10; i++)
		pmutrace_tracer_free(tracer_on_self(64 << 10));
	if (!rival)
		_exit(0);

	int rounds = 0, missed = 0;

	for (; !waitpid(rival, NULL, WNOHANG); rounds++) {
		tracer_calls(1);
		missed += !snapshot(tracer, 10000000).calls;
	}
	/* One may be put off before the library sees the time, on a busy machine. */
	ck_assert_msg(rounds && missed <= 1, "%d of %d missed", missed, rounds);
	pmutrace_tracer_free(tracer);
}

TEST(snapshots_hold_the_last_moments_and_may_overlap)
{
	tracer_slow_in_guest();
	test_pin(test_cpu(0));

	struct pmutrace_tracer *tracer = tracer_on_self(64 << 10);

	tracer_calls(20000);
	/* A file that cannot be written costs no events. */
	ck_fails(pmutrace_tracer_snapshot(tracer, "no/s.dat", 0, NULL, &test_error),
		 PMUTRACE_E_NOT_FOUND, "no/s.dat");

	struct tracer_tally first = snapshot(tracer, 0);

	ck_assert(first.last == 19999 && first.calls > 1000 && first.calls < 5000);
	ck_assert(!first.skipped && first.losses == 1);
	tracer_calls(10);

	struct tracer_tally second = snapshot(tracer, 0);

	ck_assert(second.last == 20009 && second.calls > 1000 && !second.skipped);

	/* However late the snapshot is taken, the older calls are outside its window. */
	usleep(500000);
	tracer_calls(10);

	struct tracer_tally third = snapshot(tracer, 490000000);

	ck_assert(third.calls == 10 && third.first == 20010 && !third.losses);
	pmutrace_tracer_free(tracer);
}
