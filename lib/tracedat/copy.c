// SPDX-License-Identifier: MIT
/* Copying a trace.dat file: by chunks if it can, else by pages, else by records. */
#include "base/job.h"
#include "tracedat/own_options.h"
#include "tracedat/pager.h"
#include "tracedat/sink.h"
#include "tracedat/stream.h"
#include "tracedat/tracedat.h"

/* A CPU of the original. */
struct origin {
	uint32_t buffer;
	const struct pt_trace_cpu *cpu;
};

struct copy {
	struct pt_supplier supplier;
	struct pt_trace_file *file;
	const struct pt_selection *selection;
	bool cuts; /* some records of a CPU may be left out */
	bool has_records; /* any have been written */
	struct pt_trace trace;
	struct pt_sink sink;
};

static void free_copy(struct copy *copy)
{
	pt_sink_free(&copy->sink);
	pt_trace_free(&copy->trace);
}

static bool stays_packed(const struct copy *copy, const struct pt_extent *extent)
{
	return extent->packed && copy->file->trace.compression == copy->sink.compression &&
	       !copy->file->input.salvage;
}

static int copy_section(struct pt_supplier *supplier, size_t index, struct pt_text *bytes,
			bool *packed, struct pmutrace_error **err)
{
	struct copy *copy = pt_container_of(supplier, struct copy, supplier);
	struct pt_trace_file *file = copy->file;
	struct pt_extent extent = file->trace.sections.items[index].data;

	*packed = extent.size && stays_packed(copy, &extent);
	if (*packed) {
		if (!(copy->sink.flags & PMUTRACE_WRITER_UNCHECKED))
			PT_TRY(pt_input_section(&file->input, &extent, bytes, err));
		pt_text_clear(bytes);
		extent.packed = false;
		PT_TRY(pt_input_section(&file->input, &extent, bytes, err));
		return pt_input_framed(&file->input, bytes, extent.offset, 1, err);
	}
	if (index >= PT_SECTION_COUNT)
		return pt_tolerate(file, err,
				   pt_input_section(&file->input, &extent, bytes, &fault));
	return pt_tracing_store(file->reader.tracing, index, bytes, err);
}

static int salvage_text(struct copy *copy, const struct pt_trace_cpu *cpu,
			struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	struct pt_place place = { cpu->data, 1 };

	for (int more = 1; more; pt_text_clear(&text)) {
		PT_TRY(pt_tolerate(copy->file, err,
				   more = pt_file_text(copy->file, &place, &text, &fault)));
		PT_TRY(pt_sink_bytes(&copy->sink, text.data, text.size, err));
	}
	return 0;
}

/* Go on from a step's result to the next item that is selected. */
static int find_selected(struct copy *copy, struct pt_stream *stream, int rc,
			 struct pmutrace_error **err)
{
	for (; rc == PT_STREAM_ITEM; rc = pt_stream_step(stream, false, err)) {
		if (pt_stream_time(stream) > pt_selection_end(copy->selection))
			return PT_STREAM_END;
		if (stream->loss.happened ||
		    pt_selects(&copy->selection->events,
			       pt_load16(stream->walk.data, copy->trace.swap)))
			break;
		if (stream->walk.at == stream->walk.end && pt_job_cancelled(copy->sink.job))
			return pt_job_step(copy->sink.job, copy->sink.done, copy->sink.total, err);
	}
	return rc;
}

static int find_first(struct copy *copy, const struct origin *origin, struct pt_stream *stream,
		      struct pmutrace_error **err)
{
	pt_stream_init(stream, copy->file, &copy->sink.pool, origin->buffer, origin->cpu, 1);
	return find_selected(copy, stream, pt_stream_seek(stream, copy->selection->start, err),
			     err);
}

static int take_page(void *sink, const void *page, size_t size, struct pmutrace_error **err)
{
	return pt_sink_bytes(sink, page, size, err);
}

static int copy_records(struct copy *copy, const struct origin *origin, uint32_t page_size,
			struct pmutrace_error **err)
{
	PT_CLEANUP(pt_stream_free) struct pt_stream stream = { 0 };
	PT_CLEANUP(pt_pager_free)
	struct pt_pager pager = { { pt_file_layout(copy->file, page_size) },
				  take_page,
				  &copy->sink };
	uint64_t before = copy->sink.done;
	int rc = find_first(copy, origin, &stream, err);

	for (; rc == PT_STREAM_ITEM;
	     rc = find_selected(copy, &stream, pt_stream_step(&stream, false, err), err)) {
		copy->sink.done = before + PT_MIN(stream.place.done, origin->cpu->data.size);
		copy->has_records |= !stream.loss.happened;
		PT_TRY(stream.loss.happened ?
			       pt_pager_loss(&pager, stream.loss_time, &stream.loss, err) :
			       pt_pager_record(&pager, stream.walk.time, stream.walk.data,
					       stream.walk.size, err));
	}
	return rc < 0 ? rc : pt_pager_flush(&pager, err);
}

