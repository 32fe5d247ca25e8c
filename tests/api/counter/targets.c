// SPDX-License-Identifier: MIT
/* Each kind of target counts what it says, and nothing else. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "counting.h"

#define WORKERS 4
/* The faults of a thread's or a child's own start and end, which are many under a sanitizer. */
#define OVERHEAD 450

static pthread_barrier_t barrier;
static pthread_t workers[WORKERS];
static int32_t tids[WORKERS];

static void *work(void *slot)
{
	int32_t *tid = slot;

	*tid = gettid();
	prctl(PR_SET_NAME, "pool (x) 1");
	counting_fault(1);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	counting_fault(500 * (tid - tids + 1));
	counting_spin(10000000);
	return NULL;
}

static void start_pool(void)
{
	pthread_barrier_init(&barrier, NULL, WORKERS + 1);
	for (int i = 0; i < WORKERS; i++)
		ck_assert(!pthread_create(&workers[i], NULL, work, &tids[i]));
	pthread_barrier_wait(&barrier);
}

static void run_pool(void)
{
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
}

static void run_child(size_t pages)
{
	pid_t child = fork();

	if (!child) {
		counting_fault(pages);
		_exit(0);
	}
	ck_assert_int_eq(waitpid(child, NULL, 0), child);
}

TEST(thread_children_and_process_are_distinct_choices)
{
	static const int32_t self;

	pmutrace_counters_free(counting_start("faults:u", 0, NULL));
	start_pool();

	struct pmutrace_counters *counters[] = {
		counting_start("{faults,task-clock}:u", 0, NULL),
		counting_start("{faults,task-clock}:u", 0, ON(.flags = PMUTRACE_TARGET_CHILDREN)),
		counting_start("{faults,task-clock}:u", 0, ON(.tids = tids + 1, .tid_count = 2)),
		counting_start("{faults,task-clock}:u", 0, ON(.pids = &self, .pid_count = 1)),
	};
	const uint64_t expected[] = { 0, 1000, 2500, 6000 };

	run_pool();
	run_child(1000);
	for (size_t i = 0; i < 4; i++) {
		ck_ok(pmutrace_counters_stop(counters[i], &test_error));
		counting_read(counters[i], 0);
		ck_between(rows->raw, expected[i], expected[i] + OVERHEAD);
		ck_assert_uint_eq(rows->status, PMUTRACE_COUNT_EXACT);
	}
	ck_assert_uint_ge(rows[1].raw, WORKERS * 9000000ULL);
	for (size_t i = 0; i < 4; i++)
		pmutrace_counters_free(counters[i]);
}

TEST(other_threads_are_the_process_without_the_caller_and_what_it_starts)
{
	struct pmutrace_target_options both = { sizeof(both), PMUTRACE_TARGET_OTHER_THREADS |
								      PMUTRACE_TARGET_MACHINE };
	struct pmutrace_target *refused;

	pmutrace_counters_free(counting_start("faults:u", 0, NULL));
	start_pool();

	struct pmutrace_counters *counters =
		counting_start("faults:u", 0, ON(.flags = PMUTRACE_TARGET_OTHER_THREADS));

	counting_fault(1000);
	run_pool();
	run_child(1000);
	counting_read(counters, 0);
	ck_between(rows->raw, 5000, 5000 + OVERHEAD);
	pmutrace_counters_free(counters);
	ck_fails(pmutrace_target_new(NULL, &both, &refused, &test_error), PMUTRACE_E_INVALID,
		 "only one of");
}

TEST(threads_that_have_exited_keep_their_rows)
{
	pmutrace_counters_free(counting_start("faults:u", 0, NULL));
	start_pool();

	struct pmutrace_counters *counters =
		counting_start("faults:u", 0, ON(.tids = tids, .tid_count = WORKERS));

	counting_read(counters, PMUTRACE_BY_THREAD);
	run_pool();
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_THREAD), WORKERS);
	for (int i = 0; i < WORKERS; i++) {
		int worker = 0;

		while (worker < WORKERS && tids[worker] != rows[i].tid)
			worker++;
		ck_between(rows[i].raw, 500 * (worker + 1), 500 * (worker + 1) + OVERHEAD);
		ck_assert_int_eq(rows[i].pid, getpid());
		ck_assert_str_eq(rows[i].owner, "pool (x) 1");
	}
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_PROCESS), 1);
	ck_assert_uint_eq(rows->sources, WORKERS);
	pmutrace_counters_free(counters);
}

