// SPDX-License-Identifier: MIT
/*
 * Processes that start threads and children in every way, before, during and after the open. Each
 * task makes one call once measuring has begun, and notes that it did, so the count is known.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "meters.h"

/* Shared by the test and all tasks of its target. */
static struct stage {
	uint32_t ready; /* the target has begun its scenario */
	uint32_t opened; /* the events are open, so no more threads need start */
	uint32_t go; /* measuring has begun */
	uint32_t calls;
	uint32_t tasks; /* that have been promised and have not finished */
} * stage;

static uint32_t most_threads;

static void announce(uint32_t *word)
{
	__atomic_store_n(word, 1, __ATOMIC_SEQ_CST);
	syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
}

static bool is_set(const uint32_t *word)
{
	return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

static void await(uint32_t *word)
{
	while (!is_set(word))
		syscall(SYS_futex, word, FUTEX_WAIT, 0, NULL, NULL, 0);
}

static void promise(void)
{
	__atomic_fetch_add(&stage->tasks, 1, __ATOMIC_SEQ_CST);
}

static void *leave(void *unused)
{
	__atomic_fetch_sub(&stage->tasks, 1, __ATOMIC_SEQ_CST);
	return NULL;
}

static void *work(void *unused)
{
	await(&stage->go);
	actor_calls(1);
	__atomic_fetch_add(&stage->calls, 1, __ATOMIC_SEQ_CST);
	return leave(NULL);
}

static void start_thread(void *(*body)(void *), uintptr_t argument)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	pthread_attr_setdetachstate(&small, PTHREAD_CREATE_DETACHED);
	promise();
	if (pthread_create(&thread, &small, body, (void *)argument))
		_exit(1);
}

static void start_process(void *(*body)(void *), uintptr_t argument)
{
	promise();
	if (!fork()) {
		body((void *)argument);
		_exit(0);
	}
}

static void *idle_threads(void *unused)
{
	for (int i = 0; i < 20; i++)
		start_thread(work, 0);
	announce(&stage->ready);
	return work(NULL);
}

static void *spawner(void *pause_us)
{
	announce(&stage->ready);
	for (uint32_t i = 0; i < most_threads && !is_set(&stage->opened); i++) {
		start_thread(work, 0);
		if (pause_us)
			usleep((uintptr_t)pause_us);
	}
	return work(NULL);
}

static void *three_spawners(void *unused)
{
	most_threads /= 3;
	for (int i = 0; i < 3; i++)
		start_thread(spawner, 300);
	return work(NULL);
}

/* Each thread starts the next. */
static void *chain(void *length)
{
	announce(&stage->ready);
	if ((uintptr_t)length < most_threads && !is_set(&stage->opened))
		start_thread(chain, (uintptr_t)length + 1);
	return work(NULL);
}

/* Threads that exit at once, without end, and then some that work. */
static void *churn(void *unused)
{
	announce(&stage->ready);
	while (!is_set(&stage->go)) {
		start_thread(leave, 0);
		usleep(100);
	}
	for (int i = 0; i < 10; i++)
		start_thread(work, 0);
	return work(NULL);
}

static void *later_children(void *unused)
{
	announce(&stage->ready);
	await(&stage->go);
	for (int i = 0; i < 5; i++)
		start_process(work, 0);
	return work(NULL);
}

/* This program runs itself with that variable set, to make one call after an exec. */
#define ONE_CALL "PMUTRACE_TEST_ONE_CALL"

__attribute__((constructor)) static void call_if_asked(void)
{
	if (!getenv(ONE_CALL))
		return;
	actor_calls(1);
	_exit(0);
}

static void *later_exec(void *unused)
{
	announce(&stage->ready);
	await(&stage->go);
	if (!fork())
		_exit(setenv(ONE_CALL, "1", 1) ?: execl("/proc/self/exe", "again", NULL));
	wait(NULL);
	__atomic_fetch_add(&stage->calls, 1, __ATOMIC_SEQ_CST);
	return work(NULL);
}

/* The first thread exits, and stays as a zombie. */
static void *headless(void *unused)
{
	start_thread(spawner, 300);
	leave(NULL);
	syscall(SYS_exit, 0);
	return NULL;
}

static void *family(void *depth)
{
	start_thread(work, 0);
	if (depth)
		start_process(family, (uintptr_t)depth - 1);
	else
		announce(&stage->ready);
	work(NULL);
	while (is_set(&stage->tasks))
		usleep(1000);
	return NULL;
}

static void *forking_server(void *unused)
{
	announce(&stage->ready);
	for (uint32_t i = 0; i < most_threads / 4 && !is_set(&stage->opened); i++) {
		start_process(work, 0);
		usleep(500);
	}
	return work(NULL);
}

static const struct scenario {
	void *(*body)(void *argument);
	uintptr_t argument;
	uint32_t target_flags;
} scenarios[] = {
	{ idle_threads },
	{ spawner, 300 },
	{ spawner, 0 },
	{ three_spawners },
	{ chain },
	{ churn },
	{ later_children },
	{ later_exec },
	{ headless },
	{ family, 3, PMUTRACE_TARGET_TREE },
	{ forking_server, 0, PMUTRACE_TARGET_TREE },
};
#define SCENARIOS (sizeof(scenarios) / sizeof(*scenarios))

