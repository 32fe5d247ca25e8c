// SPDX-License-Identifier: MIT
/* Merging a sampler's rings into batches of records, and waiting for more. */
#include "base/clock.h"
#include "sampler/sampler.h"

/* A batch ends once it has this many bytes of the stacks that came in notes. */
#define BATCH_STACKS ((size_t)256 << 10)
/* A ring wakes nobody until it is a quarter full, so a wait looks at it this often. */
#define IDLE_LOOK_MS 100
#define BUSY_LOOK_MS 20
/* How often reads look for CPUs that have come online. */
#define FOLLOW_NS (100ULL * PT_NS_PER_MS)
/* With this many records in a row from one ring, it is cheaper to read it alone than in a pair. */
#define LONG_RUN 16

#define MEMBER(record, name) ((char *)(record) + offsetof(struct pmutrace_record, name))

struct batch {
	struct pmutrace_record *records;
	size_t count, capacity;
	bool closed;
};

/* The ring's next record in one piece; NULL if its size is impossible. */
static inline const uint8_t *peek(const struct pmutrace_sampler *sampler,
				  const struct pt_ring *ring, size_t *size)
{
	size_t at = ring->tail & (sampler->window - 1), room = sampler->window - at;

	*size = pt_load16(ring->data + at + 6, false);
	if (pt_unlikely(!*size || *size % 8 || *size > ring->head - ring->tail))
		return NULL;
	if (pt_likely(*size <= room))
		return ring->data + at;
	memcpy(sampler->whole, ring->data + at, room);
	memcpy(sampler->whole + room, ring->data, *size - room);
	return sampler->whole;
}

/* Every sample has an address, a task and a time, in that order, after any id. */
static inline size_t first_field(bool several)
{
	return several ? 16 : 8;
}

/* The index among the attachment's events of a sample's, or PT_NONE. */
static inline uint32_t event_of(const struct pmutrace_sampler *sampler, const uint8_t *bytes,
				size_t size)
{
	const struct pt_layout *layout = pt_layout_of(&sampler->decoder, bytes, size, true);

	return layout ? (uint32_t)(layout - sampler->decoder.layouts.items) : PT_NONE;
}

static inline bool is_note(const struct pmutrace_sampler *sampler, const uint8_t *bytes,
			   size_t size)
{
	return sampler->notes != PT_NONE && pt_load32(bytes, false) == PERF_RECORD_SAMPLE &&
	       event_of(sampler, bytes, size) == sampler->notes;
}

/* A loss or a note is stamped after the record that follows it, so its own time is of no use. */
static inline uint64_t next_time(const struct pmutrace_sampler *sampler, const struct pt_ring *ring)
{
	size_t size;
	const uint8_t *bytes = peek(sampler, ring, &size);

	if (!bytes || pt_load32(bytes, false) == PERF_RECORD_LOST || is_note(sampler, bytes, size))
		return 0;

	size_t time_at = first_field(sampler->attach.events.count > 1) + 16;

	if (pt_load32(bytes, false) == PERF_RECORD_SAMPLE && size > time_at)
		return pt_load64(bytes + time_at, false);
	return pt_perf_time(&sampler->decoder, bytes, size, 0);
}

static int follow_cpus_if_due(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	uint64_t now = pt_clock_ns(CLOCK_MONOTONIC_COARSE);

	if (now < sampler->next_follow_ns)
		return 0;
	sampler->next_follow_ns = now + FOLLOW_NS;
	return pt_sampler_follow_cpus(sampler, err);
}

/* See how far each ring has got. */
static int look(struct pmutrace_sampler *sampler, bool ended, struct pmutrace_error **err)
{
	bool settled = ended || sampler->prompt || sampler->rings.count == 1 ||
		       sampler->flags & PMUTRACE_SAMPLER_PERF_CLOCK;
	uint64_t now = settled ? UINT64_MAX : pt_monotonic_ns();

	sampler->heads.count = 0;
	if (!ended)
		PT_TRY(follow_cpus_if_due(sampler, err));
	if (!sampler->whole)
		sampler->whole = malloc(PT_PERF_RECORD_MAX);
	if (!sampler->whole || !pt_vec_reserve(&sampler->heads, sampler->rings.count))
		return pt_no_memory(err);
	if (sampler->drain.started)
		PT_TRY(pt_drain_collect(sampler, err));
	pt_vec_for_each (ring, &sampler->rings) {
		if (!sampler->drain.started)
			ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
		/* Better a record out of order than many lost. */
		settled |= ring->head - ring->tail > sampler->window / 2;
		if (ring->head != ring->tail)
			pt_merge_push(&sampler->heads,
				      (struct pt_merge_head){ next_time(sampler, ring),
							      ring - sampler->rings.items, ring });
	}
	sampler->horizon = settled ? now : now - PT_SETTLE_NS;
	return 0;
}

