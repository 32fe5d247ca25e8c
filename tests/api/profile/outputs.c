// SPDX-License-Identifier: MIT
/* Where an export goes, and what it says about itself. */
#include <glob.h>
#include <sys/stat.h>

#include "common.h"

TEST(exporting_changes_nothing)
{
	const char *first[PMUTRACE_EXPORT_SVG + 1];
	uint32_t track;

	begin();
	sample(1, CALL(0, "A"), 5);
	ck_ok(pmutrace_profile_add_track(profile, "depth", NULL, PMUTRACE_TRACK_LEVEL, -1, &track,
					 &test_error));
	ck_ok(pmutrace_profile_add_point(profile, track, 1, 5, &test_error));
	for (int round = 0; round < 2; round++) {
		for (uint32_t format = 0; format <= PMUTRACE_EXPORT_SVG; format++) {
			export(format, 0);

			/* The date follows from two clocks, which are read anew each time. */
			const char *shown = format <= PMUTRACE_EXPORT_GECKO ?
						    checked("load(\"out\")[1:]") :
					    format == PMUTRACE_EXPORT_PPROF ?
						    checked("load_pprof(\"out\")[:3]") :
						    test_read_file("out", NULL);

			first[format] = round ? first[format] : shown;
			ck_assert_str_eq(shown, first[format]);
		}
	}
}

TEST(an_export_goes_to_memory_or_a_descriptor)
{
	struct pmutrace_export_options options = { sizeof(options),
						   .format = PMUTRACE_EXPORT_FOLDED };
	char piped[32] = "";
	const void *bytes;
	size_t size;
	int ends[2];

	begin();
	sample(1, CALL(0, "A"), 5);
	ck_ok(pmutrace_io_from_memory(NULL, 0, &options.io, &test_error));
	ck_ok(pmutrace_profile_export(profile, NULL, &options, &test_error));
	ck_ok(pmutrace_io_bytes(options.io, &bytes, &size, &test_error));
	ck_assert_str_eq(bytes, "app;A 5\n");
	pmutrace_io_free(options.io);
	ck_assert(!pipe(ends));
	ck_ok(pmutrace_io_from_fd(ends[1], &options.io, &test_error));
	ck_ok(pmutrace_profile_export(profile, NULL, &options, &test_error));
	pmutrace_io_free(options.io);
	ck_assert_int_gt(read(ends[0], piped, sizeof(piped) - 1), 0);
	ck_assert_str_eq(piped, "app;A 5\n");
}

TEST(a_failed_export_is_saved_where_its_error_says)
{
	struct pmutrace_export_options options = { sizeof(options), PMUTRACE_EXPORT_RESCUE,
						   PMUTRACE_EXPORT_FOLDED };
	struct stat status;
	glob_t found;

	begin();
	sample(1, CALL(0, "A"), 5);
	ck_assert(!mkdir("spare", 0777) && !setenv("TMPDIR", "spare", 1));
	ck_fails(pmutrace_profile_export(profile, "/dev/full", &options, &test_error),
		 PMUTRACE_E_SYSTEM, "space");
	ck_assert(!glob("spare/*.folded", 0, NULL, &found) && found.gl_pathc == 1);
	ck_contains(pmutrace_error_describe(test_error), found.gl_pathv[0]);
	ck_assert_str_eq(test_read_file(found.gl_pathv[0], NULL), "app;A 5\n");
	ck_assert(!stat(found.gl_pathv[0], &status) && !(status.st_mode & 077));
	globfree(&found);
	options.event = "freed";
	ck_fails(pmutrace_profile_export(profile, "out", &options, &test_error),
		 PMUTRACE_E_NOT_FOUND, "one of allocated; the profile was saved as spare/");
	ck_assert_str_eq(checked("len(load(*Path(\"spare\").glob(\"*.json\")).threads[0].samples)"),
			 "1");
}

TEST(a_name_chooses_a_format)
{
	static const struct {
		const char *name, *path;
		uint32_t format;
	} cases[] = {
		{ NULL, "a.svg", PMUTRACE_EXPORT_SVG },
		{ NULL, "A.SVG.GZ", PMUTRACE_EXPORT_SVG },
		{ NULL, "d/a.folded", PMUTRACE_EXPORT_FOLDED },
		{ NULL, "a.pb", PMUTRACE_EXPORT_PPROF },
		{ NULL, "a.pb.gz", PMUTRACE_EXPORT_PPROF },
		{ NULL, "perf.data", PMUTRACE_EXPORT_PERF },
		{ NULL, "a.pftrace", PMUTRACE_EXPORT_PERFETTO },
		{ NULL, "a.svg/out", 99 },
		{ "Gecko", "a.svg", PMUTRACE_EXPORT_GECKO },
	};
	uint32_t format;

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		format = 99;
		ck_ok(pmutrace_export_format_for(cases[i].name, cases[i].path, &format,
						 &test_error));
		ck_assert_uint_eq(format, cases[i].format);
	}
	ck_fails(pmutrace_export_format_for("png", NULL, &format, &test_error),
		 PMUTRACE_E_NOT_FOUND, "svg");
}

