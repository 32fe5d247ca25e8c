// SPDX-License-Identifier: MIT
/* Each flow under each disturbance gives the result of a quiet run, or an error that loses nothing.
 */
#include <dlfcn.h>
#include <glob.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "flow.h"

#define THREADS 3

#define FLOW(name) &(name),
static const struct flow *const flows[] = { EVERY_FLOW };
static const struct flow *flow;
static struct run quiet;

static void check_same(const struct run *run, const char *how)
{
	ck_assert_msg(!run->status, "%s, %s: %s", flow->name, how,
		      pmutrace_error_describe(run->error));
	ck_assert_msg(!run->wrong, "%s, %s: not %s", flow->name, how, run->wrong);
	ck_assert_msg(run->digest == quiet.digest, "%s, %s: another result", flow->name, how);
}

static void begin(int index)
{
	flow = flows[index];
	flow->prepare();
	flow_run(flow, &quiet);
	check_same(&quiet, "undisturbed");
}

static void run_same(struct run run, const char *how)
{
	flow_run(flow, &run);
	check_same(&run, how);
}

/* Descriptors, the kernel's rings and our tracefs instances. ASan looks after the heap. */
static int count_resources(void)
{
	int count = test_count_fds();
	char line[512];
	FILE *maps = fopen("/proc/self/maps", "re");
	glob_t found;

	while (maps && fgets(line, sizeof(line), maps))
		count += strstr(line, "anon_inode:") != NULL;
	ck_assert(maps && !fclose(maps));
	snprintf(line, sizeof(line), "/sys/kernel/tracing/instances/pmutrace*[!0-9]%d[!0-9]*",
		 getpid());
	glob(line, 0, NULL, &found);
	count += found.gl_pathc;
	globfree(&found);
	return count;
}

/* A binary that cannot be read does not fail a profile, but the summary must then say so. */
static bool admits_to_less(const struct run *run)
{
	return run->unnamed > quiet.unnamed || run->summary_size != quiet.summary_size;
}

static void fail_in_turn(int index, enum fault fault)
{
	const char *repeats = getenv("PMUTRACE_TEST_REPEATS");

	if (flows[index] == &trace_flow && !repeats)
		test_skip(
			"the kernel takes minutes over so many instances: set PMUTRACE_TEST_REPEATS");
	begin(index);

	int resources = count_resources(), failures = 0, runs = 0;

	inject_begin(fault, repeats ? strtoul(repeats, NULL, 10) : 1);
	for (const char *what = ""; what; runs++) {
		struct run run = { .order = runs };

		inject_next_run();
		flow_run(flow, &run);
		what = inject_failed();
		if (run.status && what && fault == FAULT_ERROR)
			failures++;
		else if (fault == FAULT_EINTR || !what || !admits_to_less(&run))
			check_same(&run, what ? what : "afterwards");
		pmutrace_error_free(run.error);
		ck_assert_msg(count_resources() == resources, "%s, %s: a leak", flow->name, what);
		while (wait(NULL) > 0)
			; /* a command that was released is the caller's to reap */
	}
	ck_assert_int_gt(fault == FAULT_ERROR ? failures : runs, 1);
	printf("%s: %d runs, %d errors\n", flow->name, runs, failures);
}

TEST_EACH(each_failed_call_gives_an_error_or_the_right_result, flows)
{
	fail_in_turn(_i, FAULT_ERROR);
}

TEST_EACH(each_interrupted_call_changes_nothing, flows)
{
	fail_in_turn(_i, FAULT_EINTR);
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	signals = 1;
}

TEST_EACH(a_stream_of_signals_changes_nothing, flows)
{
	const struct sigaction action = { .sa_handler = count_signal };
	const struct timeval often = { .tv_usec = 500 };

	begin(_i);
	sigaction(SIGALRM, &action, NULL);

	struct run run;

	setitimer(ITIMER_REAL, &(struct itimerval){ often, often }, NULL);
	do {
		run = (struct run){ 0 };
		flow_run(flow, &run);
	} while (!signals && !run.status);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	check_same(&run, "among signals");
}

