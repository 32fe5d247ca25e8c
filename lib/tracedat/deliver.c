// SPDX-License-Identifier: MIT
/* Delivering a file's records: any latency text, and then the streams merged by time. */
#include "base/merge.h"
#include "tracedat/stream.h"

/* A line of latency text with more bytes than this may be delivered in parts. */
#define LONGEST_LINE (64U << 10)
#define EVENT_IDS 65536

struct text_reader {
	uint32_t next_buffer;
	struct pt_place place;
	struct pt_text pending;
	size_t delivered; /* of the pending text */
};

struct pt_delivery {
	struct pt_trace_file *file;
	bool started;
	uint64_t start, end;
	bool filters;
	uint8_t events[EVENT_IDS / 8];
	PT_VEC(struct pt_stream) streams;
	pt_merge heap;
	bool stalled; /* the first of the heap has yet to step past what it delivered */
	struct text_reader text;
	struct pmutrace_error *failure; /* repeated until the next seek */
};

static void close_streams(struct pt_delivery *delivery)
{
	pt_vec_for_each (stream, &delivery->streams)
		pt_stream_free(stream);
	delivery->streams.count = delivery->heap.count = 0;
	pt_text_free(&delivery->text.pending);
	delivery->text = (struct text_reader){ 0 };
	pmutrace_error_free(pt_take(delivery->failure));
	delivery->started = delivery->stalled = false;
}

void pt_delivery_free(struct pt_delivery *delivery)
{
	if (!delivery)
		return;
	close_streams(delivery);
	pt_vec_free(&delivery->streams);
	pt_vec_free(&delivery->heap);
	free(delivery);
}

int pt_delivery_seek(struct pmutrace_reader *reader, uint64_t time, struct pmutrace_error **err)
{
	struct pt_trace_file *file = pt_container_of(reader, struct pt_trace_file, reader);
	const struct pt_map *events = &reader->selection.events;

	if (!file->delivery && !(file->delivery = calloc(1, sizeof(*file->delivery))))
		return pt_no_memory(err);

	struct pt_delivery *delivery = file->delivery;

	close_streams(delivery);
	delivery->file = file;
	delivery->start = PT_MAX(time, reader->selection.start);
	delivery->end = pt_selection_end(&reader->selection);
	delivery->filters = events->count;
	memset(delivery->events, 0, sizeof(delivery->events));
	for (size_t i = 0; i < events->capacity; i++)
		if (events->slots[i].used && events->slots[i].key < EVENT_IDS)
			delivery->events[events->slots[i].key / 8] |= 1 << events->slots[i].key % 8;
	return 0;
}

/* Tell of the loss that a stream now stands on, which began after its record at that time. */
static int announce_loss(struct pt_delivery *delivery, const struct pt_stream *stream,
			 uint64_t from, struct pmutrace_error **err)
{
	struct pt_coming_loss loss = { from, pt_stream_time(stream), stream->buffer,
				       (int32_t)stream->cpu };

	return pt_reader_announce_loss(&delivery->file->reader, loss, err);
}

static int open_streams(struct pt_delivery *delivery, struct pmutrace_error **err)
{
	struct pt_trace_file *file = delivery->file;
	const struct pt_selection *selection = &file->reader.selection;
	PT_AUTO_VEC(struct chosen {
		uint32_t buffer;
		const struct pt_trace_cpu *cpu;
	})
	chosen = { 0 };

	for (uint32_t i = 0; i < file->trace.buffers.count; i++) {
		const struct pt_trace_buffer *buffer = &file->trace.buffers.items[i];

		if (buffer->text || !pt_selects(&selection->buffers, i))
			continue;
		pt_vec_for_each (cpu, &buffer->cpus)
			if (pt_selects(&selection->cpus, cpu->id) &&
			    !pt_vec_push(&chosen, (struct chosen){ i, cpu }))
				return pt_no_memory(err);
	}
	if (!pt_vec_reserve(&delivery->streams, chosen.count))
		return pt_no_memory(err);
	for (size_t i = 0; i < chosen.count; i++) {
		struct pt_stream *stream = &delivery->streams.items[delivery->streams.count++];

		pt_stream_init(stream, file, &file->pool, chosen.items[i].buffer,
			       chosen.items[i].cpu, chosen.count);

		int rc = pt_stream_seek(stream, delivery->start, err);

		if (rc < 0)
			return rc;
		if (rc == PT_STREAM_ITEM && stream->loss.happened)
			PT_TRY(announce_loss(delivery, stream, 0, err));
		if (rc == PT_STREAM_ITEM &&
		    !pt_merge_push(&delivery->heap,
				   (struct pt_merge_head){ pt_stream_time(stream), i, stream }))
			return pt_no_memory(err);
	}
	delivery->started = true;
	return 0;
}

static size_t take_lines(struct text_reader *text, bool last, struct pmutrace_record *records,
			 size_t capacity)
{
	size_t count = 0;

	while (count < capacity && text->delivered < text->pending.size) {
		const char *line = text->pending.data + text->delivered;
		size_t size = text->pending.size - text->delivered;
		const char *end = memchr(line, '\n', size);

		if (!end && !last && size < LONGEST_LINE)
			break;
		size = end ? (size_t)(end + 1 - line) : size;
		records[count++] = (struct pmutrace_record){
			.type = PMUTRACE_RECORD_TEXT,
			.buffer = text->next_buffer - 1,
			.cpu = -1,
			.pid = -1,
			.tid = -1,
			.data = line,
			.data_size = size,
		};
		text->delivered += size;
	}
	return count;
}