/* A header as one word, without its flags. */
static inline uint64_t header_word(uint32_t type, uint16_t size)
{
	return pt_load64(&(struct perf_event_header){ .type = type, .size = size }, false);
}

static void learn_shape(struct pmutrace_sampler *sampler, const uint8_t *bytes, size_t size)
{
	const struct pt_layout *layout = pt_layout_of(&sampler->decoder, bytes, size, true);

	/* A precise sample has a further flag, which would slow every other down. */
	if (!layout || !layout->plain || layout->attr.precise_ip || size < layout->sample.size ||
	    pt_gate_judges_by_note(sampler->gate, layout - sampler->decoder.layouts.items))
		return;

	uint64_t id = sampler->attach.events.count > 1 ? pt_load64(bytes + 8, false) : 0;

	sampler->shapes[id % PT_SHAPES] = (struct pt_shape){
		.header = header_word(PERF_RECORD_SAMPLE, size),
		.id = id,
		.period = layout->period,
		.kind = { PMUTRACE_RECORD_SAMPLE, .event = layout->event },
		.size = size,
		.period_at = layout->sample.period,
		.cpu_at = layout->sample.cpu,
	};
}

/* The bytes from a ring's tail to its head or its end. */
static inline size_t unbroken(const struct pmutrace_sampler *sampler, const struct pt_ring *ring)
{
	return PT_MIN(ring->head - ring->tail,
		      sampler->window - (ring->tail & (sampler->window - 1)));
}

static inline bool has_shape(const uint8_t *at, const struct pt_shape *shape)
{
	return (pt_load64(at, false) & header_word(UINT32_MAX, UINT16_MAX)) == shape->header;
}

/* The buffer and the CPU of a ring's records, as they lie in one. */
static inline uint64_t place_word(const struct pt_ring *ring)
{
	return pt_load64((int32_t[]){ 0, ring->cpu }, false);
}

/* Neighbouring members are stored together. */
static inline __attribute__((always_inline)) void store_plain(struct pmutrace_record *record,
							      const struct pt_shape *shape,
							      const uint8_t *at, size_t fields,
							      uint64_t place)
{
	record->time = pt_load64(at + fields + 16, false);
	memcpy(MEMBER(record, type), &shape->kind, sizeof(shape->kind));
	record->flags = pt_mode_flags(pt_load16(at + 4, false));
	memcpy(MEMBER(record, buffer), &place, 8);
	memcpy(MEMBER(record, pid), at + fields + 8, 8);
	record->data = record->detail = NULL;
	record->period = shape->period;
	record->ip = pt_load64(at + fields, false);
	record->data_size = record->reserved = 0;
	if (shape->period_at | shape->cpu_at) {
		if (shape->period_at)
			record->period = pt_load64(at + shape->period_at, false);
		if (shape->cpu_at)
			record->cpu = (int32_t)pt_load32(at + shape->cpu_at, false);
	}
}

/*
 * The common case: samples of a known shape, from one ring, while they are not after the limit.
 * Stops at anything else, which includes a record that is late or wraps. several is a constant.
 */