TEST(the_summary_of_an_export_counts_only_what_it_holds)
{
	struct pmutrace_export_options options = { sizeof(options),
						   .format = PMUTRACE_EXPORT_FOLDED,
						   .event = "freed" };
	struct pmutrace_profile_summary summary;

	begin();
	sample(1, CALL(0, .library = "bare.so"), 5);
	sample(2, CALL(0, .library = "bare.so"), 5);
	ck_ok(pmutrace_profile_add_event(profile, "freed", PMUTRACE_WEIGHT_BYTES, &event,
					 &test_error));
	sample(3, CALL(0, "A"), 5);
	ck_ok(pmutrace_profile_export_summary(profile, &options, &summary, sizeof(summary),
					      &test_error));
	ck_assert(summary.samples == 1 && summary.unnamed == 0);
	ck_contains(summary.text, "2 samples of allocated are left out");
	ck_ok(pmutrace_profile_summary(profile, &summary, sizeof(summary), &test_error));
	ck_assert(summary.samples == 3 && summary.unnamed == 2);
}

TEST(the_very_name_of_an_event_wins_over_a_longer_one)
{
	begin();
	sample(1, CALL(0, "A"), 5);
	ck_ok(pmutrace_profile_add_event(profile, "allocated:u", PMUTRACE_WEIGHT_BYTES, &event,
					 &test_error));
	sample(1, CALL(0, "B"), 5);
	ck_assert_str_eq(FOLDED(.event = "allocated"), "app;A 5\n");
	ck_assert_str_eq(FOLDED(.event = "allocated:u"), "app;B 5\n");
}

TEST(a_baseline_is_shown_beside_the_profile)
{
	struct pmutrace_profile *before;

	begin();
	sample(1, CALL(0, "gone"), 3);
	sample(1, CALL(0, "grew"), 10);
	sample(1, CALL(0, "shrank"), 30);
	before = profile;
	begin();
	sample(1, CALL(0, "shrank"), 20);
	sample(1, CALL(0, "grew"), 50);
	ck_assert_str_eq(FOLDED(.baseline = before),
			 "app;gone 3 0\napp;grew 10 50\napp;shrank 30 20\n");

	const char *graph = export_with((struct pmutrace_export_options){
		.format = PMUTRACE_EXPORT_SVG, .baseline = before });
	unsigned long grew =
		strtoul(strstr(strstr(graph, "<title>grew"), "fill=\"#") + 7, NULL, 16);
	unsigned long shrank =
		strtoul(strstr(strstr(graph, "<title>shrank"), "fill=\"#") + 7, NULL, 16);

	ck_assert(grew >> 16 > (grew & 0xff) && shrank >> 16 < (shrank & 0xff));
	ck_contains(graph, "before: 10 bytes");
	ck_assert_str_eq(checked("round(load_svg(\"out\")[\"app\", \"grew\"] * 70)"), "50");
	ck_fails(pmutrace_profile_export(
			 profile, "out",
			 &(struct pmutrace_export_options){ sizeof(struct pmutrace_export_options),
							    .baseline = before },
			 &test_error),
		 PMUTRACE_E_INVALID, "baseline");
	pmutrace_profile_free(before);
}

TEST(no_frame_has_a_kernel_address_and_markers_with_one_are_private)
{
	struct stat status;

	umask(022);
	begin();
	sample(1, CALL(0, .address = 0xffffffff81234567, .origin = PMUTRACE_FRAME_KERNEL), 1);
	ck_assert_str_eq(FOLDED(), "app;[unknown] 1\n");
	ck_assert(!pmutrace_profile_export(profile, "open.json", NULL, NULL) &&
		  !stat("open.json", &status));
	ck_assert_uint_eq(status.st_mode & 0777, 0644);
	ck_ok(pmutrace_profile_add_span(profile, 7, 7, 1, 2, "freed ffff888012345678",
					&test_error));
	ck_assert(!pmutrace_profile_export(profile, "own.json", NULL, NULL) &&
		  !stat("own.json", &status));
	ck_assert_uint_eq(status.st_mode & 0777, 0600);
}

static void keep_message(void *data, uint32_t level, const char *message)
{
	*(const char **)data = test_format("%s", message);
}

TEST(an_export_too_large_for_a_browser_points_to_perfetto)
{
	static char name[4 << 20];
	const char *said = "";
	struct pmutrace_context_options options = { sizeof(options), .log = keep_message,
						    .log_data = &said };
	struct pmutrace_context *context;
	struct pmutrace_profile *large;

	ck_ok(pmutrace_context_new(&options, &context, &test_error));
	ck_ok(pmutrace_profile_new(context, NULL, &large, &test_error));
	pmutrace_context_free(context);
	/* Each thread has its own table of strings. */
	memset(name, 'a', sizeof(name) - 1);
	for (int32_t tid = 1; tid <= 130; tid++) {
		ck_ok(pmutrace_profile_add_span(large, 1, tid, 1, 2, name, &test_error));
		if (tid == 1) {
			ck_ok(pmutrace_profile_export(large, "/dev/null", NULL, &test_error));
			ck_assert_str_eq(said, "");
		}
	}
	ck_ok(pmutrace_profile_export(large, "/dev/null", NULL, &test_error));
	ck_contains(said, "too large for a browser");
	ck_contains(said, "perfetto");
	pmutrace_profile_free(large);
}
