// SPDX-License-Identifier: MIT
/* Profiles that an application fills itself. */
#include <math.h>

#include "common.h"

TEST(one_heavy_sample_outweighs_nine_light_ones)
{
	begin();
	for (int i = 9; i > 0; i--)
		sample(i, CALL(0, "B"), 100);
	sample(5, CALL(0, "A"), 9000);
	ck_assert_str_eq(export(PMUTRACE_EXPORT_FOLDED, 0), "app;A 9000\napp;B 900\n");
	ck_assert_str_eq(export(PMUTRACE_EXPORT_FOLDED, PMUTRACE_EXPORT_UNWEIGHTED),
			 "app;A 1\napp;B 9\n");
	export(PMUTRACE_EXPORT_SVG, 0);
	ck_assert_str_eq(checked("[round(share * 11, 3) for share in load_svg(\"out\").values()]"),
			 "[11.0, 11.0, 10.0, 1.0]");
	export(PMUTRACE_EXPORT_FIREFOX, 0);
	ck_assert_str_eq(
		checked("sorted({(s.stack[0].name, s.weight) for s in load(\"out\").threads[0].samples})"),
		"[('A', 9000), ('B', 100)]");
}

static const char *const readers[] = {
	[PMUTRACE_EXPORT_FIREFOX] = "load(\"out\").threads[0].samples[0].stack[0].name",
	[PMUTRACE_EXPORT_GECKO] = "load(\"out\").threads[0].samples[0].stack[0].name",
	[PMUTRACE_EXPORT_PPROF] = "load_pprof(\"out\").samples[0].stack[0].name",
	[PMUTRACE_EXPORT_FOLDED] = "list(load_folded(\"out\"))[0][1]",
	[PMUTRACE_EXPORT_SVG] = "list(load_svg(\"out\"))[2][1]",
};

TEST_EACH(any_bytes_stay_text, readers)
{
	char name[512] = "</title><script>]]>&amp; (in x) ";

	for (size_t at = strlen(name), byte = 1; byte < 256; byte++)
		name[at++] = (char)byte;
	begin();
	ck_ok(pmutrace_profile_name_task(profile, 7, 7, name, &test_error));
	sample(1, CALL(0, name, name, name), 1);
	export(_i, 0);
	ck_contains(checked(readers[_i]), "'</title><script>]]>&amp");
}

TEST_EACH(an_empty_profile_is_valid, readers)
{
	begin();
	export(_i, 0);
	ck_assert_str_eq(
		checked(test_format(
			"bool([load, load, load_pprof, load_folded, load_svg][%d](\"out\"))", _i)),
		_i == PMUTRACE_EXPORT_FOLDED ? "False" : "True");
}

TEST(categories_do_not_follow_from_text)
{
	begin();
	sample(1,
	       CALL(CALL(0, "f [kernel.kallsyms]", "vmlinux.ko"), "g", "libc.so",
		    .origin = PMUTRACE_FRAME_JIT),
	       1);
	export(PMUTRACE_EXPORT_GECKO, 0);
	ck_assert_str_eq(checked("[f.category for f in load(\"out\").threads[0].samples[0].stack]"),
			 "['User', 'JIT']");
}

TEST(stacks_are_interned_and_may_be_deep)
{
	struct pmutrace_profile_summary summary;
	uint32_t stack = 0;

	begin();
	ck_assert_uint_eq(CALL(CALL(0, "a"), "b"), CALL(CALL(0, "a"), "b"));
	ck_assert_uint_ne(CALL(CALL(0, "a"), "b"), CALL(0, "b"));
	for (int i = 0; i < 50000; i++)
		if (pmutrace_profile_add_stack(
			    profile, stack, &(struct pmutrace_profile_frame){ "f" },
			    sizeof(struct pmutrace_profile_frame), 1, &stack, NULL))
			ck_abort();
	sample(1, CALL(stack, .library = "/lib/z.so", .address = 0x40), 1);
	for (uint32_t format = 0; format <= PMUTRACE_EXPORT_SVG; format++)
		export(format, 0);
	ck_assert_uint_eq(strlen(export(PMUTRACE_EXPORT_FOLDED, 0)),
			  strlen("app;z.so+0x40 1\n") + 100000);
	ck_ok(pmutrace_profile_summary(profile, &summary, sizeof(summary), &test_error));
	ck_assert(summary.samples == 1 && summary.unnamed == 1);
}

