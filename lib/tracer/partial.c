// SPDX-License-Identifier: MIT
/* Keeping a recording's partial file able to describe its events: formats, symbols and names. */
#include "base/clock.h"
#include "tracedat/own_options.h"
#include "tracedat/recording.h"
#include "tracer/tracer.h"

/* Below this many tasks, the section of their names is cheap to write whenever one has changed. */
#define FEW_TASKS 4096

static int write_section(struct pmutrace_tracer *tracer, enum pt_tracing_section section,
			 struct pmutrace_error **err)
{
	struct pt_tracing *tracing = tracer->reader.tracing;
	PT_AUTO_TEXT struct pt_text bytes = { 0 };

	/* These are not kept in the headers, because the finished file must have them as they are
	 * then. */
	if (section == PT_SECTION_CMDLINES || section == PT_SECTION_PRINTK ||
	    (section == PT_SECTION_KALLSYMS && tracer->has_addresses))
		PT_TRY(tracing->load(tracing->source, section, &bytes, err));
	else
		PT_TRY(pt_tracing_store(tracing, section, &bytes, err));
	return bytes.size ? pt_growing_section(&tracer->recording->growing, section, &bytes, err) :
			    0;
}

static int write_formats(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	struct pt_partial_state *state = &tracer->partial;
	size_t formats = tracer->reader.tracing->formats.count;

	if (!state->formats) {
		PT_TRY(write_section(tracer, PT_SECTION_HEADERS, err));
		PT_TRY(write_section(tracer, PT_SECTION_FTRACE, err));
		PT_TRY(write_section(tracer, PT_SECTION_PRINTK, err));
	}
	if (state->formats != formats)
		PT_TRY(write_section(tracer, PT_SECTION_EVENTS, err));
	if (!state->formats || state->has_addresses != tracer->has_addresses)
		PT_TRY(write_section(tracer, PT_SECTION_KALLSYMS, err));
	state->formats = formats;
	state->has_addresses = tracer->has_addresses;
	return 0;
}

/*
 * Our readers take the names from options, which only need the new ones. The section, for other
 * readers, has them all, so it is rewritten only as often as keeps the cost linear.
 */
static int write_names(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	const struct pt_task_history *history = &tracer->reader.history;
	struct pt_partial_state *state = &tracer->partial;
	struct pt_text *news = &state->new_names;

	if (!tracer->names.news)
		pt_vec_for_each (task, &history->tasks)
			pt_vec_for_each (naming, &task->namings)
				if (pt_task_history_stores(history, task->tid))
					pt_put_naming(news, task->tid, *naming, false);
	tracer->names.news = news;
	if (news->failed)
		return pt_no_memory(err);
	if (!news->size)
		return 0;
	pt_growing_option(&tracer->recording->growing, PT_OPTION_TASK_NAMES, news->data,
			  news->size);
	state->unlisted += news->size;
	pt_text_clear(news);
	if (history->tasks.count > FEW_TASKS && state->unlisted < history->tasks.count)
		return 0;
	state->unlisted = 0;
	return write_section(tracer, PT_SECTION_CMDLINES, err);
}

int pt_tracer_commit(struct pmutrace_tracer *tracer, uint64_t until, struct pmutrace_error **err)
{
	struct pt_trace_scope scope = { tracer->reader.scope, tracer->reader.began, until };
	PT_AUTO_TEXT struct pt_text data = { 0 };

	if (!tracer->recording->survives)
		return 0;
	tracer->partial.committed_ns = pt_monotonic_ns();
	PT_TRY(write_formats(tracer, err));

	/* Events without the newest names are better than none. */
	int named = write_names(tracer, err);

	pt_put_scope(&data, &tracer->reader, scope, false);

	int committed = pt_recording_commit(tracer->recording, &data, named ? NULL : err);

	return named ?: committed;
}

void pt_tracer_forget_partial(struct pmutrace_tracer *tracer)
{
	tracer->names.news = NULL;
	pt_text_free(&tracer->partial.new_names);
	pmutrace_error_free(tracer->partial.failure);
	tracer->partial = (struct pt_partial_state){ 0 };
}
