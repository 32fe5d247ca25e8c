// SPDX-License-Identifier: MIT
/*
 * The flight recorder. Reading empties the kernel's buffers, so their pages are first taken into
 * memory, quickly, and stay there for the next snapshot; the slow writing comes after.
 */
#include "base/clock.h"
#include "tracedat/writer.h"
#include "tracer/tracer.h"

/* Take the pages that begin no later than now, and keep as many as the kernel's buffer holds. */
static int collect(struct pmutrace_tracer *tracer, struct pt_tracer_cpu *stream, uint64_t now,
		   struct pmutrace_error **err)
{
	size_t page = tracer->layout.size;
	size_t most = tracer->buffers.items[stream->buffer].pages * page;
	struct pt_text *pages = &stream->pages;
	int rc = 1;

	for (size_t taken = 0; rc > 0 && taken < 2 * most; taken += page) {
		if (!pt_text_reserve(pages, page)) {
			pages->failed = false;
			return pt_no_memory(err);
		}
		rc = pt_tracer_cpu_read(tracer, stream, pages->data + pages->size, err);
		if (rc <= 0)
			break;
		pages->size += page;
		if (pt_load64(pages->data + pages->size - page, false) > now)
			break;
	}
	if (pages->size > most) {
		memmove(pages->data, pages->data + pages->size - most, most);
		pages->size = most;
		stream->loss = (struct pt_loss){ .happened = true, .uncounted = true };
	}
	return PT_MIN(rc, 0);
}

static int write_stream(struct pmutrace_tracer *tracer, const struct pt_tracer_cpu *stream,
			uint64_t from, struct pt_trace_writer *writer, struct pmutrace_error **err)
{
	int32_t cpu = (int32_t)stream->cpu;
	uint64_t latest = 0;

	for (size_t at = 0; at < stream->pages.size; at += tracer->layout.size) {
		struct pmutrace_record record;
		struct pt_page_walk walk;
		struct pt_loss loss;
		int more;

		if (!pt_page_start(&walk, &tracer->layout, stream->pages.data + at,
				   tracer->layout.size, &loss))
			return pt_tracer_cpu_damaged(stream, err);
		if (!at && stream->loss.happened)
			loss = stream->loss;
		if (loss.happened && walk.time >= from) {
			record = pt_loss_record(&loss, PT_MAX(latest, walk.time), stream->buffer,
						cpu);
			PT_TRY(pt_trace_writer_record(writer, &record, err));
		}
		while ((more = pt_page_next(&walk)) > 0) {
			record = pt_page_record(&walk, stream->buffer, cpu);
			pt_task_history_note_record(&tracer->reader.history, record.tid);
			if (walk.time < from)
				continue;
			PT_TRY(pt_tracer_name_in_file(tracer, record.tid, err));
			record.time = latest = PT_MAX(latest, walk.time);
			PT_TRY(pt_trace_writer_record(writer, &record, err));
		}
		if (more < 0)
			return pt_tracer_cpu_damaged(stream, err);
	}
	return 0;
}

/*
 * What a buffer's clock showed at the call, given what it shows now. Opening a file of tracefs to
 * ask can take long, and a window that began later would miss the moment that was wanted.
 */
static uint64_t time_of_call(uint64_t now, uint64_t called_ns)
{
	uint64_t waited_ns = pt_monotonic_ns() - called_ns;
	bool our_clock = now + 1000 >= called_ns && now <= called_ns + waited_ns;

	return our_clock ? called_ns : now - PT_MIN(now, waited_ns);
}

/* Keep only the names that a later snapshot can need: it has no page older than these. */
static void forget_names(struct pmutrace_tracer *tracer)
{
	struct pt_task_history *history = &tracer->reader.history;
	uint64_t horizon = tracer->buffers.items[0].horizon, oldest = horizon;

	pt_vec_for_each (stream, &tracer->streams)
		if (stream->pages.size)
			oldest = PT_MIN(oldest, pt_load64(stream->pages.data, false));
	/* A quiet CPU keeps one old page for long, which must not keep every task since. */
	pt_vec_for_each (task, &history->tasks)
		if (task->gone && task->gone < horizon)
			task->gone = 1;
	pt_name_watch_forget(&tracer->names, oldest);
	pt_vec_for_each (task, &history->tasks)
		task->has_records = false;
}

static int write_snapshot(struct pmutrace_tracer *tracer, const char *path,
			  const struct pmutrace_writer_options *options,
			  struct pmutrace_error **err)
{
	PT_AUTO_TRACE_WRITER struct pt_trace_writer *writer = NULL;
	struct pmutrace_reader *reader = &tracer->reader;
	uint64_t ended = reader->ended;

	if (tracer->running) {
		PT_TRY(pt_tracer_now_or_later(tracer, &ended, err));
		PT_TRY(pt_name_watch_complete(&tracer->names, ended, err));
	}
	PT_TRY(pt_trace_writer_open(path, options, &reader->origin, reader->tracing, &writer, err));

	struct pt_trace *trace = pt_trace_writer_trace(writer);
	uint64_t began = PT_MIN(PT_MAX(reader->began, tracer->buffers.items[0].window), ended);

	PT_TRY(pt_tracer_begin_file(tracer, trace, err));
	pt_vec_for_each (stream, &tracer->streams)
		PT_TRY(write_stream(tracer, stream, tracer->buffers.items[stream->buffer].window,
				    writer, err));
	forget_names(tracer);
	PT_TRY(pt_tracer_end_file(tracer, trace, began, ended, err));
	return pt_trace_writer_finish(writer, err);
}

PT_EXPORT int pmutrace_tracer_snapshot(struct pmutrace_tracer *tracer, const char *path,
				       uint64_t last_ns,
				       const struct pmutrace_writer_options *options,
				       struct pmutrace_error **err)
{
	uint64_t called_ns = pt_monotonic_ns();

	PT_TRY(pt_tracer_use(tracer, PT_TRACER_FLIGHT, err));
	if (!tracer->started)
		return pt_fail(err, PMUTRACE_E_INVALID, "the tracer has not been started");
	for (uint32_t i = 0; i < tracer->buffers.count; i++) {
		const struct pmutrace_source_buffer *buffer = &tracer->reader.buffers.items[i];

		if (last_ns && !(buffer->flags & PMUTRACE_BUFFER_NANOSECONDS))
			return pt_fail(err, PMUTRACE_E_INVALID,
				       "the clock '%s' does not count nanoseconds, so a snapshot "
				       "can only take all",
				       buffer->clock);
		PT_TRY(pt_tracer_now(tracer, i, &tracer->buffers.items[i].horizon, err));

		uint64_t end = time_of_call(tracer->buffers.items[i].horizon, called_ns);

		tracer->buffers.items[i].window = last_ns ? end - PT_MIN(end, last_ns) : 0;
	}
	pt_vec_for_each (stream, &tracer->streams)
		PT_TRY(collect(tracer, stream, tracer->buffers.items[stream->buffer].horizon, err));
	return write_snapshot(tracer, path, options, err);
}
