// SPDX-License-Identifier: MIT
/* Opening a sampler's attrs at each place of its target, and giving them rings. */
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "sampler/sampler.h"
#include "sys/diagnose.h"

#define DEFAULT_RING ((size_t)512 << 10)
#define DEFAULT_STACK_RING ((size_t)4 << 20)
#define MOST_PLACE_TRIES 16
#define MOST_SCANS 3

/* Results besides 0 and the error codes. */
enum {
	GONE = 1, /* the place's task or CPU */
	RETRY_PLACE,
	RETRY_ALL,
};

struct connection {
	struct pmutrace_sampler *sampler;
	const struct pmutrace_context *ctx;
	pt_places places;
	size_t ring_count;
	size_t least_ring; /* the rings may shrink to this */
};

static size_t page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

static void close_from(struct pmutrace_sampler *sampler, size_t first)
{
	while (sampler->fds.count > first)
		pt_kernel(sampler->reader.ctx)->close(sampler->fds.items[--sampler->fds.count].fd);
}

void pt_sampler_disconnect(struct pmutrace_sampler *sampler)
{
	/* In a forked child, something else may have been mapped at a ring's address. */
	if (sampler->owner == getpid())
		pt_vec_for_each (ring, &sampler->rings)
			pt_kernel(sampler->reader.ctx)
				->unmap(ring->page, page_size() + sampler->ring_size);
	sampler->rings.count = sampler->live = 0;
	close_from(sampler, 0);
}

/* If it opens without what Linux 6.0 and 5.12 added, let every attr go without. */
static int open_on_old_kernel(const struct connection *c, const struct pt_sampled *sampled,
			      const struct pt_place *place)
{
	struct pt_attr attr = sampled->attr;

	attr.read_format &= ~(uint64_t)PT_FORMAT_LOST;

	int fd = pt_perf_open(c->ctx, &attr, place, -1);

	if (fd == -EINVAL && attr.build_id) {
		attr.build_id = 0;
		fd = pt_perf_open(c->ctx, &attr, place, -1);
	}
	if (fd < 0)
		return fd;
	pt_vec_for_each (each, &c->sampler->sampled) {
		each->attr.read_format &= ~(uint64_t)PT_FORMAT_LOST;
		if (each == sampled)
			each->attr.build_id = attr.build_id;
	}
	return fd;
}

static bool has_mark(const struct pt_sampled *sampled, uint32_t mark)
{
	return sampled->source && sampled->source->marks & mark;
}

/* A descriptor or -errno. The first open of an attr finds out how much the kernel can do. */
static int open_sampled(const struct connection *c, struct pt_sampled *sampled,
			const struct pt_place *place, int group)
{
	unsigned int precise = sampled->attr.precise_ip;

	for (;; sampled->attr.precise_ip--) {
		int fd = pt_perf_open(c->ctx, &sampled->attr, place, group);

		if (fd == -EINVAL && group < 0 && !sampled->opened)
			fd = open_on_old_kernel(c, sampled, place);
		if (fd >= 0 || sampled->opened || !has_mark(sampled, PT_MARK_PRECISE_MAX))
			return fd;
		if (pt_place_gone(c->ctx, place, -fd)) {
			sampled->attr.precise_ip = precise;
			return fd;
		}
		if (!sampled->attr.precise_ip)
			return fd;
	}
}

/* Make each member of a weak group its own leader. False if the group must stay whole. */
static bool split_group(struct pmutrace_sampler *sampler, uint32_t leader)
{
	struct pt_sampled *all = sampler->sampled.items;

	if (!has_mark(&all[leader], PT_MARK_WEAK_GROUP) ||
	    has_mark(&all[leader], PT_MARK_SAMPLE_READ | PT_MARK_SLOTS))
		return false;
	for (size_t i = leader; i < sampler->sampled.count && all[i].leader == leader; i++) {
		all[i].leader = i;
		all[i].attr.disabled = 1;
		all[i].attr.enable_on_exec = all[leader].attr.enable_on_exec;
	}
	return true;
}

