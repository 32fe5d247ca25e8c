// SPDX-License-Identifier: MIT
/*
 * Delivering a tracer's events live. Each round notes the time, then merges what the CPUs hold from
 * before it, so that a CPU which is read early cannot later give an older event.
 */
#include "base/clock.h"
#include "tracer/tracer.h"

/* An event gets its time a moment before it can be read. */
#define SLACK_NS 1000000

/* Move on to the stream's next record, if it has one yet. */
static int advance(struct pmutrace_tracer *tracer, struct pt_tracer_cpu *stream,
		   struct pmutrace_error **err)
{
	uint64_t previous = stream->walk.time;
	int rc;

	stream->has_record = false;
	while (!(rc = stream->walk.at ? pt_page_next(&stream->walk) : 0)) {
		struct pt_loss loss;

		stream->walk.at = NULL;
		if (!pt_text_reserve(&stream->pages, tracer->layout.size))
			return pt_no_memory(err);
		rc = pt_tracer_cpu_read(tracer, stream, stream->pages.data, err);
		if (rc <= 0)
			return rc;
		if (!pt_page_start(&stream->walk, &tracer->layout, stream->pages.data,
				   tracer->layout.size, &loss))
			return pt_tracer_cpu_damaged(stream, err);
		stream->loss.happened |= loss.happened;
		stream->loss.uncounted |= loss.uncounted;
		stream->loss.count += loss.count;
	}
	if (rc < 0) {
		stream->walk.at = NULL;
		return pt_tracer_cpu_damaged(stream, err);
	}
	stream->has_record = true;
	if (pt_likely(!stream->loss.happened))
		return 0;

	struct pt_coming_loss coming = { previous, stream->walk.time, stream->buffer,
					 (int32_t)stream->cpu };

	return pt_reader_announce_loss(&tracer->reader, coming, err);
}

static bool is_due(const struct pmutrace_tracer *tracer, const struct pt_tracer_cpu *stream)
{
	return stream->has_record &&
	       stream->walk.time <= tracer->buffers.items[stream->buffer].horizon;
}

static struct pt_merge_head head_of(const struct pmutrace_tracer *tracer,
				    struct pt_tracer_cpu *stream)
{
	return (struct pt_merge_head){ stream->walk.time, stream - tracer->streams.items, stream };
}

static int begin_round(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	uint64_t delivered_until =
		PT_MIN(tracer->buffers.items[0].horizon, tracer->names.seen_until);

	if (!pt_vec_reserve(&tracer->heap, tracer->streams.count))
		return pt_no_memory(err);
	for (uint32_t i = 0; i < tracer->buffers.count; i++) {
		uint64_t now = UINT64_MAX;

		if (tracer->running)
			PT_TRY(pt_tracer_now(tracer, i, &now, err));
		if (tracer->reader.buffers.items[i].flags & PMUTRACE_BUFFER_NANOSECONDS)
			now -= PT_MIN(now, SLACK_NS);
		tracer->buffers.items[i].horizon = now;
	}
	if (tracer->running) {
		pt_name_watch_forget(&tracer->names, delivered_until);
		PT_TRY(pt_name_watch_update(&tracer->names, tracer->buffers.items[0].horizon, err));
	}
	pt_vec_for_each (stream, &tracer->streams)
		if (!stream->has_record)
			PT_TRY(advance(tracer, stream, err));
	pt_vec_for_each (stream, &tracer->streams)
		if (is_due(tracer, stream))
			pt_merge_push(&tracer->heap, head_of(tracer, stream));
	tracer->last_round = !tracer->running;
	return 0;
}

static int deliver(struct pmutrace_tracer *tracer, struct pmutrace_record *records, size_t capacity,
		   size_t *count, struct pmutrace_error **err)
{
	while (tracer->heap.count && *count < capacity) {
		struct pt_tracer_cpu *stream = tracer->heap.items[0].source;
		int32_t cpu = (int32_t)stream->cpu;

		if (pt_unlikely(stream->loss.happened)) {
			records[(*count)++] = pt_loss_record(&stream->loss, stream->walk.time,
							     stream->buffer, cpu);
			stream->loss = (struct pt_loss){ 0 };
			continue;
		}

		struct pmutrace_record record = pt_page_record(&stream->walk, stream->buffer, cpu);

		pt_task_history_note_record(&tracer->reader.history, record.tid);
		/* The stream's page is reused before the batch ends. */
		record.data = pt_arena_copy(&tracer->batch, record.data, record.data_size);
		if (!record.data)
			return pt_no_memory(err);
		records[(*count)++] = record;

		int rc = advance(tracer, stream, err);

		if (is_due(tracer, stream))
			pt_merge_replace(&tracer->heap, head_of(tracer, stream));
		else
			pt_merge_pop(&tracer->heap);
		tracer->last_round &= !rc;
		PT_TRY(rc);
	}
	return 0;
}

/* False once the time is up, or a signal came. */
static bool wait_for_more(const struct pmutrace_tracer *tracer, int32_t timeout_ms, uint64_t start)
{
	int64_t left = timeout_ms - (int64_t)((pt_monotonic_ns() - start) / PT_NS_PER_MS);

	if (timeout_ms >= 0 && left <= 0)
		return false;
	/* A buffer can poll readable with events that are all too new, so this must not spin. */
	usleep(SLACK_NS / 1000 / 4);
	return pt_tracer_wait(tracer, timeout_ms < 0 ? -1 : (int32_t)left);
}

int pt_tracer_read(struct pmutrace_reader *reader, struct pmutrace_record *records, size_t capacity,
		   int32_t timeout_ms, size_t *count, struct pmutrace_error **err)
{
	struct pmutrace_tracer *tracer = pt_container_of(reader, struct pmutrace_tracer, reader);
	uint64_t start = pt_monotonic_ns();

	*count = 0;
	PT_TRY(pt_tracer_use(tracer, PT_TRACER_LIVE, err));
	if (tracer->fault)
		return pt_error_move(err, &tracer->fault);
	if (!tracer->started && timeout_ms < 0)
		return pt_fail(err, PMUTRACE_E_INVALID, "the tracer has not been started");
	if (!tracer->started)
		return 0;
	pt_arena_clear(&tracer->batch);
	while (!tracer->heap.count && !tracer->last_round) {
		PT_TRY(begin_round(tracer, err));
		if (tracer->heap.count || tracer->last_round)
			break;
		pt_tracer_set_tick(tracer, false);
		if (!wait_for_more(tracer, timeout_ms, start))
			return 0;
	}
	if (deliver(tracer, records, capacity, count, &tracer->fault) && !*count)
		return pt_error_move(err, &tracer->fault);
	/* The descriptor stays readable for as long as the round has more. */
	if (tracer->running && (!tracer->heap.count || !tracer->tick_due))
		pt_tracer_set_tick(tracer, tracer->heap.count);
	tracer->tick_due = tracer->heap.count;
	reader->at_end = tracer->last_round && !tracer->heap.count && !tracer->fault;
	return 0;
}