static inline __attribute__((always_inline)) void take_plain(struct pmutrace_sampler *sampler,
							     struct pt_ring *ring, uint64_t limit,
							     bool several, struct batch *batch)
{
	size_t start = ring->tail & (sampler->window - 1), fields = first_field(several);
	const uint8_t *at = ring->data + start;
	const uint8_t *end = at + unbroken(sampler, ring);
	struct pmutrace_record *first = batch->records + batch->count, *record = first;
	const struct pmutrace_record *full = batch->records + batch->capacity;
	const struct pt_shape *shapes = sampler->shapes, only = *shapes;
	uint64_t latest = sampler->time;
	uint64_t place = place_word(ring);

	/* With one shape, the place of each record and the number that fit are known beforehand. */
	if (!several)
		full = first +
		       PT_MIN((uint32_t)(end - at) / PT_MAX(only.size, 1U), (size_t)(full - first));
	for (; record < full && (!several || end - at >= 16); record++) {
		uint64_t id = several ? pt_load64(at + 8, false) : 0;
		const struct pt_shape *shape = several ? &shapes[id % PT_SHAPES] : &only;
		ptrdiff_t size = several ? pt_load16(at + 6, false) : only.size;

		if (!has_shape(at, shape) || (several && (id != shape->id || size > end - at)) ||
		    !size)
			break;

		uint64_t time = pt_load64(at + fields + 16, false);

		if (time > limit || time < latest)
			break;
		latest = time;
		store_plain(record, shape, at, fields, place);
		at += size;
	}
	ring->tail += at - (ring->data + start);
	sampler->time = latest;
	sampler->samples += record - first;
	batch->count += record - first;
}

/*
 * As take_plain() for one event, from two rings, of which a goes first at equal times. Which of
 * them is next cannot be predicted, so it is chosen with a mask and not with a branch.
 */
static __attribute__((noinline)) void take_pair(struct pmutrace_sampler *sampler, struct pt_ring *a,
						struct pt_ring *b, uint64_t limit,
						struct batch *batch)
{
	const struct pt_shape shape = *sampler->shapes;
	const uint8_t *start_a = a->data + (a->tail & (sampler->window - 1)), *at_a = start_a;
	const uint8_t *start_b = b->data + (b->tail & (sampler->window - 1)), *at_b = start_b;
	struct pmutrace_record *first = batch->records + batch->count, *record = first;
	size_t fields = first_field(false), size = shape.size, time_at = fields + 16;
	size_t in_both = PT_MIN(unbroken(sampler, a), unbroken(sampler, b)) / size;
	uint64_t latest = sampler->time, places[] = { place_word(b), place_word(a) };

	/* The times are loaded a record ahead, so that the next choice need not wait for them. */
	if (in_both < 2)
		return;

	const struct pmutrace_record *full =
		first + PT_MIN(in_both - 1, batch->capacity - batch->count);
	uint64_t time_a = pt_load64(at_a + time_at, false),
		 time_b = pt_load64(at_b + time_at, false);

	for (; record < full && has_shape(at_a, &shape) && has_shape(at_b, &shape); record++) {
		uint64_t from_a = time_a <= time_b, mask = -from_a, time = PT_MIN(time_a, time_b);
		const uint8_t *heads[] = { at_b, at_a };

		if (time > limit || time < latest)
			break;
		latest = time;
		time_a ^= (time_a ^ pt_load64(at_a + size + time_at, false)) & mask;
		time_b ^= (time_b ^ pt_load64(at_b + size + time_at, false)) & ~mask;
		store_plain(record, &shape, heads[from_a], fields, places[from_a]);
		at_a += size & mask;
		at_b += size & ~mask;
	}
	a->tail += at_a - start_a;
	b->tail += at_b - start_b;
	sampler->time = latest;
	sampler->samples += record - first;
	batch->count += record - first;
}

/* A guess, which is right if the ring's next records are all samples. */
static bool starts_long_run(const struct pmutrace_sampler *sampler, const struct pt_ring *ring,
			    uint64_t limit)
{
	size_t size = sampler->shapes->size, last = (LONG_RUN - 1) * size;
	const uint8_t *at = ring->data + (ring->tail & (sampler->window - 1));

	return unbroken(sampler, ring) >= last + size &&
	       pt_load64(at + last + first_field(false) + 16, false) <= limit;
}

/* False if it took nothing. */
static bool merge_pair(struct pmutrace_sampler *sampler, uint64_t until, struct batch *batch)
{
	pt_merge *heads = &sampler->heads;
	struct pt_merge_head pair[] = { heads->items[0], heads->items[1] };
	size_t before = batch->count, first = pair[1].rank < pair[0].rank;

	if (starts_long_run(sampler, pair[0].source, pair[1].time))
		return false;
	take_pair(sampler, pair[first].source, pair[!first].source, until, batch);
	if (batch->count == before)
		return false;
	heads->count = 0;
	for (size_t i = 0; i < PT_COUNT(pair); i++) {
		struct pt_ring *ring = pair[i].source;

		if (ring->tail == ring->head)
			continue;
		pair[i].time = next_time(sampler, ring);
		pt_merge_push(heads, pair[i]);
	}
	return true;
}

