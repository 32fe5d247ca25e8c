// SPDX-License-Identifier: MIT
#include "tracedat/recording.h"

static void release(struct pt_recording *recording)
{
	pt_sink_free(&recording->sink);
	pt_growing_free(&recording->growing);
	pt_output_free(recording->partial);
	pt_trace_free(&recording->trace);
	free(recording);
}

void pt_recording_free(struct pt_recording *recording)
{
	if (!recording)
		return;
	pt_output_remove_partial(recording->partial);
	release(recording);
}

void pt_recording_abandon(struct pt_recording *recording, struct pmutrace_error **err)
{
	if (recording->growing.has_events)
		pt_error_hint(err, "what was recorded is kept in %s, which reads like any trace",
			      pt_output_partial_path(recording->partial));
	else
		pt_output_remove_partial(recording->partial);
	release(recording);
}

static void free_at(struct pt_recording **recording)
{
	pt_recording_free(*recording);
}

static int open_partial(struct pt_recording *recording, const char *path,
			struct pmutrace_error **err)
{
	struct pt_output_request request = { path, .flags = PT_OUTPUT_PARTIAL };

	recording->survives = pt_output_is_renamed(recording->sink.output);
	if (!recording->survives)
		return pt_output_open_scratch(recording->sink.output, &recording->partial, err);
	if (recording->sink.flags & PMUTRACE_WRITER_OVERWRITE_PARTIAL)
		request.flags |= PT_OUTPUT_OVERWRITE_PARTIAL;
	return pt_output_create(&request, &recording->partial, err);
}

int pt_recording_open(const char *path, const struct pmutrace_writer_options *options,
		      struct pt_tracing *tracing, struct pt_recording **recording,
		      struct pmutrace_error **err)
{
	PT_CLEANUP(free_at) struct pt_recording *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	made->tracing = tracing;
	PT_TRY(pt_trace_init(&made->trace, tracing, err));
	PT_TRY(pt_sink_open(&made->sink, path, options, &(struct pt_provenance){ 0 }, err));
	PT_TRY(open_partial(made, path, err));
	/* The partial file is removed as soon as this one is in place. */
	pt_output_require_sync(made->sink.output);
	pt_growing_init(&made->growing, pt_output_fd(made->partial),
			pt_output_partial_path(made->partial) ?: pt_output_name(made->partial),
			&made->trace);
	*recording = pt_take(made);
	return 0;
}

int pt_recording_commit(struct pt_recording *recording, const struct pt_text *scope,
			struct pmutrace_error **err)
{
	struct pt_trace *trace = &recording->trace;

	if (!recording->survives)
		return 0;
	if (!recording->options_committed) {
		trace->version = 7;
		PT_TRY(pt_trace_complete_options(trace, err));
	}
	while (recording->options_committed < trace->options.count) {
		const struct pmutrace_source_option *option =
			&trace->options.items[recording->options_committed++];

		pt_growing_option(&recording->growing, option->id, option->data, option->size);
	}
	return pt_growing_commit(&recording->growing, scope, err);
}

static int supply_section(struct pt_supplier *supplier, size_t index, struct pt_text *bytes,
			  bool *packed, struct pmutrace_error **err)
{
	struct pt_recording *recording = pt_container_of(supplier, struct pt_recording, supplier);

	return pt_tracing_store(recording->tracing, index, bytes, err);
}

static int supply_data(struct pt_supplier *supplier, const struct pt_trace_buffer *buffer,
		       const struct pt_trace_cpu *cpu, struct pmutrace_error **err)
{
	struct pt_recording *recording = pt_container_of(supplier, struct pt_recording, supplier);
	struct pt_page_layout layout = { buffer->page_size, 0, recording->trace.big_endian };
	unsigned int long_size;

	PT_TRY(pt_tracing_kernel_long(recording->tracing, &long_size, err));
	layout.long_size = long_size;
	return pt_sink_extent(&recording->sink, &recording->written, cpu->data, layout, err);
}

int pt_recording_finish(struct pt_recording *recording, struct pmutrace_error **err)
{
	struct pt_growing *growing = &recording->growing;
	struct pt_sink *sink = &recording->sink;

	PT_TRY(pt_growing_flush(growing, err));
	recording->supplier = (struct pt_supplier){ supply_section, supply_data };
	recording->written = (struct pt_input){
		.fd = growing->file.fd,
		.path = growing->name,
		.size = growing->file.end,
		.compression = growing->compression,
	};
	/* The chunks were packed a moment ago, by this process. */
	sink->flags |= PMUTRACE_WRITER_UNCHECKED;
	pt_vec_for_each (buffer, &recording->trace.buffers)
		pt_vec_for_each (cpu, &buffer->cpus)
			sink->total += cpu->data.size;
	PT_TRY(pt_sink_write(sink, &recording->trace, &recording->supplier, err));
	return pt_output_finish(sink->output, err);
}
