// SPDX-License-Identifier: MIT
/* What a tracer leaves alone, refuses, and cleans up. */
#include <errno.h>
#include <pmutrace/context.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tracers.h"

#define DEFAULTS ((struct pmutrace_tracer_options){ 0 })

TEST(a_forked_child_can_only_free_it)
{
	tracer_slow_in_guest();

	int before = test_count_fds(), status;
	struct pmutrace_tracer *tracer = tracer_on_self(0);
	pid_t child = fork();

	if (!child) {
		int rc = pmutrace_tracer_stop(tracer, NULL);

		pmutrace_tracer_free(tracer);
		_exit(rc != PMUTRACE_E_INVALID);
	}
	ck_assert(waitpid(child, &status, 0) == child && !status);
	tracer_calls(10);
	ck_assert_int_eq(tracer_tally_live(tracer).calls, 10);
	pmutrace_tracer_free(tracer);
	ck_assert_int_eq(tracer_instances(getpid()), 0);
	ck_assert_int_eq(test_count_fds(), before);
}

TEST(a_forked_child_that_knows_nothing_of_it_keeps_no_instance)
{
	tracer_slow_in_guest();

	struct pmutrace_tracer *tracer = tracer_on_self(0);

	ck_ok(pmutrace_tracer_record(tracer, "t.dat", NULL, &test_error));
	ck_ok(pmutrace_tracer_drain(tracer, 0, &test_error));

	int ready[2];
	pid_t worker = pipe(ready) ? -1 : fork();

	if (!worker)
		_exit(close(ready[1]) || pause());
	ck_assert(worker > 0 && !close(ready[1]) && !read(ready[0], &ready[1], 1));
	pmutrace_tracer_free(tracer);

	int left = tracer_instances(getpid());

	ck_assert(!kill(worker, SIGKILL) && waitpid(worker, NULL, 0) == worker);
	ck_assert_int_eq(left, 0);
}

TEST(a_dead_owners_instance_stops_and_is_removed_and_no_other)
{
	tracer_slow_in_guest();

	struct pmutrace_tracer *living = tracer_open(DEFAULTS, NULL);
	const char *stranger = test_format(TRACEFS "/instances/pmutrace-test-%d", getpid());
	int status;
	pid_t child = fork();

	if (!child) {
		struct pmutrace_tracer *tracer = tracer_open(DEFAULTS, KNOWN_CALL);

		ck_ok(pmutrace_tracer_start(tracer, &test_error));
		test_write_text("file", tracer_file(tracer, "tracing_on"));
		raise(SIGSTOP);
	}
	ck_assert(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));

	/* While this is open, no other program's tracer can remove the instance either. */
	FILE *on = fopen(test_read_file("file", NULL), "re");

	ck_assert(on && !setvbuf(on, NULL, _IONBF, 0) && fgetc(on) == '1');
	ck_assert(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
	ck_assert_str_eq(test_read_file(test_read_file("file", NULL), NULL), "0\n");
	fclose(on);

	ck_assert_int_eq(mkdir(stranger, 0700), 0);
	pmutrace_tracer_free(tracer_open(DEFAULTS, NULL));
	ck_assert_int_eq(rmdir(stranger), 0);
	ck_assert_int_eq(tracer_instances(child), 0);
	ck_assert_int_eq(tracer_instances(getpid()), 1);
	pmutrace_tracer_free(living);
}

static const struct {
	struct pmutrace_tracer_options options;
	int code;
	const char *words;
} refusals[] = {
	{ { .clock = "sundial" }, PMUTRACE_E_NOT_FOUND, "mono_raw" },
	{ { .function_tracer = "wakeup" }, PMUTRACE_E_INVALID, "not 'wakeup'" },
	{ { .functions = "vfs_*" }, PMUTRACE_E_INVALID, "no tracer" },
	{ { .buffer_size = UINT64_MAX }, PMUTRACE_E_LIMIT, "half of the memory" },
};

TEST(refused_options_leave_no_instance)
{
	tracer_slow_in_guest();

	struct pmutrace_tracer *tracer = tracer_open(DEFAULTS, NULL);
	uint32_t buffer;

	for (size_t i = 0; i < sizeof(refusals) / sizeof(*refusals); i++) {
		struct pmutrace_tracer_options options = refusals[i].options;

		options.size = sizeof(options);
		ck_fails(pmutrace_tracer_add_buffer(tracer, "b", &options, &buffer, &test_error),
			 refusals[i].code, refusals[i].words);
		ck_assert_int_eq(tracer_instances(getpid()), 1);
	}
	ck_fails(pmutrace_tracer_follow(tracer, actor_user(0), &test_error), PMUTRACE_E_UNSUPPORTED,
		 "a user");
	pmutrace_tracer_free(tracer);
}

TEST(without_tracefs_it_says_how_to_mount_it)
{
	struct pmutrace_context_options options = { .size = sizeof(options), .sysfs_root = "." };
	struct pmutrace_context *context;
	struct pmutrace_tracer *tracer = NULL;

	ck_ok(pmutrace_context_new(&options, &context, &test_error));
	ck_fails(pmutrace_tracer_open(context, NULL, &tracer, &test_error), PMUTRACE_E_NOT_FOUND,
		 "mount -t tracefs");
	ck_assert_ptr_null(tracer);
	pmutrace_context_free(context);
}

TEST(an_instance_that_is_held_open_is_left_inert)
{
	tracer_slow_in_guest();

	struct pmutrace_tracer *tracer = tracer_on_self(0);
	const char *instance = tracer_file(tracer, "");
	FILE *held = fopen(pmutrace_tracer_marker_path(tracer), "ae");

	ck_assert_ptr_nonnull(held);
	pmutrace_tracer_free(tracer);

	const char *state = test_shell("cd %s && cat tracing_on set_event", instance).out;

	fclose(held);
	ck_assert_int_eq(rmdir(instance), 0);
	ck_assert_str_eq(state, "0\n");
}

TEST(a_kernel_that_forbids_function_tracing_is_named_with_a_remedy)
{
	tracer_slow_in_guest();

	struct pmutrace_tracer *plain = tracer_open((struct pmutrace_tracer_options){ 0 }, NULL);
	FILE *filter = fopen(tracer_file(plain, "set_ftrace_filter"), "re");
	bool forbidden = !filter && errno == EPERM;
	struct pmutrace_tracer_options options = { sizeof(options), .function_tracer = "function" };
	struct pmutrace_tracer *tracer;

	if (filter)
		fclose(filter);
	pmutrace_tracer_free(plain);
	if (!forbidden)
		test_skip("needs a kernel that forbids function tracing");
	ck_fails(pmutrace_tracer_open(NULL, &options, &tracer, &test_error), PMUTRACE_E_PERMISSION,
		 "trace events instead");
	ck_assert_int_eq(tracer_instances(getpid()), 0);
}