/* Apply the ring's notes to a sample of the event with that index. Gives 1 if it is to be kept. */
static int apply_notes(struct pmutrace_sampler *sampler, const struct pt_ring *ring, uint32_t event,
		       const struct pmutrace_record *record, struct pmutrace_error **err)
{
	const struct pmutrace_record_sample *detail = record->detail;

	if (pt_gate_judges_by_note(sampler->gate, event) &&
	    !pt_notes_pass(&ring->notes, event, record->tid)) {
		sampler->filtered_here++;
		return 0;
	}
	if (!sampler->live_stacks || !detail || detail->user_stack)
		return 1;
	sampler->stacks = sampler->stacks ?: malloc(BATCH_STACKS + PT_NOTED_ROOM);
	if (!sampler->stacks)
		return pt_no_memory(err);
	sampler->stacks_used += pt_notes_give_stack(&ring->notes, &sampler->exits, record,
						    sampler->stacks + sampler->stacks_used);
	return 1;
}

/* Keep up with what a record that is no sample says. Gives 1 if it is to be delivered. */
static int follow(struct pmutrace_sampler *sampler, const struct pt_ring *ring,
		  struct pmutrace_record *record, struct pmutrace_error **err)
{
	if (record->type == PMUTRACE_RECORD_LOST) {
		struct pt_coming_loss loss = { sampler->time, record->time, 0, ring->cpu };

		PT_TRY(pt_reader_announce_loss(&sampler->reader, loss, err));
		*record = pt_perf_loss(sampler->time, record->period);
		record->cpu = ring->cpu;
		pt_ledger_lose_track(&sampler->ledger);
		return 1;
	}
	/* The kernel names whichever task has the CPU, which may be none of the target's. */
	if (record->type == PMUTRACE_RECORD_THROTTLE || record->type == PMUTRACE_RECORD_UNTHROTTLE)
		record->pid = record->tid = -1;
	PT_TRY(pt_follow_names(&sampler->reader, record, err));
	pt_ledger_observe(&sampler->ledger, record);
	if (sampler->timer == PT_NONE || (record->type != PMUTRACE_RECORD_SWITCH_IN &&
					  record->type != PMUTRACE_RECORD_SWITCH_OUT))
		return 1;
	pt_run_count_switch(sampler);
	return 0;
}

/* Decode a record that is no note. */
static int take_decoded(struct pmutrace_sampler *sampler, struct pt_ring *ring,
			const uint8_t *bytes, size_t size, struct batch *batch,
			struct pmutrace_error **err)
{
	struct pmutrace_record *record = batch->records + batch->count;
	bool sample = pt_load32(bytes, false) == PERF_RECORD_SAMPLE;

	sampler->decoder.cpu = ring->cpu;
	if (sample)
		learn_shape(sampler, bytes, size);

	int made = pt_decode(&sampler->decoder, bytes, size, record, batch->capacity - batch->count,
			     err);
	int keep = made;

	if (made > 0 && !sample)
		keep = follow(sampler, ring, record, err);
	else if (made > 0 && sampler->notes != PT_NONE)
		keep = apply_notes(sampler, ring, event_of(sampler, bytes, size), record, err);
	PT_TRY(keep);
	/* After a loss, a noted stack may be that of a sample that never came. */
	if (sample ? !sampler->decoder.resume : pt_load32(bytes, false) == PERF_RECORD_LOST)
		ring->notes.stack.bytes.count = 0;
	for (int i = 0; keep && i < made; i++, record++) {
		/* An implied leader is read with its group, but is no event of the caller's. */
		if (sample && record->event == PT_NONE)
			continue;
		sampler->samples += sample;
		sampler->late += record->time < sampler->time;
		sampler->time = PT_MAX(sampler->time, record->time);
		batch->records[batch->count++] = *record;
	}
	return 0;
}

static int take_any(struct pmutrace_sampler *sampler, struct pt_ring *ring, struct batch *batch,
		    struct pmutrace_error **err)
{
	struct pt_decoder *decoder = &sampler->decoder;
	size_t size;
	const uint8_t *bytes = peek(sampler, ring, &size);

