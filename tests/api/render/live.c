// SPDX-License-Identifier: MIT
/* Rendering what this kernel records, by its own formats. */
#include <pmutrace/events.h>
#include <pmutrace/reader.h>
#include <pmutrace/record.h>
#include <pmutrace/render.h>
#include <pmutrace/sampler.h>
#include <sys/prctl.h>

#include "test.h"

static const struct {
	uint32_t style;
	const char *words;
} styles[] = {
	{ PMUTRACE_RENDER_TEXT, "oldcomm=before newcomm=after oom_score_adj=" },
	{ PMUTRACE_RENDER_RAW, " oldcomm=before newcomm=after oom_score_adj=" },
	{ PMUTRACE_RENDER_JSON, "\"oldcomm\":\"before\",\"newcomm\":\"after\"," },
};

TEST_EACH(a_sampled_tracepoint_is_rendered_after_its_sampler_is_freed, styles)
{
	struct pmutrace_renderer_options options = { .size = sizeof(options),
						     .style = styles[_i].style };
	struct pmutrace_renderer *renderer;
	struct pmutrace_sampler *sampler;
	struct pmutrace_events *events;
	struct pmutrace_record record;
	const char *text;
	size_t count;

	if (!PT_HAVE_TRACEEVENT)
		test_skip("built without libtraceevent");
	test_need_tracefs();
	ck_ok(pmutrace_events_resolve(NULL, "task:task_rename", NULL, &events, &test_error));
	ck_ok(pmutrace_sampler_open(events, NULL, &sampler, &test_error));
	pmutrace_events_free(events);
	prctl(PR_SET_NAME, "before");
	ck_ok(pmutrace_sampler_start(sampler, &test_error));
	prctl(PR_SET_NAME, "after");
	ck_ok(pmutrace_sampler_stop(sampler, &test_error));

	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);

	ck_ok(pmutrace_renderer_new(reader, &options, &renderer, &test_error));
	ck_ok(pmutrace_reader_read(reader, &record, sizeof(record), 1, -1, &count, &test_error));
	ck_assert_uint_eq(count, 1);
	pmutrace_sampler_free(sampler);
	ck_ok(pmutrace_renderer_render(renderer, &record, sizeof(record), 1, &text, NULL,
				       &test_error));
	ck_contains(text, "task_rename");
	ck_contains(text, styles[_i].words);
	ck_ok(pmutrace_renderer_render(renderer, NULL, sizeof(record), 0, &text, NULL,
				       &test_error));
	ck_assert_str_eq(text, "");
	pmutrace_renderer_free(renderer);
}
