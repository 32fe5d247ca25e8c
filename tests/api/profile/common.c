// SPDX-License-Identifier: MIT
#include "common.h"

struct pmutrace_profile *profile;
uint32_t event;

static void release(void)
{
	pmutrace_profile_free(profile);
	profile = NULL;
}

void begin(void)
{
	ck_ok(pmutrace_profile_new(NULL, NULL, &profile, &test_error));
	atexit(release);
	ck_ok(pmutrace_profile_add_event(profile, "allocated", PMUTRACE_WEIGHT_BYTES, &event,
					 &test_error));
	ck_ok(pmutrace_profile_name_task(profile, 7, 7, "app", &test_error));
}

uint32_t call(uint32_t prefix, struct pmutrace_profile_frame frame)
{
	ck_ok(pmutrace_profile_add_stack(profile, prefix, &frame, sizeof(frame), 1, &prefix,
					 &test_error));
	return prefix;
}

void sample(uint64_t time, uint32_t stack, uint64_t weight)
{
	struct pmutrace_profile_sample one = { time, weight, event, stack, 7, 7 };

	ck_ok(pmutrace_profile_add_samples(profile, &one, sizeof(one), 1, &test_error));
}

const char *export_with(struct pmutrace_export_options options)
{
	options.size = sizeof(options);
	ck_ok(pmutrace_profile_export(profile, "out", &options, &test_error));
	return test_read_file("out", NULL);
}

const char *export(uint32_t format, uint32_t flags)
{
	return export_with((struct pmutrace_export_options){ .flags = flags, .format = format });
}

const char *checked(const char *expression)
{
	test_need_program("python3");

	struct test_output run = test_shell(
		"PYTHONPATH=%s python3 -B -c 'from profiles import *; print(ascii(%s), end=\"\")'",
		test_source("tests/support"), expression);

	ck_assert_str_eq(run.err, "");
	return run.out;
}
