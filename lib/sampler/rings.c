// SPDX-License-Identifier: MIT
/* Giving a sampler's open events their rings: one for each CPU, or for each thread. */
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "sampler/sampler.h"
#include "sys/diagnose.h"

#define DEFAULT_RING ((size_t)512 << 10)
#define DEFAULT_STACK_RING ((size_t)4 << 20)
/* For stacks of up to 1 MiB, or a stack at each of many hits: the most in one ring, and in all. */
#define LARGE_STACK_RING ((size_t)8 << 20)
#define HIT_STACK_RING ((size_t)32 << 20)
#define ALL_LARGE_RINGS ((size_t)256 << 20)

void pt_sampler_unmap(struct pmutrace_sampler *sampler)
{
	const struct pt_kernel *kernel = pt_kernel(sampler->reader.ctx);

	pt_vec_for_each (ring, &sampler->rings) {
		/* In a forked child, something else may have been mapped at a ring's address. */
		if (sampler->owner == getpid())
			kernel->unmap(ring->page, sampler->page_size + sampler->ring_size);
		if (ring->owns_fd)
			kernel->close(ring->fd);
		pt_notes_free(&ring->notes);
	}
	sampler->rings.count = sampler->live = 0;
	pt_map_free(&sampler->ring_index);
	pt_map_free(&sampler->polled);
}

static uint64_t ring_key(const struct pt_place *place)
{
	return place->cpu < 0 ? place->pid : place->cpu;
}

static int add_ring(struct pmutrace_sampler *sampler, const struct pt_attach_group *group,
		    struct pmutrace_error **err)
{
	const struct pt_attach *attach = &sampler->attach;
	size_t wanted = attach->cpus ? pt_cpuset_count(attach->cpus) : attach->subjects.count;
	int fd = pt_attach_leader_fd(attach, group);
	void *page = NULL;

	if (!pt_vec_reserve(&sampler->rings, 1) ||
	    !pt_map_set(&sampler->ring_index, ring_key(&group->place), PT_NONE))
		return pt_no_memory(err);

	int rc = attach->kernel->map(fd, sampler->page_size + sampler->ring_size,
				     PROT_READ | PROT_WRITE, &page);

	if (rc)
		return pt_diagnose_map(attach->ctx, &pt_attach_member(attach, group, 0)->attr,
				       &group->place, sampler->ring_size / sampler->page_size,
				       wanted, -rc, err);
	pt_map_probe(&sampler->ring_index, ring_key(&group->place))->value = sampler->rings.count;
	sampler->rings.items[sampler->rings.count++] = (struct pt_ring){
		.page = page,
		.data = (const uint8_t *)page + sampler->page_size,
		.fd = fd,
		.cpu = group->place.cpu,
	};
	return 0;
}

/* One descriptor for each task and CPU is polled: it hangs up once the task and its heirs are gone.
 */
static int poll_group(struct pmutrace_sampler *sampler, const struct pt_attach_group *group,
		      struct pmutrace_error **err)
{
	uint64_t key = (uint64_t)group->place.pid << 32 | (uint32_t)group->place.cpu;
	struct epoll_event watch = { .events = EPOLLIN,
				     .data.fd = pt_attach_leader_fd(&sampler->attach, group) };

	if (pt_map_get(&sampler->polled, key) != PT_NONE ||
	    pt_attach_member(&sampler->attach, group, 0)->whole_cpus)
		return 0;
	if (!pt_map_set(&sampler->polled, key, PT_NONE))
		return pt_no_memory(err);
	if (epoll_ctl(sampler->rings_fd, EPOLL_CTL_ADD, watch.data.fd, &watch))
		return pt_fail_errno(err, errno, "cannot watch a ring");
	pt_map_probe(&sampler->polled, key)->value = 0;
	__atomic_fetch_add(&sampler->live, 1, __ATOMIC_ACQ_REL);
	return 0;
}

static int join_ring(struct pmutrace_sampler *sampler, const struct pt_attach_group *group,
		     struct pmutrace_error **err)
{
	const struct pt_attach *attach = &sampler->attach;
	uint32_t index = pt_map_get(&sampler->ring_index, ring_key(&group->place));