TEST(tracks_of_several_processes)
{
	static const int32_t pids[] = { 7, 8, -1 };
	uint32_t track;

	begin();
	sample(1000000, 0, 1);
	for (int i = 0; i < 3; i++) {
		ck_ok(pmutrace_profile_add_track(profile, "t", NULL, PMUTRACE_TRACK_TOTAL, pids[i],
						 &track, &test_error));
		ck_ok(pmutrace_profile_add_point(profile, track, 3000000, 15 + i, &test_error));
		ck_ok(pmutrace_profile_add_point(profile, track, 2000000, 10, &test_error));
	}
	for (uint32_t format = 0; format <= PMUTRACE_EXPORT_GECKO; format++) {
		export(format, 0);
		ck_assert_str_eq(
			checked("[c[3:] for c in load(\"out\").counters]"),
			"[(7, [1, 2], [0, 5]), (8, [1, 2], [0, 6]), (-1, [1, 2], [0, 7])]");
	}
	ck_fails(pmutrace_profile_add_point(profile, track, 1, NAN, &test_error),
		 PMUTRACE_E_INVALID, "finite");
	ck_fails(pmutrace_profile_add_point(profile, 3, 1, 1, &test_error), PMUTRACE_E_INVALID,
		 "no track 3");
}

/*
 * The date is the difference of two clocks, which wavers by a few nanoseconds from one reading to
 * the next, and is written in microseconds. So the first point is moved across a microsecond.
 */
TEST(every_process_has_the_same_date)
{
	static const char after_date[] = ",\"profilingStartTime\":";
	const size_t digits = strlen("1700000000000.000");
	uint32_t tracks[50];

	begin();
	for (size_t i = 0; i < 50; i++)
		ck_ok(pmutrace_profile_add_track(profile, "t", NULL, PMUTRACE_TRACK_LEVEL, i + 1,
						 &tracks[i], &test_error));
	for (uint64_t time = 0; time < 1000; time += 10) {
		int dates = 0;

		ck_ok(pmutrace_profile_reset(profile, &test_error));
		for (size_t i = 0; i < 50; i++)
			ck_ok(pmutrace_profile_add_point(profile, tracks[i], time, 1, &test_error));

		const char *first = strstr(export(PMUTRACE_EXPORT_GECKO, 0), after_date);

		for (const char *at = first; at; at = strstr(at + 1, after_date), dates++)
			ck_assert_mem_eq(at - digits, first - digits, digits);
		ck_assert_int_eq(dates, 50);
	}
}

TEST(a_failed_call_changes_nothing)
{
	struct pmutrace_profile_sample samples[] = { { 1, 1 }, { 2, 1, .stack = 99 } };
	struct pmutrace_export_options options = { sizeof(options), .event = "freed" };

	begin();
	ck_fails(pmutrace_profile_add_samples(profile, samples, sizeof(*samples), 2, &test_error),
		 PMUTRACE_E_INVALID, "no stack 99");
	ck_fails(pmutrace_profile_add_event(profile, "allocated", PMUTRACE_WEIGHT_NS, &event,
					    &test_error),
		 PMUTRACE_E_INVALID, "another unit");
	ck_assert_str_eq(export(PMUTRACE_EXPORT_FOLDED, 0), "");
	test_write_text("out", "older");
	ck_fails(pmutrace_profile_export(profile, "out", &options, &test_error),
		 PMUTRACE_E_NOT_FOUND, "one of allocated");
	options.event = NULL;
	ck_ok(pmutrace_job_new(NULL, &options.job, &test_error));
	pmutrace_job_cancel(options.job);
	ck_fails(pmutrace_profile_export(profile, "out", &options, &test_error),
		 PMUTRACE_E_CANCELLED, "");
	pmutrace_job_free(options.job);
	ck_fails(pmutrace_profile_export(profile, "/dev/full", NULL, &test_error),
		 PMUTRACE_E_SYSTEM, "space");
	ck_assert_str_eq(test_read_file("out", NULL), "older");
}

TEST(a_reset_drops_samples_and_points_and_keeps_names_and_numbers)
{
	struct pmutrace_profile_summary summary;
	uint32_t track;

	begin();

	uint32_t stack = CALL(0, "A");

	ck_ok(pmutrace_profile_add_track(profile, "depth", NULL, PMUTRACE_TRACK_LEVEL, 7, &track,
					 &test_error));
	ck_ok(pmutrace_profile_add_point(profile, track, 1, 5, &test_error));
	sample(1, stack, 100);
	sample(2, CALL(0, .library = "unnamed.so"), 100);
	ck_ok(pmutrace_profile_reset(profile, &test_error));
	ck_assert_str_eq(export(PMUTRACE_EXPORT_FOLDED, 0), "");
	sample(5000000000, stack, 3);
	ck_assert_str_eq(export(PMUTRACE_EXPORT_FOLDED, 0), "app;A 3\n");
	ck_ok(pmutrace_profile_summary(profile, &summary, sizeof(summary), &test_error));
	ck_assert(summary.samples == 1 && summary.unnamed == 0);
	export(PMUTRACE_EXPORT_FIREFOX, 0);
	ck_assert_str_eq(checked("([s.time for t in load(\"out\").threads for s in t.samples], "
				 "load(\"out\").counters)"),
			 "([0], [])");
}
