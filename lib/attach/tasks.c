// SPDX-License-Identifier: MIT
/*
 * A thread that starts during the open inherits all of its creator's events, some or none. Usually
 * no thread starts, and one pass is enough. Otherwise everything is opened again between the tags
 * of lineage.h, in rounds. A round lists the threads and opens the events on each that is not known
 * to have them. It then closes an opening whose thread turns out to have inherited, and one that
 * some thread has inherited in part; closing takes the events from all who inherited them. The
 * first round in which every listed thread already had the events is the last.
 */
#include "attach/tasks.h"

#include "attach/fork_watch.h"
#include "attach/lineage.h"
#include "base/clock.h"
#include "sys/diagnose.h"
#include "sys/procfs.h"

/* How long the first pass waits for runnable threads to show that they are not in a fork. */
#define FIRST_PASS_WAIT_NS (250ULL * PT_NS_PER_MS)
/* After this long, the rounds are given up and the attachment is incomplete. */
#define ROUNDS_NS (5ULL * PT_NS_PER_S)
/* The pause between two looks at threads that are waited for. */
#define PAUSE_NS 200000
/* From this round on, a thread that inherited in part is given time to exit, twice as much each
 * round. */
#define FIRST_PATIENT_ROUND 4
#define MOST_PATIENCE_NS (256ULL * PT_NS_PER_MS)

/* The tags could not be had, as when descriptors or locked memory run out. */
#define NO_LINEAGE (PT_START_OVER + 1)

/* The events, opened on one thread. */
struct opening {
	struct pt_place thread;
	uint32_t first_group, end_group;
	bool open;
	bool original; /* its thread was there before any tag, and so inherited none */
	struct pt_fork_watch fork;
};

struct roundup {
	struct pt_attach *attach;
	const struct pt_cpuset *cpus;
	struct pmutrace_error **err;
	size_t first_group, first_subject; /* those of the attachment that were there before */
	pt_places threads; /* as last listed */
	PT_VEC(struct opening) openings;
	size_t first_new; /* of the openings: the first of this round */
	struct pt_map tried; /* the threads that have an opening, or had exited when it was tried */
	struct pt_lineage lineage; /* with no rings in a pass that has no tags */
	struct pt_map heirs; /* the threads that have inherited an open opening whole */
};

static void forget_openings(struct roundup *r)
{
	pt_lineage_done(&r->lineage);
	pt_vec_free(&r->openings);
	pt_map_free(&r->tried);
	pt_map_free(&r->heirs);
	r->first_new = 0;
}

static void close_everything(struct roundup *r)
{
	forget_openings(r);
	pt_attach_drop_groups(r->attach, r->first_group);
	r->attach->subjects.count = r->first_subject;
}

static void close_opening(struct roundup *r, struct opening *opening)
{
	for (uint32_t i = opening->first_group; i < opening->end_group; i++)
		pt_attach_group_close(r->attach, &r->attach->groups.items[i]);
	pt_lineage_untag(&r->lineage, opening - r->openings.items);
	opening->open = false;
}

/* On a CPU that comes late, the children that have inherited on the others are wanted too. */
static int list_threads(struct roundup *r)
{
	struct pt_attach *attach = r->attach;
	bool children = attach->late && pt_attach_inherits(attach);

	PT_TRY(pt_target_threads(attach->target, children ? attach->opened_ns : PT_NEVER,
				 &r->threads, r->err));
	attach->subjects_wanted = r->threads.count;
	return 0;
}

static int tag(struct roundup *r, const struct pt_place *thread, bool closing)
{
	if (!r->lineage.rings.count)
		return 0;

	int rc = pt_lineage_tag(&r->lineage, thread->pid, r->openings.count - 1, closing);

	if (rc == -ENOMEM)
		return pt_no_memory(r->err);
	return !rc ? 0 : pt_place_gone(r->attach->ctx, thread, -rc) ? PT_SUBJECT_GONE : NO_LINEAGE;
}

static int open_thread(struct roundup *r, const struct pt_place *thread, bool original)
{
	struct pt_attach *attach = r->attach;
	struct opening *opening = pt_vec_add(&r->openings);

	if (!opening || !pt_map_set(&r->tried, thread->pid, 0) ||
	    !pt_vec_reserve(&attach->subjects, 1))
		return pt_no_memory(r->err);
	*opening = (struct opening){ *thread, attach->groups.count, .original = original };

	int rc = tag(r, thread, false);

	rc = rc ?: pt_open_subject(attach, thread, r->cpus, false, r->err);
	rc = rc ?: tag(r, thread, true);
	opening->end_group = attach->groups.count;
	opening->open = !rc;
	if (rc)
		close_opening(r, opening);
	else
		attach->subjects.items[attach->subjects.count++] = *thread;
	return rc == PT_SUBJECT_GONE ? 0 : rc;
}

