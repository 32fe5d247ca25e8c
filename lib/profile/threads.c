// SPDX-License-Identifier: MIT
/* The threads of a profile, through fork, exec and the reuse of ids. */
#include "profile/profile.h"

static uint64_t key_of(int32_t pid, int32_t tid)
{
	return (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
}

static uint32_t add_thread(struct pmutrace_profile *profile, int32_t pid, int32_t tid,
			   uint32_t leader)
{
	uint32_t index = profile->threads.count;
	struct pt_thread thread = {
		.pid = pid,
		.tid = tid,
		.leader = leader == PT_NONE ? index : leader,
		.previous = pt_map_get(&profile->thread_by_ids, key_of(pid, tid)),
	};
	bool added = pt_vec_push(&profile->threads, thread) &&
		     pt_map_set(&profile->thread_by_ids, key_of(pid, tid), index) &&
		     pt_map_set(&profile->thread_by_tid, (uint32_t)tid, index);

	return pt_profile_got(profile, added) ? index : 0;
}

/* A second source, or the application, may go back to before an exec. */
static uint32_t at_time(const struct pmutrace_profile *profile, uint32_t newest, uint64_t time)
{
	const struct pt_thread *threads = profile->threads.items;

	while (time < threads[newest].start && threads[newest].previous != PT_NONE)
		newest = threads[newest].previous;
	return newest;
}

static uint32_t leader_of(struct pmutrace_profile *profile, int32_t pid, int32_t tid, uint64_t time)
{
	if (pid == tid)
		return PT_NONE;

	uint32_t found = pt_map_get(&profile->thread_by_ids, key_of(pid, pid));

	return found == PT_NONE ? add_thread(profile, pid, pid, PT_NONE) :
				  at_time(profile, found, time);
}

uint32_t pt_profile_thread(struct pmutrace_profile *profile, int32_t pid, int32_t tid,
			   uint64_t time)
{
	uint32_t found = pt_map_get(&profile->thread_by_ids, key_of(pid, tid));

	if (pt_likely(found != PT_NONE))
		return at_time(profile, found, time);
	return add_thread(profile, pid, tid, leader_of(profile, pid, tid, time));
}

uint32_t pt_profile_task(struct pmutrace_profile *profile, int32_t tid, uint64_t time)
{
	uint32_t found = pt_map_get(&profile->thread_by_tid, (uint32_t)tid);

	return found == PT_NONE ? add_thread(profile, tid, tid, PT_NONE) :
				  at_time(profile, found, time);
}

uint32_t pt_profile_start_thread(struct pmutrace_profile *profile, int32_t pid, int32_t tid,
				 uint64_t time)
{
	uint32_t index = add_thread(profile, pid, tid, leader_of(profile, pid, tid, time));
	struct pt_thread *thread = &profile->threads.items[index];

	thread->start = time;
	if (thread->previous != PT_NONE && !profile->threads.items[thread->previous].end)
		profile->threads.items[thread->previous].end = time;
	return index;
}

uint32_t pt_profile_thread_name(struct pmutrace_profile *profile, uint32_t index)
{
	const struct pt_thread *thread = &profile->threads.items[index];

	if (thread->name)
		return thread->name;
	/* These are the names that perf gives. */
	return thread->tid ? pt_profile_format(profile, ":%d", thread->tid) :
			     pt_profile_string(profile, "swapper");
}

void pt_profile_threads_free(struct pmutrace_profile *profile)
{
	pt_vec_for_each (thread, &profile->threads) {
		pt_vec_for_each (track, &thread->tracks)
			pt_vec_free(&track->samples);
		pt_vec_free(&thread->tracks);
		pt_vec_free(&thread->markers);
	}
	pt_vec_free(&profile->threads);
	pt_map_free(&profile->thread_by_ids);
	pt_map_free(&profile->thread_by_tid);
}
