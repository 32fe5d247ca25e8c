// SPDX-License-Identifier: MIT
/* Captures of commands whose page faults are known. */
#include "common.h"

/* The workload's thread "faulter" takes so many in touch(). */
#define FAULTS 4000

static struct pmutrace_target *command(const char *const *words)
{
	struct pmutrace_target_options options = { sizeof(options), PMUTRACE_TARGET_USER_FALLBACK,
						   .command = words };
	struct pmutrace_target *target;

	test_need_user_events();
	ck_ok(pmutrace_target_new(NULL, &options, &target, &test_error));
	return target;
}

static const char *faults_in_touch(void)
{
	FOLDED(.event = "page-faults");
	return checked(
		"sum(n for stack, n in load_folded(\"out\").items() if stack[-1] == \"touch\")");
}

TEST(a_run_records_a_command_and_leaves_its_status)
{
	const char *workload = test_built("tests/workloads/profile/workload-fp");
	struct pmutrace_target *target =
		command((const char *[]){ workload, "faults", "1", "/bin/false", NULL });
	struct pmutrace_sampler_options sampling = { sizeof(sampling), .period = 1,
						     .stack = PMUTRACE_SAMPLER_STACK_FP };
	struct pmutrace_capture_options options = { sizeof(options), PMUTRACE_CAPTURE_THREAD,
						    target,	     "page-faults:u",
						    &sampling,	     .counters = "page-faults:u" };
	struct pmutrace_profile_summary summary;
	struct pmutrace_capture *capture;
	const char *text;
	int32_t status;

	begin();
	options.profile = profile;
	ck_ok(pmutrace_capture_open(NULL, &options, &capture, &test_error));
	ck_fails(pmutrace_capture_read(capture, 0, &test_error), PMUTRACE_E_INVALID, "not running");
	ck_ok(pmutrace_capture_run(capture, NULL, NULL, &test_error));
	ck_ok(pmutrace_capture_stop(capture, &test_error));
	ck_ok(pmutrace_target_wait(target, 0, &status, &test_error));
	ck_assert_int_eq(status, 1);
	ck_assert_int_eq(strtol(faults_in_touch(), NULL, 10), FAULTS);
	ck_ok(pmutrace_profile_summary(profile, &summary, sizeof(summary), &test_error));
	ck_ok(pmutrace_capture_summary(capture, &text, &test_error));
	ck_assert_str_eq(text, test_format("%llu page-faults:u counted\n",
					   (unsigned long long)summary.samples));
	pmutrace_capture_free(capture);
	pmutrace_target_free(target);
}

TEST(a_thread_that_samples_itself_does_not_see_the_capture_s_own_setup)
{
	struct pmutrace_sampler_options sampling = { sizeof(sampling), .period = 1,
						     .stack = PMUTRACE_SAMPLER_STACK_FP };
	struct pmutrace_capture_options options = { sizeof(options), .events = "page-faults",
						    &sampling };
	struct pmutrace_profile_summary summary;
	struct pmutrace_capture *capture;

	test_need_kernel_events();
	begin();
	options.profile = profile;
	ck_ok(pmutrace_capture_open(NULL, &options, &capture, &test_error));
	ck_ok(pmutrace_capture_start(capture, &test_error));
	ck_ok(pmutrace_capture_stop(capture, &test_error));
	pmutrace_capture_free(capture);
	ck_ok(pmutrace_profile_summary(profile, &summary, sizeof(summary), &test_error));
	/* Loading the kernel's symbols alone takes over a thousand. */
	ck_assert_uint_lt(summary.samples, 400);
}

TEST(a_cancelled_job_ends_a_run_without_a_failure_or_a_descriptor_left)
{
	struct pmutrace_capture_options options = { sizeof(options), PMUTRACE_CAPTURE_THREAD,
						    .events = "cpu-clock:u" };
	struct pmutrace_capture *capture;
	struct pmutrace_job *job;

	test_need_user_events();
	begin();

	int before = test_count_fds();

	ck_fails(pmutrace_capture_open(NULL, &options, &capture, &test_error), PMUTRACE_E_INVALID,
		 "profile");
	options.profile = profile;
	ck_ok(pmutrace_job_new(NULL, &job, &test_error));
	pmutrace_job_cancel(job);
	ck_ok(pmutrace_capture_open(NULL, &options, &capture, &test_error));
	ck_ok(pmutrace_capture_run(capture, NULL, job, &test_error));
	pmutrace_capture_free(capture);
	pmutrace_job_free(job);
	ck_assert_int_eq(test_count_fds(), before);
}
