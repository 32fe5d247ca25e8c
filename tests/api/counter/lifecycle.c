// SPDX-License-Identifier: MIT
/* Starting, stopping, resetting and reading, on this machine's kernel. */
#include <sys/resource.h>
#include <sys/wait.h>

#include "counting.h"

/* Take the faults of the code that the test will run, and begin again from zero. */
static void warm(struct pmutrace_counters *counters)
{
	for (int i = 0; i < 2; i++) {
		counting_fault(1);
		counting_read(counters, 0);
		counting_read(counters, PMUTRACE_READ_INTERVAL);
		ck_ok(pmutrace_counters_stop(counters, &test_error));
		ck_ok(pmutrace_counters_reset(counters, &test_error));
		ck_ok(pmutrace_counters_start(counters, &test_error));
	}
}

static void count_faults(struct pmutrace_counters *counters, size_t pages)
{
	ck_ok(pmutrace_counters_start(counters, &test_error));
	counting_fault(pages);
	ck_ok(pmutrace_counters_stop(counters, &test_error));
}

static const char *const shapes[] = {
	"faults:u,minor-faults:u,task-clock:u",
	"{faults,minor-faults,task-clock}:u",
	"{faults,minor-faults}:u,task-clock:u,duration_time",
};

TEST_EACH(a_region_has_exactly_its_page_faults, shapes)
{
	struct pmutrace_counters *counters = counting_start(shapes[_i], 0, NULL);

	warm(counters);
	count_faults(counters, 300);
	counting_fault(50);
	counting_read(counters, PMUTRACE_READ_INTERVAL);
	ck_exact(rows[0], 300);
	count_faults(counters, 70);
	counting_read(counters, PMUTRACE_READ_INTERVAL);
	ck_exact(rows[1], 70);
	counting_read(counters, 0);
	ck_exact(rows[0], 370);
	ck_exact(rows[1], 370);
	ck_assert(rows[2].event == 2 && rows[2].cpu == -1 && rows[2].sources == 1);
	ck_assert_str_eq(rows[2].unit, "msec");
	ck_assert_uint_gt(rows[2].raw, 0);
	ck_assert_double_eq_tol(rows[2].value, rows[2].raw / 1e6, 1e-9);
	ck_ok(pmutrace_counters_reset(counters, &test_error));
	counting_read(counters, 0);
	ck_exact(rows[0], 0);
	ck_assert_uint_eq(rows[0].enabled_ns, 0);
	pmutrace_counters_free(counters);
}

TEST(before_the_start_nothing_is_counted_which_is_not_zero)
{
	struct pmutrace_counters *counters = NULL;

	pmutrace_counters_free(counting_start("faults:u", 0, NULL));
	ck_ok(counting_try("faults:u", 0, NULL, &counters));
	counting_fault(10);
	counting_read(counters, 0);
	ck_count(*rows, NOT_COUNTED, 0, 0);
	pmutrace_counters_free(counters);
}

TEST(the_times_count_only_while_running)
{
	struct pmutrace_counters *counters =
		counting_start("duration_time,user_time,system_time,task-clock:u", 0, NULL);

	counting_spin(30000000);
	usleep(20000);
	ck_ok(pmutrace_counters_stop(counters, &test_error));
	counting_read(counters, 0);

	uint64_t elapsed = rows[0].raw, used = rows[1].raw + rows[2].raw;

	ck_assert_uint_ge(elapsed, 50000000);
	ck_between(used, 25000000, elapsed + 10000000);
	counting_spin(5000000);
	counting_read(counters, 0);
	ck_exact(rows[0], elapsed);
	ck_assert_uint_eq(rows[1].raw + rows[2].raw, used);
	pmutrace_counters_free(counters);
}