static int collect(struct roundup *r)
{
	return pt_lineage_collect(&r->lineage) ? pt_no_memory(r->err) : 0;
}

/* Returns 1, or 0 without a pause if the deadline has passed. */
static int pause_until(struct roundup *r, uint64_t deadline_ns)
{
	if (pt_monotonic_ns() >= deadline_ns)
		return 0;
	nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
	PT_TRY(collect(r));
	return 1;
}

/* Wait until no thread of this round's openings can be in a fork. Returns 1, or 0 if time ran out.
 */
static int await_forks(struct roundup *r, uint64_t deadline_ns)
{
	bool processes = r->attach->target->tree || r->attach->late;

	for (;;) {
		bool over = true;

		for (size_t i = r->first_new; i < r->openings.count; i++) {
			struct opening *opening = &r->openings.items[i];

			over &= pt_fork_is_over(&opening->fork, opening->thread.pid, processes);
		}

		int paused = over ? 0 : pause_until(r, deadline_ns);

		if (paused <= 0)
			return paused ?: over;
	}
}

static bool is_tried(const struct roundup *r, int32_t tid)
{
	return pt_map_get(&r->tried, tid) != PT_NONE;
}

static bool is_heir(const struct roundup *r, int32_t tid)
{
	return pt_map_get(&r->heirs, tid) != PT_NONE;
}

/* The open opening that a sighting's thread has inherited, or NULL. */
static struct opening *inherited(const struct roundup *r, const struct pt_sighting *sighting)
{
	struct opening *opening = &r->openings.items[sighting->opening];

	return opening->open && opening->thread.pid != sighting->tid ? opening : NULL;
}

static int find_heirs(struct roundup *r)
{
	PT_TRY(collect(r));
	pt_map_free(&r->heirs);
	pt_vec_for_each (sighting, &r->lineage.sightings)
		if (sighting->whole && inherited(r, sighting) &&
		    !pt_map_set(&r->heirs, sighting->tid, 0))
			return pt_no_memory(r->err);
	return 0;
}

/* The youngest come first, to catch a thread before it has started the next. */
static int open_uncovered(struct roundup *r)
{
	bool original = !r->openings.count;

	PT_TRY(list_threads(r));
	PT_TRY(find_heirs(r));
	r->first_new = r->openings.count;
	for (size_t i = r->threads.count; i--;) {
		const struct pt_place *thread = &r->threads.items[i];

		if (is_tried(r, thread->pid) || is_heir(r, thread->pid))
			continue;

		int rc = open_thread(r, thread, original) ?: collect(r);

		if (rc)
			return rc;
	}
	return 0;
}

/* Close this round's openings on threads that had inherited. Says whether any other was made. */
static bool close_needless(struct roundup *r, bool *doubtful)
{
	bool needed = false;

	for (size_t i = r->first_new; i < r->openings.count; i++) {
		struct opening *opening = &r->openings.items[i];

		if (is_heir(r, opening->thread.pid)) {
			close_opening(r, opening);
			pt_map_remove(&r->tried, opening->thread.pid);
			continue;
		}
		needed = true;
		*doubtful |= opening->open && !opening->original && r->lineage.lost;
	}
	return needed;
}

/* Close the openings that a living thread has in part. Returns 1 if there was news of any such. */
static int close_spoilt(struct roundup *r, unsigned int round)
{
	uint64_t patience_ns =
		round < FIRST_PATIENT_ROUND ? 0 : (uint64_t)PAUSE_NS << PT_MIN(round, 20);
	uint64_t deadline_ns = pt_monotonic_ns() + PT_MIN(patience_ns, MOST_PATIENCE_NS);
	bool news = false;

	/* A later sighting may be of a thread that has written only the first of its two records.
	 */
	for (size_t i = 0, count = r->lineage.sightings.count; i < count; i++) {
		struct pt_sighting sighting = r->lineage.sightings.items[i];
		struct opening *opening = inherited(r, &sighting);
		int paused = 1;

		if (!opening || sighting.whole || sighting.noted)
			continue;
		r->lineage.sightings.items[i].noted = news = true;
		while (paused && !pt_task_gone(sighting.tid, false))
			PT_TRY(paused = pause_until(r, deadline_ns));
		if (!paused && !r->lineage.sightings.items[i].whole) {
			close_opening(r, opening);
			pt_map_remove(&r->tried, opening->thread.pid);
		}
	}
	return news;
}

static int begin_rounds(struct roundup *r)
{
	close_everything(r);

	int rc = pt_lineage_open(&r->lineage, r->attach->ctx);

	return rc == -ENOMEM ? pt_no_memory(r->err) : rc ? NO_LINEAGE : 0;
}

static void mark_incomplete(struct pt_attach *attach)
{
	attach->incomplete = true;
	attach->gaps++;
}

