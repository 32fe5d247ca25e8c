// SPDX-License-Identifier: MIT
/* The threads of a profile, through fork, exec and the reuse of ids. */
#include "profile/profile.h"

static uint32_t add_thread(struct pmutrace_profile *profile, int32_t pid, int32_t tid,
			   uint32_t leader)
{
	uint32_t index = profile->threads.count;
	struct pt_thread thread = {
		.pid = pid,
		.tid = tid,
		/* These are the names that perf gives. */
		.number_name = tid ? pt_profile_format(profile, ":%d", tid) :
				     pt_profile_string(profile, "swapper"),
		.leader = leader == PT_NONE ? index : leader,
		.previous = pt_map_get(&profile->thread_by_ids, pt_thread_key(pid, tid)),
	};
	bool added = pt_vec_push(&profile->threads, thread) &&
		     pt_map_set(&profile->thread_by_ids, pt_thread_key(pid, tid), index) &&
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

	uint32_t found = pt_map_get(&profile->thread_by_ids, pt_thread_key(pid, pid));

	return found == PT_NONE ? add_thread(profile, pid, pid, PT_NONE) :
				  at_time(profile, found, time);
}

void pt_profile_join(struct pmutrace_profile *profile, uint32_t index, int32_t pid, uint64_t time)
{
	int32_t tid = profile->threads.items[index].tid;

	if (!profile->threads.items[index].guessed)
		return;
	profile->threads.items[index].guessed = false;
	if (pid == tid)
		return;

	size_t before = profile->threads.count;
	uint32_t leader = leader_of(profile, pid, tid, time);
	struct pt_thread *thread = &profile->threads.items[index];

	if (profile->threads.count > before)
		profile->threads.items[leader].traced = true;
	thread->pid = pid;
	thread->leader = leader;
	if (pt_map_get(&profile->thread_by_ids, pt_thread_key(tid, tid)) == index)
		pt_map_remove(&profile->thread_by_ids, pt_thread_key(tid, tid));
	pt_profile_got(profile,
		       pt_map_set(&profile->thread_by_ids, pt_thread_key(pid, tid), index));
}

uint32_t pt_profile_thread(struct pmutrace_profile *profile, int32_t pid, int32_t tid,
			   uint64_t time)
{
	uint32_t found = pt_map_get(&profile->thread_by_ids, pt_thread_key(pid, tid));

	if (pt_unlikely(found == PT_NONE)) {
		found = pt_map_get(&profile->thread_by_tid, (uint32_t)tid);
		if (found == PT_NONE || !profile->threads.items[found].guessed || pid <= 0)
			return add_thread(profile, pid, tid, leader_of(profile, pid, tid, time));
		pt_profile_join(profile, found, pid, time);
	}
	found = at_time(profile, found, time);
	profile->threads.items[found].traced = profile->threads.items[found].guessed = false;
	return found;
}

uint32_t pt_profile_task(struct pmutrace_profile *profile, int32_t tid, uint64_t time)
{
	uint32_t found = pt_map_get(&profile->thread_by_tid, (uint32_t)tid);

	if (pt_likely(found != PT_NONE))
		return at_time(profile, found, time);
	found = add_thread(profile, tid, tid, PT_NONE);
	profile->threads.items[found].traced = profile->threads.items[found].guessed = true;
	return found;
}

/* A source that was read earlier may have put markers from after the start on the older thread. */
static void take_markers(struct pmutrace_profile *profile, struct pt_thread *thread,
			 struct pt_thread *older)
{
	size_t kept = 0;

	pt_vec_for_each (marker, &older->markers) {
		if (marker->start < thread->start)
			older->markers.items[kept++] = *marker;
		else
			pt_profile_got(profile, pt_vec_push(&thread->markers, *marker));
	}
	older->markers.count = kept;
}

uint32_t pt_profile_start_thread(struct pmutrace_profile *profile, int32_t pid, int32_t tid,
				 uint64_t time)
{
	uint32_t index = add_thread(profile, pid, tid, leader_of(profile, pid, tid, time));
	struct pt_thread *threads = profile->threads.items;

	threads[index].start = time;
	for (uint32_t at = threads[index].previous; index && at != PT_NONE;
	     at = threads[at].previous) {
		take_markers(profile, &threads[index], &threads[at]);
		if (threads[at].start > time)
			continue;
		threads[at].end = threads[at].end ?: time;
		break;
	}
	return index;
}

void pt_thread_empty(struct pt_thread *thread)
{
	pt_vec_for_each (track, &thread->tracks)
		pt_vec_free(&track->samples);
	pt_vec_free(&thread->tracks);
	pt_vec_free(&thread->markers);
}

void pt_profile_threads_free(struct pmutrace_profile *profile)
{
	pt_vec_for_each (thread, &profile->threads)
		pt_thread_empty(thread);
	pt_vec_free(&profile->threads);
	pt_map_free(&profile->thread_by_ids);
	pt_map_free(&profile->thread_by_tid);
}
