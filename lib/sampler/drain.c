// SPDX-License-Identifier: MIT
/*
 * The thread that does nothing but empty the rings, so that they never wait for a reader that is
 * busy opening files or unwinding. It moves their records into memory that can grow.
 */
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "sampler/sampler.h"

/* With this many bytes waiting for the reader, the rings are left to fill. */
#define MOST_DRAINED ((size_t)256 << 20)
/* A buffer that a burst has made larger than this is freed once it is empty. */
#define KEPT_CAPACITY ((size_t)256 << 10)
#define SHORTEST_SLICE_NS 100000

/* Where a sample gives the room for its copy of the stack; 0 if it has none, or that is hard to
 * find. */
static size_t find_stack(const struct pt_layout *layout, const uint8_t *sample, size_t size)
{
	uint64_t type = layout ? layout->attr.sample_type : 0;
	struct pt_cursor in = pt_cursor(sample, size, false);

	if (!(type & PERF_SAMPLE_STACK_USER) ||
	    type & (PERF_SAMPLE_READ | PERF_SAMPLE_BRANCH_STACK))
		return 0;
	pt_cursor_bytes(&in, layout->sample.size);
	if (type & PERF_SAMPLE_CALLCHAIN)
		pt_cursor_array(&in, pt_cursor_u64(&in), 8);
	if (type & PERF_SAMPLE_RAW)
		pt_cursor_bytes(&in, pt_cursor_u32(&in));
	if (type & PERF_SAMPLE_REGS_USER && pt_cursor_u64(&in))
		pt_cursor_array(&in, __builtin_popcountll(layout->attr.sample_regs_user), 8);
	return pt_cursor_left(&in) >= 16 ? in.at : 0;
}

/*
 * The kernel gives a stack all the room that was asked for, and then says how much it filled. Copy
 * the record without the rest, and return its new size. It may be copied onto itself.
 */
static size_t copy_trimmed(const struct pt_decoder *decoder, uint8_t *to, const uint8_t *record,
			   size_t size)
{
	size_t at = pt_load32(record, false) == PERF_RECORD_SAMPLE ?
			    find_stack(pt_layout_of(decoder, record, size, true), record, size) :
			    0;
	uint64_t room = at ? pt_load64(record + at, false) : 0, kept = room;

	if (room && room <= size - at - 16)
		kept = PT_ROUND_UP(pt_load64(record + at + 8 + room, false) ?: 1, 8);
	if (kept >= room) {
		memmove(to, record, size);
		return size;
	}
	memmove(to, record, at + 8 + kept);
	memmove(to + at + 8 + kept, record + at + 8 + room, size - (at + 8 + room));
	pt_store64(to + at, kept, false);
	pt_store16(to + 6, size - room + kept, false);
	return size - room + kept;
}

/* What does not fit, or makes no sense, stays in the ring. */
static void drain_ring(struct pmutrace_sampler *sampler, struct pt_ring *ring)
{
	const uint8_t *data = (const uint8_t *)ring->page + sampler->page_size;
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	pt_bytes *drained = &ring->drained;

	if (pt_ring_is_full(sampler, ring))
		ring->drained_full_ns = pt_sampler_now(sampler);
	for (uint64_t tail = ring->page->data_tail; tail != head;) {
		size_t at = tail & (sampler->ring_size - 1), room = sampler->ring_size - at;
		size_t size = pt_load16(data + at + 6, false);

		if (!size || size % 8 || size > head - tail || !pt_vec_reserve(drained, size))
			return;

		uint8_t *to = drained->items + drained->count;

		if (size > room) {
			memcpy(to, data + at, room);
			memcpy(to + room, data, size - room);
		}
		tail += size;
		size = copy_trimmed(&sampler->decoder, to, size > room ? to : data + at, size);
		drained->count += size;
		sampler->drain.bytes += size;
		__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
	}
}

/*
 * Among many busy threads, this one must not wait for a turn of each. From Linux 6.12 anyone may
 * ask for a short slice, which brings that turn forward; a priority needs privilege.
 */