	if (!bytes)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "a ring has a record of %zu bytes", size);
	batch->closed = batch->count && pt_begins_batch(decoder, bytes);
	if (batch->closed)
		return 0;
	if (is_note(sampler, bytes, size))
		PT_TRY(pt_notes_add(&ring->notes, &sampler->exits, bytes, size,
				    sampler->attach.events.count, err));
	else
		PT_TRY(take_decoded(sampler, ring, bytes, size, batch, err));
	if (!decoder->resume)
		ring->tail += size;
	batch->closed = pt_decoder_full(decoder) || sampler->stacks_used > BATCH_STACKS;
	return 0;
}

/* Merge the rings, up to that time. */
static int take_rings(struct pmutrace_sampler *sampler, uint64_t until, struct batch *batch,
		      struct pmutrace_error **err)
{
	pt_merge *heads = &sampler->heads;

	while (heads->count && heads->items->time <= until && batch->count < batch->capacity &&
	       !batch->closed) {
		if (heads->count == 2 && sampler->attach.events.count == 1 &&
		    sampler->shapes->size && merge_pair(sampler, until, batch))
			continue;

		struct pt_merge_head head = *heads->items;
		struct pt_ring *ring = head.source;
		uint64_t limit = until, tail = ring->tail;

		for (size_t i = 1; i < 3 && i < heads->count; i++)
			limit = PT_MIN(limit, heads->items[i].time);
		if (sampler->attach.events.count > 1)
			take_plain(sampler, ring, limit, true, batch);
		else
			take_plain(sampler, ring, limit, false, batch);
		if (ring->tail == tail)
			PT_TRY(take_any(sampler, ring, batch, err));
		if (ring->tail == ring->head) {
			pt_merge_pop(heads);
		} else {
			head.time = next_time(sampler, ring);
			pt_merge_replace(heads, head);
		}
	}
	return 0;
}

static void release_rings(const struct pmutrace_sampler *sampler)
{
	if (sampler->drain.started)
		return;
	pt_vec_for_each (ring, &sampler->rings) {
		if (ring->page->data_tail == ring->tail)
			continue;
		if (sampler->reader.announces_gaps && pt_ring_is_full(sampler, ring))
			ring->full_ns = pt_sampler_now(sampler);
		__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
	}
}

/* Where the batch has the last record of a ring that was full, announce the loss that follows. */
static int announce_overflows(struct pmutrace_sampler *sampler, const struct batch *batch,
			      struct pmutrace_error **err)
{
	pt_vec_for_each (ring, &sampler->rings) {
		if (!ring->full_ns ||
		    ring->tail != (sampler->drain.started ? ring->head :
							    __atomic_load_n(&ring->page->data_head,
									    __ATOMIC_ACQUIRE)))
			continue;

		struct pt_coming_loss loss = { sampler->time, ring->full_ns, 0, ring->cpu };

		for (size_t i = batch->count; i--;) {
			loss.from = batch->records[i].time;
			if (batch->records[i].cpu == ring->cpu)
				break;
		}
		ring->full_ns = 0;
		if (loss.from < loss.until)
			PT_TRY(pt_reader_announce_loss(&sampler->reader, loss, err));
	}
	return 0;
}

/* The kernel goes on giving a clock's samples the period that it was opened with. */
static void change_period(struct pmutrace_sampler *sampler, const struct pmutrace_record *mark)
{
	pt_vec_for_each (layout, &sampler->decoder.layouts) {
		if (layout->event != mark->event)
			continue;
		layout->period = mark->period;
		layout->sample.period = 0;
	}
	memset(sampler->shapes, 0, sizeof(sampler->shapes));
}

static int take_pending(struct pmutrace_sampler *sampler, struct batch *batch,
			struct pmutrace_error **err)
{
	struct pt_pending *pending = &sampler->pending;
	uint64_t time = pending->records.items[pending->next].time;

	for (; pending->next < pending->records.count && batch->count < batch->capacity;
	     pending->next++) {
		struct pmutrace_record record = pending->records.items[pending->next];

		if (record.time > PT_MAX(time, sampler->time))
			break;
		if (record.type == PT_RECORD_NEW_PERIOD) {
			change_period(sampler, &record);
			continue;
		}
		PT_TRY(pt_follow_names(&sampler->reader, &record, err));
		record.time = sampler->time = PT_MAX(sampler->time, time);
		sampler->samples += record.type == PMUTRACE_RECORD_SAMPLE;
		batch->records[batch->count++] = record;
	}
	return 0;
}

