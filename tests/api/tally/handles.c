// SPDX-License-Identifier: MIT
/* Bad arguments, scarce descriptors and forks. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tallies.h"

static const struct {
	const char *events;
	struct pmutrace_tally_options options;
	int code;
	const char *words;
} bad[] = {
	{ "cs", { .keys = 1 << 9 }, PMUTRACE_E_INVALID, "unknown tally keys" },
	{ "cs", { .period = UINT64_MAX }, PMUTRACE_E_INVALID, "period" },
	{ "cs", { .max_keys = UINT32_MAX }, PMUTRACE_E_LIMIT, "too large" },
	{ "cs/freq=100/", { 0 }, PMUTRACE_E_INVALID, "needs a period" },
	{ "cs,duration_time", { 0 }, PMUTRACE_E_UNSUPPORTED, "duration_time cannot be sampled" },
};

TEST_EACH(bad_options_are_refused, bad)
{
	struct pmutrace_tally_options options = bad[_i].options;
	struct pmutrace_tally *tally = NULL;

	test_need_bpf();
	options.size = sizeof(options);
	ck_fails(pmutrace_tally_open(actor_events(bad[_i].events), &options, &tally, &test_error),
		 bad[_i].code, bad[_i].words);
	ck_assert_ptr_null(tally);
}

TEST(a_short_buffer_gives_the_size_and_clears_nothing)
{
	struct pmutrace_tally_row row;
	size_t count;

	test_need_bpf();

	struct pmutrace_tally *tally =
		START_TALLY("page-faults,minor-faults", .keys = PMUTRACE_TALLY_BY_USER,
			    .filter = actor_filter(actor_pages_filter()));

	actor_faults(10);
	ck_fails(pmutrace_tally_read(tally, PMUTRACE_TALLY_RESET, &row, sizeof(row), 1, &count,
				     &test_error),
		 PMUTRACE_E_SHORT_BUFFER, "2 rows");
	ck_assert_uint_eq(count, 2);
	ck_assert_uint_eq(finish_tally(tally)->rows[1].sum, 10);
}

TEST(a_forked_child_can_free_it_and_inherits_nothing_through_exec)
{
	test_need_bpf();

	const char *before = test_shell("ls /proc/self/fd").out;
	struct pmutrace_tally *tally = START_TALLY("page-faults", .keys = PMUTRACE_TALLY_BY_USER,
						   .filter = actor_filter(actor_pages_filter()));

	if (!fork()) {
		pmutrace_tally_free(tally);
		_exit(0);
	}
	wait(NULL);
	ck_assert_str_eq(test_shell("ls /proc/self/fd").out, before);
	actor_faults(10);
	ck_assert_uint_eq(finish_tally(tally)->totals[0].sum, 10);
}

TEST(running_out_of_descriptors_leaks_none_and_prints_nothing)
{
	test_need_bpf();

	struct pmutrace_tally_options options = { sizeof(options),
						  .target = actor_user(test_uid(0)),
						  .keys = PMUTRACE_TALLY_BY_CPU, .max_keys = 8 };
	struct pmutrace_events *events = actor_events("page-faults,cs");
	struct pmutrace_tally *tally;
	struct rlimit limit, tight;
	int failures = 0;

	ck_assert_int_eq(dup2(open("printed", O_WRONLY | O_CREAT | O_CLOEXEC, 0666), 2), 2);
	ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);

	int before = test_count_fds();

	for (int rc = -1; rc; failures++) {
		tight = (struct rlimit){ before + failures, limit.rlim_max };
		setrlimit(RLIMIT_NOFILE, &tight);
		rc = pmutrace_tally_open(events, &options, &tally, NULL);
		setrlimit(RLIMIT_NOFILE, &limit);
		if (!rc)
			pmutrace_tally_free(tally);
		ck_assert_msg(!rc || rc == PMUTRACE_E_LIMIT, "%d with %d to spare", rc, failures);
		ck_assert_int_eq(test_count_fds(), before);
	}
	ck_assert_int_gt(failures, 5);
	ck_assert_str_eq(test_read_file("printed", NULL), "");
}