static void ask_to_run_soon(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = { sizeof(attr), SCHED_OTHER, .runtime = SHORTEST_SLICE_NS };

	if (sched_getscheduler(0) != SCHED_OTHER)
		return;
	setpriority(PRIO_PROCESS, gettid(), -20);
	attr.nice = getpriority(PRIO_PROCESS, gettid());
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void *run(void *data)
{
	struct pmutrace_sampler *sampler = data;
	struct pt_drain *drain = &sampler->drain;

	ask_to_run_soon();
	/* The opener holds the lock until every descriptor is in place. */
	pthread_mutex_lock(&sampler->lock);
	pthread_mutex_unlock(&sampler->lock);
	while (pt_sampler_await(sampler, sampler->rings_fd, -1, NULL) >= 0) {
		PT_LOCK(&sampler->lock);

		if (drain->quits)
			return NULL;
		pt_vec_for_each (ring, &sampler->rings)
			if (drain->bytes < MOST_DRAINED)
				drain_ring(sampler, ring);
		if (drain->bytes >= (sampler->prompt ? 1 : sampler->ring_size / 4))
			eventfd_write(drain->ready_fd, 1);
	}
	/* The reader goes on emptying the rings itself, but would never hear of the end. */
	__atomic_store_n(&drain->failed, true, __ATOMIC_RELEASE);
	return NULL;
}

int pt_drain_start(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	struct pt_drain *drain = &sampler->drain;
	sigset_t all, before;

	PT_TRY(pt_sampler_watch_flag(sampler->reader.poll_fd, &drain->ready_fd, err));
	sampler->rings_fd = epoll_create1(EPOLL_CLOEXEC);
	PT_TRY(pt_sampler_watch_flag(sampler->rings_fd, &drain->quit_fd, err));
	/* The host's signals are for its own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int errnum = pthread_create(&drain->thread, NULL, run, sampler);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	drain->started = !errnum;
	/* The thread does not name itself, since a target's threads are listed next. */
	if (drain->started)
		pthread_setname_np(drain->thread, PT_DRAIN_THREAD_NAME);
	return errnum ? pt_fail_errno(err, errnum,
				      "cannot start the thread that empties the rings") :
			0;
}

static void swap(pt_bytes *a, pt_bytes *b)
{
	pt_bytes was = *a;

	*a = *b;
	*b = was;
}

static void take_drained(struct pmutrace_sampler *sampler)
{
	eventfd_t count;

	PT_LOCK(&sampler->lock);

	eventfd_read(sampler->drain.ready_fd, &count);
	sampler->drain.bytes = 0;
	pt_vec_for_each (ring, &sampler->rings) {
		drain_ring(sampler, ring);
		ring->full_ns = PT_MAX(ring->full_ns, ring->drained_full_ns);
		ring->drained_full_ns = 0;
		/* It is in use only if memory ran out the last time. */
		if (!ring->spare.count)
			swap(&ring->drained, &ring->spare);
	}
	sampler->drain.bytes = 0;
}

/* Put what is new after what is still unread. False if memory ran out. */
static bool extend(struct pt_ring *ring)
{
	size_t unread = ring->head - ring->tail;
	pt_bytes *taken = &ring->taken, *spare = &ring->spare;

	if (unread)
		memmove(taken->items, taken->items + ring->tail, unread);
	taken->count = unread;

	bool fits = !unread || pt_vec_reserve(taken, spare->count);

	if (!unread) {
		swap(taken, spare);
	} else if (fits && spare->count) {
		memcpy(taken->items + unread, spare->items, spare->count);
		taken->count += spare->count;
		spare->count = 0;
	}
	if (fits && spare->capacity > KEPT_CAPACITY)
		pt_vec_free(spare);
	ring->data = taken->items;
	ring->tail = 0;
	ring->head = taken->count;
	return fits;
}

int pt_drain_collect(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	if (__atomic_load_n(&sampler->drain.failed, __ATOMIC_ACQUIRE))
		PT_TRY(pt_sampler_await(sampler, sampler->rings_fd, 0, err));
	take_drained(sampler);
	pt_vec_for_each (ring, &sampler->rings)
		if (!extend(ring))
			return pt_no_memory(err);
	return 0;
}

static void ask_to_quit(struct pmutrace_sampler *sampler)
{
	PT_LOCK(&sampler->lock);

	sampler->drain.quits = true;
	eventfd_write(sampler->drain.quit_fd, 1);
}

void pt_drain_done(struct pmutrace_sampler *sampler)
{
	struct pt_drain *drain = &sampler->drain;
	bool forked = sampler->owner != getpid();

	if (drain->started && !forked) {
		ask_to_quit(sampler);
		pthread_join(drain->thread, NULL);
	}
	pt_vec_for_each (ring, &sampler->rings) {
		/* The parent's thread may have been moving it at the moment of the fork. */
		if (!forked)
			pt_vec_free(&ring->drained);
		pt_vec_free(&ring->spare);
		pt_vec_free(&ring->taken);
	}
	if (sampler->rings_fd != sampler->reader.poll_fd)
		pt_close_at(&sampler->rings_fd);
	pt_close_at(&drain->ready_fd);
	pt_close_at(&drain->quit_fd);
}