static bool has_pending(const struct pmutrace_sampler *sampler)
{
	return sampler->pending.next < sampler->pending.records.count;
}

static bool due(const struct pmutrace_sampler *sampler, uint64_t until)
{
	return sampler->heads.count && sampler->heads.items->time <= until;
}

/* Fill an empty batch with what is ready, if anything. */
static int fill(struct pmutrace_sampler *sampler, bool ended, struct batch *batch,
		struct pmutrace_error **err)
{
	struct pt_pending *pending = &sampler->pending;
	int rc = 0;

	if (!has_pending(sampler) && pending->next)
		pt_pending_free(pending);
	if (sampler->ledger.kept && !has_pending(sampler))
		PT_TRY(pt_run_keep_ledger(sampler, ended, err));

	bool waits = has_pending(sampler);

	/* What is in the rings from before the next record of our own making comes first. */
	for (int looks = 0; looks < 2 && !batch->count && !rc; looks++) {
		if (looks)
			PT_TRY(look(sampler, ended, err));

		uint64_t until = waits ? pending->records.items[pending->next].time : UINT64_MAX;

		until = waits && looks ? until : PT_MIN(until, sampler->horizon);
		while (due(sampler, until) && !batch->count && !rc) {
			batch->closed = false;
			sampler->stacks_used = 0;
			rc = pt_decoder_begin(&sampler->decoder, err) ?:
				     take_rings(sampler, until, batch, err);
		}
		release_rings(sampler);
		if (!rc && sampler->reader.announces_gaps)
			rc = announce_overflows(sampler, batch, err);
	}
	return rc || batch->count || !waits ? rc : take_pending(sampler, batch, err);
}

/* The kernel tells of a loss only with the next record that fits, so the last may be untold. */
static int finish(struct pmutrace_sampler *sampler, struct batch *batch,
		  struct pmutrace_error **err)
{
	if (sampler->reader.at_end)
		return 0;
	PT_TRY(pt_sampler_update_totals(&sampler->reader, err));
	batch->count = pt_decode_untold_loss(&sampler->decoder, sampler->time, batch->records);
	sampler->reader.at_end = !batch->count;
	return 0;
}

static int fill_or_wait(struct pmutrace_sampler *sampler, struct batch *batch, int32_t timeout_ms,
			struct pmutrace_error **err)
{
	uint64_t deadline = 0;

	for (bool last = false;;) {
		bool ended = !__atomic_load_n(&sampler->live, __ATOMIC_ACQUIRE) ||
			     __atomic_load_n(&sampler->stopped, __ATOMIC_ACQUIRE);

		PT_TRY(fill(sampler, ended, batch, err));
		if (batch->count)
			return 0;
		if (ended && sampler->in_run && !has_pending(sampler))
			PT_TRY(pt_run_end(sampler, err));
		/* A record of our own may give the caller nothing, and still have held others up.
		 */
		if (sampler->pending.records.count)
			continue;
		if (ended)
			return finish(sampler, batch, err);
		if (last)
			return 0;

		uint64_t now = pt_monotonic_ns();
		uint64_t wait_ms = sampler->heads.count ? BUSY_LOOK_MS : IDLE_LOOK_MS;

		if (!deadline)
			deadline = timeout_ms < 0 ? UINT64_MAX / 2 : now + timeout_ms * 1000000ULL;
		wait_ms = PT_MIN(wait_ms, (deadline - PT_MIN(deadline, now) + 999999) / 1000000);

		int interrupted =
			pt_sampler_await(sampler, sampler->reader.poll_fd, (int)wait_ms, err);

		PT_TRY(interrupted);
		last = interrupted || pt_monotonic_ns() >= deadline;
	}
}

int pt_sampler_read(struct pmutrace_reader *reader, struct pmutrace_record *records,
		    size_t capacity, int32_t timeout_ms, size_t *count, struct pmutrace_error **err)
{
	struct pmutrace_sampler *sampler = pt_container_of(reader, struct pmutrace_sampler, reader);
	struct batch batch = { .records = records, .capacity = capacity };
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;

	PT_TRY(pt_sampler_check_owner(sampler, err));
	/* The record at fault stays in its ring, for the next call to meet. */
	if (fill_or_wait(sampler, &batch, timeout_ms, &fault) && !batch.count)
		return pt_error_move(err, &fault);
	*count = batch.count;
	return 0;
}
