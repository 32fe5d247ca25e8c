// SPDX-License-Identifier: MIT
/* Flows that ask questions, and write the answers. */
#include "flow.h"

static void fill(struct run *run, struct pmutrace_profile *profile)
{
	static const struct pmutrace_profile_frame frames[] = { { "main", "app" },
								{ "work", "app", "app.c", 0, 7 } };
	struct pmutrace_profile_sample sample = { .pid = 7, .tid = 7 };

	TRY(pmutrace_profile_add_event, profile, "own", PMUTRACE_WEIGHT_NS, &sample.event);
	for (int i = 0; i < 3; i++) {
		sample.time_ns = sample.weight = 1500 + i;
		TRY(pmutrace_profile_add_stack, profile, sample.stack, GIVEN(&frames[i > 0]), 1,
		    &sample.stack);
		TRY(pmutrace_profile_add_samples, profile, GIVEN(&sample), 1);
	}
}

static void ask(struct run *run)
{
	MAKE(profile, profile, pmutrace_profile_new, NULL, NULL);
	fill(run, profile);
	if (run->status)
		return;
	MAKE(table, top, pmutrace_profile_top, profile, OPTIONS(analysis_options, .start_ns = 1));
	MAKE(table, threads, pmutrace_profile_top, profile,
	     OPTIONS(analysis_options, .by = PMUTRACE_TOP_BY_THREAD));
	MAKE(table, callers, pmutrace_profile_callers, profile, "work", NULL);
	MAKE(table, callees, pmutrace_profile_callees, profile, "main", NULL);
	MAKE(table, samples, pmutrace_profile_samples, profile, NULL);
	MAKE(table, quality, pmutrace_profile_quality, profile, NULL);
	flow_halfway(run);

	const char *suffixes[] = { ".txt", ".csv", ".json" };
	struct pmutrace_table *tables[] = { top, threads, callers, callees, samples, quality };

	for (uint32_t i = 0; i < sizeof(tables) / sizeof(*tables) && !run->status; i++)
		flow_write_table(run, tables[i], suffixes[i % 3]);
}

static void make_counts(void)
{
	test_write_text("before",
			"{\"event\":\"cs\",\"counter-value\":\"2.5\",\"runs\":[2.25,2.75]}");
	test_write_text("after", "{\"event\":\"cs\",\"counter-value\":\"25.5\",\"runs\":[25,26]}");
}

static void compare(struct run *run)
{
	ROWS(diff_verdict, verdict, 1);

	MAKE(diff, counts, pmutrace_diff_new, NULL, OPTIONS(diff_options, 0));
	TRY(pmutrace_diff_add_file, counts, PMUTRACE_SIDE_BEFORE, "before", NULL);
	TRY(pmutrace_diff_add_file, counts, PMUTRACE_SIDE_AFTER, "after", NULL);
	TRY(pmutrace_diff_judge, counts, ROOM(verdict));
	expect(run, ROW(verdict, 0)->before == 2.5 && verdict->after == 25.5);

	MAKE(diff, profiles, pmutrace_diff_new, NULL, NULL);
	MAKE(profile, profile, pmutrace_profile_new, NULL, NULL);
	for (uint32_t side = 0; side < 2; side++) {
		fill(run, profile);
		if (run->status)
			return;
		TRY(pmutrace_diff_add_profile, profiles, side, profile, NULL);
	}
	flow_halfway(run);

	const char *path = flow_output(run, "");

	TRY(pmutrace_diff_export, profiles, path,
	    OPTIONS(export_options, .format = PMUTRACE_EXPORT_FOLDED));
	flow_written(run, true);
	MAKE(table, events, pmutrace_diff_table, counts);
	MAKE(table, functions, pmutrace_diff_table, profiles);
	flow_write_table(run, events, ".json");
	if (!run->status)
		flow_write_table(run, functions, ".txt");
}

static void make_nothing(void)
{
}

const struct flow question_flow = { "question", make_nothing, ask };
const struct flow diff_flow = { "diff", make_counts, compare };