static int refused(const struct connection *c, uint32_t index, const struct pt_place *place,
		   int group, int errnum, bool last_try, struct pmutrace_error **err)
{
	struct pmutrace_sampler *sampler = c->sampler;
	const struct pt_sampled *sampled = &sampler->sampled.items[index];
	struct pt_refusal refusal = {
		.name = sampled->name,
		.attr = &sampled->attr,
		.place = *place,
		.errnum = errnum,
		.group = group,
		.leader = &sampler->sampled.items[sampled->leader].attr,
		.members = index - sampled->leader,
		.uncore = has_mark(sampled, PT_MARK_UNCORE),
		.fds_needed = c->places.count * sampler->sampled.count,
		.fds_opened = sampler->fds.count,
	};

	if (pt_place_gone(c->ctx, place, errnum))
		return GONE;
	/*
	 * While its group is half made, a task may fork and trade the leader for a copy, or begin
	 * to exit, which /proc does not show yet. A new leader settles both.
	 */
	if (group >= 0 && (errnum == EINVAL || errnum == ENODEV) && pt_place_is_task(place) &&
	    !last_try)
		return RETRY_PLACE;
	if (group >= 0 && (errnum == EINVAL || errnum == ENOSPC) &&
	    split_group(sampler, sampled->leader))
		return RETRY_ALL;
	return pt_diagnose_open(c->ctx, &refusal, err);
}

static bool belongs(const struct pt_sampled *sampled, const struct pt_place *place)
{
	const struct pt_cpuset *cpus = sampled->source ? sampled->source->cpus : NULL;

	return !cpus || place->cpu < 0 || pt_cpuset_has(cpus, place->cpu);
}

/*
 * When arm64 checks that a group fits the hardware it leaves a disabled leader out, and so accepts
 * one that never runs. Try a copy of the group that is enabled, but only counts.
 */
static int check_fit(const struct connection *c, uint32_t leader, const struct pt_place *place,
		     bool last_try, struct pmutrace_error **err)
{
	struct pmutrace_sampler *sampler = c->sampler;
	const struct pt_sampled *all = sampler->sampled.items;
	size_t first = sampler->fds.count, count = sampler->sampled.count;
	int group = -1, rc = 0;

	if (all[leader].opened || !has_mark(&all[leader], PT_MARK_CORE) || leader + 1 == count ||
	    all[leader + 1].leader != leader)
		return 0;
	for (uint32_t i = leader; i < count && all[i].leader == leader; i++) {
		struct pt_attr attr = all[i].attr;

		attr.disabled = attr.enable_on_exec = attr.inherit = attr.precise_ip = attr.freq =
			0;
		attr.sample_period = attr.sample_type = attr.read_format = 0;

		int fd = pt_perf_open(c->ctx, &attr, place, group);

		/* The real open will meet any other refusal. */
		if (fd == -EINVAL && i > leader && (i + 1 == count || all[i + 1].leader != leader))
			rc = refused(c, i, place, group, EINVAL, last_try, err);
		if (fd < 0)
			break;
		sampler->fds.items[sampler->fds.count++] = (struct pt_sampler_fd){ fd, i };
		if (group < 0)
			group = fd;
	}
	close_from(sampler, first);
	return rc;
}

static int open_place(const struct connection *c, const struct pt_place *place, bool last_try,
		      struct pmutrace_error **err)
{
	struct pmutrace_sampler *sampler = c->sampler;
	int group = -1;

	if (!pt_vec_reserve(&sampler->fds, sampler->sampled.count))
		return pt_no_memory(err);
	for (uint32_t i = 0; i < sampler->sampled.count; i++) {
		struct pt_sampled *sampled = &sampler->sampled.items[i];

		if (sampled->leader == i)
			group = -1;
		if (!belongs(sampled, place) ||
		    !belongs(&sampler->sampled.items[sampled->leader], place))
			continue;

		int rc = group < 0 ? check_fit(c, i, place, last_try, err) : 0;

		if (rc)
			return rc;

		int fd = open_sampled(c, sampled, place, group);

		if (fd < 0)
			return refused(c, i, place, group, -fd, last_try, err);
		sampler->fds.items[sampler->fds.count++] = (struct pt_sampler_fd){ fd, i };
		sampled->opened = true;
		if (group < 0)
			group = fd;
		/* At once, because a child that is forked before this is never filtered. */
		PT_TRY(pt_gate_attach(sampler->gate, i, fd, place->cpu, err));
	}
	return 0;
}