static int copy_data(struct pt_supplier *supplier, const struct pt_trace_buffer *buffer,
		     const struct pt_trace_cpu *cpu, struct pmutrace_error **err)
{
	struct copy *copy = pt_container_of(supplier, struct copy, supplier);
	const struct origin *origin = cpu->origin;
	const struct pt_trace_buffer *from = &copy->file->trace.buffers.items[origin->buffer];
	uint64_t after = copy->sink.done + origin->cpu->data.size;
	struct pt_page_layout layout = pt_file_layout(copy->file, from->text ? 0 : from->page_size);

	copy->has_records |= from->text || !copy->cuts;
	if (from->text && copy->file->input.salvage)
		PT_TRY(salvage_text(copy, origin->cpu, err));
	else if (from->text || (!copy->cuts && from->page_size == buffer->page_size))
		PT_TRY(pt_sink_extent(&copy->sink, &copy->file->input, origin->cpu->data, layout,
				      err));
	else
		PT_TRY(copy_records(copy, origin, buffer->page_size, err));
	copy->sink.done = after;
	return 0;
}

/* The tables are written first, and list only the CPUs that will have data. */
static int plan_cpu(struct copy *copy, struct pt_trace_buffer *buffer, struct origin origin,
		    struct pmutrace_error **err)
{
	if (!buffer->text && !pt_selects(&copy->selection->cpus, origin.cpu->id))
		return 0;
	if (!buffer->text && copy->cuts) {
		PT_CLEANUP(pt_stream_free) struct pt_stream stream = { 0 };
		int rc = find_first(copy, &origin, &stream, err);

		if (rc != PT_STREAM_ITEM)
			return rc;
	}

	struct origin *kept = pt_arena_alloc(&copy->trace.arena, sizeof(*kept));

	if (!kept ||
	    !pt_vec_push(&buffer->cpus, (struct pt_trace_cpu){ origin.cpu->id, .origin = kept }))
		return pt_no_memory(err);
	*kept = origin;
	copy->sink.total += origin.cpu->data.size;
	return 0;
}

static int copy_options(struct copy *copy, struct pmutrace_error **err)
{
	const struct pmutrace_reader *reader = &copy->file->reader;
	/* The scope is stored in raw time, and a selection is in adjusted time. */
	bool narrows = pt_selection_cuts(copy->selection) && !copy->file->clock.scales &&
		       !copy->file->clock.offset;

	pt_vec_for_each (option, &copy->file->trace.options) {
		if (option->id == PT_OPTION_UNFINISHED ||
		    (option->id == PT_OPTION_SCOPE && pt_selection_cuts(copy->selection)))
			continue;
		if (!pt_vec_push(&copy->trace.options, *option))
			return pt_no_memory(err);
	}
	if (!narrows)
		return 0;
	return pt_trace_add_scope(&copy->trace, reader,
				  pt_scope_selected(pt_scope_of(reader), copy->selection), err);
}

static int plan(struct copy *copy, struct pmutrace_error **err)
{
	const struct pt_trace *from = &copy->file->trace;
	struct pt_trace *trace = &copy->trace;

	PT_TRY(pt_trace_init(trace, copy->file->reader.tracing, err));
	trace->cpu_count = from->cpu_count;
	for (size_t i = PT_SECTION_COUNT; i < from->sections.count; i++)
		if (!pt_vec_push(&trace->sections, from->sections.items[i]))
			return pt_no_memory(err);
	PT_TRY(copy_options(copy, err));
	for (uint32_t i = 0; i < from->buffers.count; i++) {
		const struct pt_trace_buffer *original = &from->buffers.items[i];
		bool selected = pt_selects(&copy->selection->buffers, i);
		struct pt_trace_buffer *buffer;

		if (selected || !i)
			PT_TRY(pt_trace_add_buffer(trace, original->name, original->clock,
						   original->page_size, &buffer, err));
		if (!selected)
			continue;
		buffer->text = original->text;
		pt_vec_for_each (cpu, &original->cpus)
			PT_TRY(plan_cpu(copy, buffer, (struct origin){ i, cpu }, err));
	}
	return 0;
}

static bool has_data(const struct pt_trace *trace)
{
	pt_vec_for_each (buffer, &trace->buffers)
		if (buffer->cpus.count)
			return true;
	return false;
}

int pt_tracedat_copy(struct pmutrace_reader *reader, const char *path,
		     const struct pmutrace_writer_options *options, struct pmutrace_error **err)
{
	const struct pt_selection *selection = &reader->selection;
	PT_CLEANUP(free_copy)
	struct copy copy = {
		.supplier = { copy_section, copy_data },
		.file = pt_container_of(reader, struct pt_trace_file, reader),
		.selection = selection,
		.cuts = reader->salvage || selection->start || selection->end ||
			selection->events.count,
	};

	PT_TRY(pt_sink_open(&copy.sink, path, options, &reader->origin, err));
	PT_TRY(plan(&copy, err));
	PT_TRY(pt_sink_write(&copy.sink, &copy.trace, &copy.supplier, err));
	PT_TRY(pt_output_check_kept(copy.sink.output,
				    copy.has_records || !has_data(&copy.file->trace),
				    reader->damage.count, err));
	return pt_output_finish(copy.sink.output, err);
}
