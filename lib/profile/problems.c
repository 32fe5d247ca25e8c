// SPDX-License-Identifier: MIT
#include "profile/problems.h"

#include "profile/heap.h"
/* The most that the kernel copies of a stack, less the room that the rest of a sample may take. */
#define LARGEST_COPY (60 * 1024)
#define USE_AUTO "record with the call graph auto"

struct cause {
	const char *what, *remedy;
};

/* Problems are summed under a key: the kind, a cause of that kind, and a string as the subject. */
struct collector {
	const struct pt_view *view;
	pt_problems *problems;
	struct pt_map index;
	bool failed;
};

const char *pt_problem_kind_name(enum pt_problem_kind kind)
{
	static const char *const names[] = {
		[PT_PROBLEM_LOST] = "lost",	      [PT_PROBLEM_DROPPED] = "dropped",
		[PT_PROBLEM_THROTTLED] = "throttled", [PT_PROBLEM_UNNAMED] = "unnamed",
		[PT_PROBLEM_CUT_SHORT] = "cut-short", [PT_PROBLEM_UNSAMPLED] = "unsampled",
		[PT_PROBLEM_STACKLESS] = "no-stack",  [PT_PROBLEM_LEFT_OUT] = "left-out",
		[PT_PROBLEM_NOTE] = "note",
	};

	return names[kind];
}

static void add(struct collector *collector, struct pt_problem problem)
{
	collector->failed |= !pt_vec_push(collector->problems, problem);
}

/* Add to the problem with this kind, cause and subject, which is a string of the profile or 0. */
static void count(struct collector *collector, enum pt_problem_kind kind, struct cause cause,
		  uint32_t subject, uint64_t more)
{
	uint64_t parts[] = { kind, (uintptr_t)cause.what, (uintptr_t)cause.remedy, subject };
	uint64_t key = pt_hash_bytes(parts, sizeof(parts));
	uint32_t at = pt_map_get(&collector->index, key);

	if (!more)
		return;
	if (at != PT_NONE) {
		collector->problems->items[at].count =
			pt_add_weights(collector->problems->items[at].count, more);
		return;
	}
	add(collector,
	    (struct pt_problem){
		    .kind = kind,
		    .counted = true,
		    .count = more,
		    .subject = subject ? pt_string_at(collector->view->profile, subject) : NULL,
		    .cause = cause.what,
		    .remedy = cause.remedy });
	collector->failed = collector->failed ||
			    !pt_map_set(&collector->index, key, collector->problems->count - 1);
}

static void add_losses(struct collector *collector)
{
	static const struct cause full = { "the kernel's buffer was full", PT_LOSS_REMEDY };
	static const struct cause gap = { "a gap hides an unknown number of records",
					  PT_LOSS_REMEDY };
	static const struct cause dropped = { "the kernel could not run the sampler's BPF program",
					      NULL };
	static const struct cause throttle = {
		"the kernel paused an event that sampled too often",
		"sample less often, or raise kernel.perf_event_max_sample_rate"
	};
	const struct pt_quality *quality = &collector->view->profile->quality;

	count(collector, PT_PROBLEM_LOST, full, 0, quality->lost);
	if (quality->uncounted_losses)
		add(collector, (struct pt_problem){ PT_PROBLEM_LOST, .cause = gap.what,
						    .remedy = gap.remedy });
	count(collector, PT_PROBLEM_DROPPED, dropped, 0, quality->dropped);
	count(collector, PT_PROBLEM_THROTTLED, throttle, 0, quality->throttled);
}

/* A size of 0 is BPF's copy, which is the largest. */
static const char *larger_copy(uint32_t size)
{
	if (!size)
		return NULL;
	return size < LARGEST_COPY ? USE_AUTO ", which copies more" :
				     USE_AUTO " as root, for whom BPF copies up to 1 MiB";
}

/* No remedy names a way of recording that was in use, or that would fare no better. */
static struct cause why_cut(enum pt_stack_end end, const struct pt_stack_method *method)
{
	switch (end) {
	case PT_STACK_NO_FRAME_POINTER:
		return (struct cause){ "in code without frame pointers",
				       method->unwound ? "build it with -fno-omit-frame-pointer" :
							 USE_AUTO ", which needs none" };
	case PT_STACK_COPY_TOO_SHORT:
		return (struct cause){ "at the end of the copy of the stack",
				       larger_copy(method->copy_size) };
	case PT_STACK_NO_UNWIND_INFO:
		return (struct cause){ "in code with neither unwind tables nor frame pointers",
				       "build it with -fasynchronous-unwind-tables" };
	case PT_STACK_TOO_DEEP:
		return (struct cause){ "at the limit on depth",
				       method->unwound ? NULL :
							 USE_AUTO
					       ", or raise kernel.perf_event_max_stack" };
	case PT_STACK_NO_FILE:
		return (struct cause){
			"in code whose file is missing or has changed",
			"put the file that ran in a directory, and give that as the symfs"
		};
	case PT_STACK_JIT:
		return (struct cause){
			"in JIT code without frame pointers",
			"have the runtime keep them, as java -XX:+PreserveFramePointer does"
		};
	case PT_STACK_NO_USER_STATE:
		return (struct cause){
			"with no user stack to walk: none was recorded, or the task was in exec or exit, or is 32-bit",
			NULL
		};
	default:
		return (struct cause){ "for a cause that this release does not know", NULL };
	}
}