	if (pt_attach_leader_fd(attach, group) < 0)
		return 0;
	if (index == PT_NONE) {
		index = sampler->rings.count;
		PT_TRY(add_ring(sampler, group, err));
	}
	for (uint32_t i = 0; i < group->count; i++) {
		int fd = attach->fds.items[group->first + i].fd,
		    owner = sampler->rings.items[index].fd;
		int rc = fd == owner ? 0 :
				       attach->kernel->ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, owner);

		if (rc)
			return pt_fail_errno(err, -rc, "cannot make the events share a ring");
	}
	return poll_group(sampler, group, err);
}

static int count_rings(const struct pmutrace_sampler *sampler, size_t *count,
		       struct pmutrace_error **err)
{
	PT_AUTOFREE pt_places threads = { 0 };
	struct pt_cpuset cpus;

	if (sampler->flags & PMUTRACE_SAMPLER_PER_THREAD) {
		PT_TRY(pt_target_threads(sampler->target, PT_NEVER, &threads, err));
		*count = threads.count;
		return 0;
	}
	if (!sampler->target->cpus)
		PT_TRY(pt_cpuset_read(sampler->reader.ctx, "online", &cpus, err));
	*count = pt_cpuset_count(sampler->target->cpus ?: &cpus);
	return 0;
}

static size_t default_size(const struct pmutrace_sampler *sampler, size_t count)
{
	size_t size = sampler->live_stacks ? LARGE_STACK_RING : DEFAULT_STACK_RING;

	if (!sampler->stack_size)
		return DEFAULT_RING;
	pt_vec_for_each (event, &sampler->attach.events)
		if (event->source && event->attr.sample_period == 1 && !event->attr.freq &&
		    sampler->flags & PMUTRACE_SAMPLER_DRAIN_THREAD)
			size = PT_MAX(size, event->attr.sample_stack_user ? HIT_STACK_RING : 0);
	while (size > DEFAULT_STACK_RING && size * count > ALL_LARGE_RINGS)
		size /= 2;
	return size;
}

/* Choose the rings' size, and the least that they may shrink to. */
static int size_rings(struct pmutrace_sampler *sampler,
		      const struct pmutrace_sampler_options *options, size_t *least,
		      struct pmutrace_error **err)
{
	size_t size = sampler->page_size, count = 0;
	uint32_t copy = 0;

	pt_vec_for_each (event, &sampler->attach.events)
		copy = PT_MAX(copy, event->attr.sample_stack_user);
	/* A ring that cannot hold one sample would lose them all. */
	for (*least = size; copy && *least <= copy + 2048;)
		*least *= 2;
	if (options->ring_size) {
		while (size < options->ring_size)
			size *= 2;
		if (size < *least)
			return pt_fail(err, PMUTRACE_E_INVALID,
				       "a ring of %zu KiB is too small for stacks of %u bytes",
				       size / 1024, copy);
		*least = sampler->ring_size = size;
		return 0;
	}
	PT_TRY(count_rings(sampler, &count, err));

	size_t allowed = pt_ring_pages_allowed(sampler->reader.ctx, count);

	size = PT_MAX(default_size(sampler, count), *least);
	while (size > *least && size / sampler->page_size > allowed)
		size /= 2;
	sampler->ring_size = size;
	return 0;
}

static int join_rings(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	pt_vec_for_each (group, &sampler->attach.groups)
		PT_TRY(join_ring(sampler, group, err));
	return 0;
}

/* A live stack may take a quarter of its ring. */
static int finish_gate(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	if (sampler->live_stacks)
		sampler->stack_size = PT_MIN(sampler->stack_size, sampler->ring_size / 4);
	pt_gate_set_stack_limit(sampler->gate, sampler->stack_size);
	/* Again, for the descendants of a tree that were forked while it was listed. */
	if (sampler->by_cpu && sampler->target->tree)
		PT_TRY(pt_family_add(&sampler->family, sampler->reader.ctx, sampler->target, err));
	return 0;
}

