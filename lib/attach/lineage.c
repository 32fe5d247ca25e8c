// SPDX-License-Identifier: MIT
#include "attach/lineage.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "sys/diagnose.h"

/* The bytes of one ring, and of all together. A context switch takes about a hundred. */
#define MOST_RING ((size_t)2 << 20)
#define MOST_RINGS ((size_t)32 << 20)

/* A record of a context switch, with the fields that tags ask for. */
enum {
	TID_AT = 12,
	ID_AT = 16,
	RECORD_SIZE = 24
};

static const struct pt_attr dummy = {
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_DUMMY,
	.exclude_kernel = 1,
	.exclude_hv = 1,
	.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_ID,
	.sample_id_all = 1,
};

static size_t page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

/* The ring belongs to an event on the calling thread, which no opening takes with it. */
static int add_ring(struct pt_lineage *lineage, int cpu, size_t *size)
{
	struct pt_lineage_ring *ring = pt_vec_add(&lineage->rings);

	if (!ring)
		return -ENOMEM;
	ring->cpu = cpu;
	PT_TRY(ring->fd = pt_perf_open(lineage->ctx, &dummy, &(struct pt_place){ .cpu = cpu }, -1));
	for (;; *size /= 2) {
		void *page = NULL;
		int rc =
			pt_kernel(lineage->ctx)
				->map(ring->fd, page_size() + *size, PROT_READ | PROT_WRITE, &page);

		ring->page = page;
		ring->size = *size;
		if (rc != -EPERM || *size <= page_size())
			return rc;
	}
}

int pt_lineage_open(struct pt_lineage *lineage, const struct pmutrace_context *ctx)
{
	struct pt_cpuset online;
	size_t size = MOST_RING;

	lineage->ctx = ctx;
	if (pt_cpuset_read(ctx, "online", &online, NULL))
		return -ENODEV;

	size_t cpus = pt_cpuset_count(&online), allowed = pt_ring_pages_allowed(ctx, cpus);

	while (size > page_size() && (size * cpus > MOST_RINGS || size / page_size() > allowed))
		size /= 2;
	pt_cpuset_for_each (cpu, &online)
		PT_TRY(add_ring(lineage, cpu, &size));
	return 0;
}

/* An inherited event can write only to the ring of one CPU, so a tag is an event on each. */
int pt_lineage_tag(struct pt_lineage *lineage, int32_t tid, uint32_t opening, bool closing)
{
	const struct pt_kernel *kernel = pt_kernel(lineage->ctx);
	struct pt_attr attr = dummy;

	attr.inherit = attr.context_switch = 1;
	if (!pt_vec_reserve(&lineage->tags, lineage->rings.count))
		return -ENOMEM;
	pt_vec_for_each (ring, &lineage->rings) {
		int fd =
			pt_perf_open(lineage->ctx, &attr, &(struct pt_place){ tid, ring->cpu }, -1);
		uint64_t id = 0;

		PT_TRY(fd);
		lineage->tags.items[lineage->tags.count++] = (struct pt_lineage_tag){ fd, opening };
		PT_TRY(kernel->ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd));
		PT_TRY(kernel->ioctl(fd, PERF_EVENT_IOC_ID, (uintptr_t)&id));
		if (!pt_map_set(&lineage->tag_ids, id, 2 * opening + closing))
			return -ENOMEM;
	}
	return 0;
}

static int sight(struct pt_lineage *lineage, int32_t tid, uint64_t id)
{
	uint32_t tag = pt_map_get(&lineage->tag_ids, id);
	uint64_t key = (uint64_t)tid << 32 | tag / 2;
	uint32_t index = pt_map_get(&lineage->sighted, key);

	if (tag == PT_NONE)
		return 0;
	if (index == PT_NONE) {
		index = lineage->sightings.count;
		if (!pt_vec_push(&lineage->sightings, (struct pt_sighting){ tid, tag / 2 }) ||
		    !pt_map_set(&lineage->sighted, key, index))
			return -ENOMEM;
	}
	lineage->sightings.items[index].whole |= tag % 2;
	return 0;
}

static int collect_ring(struct pt_lineage *lineage, const struct pt_lineage_ring *ring)
{
	const uint8_t *data = (const uint8_t *)ring->page + page_size();
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t start = ring->page->data_tail, mask = ring->size - 1;

	/* Records are made of 8-byte words, so no field is split by the end of the ring. */
	for (uint64_t at = start, size; at < head; at += size) {
		size = PT_MAX(pt_load16(data + (at & mask) + 6, false), 8);
		if (pt_load32(data + (at & mask), false) == PERF_RECORD_SWITCH)
			PT_TRY(sight(lineage,
				     (int32_t)pt_load32(data + ((at + TID_AT) & mask), false),
				     pt_load64(data + ((at + ID_AT) & mask), false)));
	}
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_SEQ_CST);
	/* The kernel reports a loss only later, but it loses nothing while there is room. */
	head = __atomic_load_n(&ring->page->data_head, __ATOMIC_SEQ_CST);
	lineage->lost |= head - start > ring->size - 4 * RECORD_SIZE;
	return 0;
}

int pt_lineage_collect(struct pt_lineage *lineage)
{
	pt_vec_for_each (ring, &lineage->rings)
		PT_TRY(collect_ring(lineage, ring));
	return 0;
}

void pt_lineage_untag(struct pt_lineage *lineage, uint32_t opening)
{
	struct pt_lineage_tag *tags = lineage->tags.items;

	for (size_t end = pt_vec_after(&lineage->tags, opening, opening);
	     end && tags[end - 1].opening == opening; end--)
		if (tags[end - 1].fd >= 0)
			pt_kernel(lineage->ctx)->close(pt_take_fd(&tags[end - 1].fd));
}

void pt_lineage_done(struct pt_lineage *lineage)
{
	pt_vec_for_each (tag, &lineage->tags)
		if (tag->fd >= 0)
			pt_kernel(lineage->ctx)->close(tag->fd);
	pt_vec_for_each (ring, &lineage->rings) {
		if (ring->page)
			pt_kernel(lineage->ctx)->unmap(ring->page, page_size() + ring->size);
		if (ring->fd >= 0)
			pt_kernel(lineage->ctx)->close(ring->fd);
	}
	pt_vec_free(&lineage->rings);
	pt_vec_free(&lineage->tags);
	pt_vec_free(&lineage->sightings);
	pt_map_free(&lineage->tag_ids);
	pt_map_free(&lineage->sighted);
	*lineage = (struct pt_lineage){ 0 };
}
