// SPDX-License-Identifier: MIT
/* Reading a thread's own counters with rdpmc, or arm64's registers, and no system call. */
#include <sys/mman.h>

#include "counter/groups.h"

/* The start of struct perf_event_mmap_page as of Linux 5.9. */
struct page {
	uint32_t version, compat_version;
	uint32_t lock;
	uint32_t index;
	int64_t offset;
	uint64_t time_enabled, time_running;
	uint64_t cap_bit0 : 1, cap_bit0_is_deprecated : 1, cap_user_rdpmc : 1, cap_user_time : 1,
		cap_user_time_zero : 1, cap_user_time_short : 1, unused_caps : 58;
	uint16_t pmc_width;
	uint16_t time_shift;
	uint32_t time_mult;
	uint64_t time_offset;
	uint64_t time_zero;
	uint32_t size, unused32;
	uint64_t time_cycles, time_mask;
};

/* A thread that is preempted on every try gets its answer from the kernel. */
#define TRIES 16

bool pt_user_read_wanted(const struct pmutrace_counters *counters)
{
	const struct pmutrace_target *target = counters->target;

	return (counters->flags & PMUTRACE_COUNTERS_USER_READ) &&
	       !(counters->flags & PMUTRACE_COUNTERS_PER_CPU) && !target->inherit &&
	       !target->cpus && !target->pids.count && target->tids.count == 1 &&
	       target->tids.items->tid == gettid();
}

/* rdpmc gives top-down events in a packed form that is not their count. */
static bool has_registers(const struct pt_groups *groups, const struct pt_group *group)
{
	for (uint32_t i = 0; i < group->count; i++) {
		uint32_t attr = groups->table->cells.items[group->first + i].attr;
		uint32_t marks =
			attr == PT_NONE ? 0 : pt_counters_attr(groups->counters, attr)->marks;

		if (!(marks & PT_MARK_CORE) || (marks & (PT_MARK_SLOTS | PT_MARK_TOPDOWN)) ||
		    (marks & PT_MARK_SOFTWARE))
			return false;
	}
	return true;
}

void pt_user_read_map(struct pt_groups *groups)
{
	if (!groups->kernel->counter)
		return;
	groups->reader = pthread_self();
	groups->mapper = getpid();
	pt_vec_for_each (group, &groups->groups) {
		if (!has_registers(groups, group))
			continue;
		/* The leader comes last, so that it has a page only if all do. */
		for (uint32_t i = group->count; i--;) {
			struct pt_member *member = &groups->members.items[group->first + i];
			void *page;

			if (groups->kernel->map(pt_member_fd(groups, group, i),
						sysconf(_SC_PAGESIZE), PROT_READ, &page))
				break;
			member->page = page;
		}
	}
}

/* A forked child does not have the pages, and may have something else at their addresses. */
void pt_user_read_unmap(struct pt_groups *groups)
{
	if (!groups->mapper || groups->mapper != getpid())
		return;
	pt_vec_for_each (member, &groups->members)
		if (member->page)
			groups->kernel->unmap((void *)member->page, sysconf(_SC_PAGESIZE));
}

static uint64_t time_since_update(const volatile struct page *page, uint64_t cycles)
{
	if (page->cap_user_time_short)
		cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
	return page->time_offset +
	       (uint64_t)((unsigned __int128)cycles * page->time_mult >> (page->time_shift & 63));
}

static bool read_page(const struct pt_kernel *kernel, const volatile struct page *page,
		      uint64_t *value, struct pt_reading *times)
{
	for (int tries = 0; tries < TRIES; tries++) {
		uint32_t sequence = page->lock;

		__atomic_signal_fence(__ATOMIC_SEQ_CST);

		uint32_t index = page->index, spare = 64 - page->pmc_width;

		/* Index 0: it is stopped, waiting for a counter, or not ours to read. */
		if (!index || !page->cap_user_rdpmc || spare > 63)
			return false;
		/* Without the kernel's clock the times are stale, which matters only for scaling.
		 */
		if (!page->cap_user_time && page->time_enabled != page->time_running)
			return false;
		*value = page->offset +
			 (uint64_t)((int64_t)(kernel->counter(index - 1) << spare) >> spare);
		if (times) {
			uint64_t since =
				page->cap_user_time ? time_since_update(page, kernel->cycles()) : 0;

			times->enabled_ns = page->time_enabled + since;
			times->running_ns = page->time_running + since;
		}
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		if (page->lock == sequence)
			return true;
	}
	return false;
}

bool pt_user_read(struct pt_groups *groups, const struct pt_group *group)
{
	const struct pt_member *members = groups->members.items + group->first;
	uint64_t *values = pt_group_values(groups, group);
	struct pt_reading times;

	/* On any other thread the registers hold that thread's counts. */
	if (!pthread_equal(pthread_self(), groups->reader))
		return false;
	if (!read_page(groups->kernel, members->page, values, &times))
		return false;
	for (uint32_t i = 1; i < group->count; i++)
		if (!read_page(groups->kernel, members[i].page, &values[i], NULL))
			return false;
	groups->buffer.items[PT_AT_ENABLED] = times.enabled_ns;
	groups->buffer.items[PT_AT_RUNNING] = times.running_ns;
	return true;
}
