// SPDX-License-Identifier: MIT
/* What a recording and a snapshot share: all of a trace.dat file but its events. */
#include "tracedat/own_options.h"
#include "tracer/tracer.h"

static PT_PRINTF(4, 5) int add_text(struct pt_trace *trace, uint16_t id,
				    struct pmutrace_error **err, const char *fmt, ...)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	va_list args;

	va_start(args, fmt);
	pt_text_vprintf(&text, fmt, args);
	va_end(args);
	return text.failed ? pt_no_memory(err) :
			     pt_trace_add_option(trace, id, text.data, text.size + 1, err);
}

/* The kernel's counts, as `trace-cmd report --stat` shows them. */
static int add_statistics(const struct pmutrace_tracer *tracer, struct pt_trace *trace,
			  struct pmutrace_error **err)
{
	char stats[PT_STATS_SIZE];
	uint32_t buffer = 0;

	pt_vec_for_each (stream, &tracer->streams) {
		if (stream->buffer != buffer)
			PT_TRY(add_text(trace, PT_OPTION_CPUSTAT, err, "\nBuffer: %s\n\n",
					tracer->reader.buffers.items[stream->buffer].name));
		buffer = stream->buffer;
		PT_TRY(pt_tracer_cpu_stats(tracer, stream, false, stats, err));
		PT_TRY(add_text(trace, PT_OPTION_CPUSTAT, err, "CPU: %u\n%s", stream->cpu, stats));
	}
	return 0;
}

int pt_tracer_begin_file(struct pmutrace_tracer *tracer, struct pt_trace *trace,
			 struct pmutrace_error **err)
{
	const struct pmutrace_source_info *info = &tracer->reader.info;
	struct pt_trace_buffer *added;

	pt_map_free(&tracer->recorded);
	pt_vec_for_each (buffer, &tracer->reader.buffers)
		PT_TRY(pt_trace_add_buffer(trace, buffer->name, buffer->clock, buffer->page_size,
					   &added, err));
	trace->cpu_count = info->cpu_count;
	PT_TRY(add_text(trace, PT_OPTION_UNAME, err, "Linux %s %s %s", info->host, info->release,
			info->arch));
	return add_text(trace, PT_OPTION_VERSION, err, "libpmutrace " PT_VERSION);
}

int pt_tracer_name_in_file(struct pmutrace_tracer *tracer, int32_t tid, struct pmutrace_error **err)
{
	const struct pt_task_history *history = &tracer->reader.history;

	if (pt_task_history_stores(history, tid))
		return 0;
	if (!pt_map_set(&tracer->recorded, (uint32_t)tid, 0))
		return pt_no_memory(err);

	uint32_t index = pt_map_get(&history->index, (uint32_t)tid);

	if (tracer->names.news && index != PT_NONE)
		pt_vec_for_each (naming, &history->tasks.items[index].namings)
			pt_put_naming(tracer->names.news, tid, *naming, false);
	return 0;
}

int pt_tracer_end_file(struct pmutrace_tracer *tracer, struct pt_trace *trace, uint64_t began,
		       uint64_t ended, struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = &tracer->reader;
	struct pt_span symbols;

	PT_TRY(add_statistics(tracer, trace, err));
	PT_TRY(pt_trace_add_scope(trace, reader,
				  (struct pt_trace_scope){ reader->scope, began, ended }, err));
	PT_TRY(pt_trace_add_past_names(trace, &reader->history, began, err));
	/* The symbols are kept for the next file, and the names of tasks are made anew. */
	reader->tracing->loaded[PT_SECTION_CMDLINES] = reader->tracing->tasks_parsed = false;
	return pt_tracing_text(reader->tracing, PT_TEXT_KALLSYMS, &symbols, err);
}