/* Turkish has a decimal comma, and its I is not the capital of i. */
TEST_EACH(a_turkish_locale_changes_nothing, flows)
{
	if (access("/usr/share/i18n/locales/tr_TR", F_OK))
		test_skip("needs the package locales");
	begin(_i);
	test_write_text("definition", "LC_NUMERIC\ncopy \"tr_TR\"\nEND LC_NUMERIC\n"
				      "LC_CTYPE\ncopy \"tr_TR\"\nEND LC_CTYPE\n");
	test_shell("localedef -c -i definition -f ISO-8859-9 ./tr");
	setenv("LOCPATH", ".", 1);
	ck_assert(setlocale(LC_NUMERIC, "tr") && setlocale(LC_CTYPE, "tr"));
	unsetenv("LOCPATH"); /* with it, glibc leaks when json-c changes locale */
	ck_assert_str_eq(test_format("%.1f", 0.5), "0,5");
	run_same((struct run){ 0 }, "in Turkish");
}

static void free_in_a_child(struct run *run)
{
	int status;
	pid_t child = fork();

	if (!child) {
		flow_release(run);
		_exit(0);
	}
	ck_assert(waitpid(child, &status, 0) == child && !status);
}

TEST_EACH(a_forked_child_frees_handles_in_any_order, flows)
{
	begin(_i);
	for (unsigned int order = 0; order < 6; order++)
		run_same((struct run){ .order = order, .halfway = free_in_a_child },
			 "after a fork");
}

static void *run_on_thread(void *run)
{
	flow_run(flow, run);
	return NULL;
}

TEST_EACH(separate_handles_work_on_separate_threads, flows)
{
	static struct run runs[THREADS];
	pthread_t threads[THREADS];

	begin(_i);
	for (int i = 0; i < THREADS; i++)
		runs[i].directory = test_format("thread-%d", i);
	for (int i = 0; i < THREADS; i++)
		ck_assert(!pthread_create(&threads[i], NULL, run_on_thread, &runs[i]));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < THREADS; i++)
		check_same(&runs[i], "beside other threads");
}

TEST_EACH(structs_may_have_the_size_of_another_release, flows)
{
	begin(_i);
	run_same((struct run){ .sizes = SIZES_OLDER }, "with older structs");
	run_same((struct run){ .sizes = SIZES_NEWER }, "with newer structs");
	for (int at = 1; at <= quiet.options_seen; at++) {
		struct run run = { .sizes = SIZES_UNKNOWN, .unknown_at = at };

		flow_run(flow, &run);
		ck_assert_msg(run.status == PMUTRACE_E_UNSUPPORTED && run.options_seen == at,
			      "%s took a field of options %d that it cannot know", flow->name, at);
		pmutrace_error_free(run.error);
	}
}

static void load_use_and_unload(const char *path, const char *trace)
{
	void *library = dlopen(path, RTLD_NOW);
	struct pmutrace_events *events;
	struct pmutrace_reader *reader;

	ck_assert_msg(library, "%s", dlerror());
#define LOADED(name) ((typeof(&(name)))dlsym(library, #name))
	ck_assert(!LOADED(pmutrace_events_resolve)(NULL, "faults", NULL, &events, NULL));
	ck_assert(!LOADED(pmutrace_reader_open)(NULL, trace, NULL, &reader, NULL));
	ck_assert(!LOADED(pmutrace_reader_copy)(
		reader, "copy.dat",
		&(struct pmutrace_writer_options){ sizeof(struct pmutrace_writer_options),
						   .threads = 2 },
		NULL));
	LOADED(pmutrace_reader_free)(reader);
	LOADED(pmutrace_events_free)(events);
	ck_assert(!dlclose(library));
}

TEST(the_library_loads_and_unloads_repeatedly)
{
	const char *path = test_built("lib/libpmutrace.so");
	const char *trace = test_source("tests/abi/fixtures/trace-1.0.dat");

	for (int i = 0; i < 10; i++)
		load_use_and_unload(path, trace);

	size_t heap = mallinfo2().uordblks;
	int resources = count_resources();

	for (int i = 0; i < 50; i++)
		load_use_and_unload(path, trace);
	ck_assert_uint_lt(mallinfo2().uordblks, heap + 16384);
	ck_assert_int_eq(count_resources(), resources);
	ck_assert_ptr_null(dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}