int pt_sampler_connect(struct pmutrace_sampler *sampler,
		       const struct pmutrace_sampler_options *options, struct pmutrace_error **err)
{
	/* The thread is woken earlier than a reader, since that costs so little. */
	size_t least, part = sampler->drain.started ? 8 : 4;

	PT_TRY(size_rings(sampler, options, &least, err));
	for (;; sampler->ring_size /= 2) {
		PT_AUTO_ERROR struct pmutrace_error *why = NULL;

		pt_vec_for_each (event, &sampler->attach.events)
			if (event->attr.watermark)
				event->attr.wakeup_watermark = sampler->ring_size / part;
		sampler->window = sampler->drain.started ? 1ULL << 62 : sampler->ring_size;
		PT_TRY(pt_attach_open(&sampler->attach, err));
		if (!join_rings(sampler, &why))
			return finish_gate(sampler, err);
		/* The user's other rings count too, and only trying tells how much they have left.
		 */
		if (sampler->ring_size <= least ||
		    (pmutrace_error_errno(why) != EPERM && pmutrace_error_errno(why) != ENOMEM))
			return pt_error_move(err, &why);
		pt_sampler_unmap(sampler);
		pt_attach_close(&sampler->attach);
	}
}

/* An event's own count of losses is the last word of what a read gives for it. */
static int add_losses(const struct pt_attach *attach, const struct pt_attach_fd *open,
		      uint64_t *words, size_t room, uint64_t *lost, struct pmutrace_error **err)
{
	uint64_t format = attach->events.items[open->event].attr.read_format;

	if (open->fd < 0 || !(format & PT_FORMAT_LOST))
		return 0;

	ssize_t size = attach->kernel->read(open->fd, words, room);

	/* A group cannot be read while a child is taking its copy of it apart. */
	if (size < 0 && size != -ECHILD)
		return pt_fail_errno(err, (int)-size, "cannot read how many samples were lost");
	for (ssize_t at = format & PERF_FORMAT_GROUP ? 3 : 1; at < size / 8; at += 3)
		*lost += words[at];
	return 0;
}

int pt_sampler_read_losses(const struct pmutrace_sampler *sampler, bool only_dead, uint64_t *lost,
			   struct pmutrace_error **err)
{
	const struct pt_attach *attach = &sampler->attach;
	size_t room = (1 + 3 * attach->events.count) * sizeof(uint64_t);
	PT_AUTOFREE uint64_t *words = malloc(room);

	if (!words)
		return pt_no_memory(err);
	pt_vec_for_each (group, &attach->groups)
		for (uint32_t i = 0; (group->dead || !only_dead) && i < group->count; i++)
			PT_TRY(add_losses(attach, &attach->fds.items[group->first + i], words, room,
					  lost, err));
	return 0;
}

/* A ring outlives the event that it was mapped through, and the CPU's next events write to it. */
static void keep_rings_of_dead(struct pmutrace_sampler *sampler)
{
	pt_vec_for_each (group, &sampler->attach.groups) {
		uint32_t index = pt_map_get(&sampler->ring_index, ring_key(&group->place));
		int *fd = &sampler->attach.fds.items[group->first].fd;

		if (group->dead && index != PT_NONE && sampler->rings.items[index].fd == *fd) {
			sampler->rings.items[index].owns_fd = true;
			*fd = -1;
		}
	}
}

int pt_sampler_follow_cpus(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	struct pt_attach *attach = &sampler->attach;
	uint64_t lost = 0;

	PT_LOCK(&sampler->lock);

	if (pt_attach_find_dead(attach)) {
		PT_TRY(pt_sampler_read_losses(sampler, true, &lost, err));
		sampler->lost_earlier += lost;
		keep_rings_of_dead(sampler);
	}
	PT_TRY(pt_attach_follow(attach, err));
	pt_vec_for_each (group, &attach->groups) {
		if (!group->renewed)
			continue;
		PT_TRY(pt_sampler_learn_ids(sampler, group, err));
		/* If there is no memory to lock for the CPU's ring, the others must still be read.
		 */
		group->renewed = join_ring(sampler, group, NULL);
	}
	return 0;
}