static int add_ring(const struct connection *c, const struct pt_place *place,
		    const struct pt_sampler_fd *owner, struct pmutrace_error **err)
{
	struct pmutrace_sampler *sampler = c->sampler;
	size_t size = sampler->ring_size;
	void *page = NULL;

	if (!pt_vec_reserve(&sampler->rings, 1))
		return pt_no_memory(err);

	int rc = pt_kernel(c->ctx)->map(owner->fd, page_size() + size, PROT_READ | PROT_WRITE,
					&page);

	/* The user's other rings count too, and only trying tells how much they have left. */
	if ((rc == -EPERM || rc == -ENOMEM) && size > c->least_ring) {
		pt_sampler_disconnect(sampler);
		sampler->ring_size /= 2;
		return RETRY_ALL;
	}
	if (rc)
		return pt_diagnose_map(c->ctx, &sampler->sampled.items[owner->sampled].attr, place,
				       size / page_size(), c->ring_count, -rc, err);
	sampler->rings.items[sampler->rings.count++] = (struct pt_ring){
		.page = page,
		.data = (const uint8_t *)page + page_size(),
		.fd = owner->fd,
		.cpu = place->cpu,
	};
	return 0;
}

/* Send the descriptors from first on to the place's ring, and watch one of them. */
static int join_ring(const struct connection *c, const struct pt_place *place, size_t first,
		     struct pmutrace_error **err)
{
	struct pmutrace_sampler *sampler = c->sampler;
	const struct pt_sampler_fd *fds = sampler->fds.items;
	struct epoll_event watch = { .events = EPOLLIN, .data.fd = fds[first].fd };
	size_t rings = sampler->rings.count;
	int rc = 0;

	if (!rings || place->cpu < 0 || sampler->rings.items[rings - 1].cpu != place->cpu)
		rc = add_ring(c, place, &fds[first++], err);
	if (rc)
		return rc;
	for (size_t i = first; i < sampler->fds.count && !rc; i++)
		rc = pt_kernel(c->ctx)->ioctl(fds[i].fd, PERF_EVENT_IOC_SET_OUTPUT,
					      sampler->rings.items[sampler->rings.count - 1].fd);
	if (rc)
		return pt_fail_errno(err, -rc, "cannot make the events share a ring");
	if (epoll_ctl(sampler->reader.poll_fd, EPOLL_CTL_ADD, watch.data.fd, &watch))
		return pt_fail_errno(err, errno, "cannot watch a ring");
	sampler->live++;
	return 0;
}

static int connect_places(const struct connection *c, struct pmutrace_error **err)
{
	struct pmutrace_sampler *sampler = c->sampler;

	pt_vec_for_each (sampled, &sampler->sampled)
		sampled->attr.wakeup_watermark = sampler->ring_size / 4;
	pt_vec_for_each (place, &c->places) {
		size_t first = sampler->fds.count;
		int rc = RETRY_PLACE;

		for (int tries = 1; rc == RETRY_PLACE; tries++) {
			rc = open_place(c, place, tries == MOST_PLACE_TRIES, err);
			if (rc)
				close_from(sampler, first);
		}
		if (sampler->fds.count > first)
			rc = join_ring(c, place, first, err);
		if (rc && rc != GONE)
			return rc;
	}
	return 0;
}

static int find_places(const struct connection *c, pt_places *places, struct pmutrace_error **err)
{
	bool per_thread = c->sampler->flags & PMUTRACE_SAMPLER_PER_THREAD;

	places->count = 0;
	return pt_target_expand(c->ctx, c->sampler->target,
				per_thread ? PT_EXPAND_THREADS_ONLY : PT_EXPAND_PER_CPU, places,
				err);
}

static int size_rings(struct connection *c, const struct pmutrace_sampler_options *options,
		      struct pmutrace_error **err)
{
	bool stacks = options->stack == PMUTRACE_SAMPLER_STACK_DWARF;
	/* A ring that cannot hold one sample would lose them all. */
	size_t least = page_size(), size = least;