static struct cause why_stackless(const struct pmutrace_profile *profile)
{
	if (profile->wait_stacks == PT_WAIT_STACKS_REFUSED)
		return (struct cause){
			"this user may not sample context switches",
			"run with CAP_PERFMON, or with kernel.perf_event_paranoid at 1"
		};
	if (profile->wait_stacks == PT_WAIT_STACKS_NONE)
		return (struct cause){
			"no stack was recorded as the thread left its CPU",
			"sample context-switches/period=1/ too, or trace sched_switch with stacks"
		};
	return (struct cause){
		"the sample of the switch was lost or not taken, or the wait began before the recording",
		NULL
	};
}

static struct cause why_unsampled(const struct pmutrace_profile *profile)
{
	if (profile->events.items[profile->clock_event].user_only)
		return (struct cause){
			"time in the kernel, and tasks shorter than the period, are not sampled",
			"sample the kernel too: without :u, and as a user who may"
		};
	return (struct cause){ "tasks shorter than the period, or samples that were lost",
			       "sample more often" };
}

static void add_track(struct collector *collector, const struct pt_view_track *track)
{
	const struct pmutrace_profile *profile = collector->view->profile;
	const struct pt_thread *thread = &profile->threads.items[track->thread];
	uint64_t ends[UINT8_MAX + 1] = { 0 }, stackless = 0;

	for (const struct pt_profile_sample *sample = track->samples;
	     sample < track->samples + track->count; sample++) {
		const struct pt_node *node = &profile->stacks.items[sample->stack];
		const struct pt_stack_frame *leaf = pt_frame_at(profile, node->frame);

		ends[sample->end]++;
		/* A wait's leaf only says why it waited. */
		stackless += !node->prefix && (leaf->category == PT_CATEGORY_SLEEPING ||
					       leaf->category == PT_CATEGORY_RUNNABLE);
		if (sample->unsampled)
			count(collector, PT_PROBLEM_UNSAMPLED, why_unsampled(profile),
			      pt_thread_name(thread), sample->weight);
		if (leaf->unnamed) {
			const struct pt_unnamed_words *words = &pt_unnamed_words[leaf->unnamed];
			uint32_t library = pt_function_at(profile, leaf->function)->library;

			count(collector, PT_PROBLEM_UNNAMED,
			      (struct cause){ words->reason, words->remedy && *words->remedy ?
								     words->remedy :
								     NULL },
			      pt_library_at(profile, library)->path, 1);
		}
	}
	for (size_t end = PT_STACK_WHOLE + 1; end < PT_COUNT(ends); end++)
		if (ends[end])
			count(collector, PT_PROBLEM_CUT_SHORT, why_cut(end, &profile->method), 0,
			      ends[end]);
	count(collector, PT_PROBLEM_STACKLESS, why_stackless(profile), 0, stackless);
}

static void add_left_out(struct collector *collector)
{
	static const struct cause other = { "another event was chosen", "choose it by name" };
	const struct pt_view *view = collector->view;

	for (uint32_t i = 0; view->chose_events && i < view->shown_as.count; i++)
		if (view->shown_as.items[i] == PT_NONE && !pt_heap_has(view->profile, i))
			count(collector, PT_PROBLEM_LEFT_OUT, other,
			      view->profile->events.items[i].name,
			      view->profile->events.items[i].samples);
}

static int by_kind_and_size(const void *left, const void *right)
{
	const struct pt_problem *a = left, *b = right;

	return PT_COMPARE(a->kind, b->kind)	      ?:
		       PT_COMPARE(b->count, a->count) ?:
		       strcmp(a->subject ?: "", b->subject ?: "") ?:
		       strcmp(a->cause, b->cause);
}

bool pt_view_problems(const struct pt_view *view, pt_problems *problems)
{
	struct collector collector = { .view = view, .problems = problems };

	add_losses(&collector);
	pt_vec_for_each (track, &view->tracks)
		add_track(&collector, track);
	add_left_out(&collector);
	pt_map_free(&collector.index);
	pt_vec_sort(problems, by_kind_and_size);
	pt_vec_for_each (line, &view->profile->caveats.all)
		add(&collector, (struct pt_problem){ PT_PROBLEM_NOTE, .cause = line->bytes });
	pt_vec_for_each (line, &view->profile->quality.notes.all)
		add(&collector, (struct pt_problem){ PT_PROBLEM_NOTE, .cause = line->bytes });
	if (view->shows_date && view->profile->clock.date_is_file_s)
		add(&collector,
		    (struct pt_problem){
			    PT_PROBLEM_NOTE,
			    .cause =
				    "The recording holds no date, so the profile ends at the file's: perf record -k mono stores one" });
	return !collector.failed;
}