TEST(a_reset_covers_children_that_have_exited)
{
	struct pmutrace_counters *counters =
		counting_start("faults:u", 0, ON(.flags = PMUTRACE_TARGET_CHILDREN));

	run_child(1000);
	ck_ok(pmutrace_counters_stop(counters, &test_error));
	ck_ok(pmutrace_counters_reset(counters, &test_error));
	counting_read(counters, 0);
	ck_exact(*rows, 0);
	pmutrace_counters_free(counters);
}

static struct pmutrace_target *hold(const char *const *command)
{
	struct pmutrace_target_options options = { .size = sizeof(options), .command = command };
	struct pmutrace_target *target = NULL;

	ck_ok(pmutrace_target_new(NULL, &options, &target, &test_error));
	return target;
}

/* The page cache can add a fault or two to any run, so this is the least of some. */
static uint64_t faults_of(const char *pages, const char *threads, const char *children,
			  uint32_t flags)
{
	const char *command[] = { test_built("tests/workloads/counter/faults"), pages, threads,
				  children, NULL };
	struct pmutrace_events *events = NULL;
	uint64_t least = UINT64_MAX;

	ck_ok(pmutrace_events_resolve(NULL, "{faults,minor-faults}:u", NULL, &events, &test_error));
	for (int i = 0; i < 3; i++) {
		struct pmutrace_target *target = hold(command);
		struct pmutrace_counters_options options = { sizeof(options), flags, target };
		struct pmutrace_counters *counters = NULL;
		int32_t status;

		ck_ok(pmutrace_counters_open(events, &options, &counters, &test_error));
		ck_ok(pmutrace_target_release(target, &test_error));
		ck_ok(pmutrace_target_wait(target, -1, &status, &test_error));
		ck_assert_int_eq(status, 0);
		pmutrace_target_free(target);
		counting_read(counters, 0);
		ck_exact(*rows, rows->raw);
		least = rows->raw < least ? rows->raw : least;
		pmutrace_counters_free(counters);
	}
	pmutrace_events_free(events);
	return least;
}

static const struct {
	const char *threads, *children;
	uint32_t flags;
	uint64_t faults;
} workloads[] = {
	{ "0", "0", 0, 100 },
	{ "5", "0", 0, 600 },
	{ "2", "4", 0, 700 },
	{ "2", "4", PMUTRACE_COUNTERS_PER_CPU, 700 },
};

TEST_EACH(a_command_has_exactly_its_faults_more_than_an_empty_run, workloads)
{
	const char *threads = workloads[_i].threads, *children = workloads[_i].children;

	pmutrace_counters_free(counting_start("faults:u", 0, NULL));
	/* With rseq, preemption makes the kernel take a fault that the task would have taken. */
	setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0", 1);
	/* Where the stack begins decides how many pages it touches. */
	if (personality(ADDR_NO_RANDOMIZE) < 0)
		test_skip("needs to turn off address randomisation");
	ck_assert_uint_eq(faults_of("100", threads, children, workloads[_i].flags) -
				  faults_of("000", threads, children, workloads[_i].flags),
			  workloads[_i].faults);
}

TEST(a_command_that_is_never_released_never_runs)
{
	pmutrace_target_free(hold((const char *[]){ "touch", "ran", NULL }));
	ck_assert_int_eq(waitpid(-1, NULL, 0), -1);
	ck_assert_int_eq(access("ran", F_OK), -1);
}