	while (stacks && least <= options->user_stack_size + 2048)
		least *= 2;
	c->ring_count = 0;
	pt_vec_for_each (place, &c->places)
		c->ring_count +=
			place == c->places.items || place->cpu < 0 || place->cpu != place[-1].cpu;
	if (options->ring_size) {
		while (size < options->ring_size)
			size *= 2;
		if (size < least)
			return pt_fail(err, PMUTRACE_E_INVALID,
				       "a ring of %zu KiB is too small for stacks of %u bytes",
				       size / 1024, options->user_stack_size);
		least = size;
	} else {
		size_t allowed = pt_ring_pages_allowed(c->ctx, c->ring_count);

		size = PT_MAX(stacks ? DEFAULT_STACK_RING : DEFAULT_RING, least);
		while (size > least && size / page_size() > allowed)
			size /= 2;
	}
	c->least_ring = least;
	c->sampler->ring_size = size;
	return 0;
}

/*
 * A thread that began while the others were being opened has inherited the events or has not, and
 * nothing tells which. 1 if there is such a thread.
 */
static int find_newcomer(const struct connection *c, struct pmutrace_error **err)
{
	const struct pmutrace_target *target = c->sampler->target;
	PT_AUTOFREE pt_places now = { 0 };
	PT_AUTO_MAP struct pt_map known = { 0 };
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;

	if (!c->sampler->sampled.items->attr.inherit || pt_target_held(target) ||
	    !(target->pids.count || target->kind == PT_TARGET_COMMAND))
		return 0;

	int rc = pt_target_expand(c->ctx, target, PT_EXPAND_THREADS_ONLY, &now, &fault);

	if (rc)
		return rc == PMUTRACE_E_NOT_FOUND ? 0 : pt_error_move(err, &fault);
	pt_vec_for_each (place, &c->places)
		if (!pt_map_set(&known, place->pid, 1))
			return pt_no_memory(err);
	pt_vec_for_each (place, &now)
		if (pt_map_get(&known, place->pid) == PT_NONE)
			return 1;
	return 0;
}

/* An event needs only one of its attrs, since the target may lack a core type. */
static int check_opened(const struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	pt_vec_for_each (sampled, &sampler->sampled) {
		bool opened = sampled->opened || !sampled->source;

		if (opened)
			continue;
		pt_vec_for_each (other, &sampler->sampled)
			opened |= other->opened && other->source &&
				  other->source->event == sampled->source->event;
		if (!opened && sampled->source->cpus && sampled->source->event != PT_NONE)
			return pt_fail(err, PMUTRACE_E_NOT_FOUND,
				       "%s is only on CPUs %s, and the target has none of them",
				       sampled->name, sampled->source->cpu_list);
	}
	if (!sampler->live)
		return pt_fail_full(err, PMUTRACE_E_NOT_FOUND, ESRCH, -1,
				    "the target's tasks have exited, or its CPUs are offline");
	return 0;
}

static int connect_all(struct connection *c, const struct pmutrace_sampler_options *options,
		       struct pmutrace_error **err)
{
	for (int scans = 1;; scans++) {
		int rc;

		PT_TRY(find_places(c, &c->places, err));
		PT_TRY(size_rings(c, options, err));
		while ((rc = connect_places(c, err)) == RETRY_ALL)
			pt_sampler_disconnect(c->sampler);
		PT_TRY(rc);
		PT_TRY(rc = find_newcomer(c, err));
		if (rc && scans == MOST_SCANS)
			pt_log(c->ctx, PMUTRACE_LOG_WARNING,
			       "threads began while the sampler was opened, and may not be sampled");
		if (!rc || scans == MOST_SCANS)
			return check_opened(c->sampler, err);
		pt_sampler_disconnect(c->sampler);
	}
}

int pt_sampler_connect(struct pmutrace_sampler *sampler,
		       const struct pmutrace_sampler_options *options, struct pmutrace_error **err)
{
	struct connection c = { .sampler = sampler, .ctx = sampler->reader.ctx };
	int rc = connect_all(&c, options, err);

	pt_vec_free(&c.places);
	return rc;
}
