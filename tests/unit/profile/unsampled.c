// SPDX-License-Identifier: MIT
/* Comparing samples with the CPU time that a source tells of. */
#include "profile/problems.h"
#include "test.h"

#define PERIOD 1000000

static struct pmutrace_profile *profile;
static int32_t last_pid;

static void release(void)
{
	pmutrace_profile_free(profile);
}

static void begin(void)
{
	ck_ok(pmutrace_profile_new(NULL, NULL, &profile, &test_error));
	atexit(release);
	ck_ok(pmutrace_profile_add_event(profile, "cpu-clock", PMUTRACE_WEIGHT_CPU_NS,
					 &profile->clock_event, &test_error));
	profile->events.items[0].interval_ns = PERIOD;
}

/* A new process, whose samples are on a second thread. Gives its main thread. */
static uint32_t process(const char *name, int samples)
{
	int32_t pid = last_pid += 2;
	uint32_t stack = pt_profile_push(
		profile, 0, pt_stacks_label(&profile->stacks, "work", PT_CATEGORY_USER));

	ck_ok(pmutrace_profile_name_task(profile, pid, pid, name, &test_error));
	ck_ok(pmutrace_profile_name_task(profile, pid, pid + 1, name, &test_error));
	for (int i = 0; i < samples; i++)
		pt_profile_sample(profile, pt_profile_thread(profile, pid, pid + 1, 1), 0, 1, stack,
				  PERIOD);
	return pt_profile_thread(profile, pid, pid, 1);
}

static const char *folded(uint32_t flags)
{
	struct pmutrace_export_options options = { sizeof(options), flags, PMUTRACE_EXPORT_FOLDED };

	ck_ok(pmutrace_profile_export(profile, "out", &options, &test_error));
	return test_read_file("out", NULL);
}

TEST(what_no_sample_stands_for_goes_to_its_program)
{
	struct pmutrace_profile_summary summary;

	begin();
	for (int i = 0; i < 100; i++)
		pt_profile_cpu_time(profile, process("true", 0), PERIOD / 2);
	pt_profile_cpu_time(profile, process("spin", 20), 20 * PERIOD + PERIOD / 2);
	ck_assert_str_eq(folded(0), "spin;work 20000000\ntrue;[unsampled] 50000000\n");
	ck_assert_str_eq(folded(PMUTRACE_EXPORT_UNWEIGHTED), "spin;work 20\n");
	ck_ok(pmutrace_profile_summary(profile, &summary, sizeof(summary), &test_error));
	ck_assert(summary.samples == 20 && summary.unsampled_ns == 50 * PERIOD);
	ck_contains(summary.text, "\n  50.0 ms in true\n");
}

TEST(a_heavy_sample_of_one_short_process_makes_up_for_the_others)
{
	begin();
	for (int i = 0; i < 100; i++)
		pt_profile_cpu_time(profile, process("true", i % 2), PERIOD / 2);
	ck_assert_str_eq(folded(0), "true;work 50000000\n");
}

TEST(samples_from_before_a_reset_still_count_against_cpu_time)
{
	begin();
	process("server", 30);
	ck_ok(pmutrace_profile_reset(profile, &test_error));
	pt_profile_cpu_time(profile, pt_profile_thread(profile, last_pid, last_pid, 2),
			    40 * PERIOD);
	ck_assert_str_eq(folded(0), "server;[unsampled] 10000000\n");
	ck_ok(pmutrace_profile_reset(profile, &test_error));
	ck_assert_str_eq(folded(0), "");
}
