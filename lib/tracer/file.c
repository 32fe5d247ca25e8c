// SPDX-License-Identifier: MIT
/* What a recording and a snapshot share: all of a trace.dat file but its events. */
#include "tracedat/writer.h"
#include "tracer/tracer.h"

int pt_tracer_begin_file(struct pmutrace_tracer *tracer, const char *path,
			 const struct pmutrace_writer_options *options,
			 struct pt_trace_writer **writer, struct pmutrace_error **err)
{
	PT_AUTO_TRACE_WRITER struct pt_trace_writer *made = NULL;
	uint32_t index;

	PT_TRY(pt_trace_writer_open(path, options, &tracer->reader.origin, tracer->reader.tracing,
				    &made, err));
	pt_vec_for_each (buffer, &tracer->reader.buffers)
		PT_TRY(pt_trace_writer_buffer(made, buffer->name, buffer->clock, buffer->page_size,
					      &index, err));
	pt_trace_writer_cpu_count(made, tracer->reader.info.cpu_count);
	*writer = pt_take(made);
	return 0;
}

static PT_PRINTF(4, 5) int add_text(struct pt_trace_writer *writer, uint16_t id,
				    struct pmutrace_error **err, const char *fmt, ...)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	va_list args;

	va_start(args, fmt);
	pt_text_vprintf(&text, fmt, args);
	va_end(args);
	return text.failed ? pt_no_memory(err) :
			     pt_trace_writer_option(writer, id, text.data, text.size + 1, err);
}

/* The kernel's counts, as `trace-cmd report --stat` shows them. */
static int add_statistics(const struct pmutrace_tracer *tracer, struct pt_trace_writer *writer,
			  struct pmutrace_error **err)
{
	char stats[PT_STATS_SIZE];
	uint32_t buffer = 0;

	pt_vec_for_each (stream, &tracer->streams) {
		if (stream->buffer != buffer)
			PT_TRY(add_text(writer, PT_OPTION_CPUSTAT, err, "\nBuffer: %s\n\n",
					tracer->reader.buffers.items[stream->buffer].name));
		buffer = stream->buffer;
		PT_TRY(pt_tracer_cpu_stats(tracer, stream, false, stats, err));
		PT_TRY(add_text(writer, PT_OPTION_CPUSTAT, err, "CPU: %u\n%s", stream->cpu, stats));
	}
	return 0;
}

int pt_tracer_finish_file(struct pmutrace_tracer *tracer, struct pt_trace_writer *writer,
			  struct pmutrace_error **err)
{
	const struct pmutrace_source_info *info = &tracer->reader.info;
	struct pt_span symbols;

	PT_TRY(add_statistics(tracer, writer, err));
	PT_TRY(add_text(writer, PT_OPTION_UNAME, err, "Linux %s %s %s", info->host, info->release,
			info->arch));
	PT_TRY(add_text(writer, PT_OPTION_VERSION, err, "libpmutrace " PT_VERSION));
	/* The symbols are kept for the next file, and the names of tasks are made anew. */
	PT_TRY(pt_tracing_text(tracer->reader.tracing, PT_TEXT_KALLSYMS, &symbols, err));
	tracer->reader.tracing->loaded[PT_SECTION_CMDLINES] = false;
	return pt_trace_writer_finish(writer, err);
}
