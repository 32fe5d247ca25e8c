// SPDX-License-Identifier: MIT
/*
 * A service that profiles itself for as long as it runs, in flat memory. Each line of input is a
 * request, which gets a thread of its own and a label with its kind:
 *
 *	parse MS, render MS   use that much CPU time
 *	run PROGRAM           start a child, and wait for it
 *	load LIBRARY          load a library, and unload it
 *	dump FILE             write the profile since the last dump: as FILE's ending says, such as
 *	                      .pb.gz or .svg, or else as folded stacks
 *
 *	printf 'parse 300\nrender 100\ndump first.txt\nrender 200\ndump second.pb.gz\n' | service
 */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <pmutrace/pmutrace.h>

/* How long the service may sit idle before it collects samples. */
#define COLLECT_MS 100

struct request {
	char verb[256], argument[256];
};

static struct pmutrace_error *error;
static struct pmutrace_profile *profile;
static struct pmutrace_capture *capture;
static volatile unsigned parsed, rendered;

static void fail(const char *why)
{
	fprintf(stderr, "service: %s\n", why);
	exit(1);
}

static void check(int rc)
{
	if (rc)
		fail(pmutrace_error_describe(error));
}

static __attribute__((noinline)) void parse(void)
{
	for (int i = 0; i < 100000; i++)
		parsed += i;
}

static __attribute__((noinline)) void render(void)
{
	for (int i = 0; i < 100000; i++)
		rendered ^= i;
}

static long thread_time_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void run(char *program)
{
	pid_t child;

	if (posix_spawnp(&child, program, NULL, NULL, (char *[]){ program, NULL }, environ))
		fail("cannot run the program");
	waitpid(child, NULL, 0);
}

static void load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		fail(dlerror());
	dlclose(library);
}

static void *serve(void *data)
{
	struct request *request = data;
	long end = thread_time_ms() + strtol(request->argument, NULL, 10);

	/* Any thread may do this at any time. The label ends with the thread. */
	check(pmutrace_profile_set_label(profile, 0, 0, "request", request->verb, &error));
	if (!strcmp(request->verb, "run"))
		run(request->argument);
	else if (!strcmp(request->verb, "load"))
		load(request->argument);
	else
		while (thread_time_ms() < end)
			(strcmp(request->verb, "parse") ? render : parse)();
	return NULL;
}

static void start_profiling(void)
{
	struct pmutrace_target_options process = { .size = sizeof(process),
						   .flags = PMUTRACE_TARGET_USER_FALLBACK,
						   .pids = &(int32_t){ 0 },
						   .pid_count = 1 };
	/* Reading source lines would hold up requests. */
	struct pmutrace_import_options names = { .size = sizeof(names),
						 .flags = PMUTRACE_IMPORT_NO_LINES };
	struct pmutrace_capture_options options = { .size = sizeof(options),
						    .flags = PMUTRACE_CAPTURE_THREAD,
						    .import = &names };
	struct pmutrace_target *self;

	check(pmutrace_profile_new(NULL, NULL, &profile, &error));
	check(pmutrace_target_new(NULL, &process, &self, &error));
	options.target = self;
	options.profile = profile;
	check(pmutrace_capture_open(NULL, &options, &capture, &error));
	pmutrace_target_free(self);
	check(pmutrace_capture_start(capture, &error));
}

static void dump(const char *path)
{
	struct pmutrace_export_options options = { .size = sizeof(options),
						   .format = PMUTRACE_EXPORT_FOLDED };
	struct pmutrace_profile_summary summary;

	check(pmutrace_export_format_for(NULL, path, &options.format, &error));
	check(pmutrace_profile_export(profile, path, &options, &error));
	check(pmutrace_profile_summary(profile, &summary, sizeof(summary), &error));
	printf("%s: %s\n", path, summary.text);
	fflush(stdout);
	check(pmutrace_profile_reset(profile, &error));
}

static void answer(const char *line)
{
	struct request request;
	pthread_t thread;

	if (sscanf(line, "%255s %255s", request.verb, request.argument) != 2)
		return;
	if (!strcmp(request.verb, "dump"))
		dump(request.argument);
	else if (pthread_create(&thread, NULL, serve, &request) || pthread_join(thread, NULL))
		fail("cannot start a thread");
}

int main(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	char line[512];

	start_profiling();
	/* poll() cannot see what stdio has buffered. */
	setvbuf(stdin, NULL, _IONBF, 0);
	while (poll(&input, 1, COLLECT_MS) >= 0) {
		check(pmutrace_capture_read(capture, 0, &error));
		if (!input.revents)
			continue;
		if (!fgets(line, sizeof(line), stdin))
			break;
		answer(line);
	}
	pmutrace_capture_free(capture);
	pmutrace_profile_free(profile);
	return 0;
}