static int run_rounds(struct roundup *r)
{
	uint64_t deadline_ns = pt_monotonic_ns() + ROUNDS_NS;
	bool doubtful = true;

	for (unsigned int round = 0;; round++) {
		int rc = doubtful ? begin_rounds(r) : 0;

		rc = rc ?: open_uncovered(r);
		if (rc)
			return rc;

		int forks_over = await_forks(r, deadline_ns), spoilt = 0;

		PT_TRY(forks_over);
		PT_TRY(find_heirs(r));
		doubtful = false;

		bool needed = close_needless(r, &doubtful);

		if (!forks_over || pt_monotonic_ns() >= deadline_ns) {
			mark_incomplete(r->attach);
			return 0;
		}
		PT_TRY(spoilt = close_spoilt(r, round));
		if (!needed && !spoilt)
			return 0;
	}
}

static int open_listed(struct roundup *r)
{
	PT_TRY(list_threads(r));
	pt_vec_for_each (thread, &r->threads) {
		int rc = open_thread(r, thread, true);

		if (rc)
			return rc;
	}
	return 0;
}

/* Returns 1 if a thread has started since the first pass listed them. */
static int find_newcomer(struct roundup *r)
{
	PT_TRY(await_forks(r, pt_monotonic_ns() + FIRST_PASS_WAIT_NS));
	PT_TRY(list_threads(r));
	pt_vec_for_each (thread, &r->threads)
		if (!is_tried(r, thread->pid))
			return 1;
	return 0;
}

static int open_exactly_once(struct roundup *r)
{
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;
	struct pmutrace_error **err = r->err;
	int rc = open_listed(r);

	if (rc)
		return rc;
	/* The listing needs a descriptor too, and the events may have taken the last. */
	r->err = &fault;
	rc = find_newcomer(r);
	if (rc > 0)
		rc = run_rounds(r);
	r->err = err;
	if (rc != NO_LINEAGE && pmutrace_error_errno(fault) != EMFILE)
		return rc < 0 ? pt_error_move(err, &fault) : rc;
	close_everything(r);
	mark_incomplete(r->attach);
	return open_listed(r);
}

/* Leave the attachment with only the groups and subjects of the openings that are open. */
static void compact(struct roundup *r)
{
	struct pt_attach *attach = r->attach;
	size_t groups = r->first_group;
	size_t fds = groups < attach->groups.count ? attach->groups.items[groups].first :
						     attach->fds.count;

	attach->subjects.count = r->first_subject;
	pt_vec_for_each (opening, &r->openings) {
		if (!opening->open)
			continue;
		attach->subjects.items[attach->subjects.count++] = opening->thread;
		for (uint32_t i = opening->first_group; i < opening->end_group; i++) {
			struct pt_attach_group group = attach->groups.items[i];

			memmove(attach->fds.items + fds, attach->fds.items + group.first,
				group.count * sizeof(*attach->fds.items));
			group.first = fds;
			fds += group.count;
			attach->groups.items[groups++] = group;
		}
	}
	attach->groups.count = groups;
	attach->fds.count = fds;
}

static int open_racing(struct pt_attach *attach, const struct pt_cpuset *cpus,
		       struct pmutrace_error **err)
{
	struct roundup r = { attach, cpus, err, attach->groups.count, attach->subjects.count };
	int rc = open_exactly_once(&r);

	if (rc)
		close_everything(&r);
	else
		compact(&r);
	forget_openings(&r);
	pt_vec_free(&r.threads);
	return rc;
}

static int open_plainly(struct pt_attach *attach, const struct pt_cpuset *cpus,
			const struct pt_place *thread, struct pmutrace_error **err)
{
	int rc = pt_open_subject(attach, thread, cpus, false, err);

	if (rc)
		return rc == PT_SUBJECT_GONE ? 0 : rc;
	return pt_vec_push(&attach->subjects, *thread) ? 0 : pt_no_memory(err);
}

int pt_open_tasks(struct pt_attach *attach, const struct pt_cpuset *cpus,
		  struct pmutrace_error **err)
{
	const struct pmutrace_target *target = attach->target;
	const struct pt_task *task = target->tids.items;

	/* The commonest target, which needs no list. */
	if (target->tids.count == 1 && !target->pids.count)
		return open_plainly(attach, cpus,
				    &(struct pt_place){ task->tid, -1, 0, task->process }, err);
	/* With no threads to discover, or none that could inherit, there is no race to win. */
	if (pt_attach_races_forks(attach) && (target->pids.count || !task))
		return open_racing(attach, cpus, err);

	PT_AUTOFREE pt_places threads = { 0 };
	int rc = pt_target_threads(target, PT_NEVER, &threads, err);

	attach->subjects_wanted = threads.count;
	for (size_t i = 0; !rc && i < threads.count; i++)
		rc = open_plainly(attach, cpus, &threads.items[i], err);
	return rc;
}