TEST(a_missing_task_cpu_or_cgroup_is_named)
{
	struct pmutrace_counters *counters = NULL;
	int32_t pid = INT32_MAX;

	ck_fails(counting_try("faults", 0, ON(.pids = &pid, .pid_count = 1), &counters),
		 PMUTRACE_E_NOT_FOUND, "no process 2147483647");
	ck_fails(counting_try("faults", 0, ON(.cpus = "8191"), &counters), PMUTRACE_E_NOT_FOUND,
		 "CPU 8191");
	ck_fails(counting_try("faults", 0, ON(.cgroup = "no-such-group"), &counters),
		 PMUTRACE_E_NOT_FOUND, "cgroup");
	pmutrace_counters_free(counting_start("faults:u", 0, NULL));
	pid = fork();
	if (!pid)
		_exit(0);
	waitid(P_PID, pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
	ck_fails(counting_try("faults:u", 0, ON(.pids = &pid, .pid_count = 1), &counters),
		 PMUTRACE_E_NOT_FOUND, "has exited");
}

static void *nothing(void *unused)
{
	return unused;
}

static _Noreturn void churn(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (pthread_t thread;;)
		if (!pthread_create(&thread, NULL, nothing, NULL))
			pthread_join(thread, NULL);
}

TEST(a_group_opens_and_reads_on_a_process_whose_threads_churn)
{
	pmutrace_counters_free(counting_start("faults:u", 0, NULL));

	int32_t pid = fork();

	if (!pid)
		churn();
	for (int i = 0; i < 25; i++) {
		struct pmutrace_counters *counters = counting_start(
			"{faults,task-clock,minor-faults}:u", 0, ON(.pids = &pid, .pid_count = 1));

		usleep(200);
		ck_assert_uint_eq(counting_read(counters, 0), 3);
		ck_assert_uint_eq(rows[2].status, PMUTRACE_COUNT_EXACT);
		pmutrace_counters_free(counters);
	}
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

TEST(a_task_is_counted_on_each_cpu_apart)
{
	counting_pin(1);
	counting_pin(0);

	struct pmutrace_counters *only = counting_start(
		"faults:u", 0, ON(.tids = (int32_t[]){ 0 }, .tid_count = 1, .cpus = "1"));
	struct pmutrace_counters *each =
		counting_start("faults:u", PMUTRACE_COUNTERS_PER_CPU, NULL);

	counting_fault(1000);
	counting_pin(1);
	counting_fault(2000);
	counting_read(only, 0);
	ck_between(rows->estimate, 2000, 2000 + OVERHEAD);
	ck_assert_uint_eq(rows->status, PMUTRACE_COUNT_EXACT);
	if (sysconf(_SC_NPROCESSORS_ONLN) <= COUNTING_ROWS) {
		counting_read(each, PMUTRACE_BY_CPU);
		ck_between(rows[0].estimate, 1000, 1000 + OVERHEAD);
		ck_between(rows[1].estimate, 2000, 2000 + OVERHEAD);
	}
	pmutrace_counters_free(only);
	pmutrace_counters_free(each);
}

TEST(a_cpu_list_counts_everything_there_and_shows_no_false_gap)
{
	counting_pin(1);

	struct pmutrace_counters *counters =
		counting_start("faults,cpu-clock,system_time", 0, ON(.cpus = "1"));

	for (int i = 0; i < 200; i++) {
		counting_fault(5);
		if (i % 3)
			ck_ok(pmutrace_counters_stop(counters, &test_error));
		if (i % 2)
			counting_read(counters, 0);
		ck_ok(pmutrace_counters_start(counters, &test_error));
	}
	ck_assert_uint_eq(counting_read(counters, PMUTRACE_BY_CPU), 3);
	ck_assert(rows->cpu == 1 && rows->raw >= 1000);
	ck_exact(*rows, rows->raw);
	pmutrace_counters_free(counters);
}

TEST(a_cgroup_counts_only_its_tasks)
{
	test_need_root();
	mkdir("cgroup", 0755);
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("none", "cgroup", "cgroup2", 0, NULL))
		test_skip("needs to mount cgroup v2");

	const char *path = test_format("%s/cgroup/pmutrace-test.%d",
				       getcwd((char[4096]){ 0 }, 4096), getpid());
	struct pmutrace_counters *counters = NULL;
	struct stat status;

	if (mkdir(path, 0755) || stat(path, &status))
		test_skip("needs to make a cgroup");

	int rc = counting_try("faults:u,user_time", 0, ON(.cgroup = path), &counters) ?:
			 pmutrace_counters_start(counters, &test_error);
	int procs = open(test_format("%s/cgroup.procs", path), O_WRONLY);
	pid_t child = fork();

	if (!child) {
		if (write(procs, "0", 1) == 1)
			counting_fault(1000);
		_exit(0);
	}
	counting_fault(3000);
	waitpid(child, NULL, 0);
	if (!rc)
		rc = pmutrace_counters_read_by(counters, PMUTRACE_BY_CGROUP, rows, sizeof(*rows), 2,
					       NULL, &test_error);
	rmdir(path);
	ck_ok(rc);
	ck_between(rows->estimate, 1000, 1000 + OVERHEAD);
	ck_assert_uint_eq(rows->status, PMUTRACE_COUNT_EXACT);
	ck_assert_uint_eq(rows->cgroup_id, status.st_ino);
	ck_contains(rows->owner, "pmutrace-test.");
	pmutrace_counters_free(counters);
}