static void allow_descriptors(rlim_t count)
{
	struct rlimit limit;

	ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
	limit.rlim_cur = count < limit.rlim_max ? count : limit.rlim_max;
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

static int32_t start_target(const struct scenario *scenario)
{
	stage = mmap(NULL, sizeof(*stage), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	most_threads = test_in_guest() ? 24 : 200;
	promise();

	int32_t pid = fork();

	if (!pid) {
		signal(SIGTERM, SIG_DFL);
		scenario->body((void *)scenario->argument);
		for (;;)
			pause();
	}
	await(&stage->ready);
	return pid;
}

static struct meter_reading play(int32_t pid, struct meter *meter)
{
	announce(&stage->opened);
	meter_start(meter);
	announce(&stage->go);
	while (is_set(&stage->tasks))
		usleep(1000);

	struct meter_reading reading = meter_finish(meter);

	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return reading;
}

TEST_WITH(each_thread_is_measured_exactly_once, NULL, SCENARIOS *METER_KINDS)
{
	const struct scenario *scenario = &scenarios[_i / METER_KINDS];
	enum meter_kind kind = _i % METER_KINDS;
	struct meter meter;

	meter_need(kind);
	allow_descriptors(RLIM_INFINITY);

	/* The first event of a kind takes long to open, and the scenario would be over by then. */
	struct pmutrace_events *events = actor_events("{" METER_CALLS ",dummy}");
	struct meter warm = meter_begin(kind, METER_CALLS, NULL);
	int32_t pid = start_target(scenario);
	struct pmutrace_target_options options = { .flags = scenario->target_flags,
						   .pids = &pid,
						   .pid_count = 1 };

	ck_ok(meter_open(&meter, kind, events, actor_target(options)));

	struct meter_reading reading = play(pid, &meter);

	ck_assert(!reading.incomplete);
	ck_assert_uint_eq(reading.count, stage->calls);
	meter_finish(&warm);
}

/* Only a few in a hundred starts fall into a fork, so this takes many tries. */
TEST(a_fork_that_overlaps_the_start_is_not_missed)
{
	meter_need(METER_COUNTERS);
	allow_descriptors(RLIM_INFINITY);

	struct pmutrace_events *events = actor_events("{" METER_CALLS ",dummy}");
	struct meter warm = meter_begin(METER_COUNTERS, METER_CALLS, NULL), meter;

	for (int i = 0; i < (test_in_guest() ? 2 : 60); i++) {
		int32_t pid = start_target(&(struct scenario){ chain });

		ck_ok(meter_open(&meter, METER_COUNTERS, events,
				 actor_process((struct actor){ pid })));

		uint64_t count = play(pid, &meter).count;

		ck_assert_uint_eq(count, stage->calls);
	}
	meter_finish(&warm);
}

TEST(the_descendants_that_already_run_are_left_out_unless_asked_for)
{
	meter_need(METER_COUNTERS);

	int32_t pid = start_target(&(struct scenario){ family, 3 });
	struct pmutrace_target *target = actor_process((struct actor){ pid });
	struct meter meter;
	size_t omitted;

	ck_ok(pmutrace_target_omitted(target, &omitted, &test_error));
	ck_assert_uint_eq(omitted, 3);
	ck_ok(meter_open(&meter, METER_COUNTERS, actor_events(METER_CALLS), target));
	ck_assert_uint_eq(play(pid, &meter).count, 2);
}

TEST_WITH(too_few_descriptors_give_the_number_that_is_enough, NULL, METER_KINDS)
{
	meter_need(_i);

	int32_t pid = start_target(&scenarios[0]);
	struct pmutrace_events *events = actor_events(METER_CALLS ",dummy,dummy");
	struct pmutrace_target *target = actor_process((struct actor){ pid });
	struct meter meter;
	unsigned int enough = 0;
	int before = test_count_fds();

	allow_descriptors(before + 40);
	ck_fails(meter_open(&meter, _i, events, target), PMUTRACE_E_LIMIT, "descriptors");
	ck_assert_uint_eq(pmutrace_error_reason(test_error), PMUTRACE_REASON_DESCRIPTORS);
	ck_assert_int_eq(test_count_fds(), before);
	ck_assert_int_eq(sscanf(pmutrace_error_hint(test_error), "run ulimit -n %u", &enough), 1);
	allow_descriptors(enough);
	ck_ok(meter_open(&meter, _i, events, target));
	allow_descriptors(RLIM_INFINITY);

	struct meter_reading reading = play(pid, &meter);

	ck_assert(!reading.incomplete);
	ck_assert_uint_eq(reading.count, 21);
}

TEST_WITH(a_target_that_has_exited_is_refused_alike, NULL, METER_KINDS)
{
	meter_need(_i);

	int32_t pid = start_target(&scenarios[0]);
	struct pmutrace_target *target = actor_process((struct actor){ pid });
	struct meter meter;

	kill(pid, SIGKILL);
	waitid(P_PID, pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
	ck_fails(meter_open(&meter, _i, actor_events(METER_CALLS), target), PMUTRACE_E_NOT_FOUND,
		 "the target has exited");
	ck_assert_uint_eq(pmutrace_error_reason(test_error), PMUTRACE_REASON_GONE);
}