static bool next_text(struct pt_trace_file *file, struct text_reader *text)
{
	while (text->next_buffer < file->trace.buffers.count) {
		const struct pt_trace_buffer *buffer =
			&file->trace.buffers.items[text->next_buffer];

		if (pt_selects(&file->reader.selection.buffers, text->next_buffer++) &&
		    buffer->text && buffer->cpus.count) {
			text->place = (struct pt_place){ buffer->cpus.items[0].data, 1 };
			return true;
		}
	}
	return false;
}

static int read_text(struct pt_trace_file *file, struct text_reader *text,
		     struct pmutrace_record *records, size_t capacity, size_t *count,
		     struct pmutrace_error **err)
{
	for (int more = 1; !(*count = take_lines(text, !more, records, capacity));) {
		if (!more && !next_text(file, text))
			break;
		if (text->delivered) {
			text->pending.size -= text->delivered;
			memmove(text->pending.data, text->pending.data + text->delivered,
				text->pending.size);
			text->delivered = 0;
		}
		PT_TRY(pt_tolerate(
			file, err,
			more = pt_file_text(file, &text->place, &text->pending, &fault)));
	}
	return 0;
}

/*
 * Deliver a stream's records for as long as they come before the limit. The plain form, with no
 * choice of events, no swapping and no scaling, is compiled by itself. True if the stream stands on
 * a record that is yet to be delivered.
 */
static inline __attribute__((always_inline)) bool take_run(const struct pt_delivery *delivery,
							   struct pt_stream *stream, bool plain,
							   uint64_t *time, uint64_t limit,
							   struct pmutrace_record **next,
							   const struct pmutrace_record *full)
{
	const struct pt_clock *clock = &delivery->file->clock;
	uint32_t buffer = stream->buffer, cpu = stream->cpu;
	struct pt_page_walk walk = stream->walk;
	struct pmutrace_record *record = *next;
	uint64_t offset = clock->offset;
	bool more;

	if (plain)
		walk.big_endian = PT_HOST_BIG_ENDIAN;
	do {
		pt_page_store(&walk, buffer, cpu, record);
		record->time = *time;
		record += plain || !delivery->filters ||
			  (delivery->events[record->event / 8] >> record->event % 8 & 1);
		more = pt_page_next(&walk) > 0;
		*time = plain ? walk.time + offset : pt_clock_adjust(clock, cpu, walk.time);
	} while (more && *time < limit && record < full);
	stream->walk = walk;
	*next = record;
	return more;
}

static void take_loss(struct pt_delivery *delivery, const struct pt_merge_head *head,
		      struct pmutrace_record *record)
{
	struct pmutrace_source_totals *totals = &delivery->file->reader.totals;
	const struct pt_stream *stream = head->source;

	*record = pt_loss_record(&stream->loss, head->time, stream->buffer, stream->cpu);
	totals->lost += record->period;
	totals->uncounted_losses += !!(record->flags & PMUTRACE_RECORD_UNCOUNTED);
}

static inline __attribute__((always_inline)) int merge(struct pt_delivery *delivery, bool plain,
						       struct pmutrace_record *records,
						       size_t capacity, size_t *count,
						       struct pmutrace_error **err)
{
	struct pmutrace_record *next = records, *full = records + capacity;
	pt_merge *heap = &delivery->heap;

	while (heap->count && next < full && heap->items[0].time <= delivery->end) {
		struct pt_merge_head head = heap->items[0];
		struct pt_stream *stream = head.source;
		uint64_t limit = delivery->end;

		for (size_t child = 1; child < 3 && child < heap->count; child++)
			limit = PT_MIN(limit, heap->items[child].time);
		if (pt_unlikely(delivery->stalled)) {
			delivery->stalled = false;
		} else if (pt_unlikely(stream->loss.happened)) {
			take_loss(delivery, &head, next++);
		} else if (take_run(delivery, stream, plain, &head.time, limit, &next, full)) {
			pt_merge_replace(heap, head);
			continue;
		}

		int rc = pt_stream_step(stream, next > records, err);

		if (rc < 0)
			return rc;
		if (rc == PT_STREAM_STALLED) {
			delivery->stalled = true;
			break;
		}
		if (pt_unlikely(rc == PT_STREAM_ITEM && stream->loss.happened))
			PT_TRY(announce_loss(delivery, stream, head.time, err));
		head.time = pt_stream_time(stream);
		if (rc == PT_STREAM_END)
			pt_merge_pop(heap);
		else
			pt_merge_replace(heap, head);
	}
	*count = next - records;
	return 0;
}

static int deliver(struct pt_delivery *delivery, struct pmutrace_record *records, size_t capacity,
		   size_t *count, struct pmutrace_error **err)
{
	struct pt_trace_file *file = delivery->file;

	if (!delivery->started) {
		PT_TRY(read_text(file, &delivery->text, records, capacity, count, err));
		if (*count)
			return 0;
		PT_TRY(open_streams(delivery, err));
	}
	if (delivery->filters || file->trace.swap || file->clock.scales)
		return merge(delivery, false, records, capacity, count, err);
	return merge(delivery, true, records, capacity, count, err);
}

int pt_delivery_read(struct pmutrace_reader *reader, struct pmutrace_record *records,
		     size_t capacity, int32_t timeout_ms, size_t *count,
		     struct pmutrace_error **err)
{
	struct pt_trace_file *file = pt_container_of(reader, struct pt_trace_file, reader);

	if (!file->delivery)
		PT_TRY(pt_delivery_seek(reader, 0, err));

	struct pt_delivery *delivery = file->delivery;

	if (delivery->failure || deliver(delivery, records, capacity, count, &delivery->failure))
		return pt_error_copy(err, delivery->failure);
	reader->at_end = !*count;
	return 0;
}