TEST(rows_fit_the_callers_size_and_a_short_buffer_gives_the_need)
{
	struct pmutrace_counters *counters = counting_start("{faults,faults,faults}:u", 0, NULL);
	struct {
		struct pmutrace_count row;
		uint64_t newer;
	} wide[3];
	size_t count = 0;

	ck_fails(pmutrace_counters_read(counters, rows, sizeof(*rows), 2, &count, &test_error),
		 PMUTRACE_E_SHORT_BUFFER, "needs 3 rows");
	ck_assert_uint_eq(count, 3);
	memset(wide, 0xff, sizeof(wide));
	ck_ok(pmutrace_counters_read(counters, &wide->row, sizeof(*wide), 3, NULL, &test_error));
	ck_assert(wide[2].row.event == 2 && !wide[2].newer);
	ck_fails(pmutrace_counters_read_by(counters, PMUTRACE_BY_CPU, rows, sizeof(*rows), 9, NULL,
					   &test_error),
		 PMUTRACE_E_INVALID, "PER_CPU");
	ck_fails(pmutrace_counters_read_by(counters, 99, rows, sizeof(*rows), 9, NULL, &test_error),
		 PMUTRACE_E_INVALID, "not a way to read");
	ck_fails(pmutrace_counters_read(NULL, rows, sizeof(*rows), 9, NULL, &test_error),
		 PMUTRACE_E_INVALID, "bad argument");
	ck_assert_ptr_null(pmutrace_counters_reason(counters, 3));
	pmutrace_counters_free(counters);
}

TEST(a_forked_child_that_frees_leaves_the_parent_counting)
{
	struct pmutrace_counters *counters =
		counting_start("faults:u", PMUTRACE_COUNTERS_USER_READ, NULL);
	pid_t child = fork();
	int status;

	if (!child) {
		pmutrace_counters_free(counters);
		_exit(0);
	}
	ck_assert(waitpid(child, &status, 0) == child && !status);
	counting_fault(500);
	counting_read(counters, 0);
	ck_assert_uint_ge(rows->raw, 500);
	pmutrace_counters_free(counters);
}

TEST(running_out_of_descriptors_gives_the_need_and_the_limit)
{
	struct pmutrace_counters *counters = NULL;
	struct rlimit limit, low;
	int before = test_count_fds();

	pmutrace_counters_free(counting_start("faults", 0, ON_MACHINE));
	getrlimit(RLIMIT_NOFILE, &limit);
	ck_assert(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, limit.rlim_max }));
	ck_fails(counting_try(counting_repeat("faults", 40), PMUTRACE_COUNTERS_PARTIAL, ON_MACHINE,
			      &counters),
		 PMUTRACE_E_LIMIT,
		 test_format("need %ld descriptors, and the limit is 32",
			     40 * sysconf(_SC_NPROCESSORS_ONLN)));
	getrlimit(RLIMIT_NOFILE, &low);
	ck_assert_uint_eq(low.rlim_cur, 32);
	ck_assert_int_eq(test_count_fds(), before);
	setrlimit(RLIMIT_NOFILE, &limit);
}

TEST(hardware_is_counted_or_its_absence_explained)
{
	struct pmutrace_counters *counters =
		counting_start("cycles:u,faults:u", PMUTRACE_COUNTERS_PARTIAL, NULL);

	counting_fault(100);
	counting_spin(10000000);
	counting_read(counters, 0);
	if (rows->status == PMUTRACE_COUNT_UNSUPPORTED)
		ck_reason(counters, 0, "PMU");
	else
		ck_assert_uint_gt(rows->estimate, 100000);
	ck_assert_uint_ge(rows[1].raw, 100);
	pmutrace_counters_free(counters);
}

TEST(a_breakpoint_counts_each_write)
{
	static volatile uint64_t watched;
	struct pmutrace_counters *counters = NULL;

#ifdef __aarch64__
	test_skip("QEMU's watchpoints do not step");
#endif
	counters = counting_start(test_format("mem:%p/8:w:u", (void *)&watched), 0, NULL);
	for (int i = 0; i < 123; i++)
		watched = i;
	counting_read(counters, 0);
	ck_exact(*rows, 123);
	pmutrace_counters_free(counters);
}
