// SPDX-License-Identifier: MIT
#include "counter/counters.h"

#include "base/file.h"
#include "base/sized.h"
#include "counter/groups.h"
#include "counter/reasons.h"
#include "counter/shares.h"

#define KNOWN_FLAGS                                                                        \
	(PMUTRACE_COUNTERS_PARTIAL | PMUTRACE_COUNTERS_SPLIT | PMUTRACE_COUNTERS_PER_CPU | \
	 PMUTRACE_COUNTERS_USER_READ | PMUTRACE_COUNTERS_PER_PROCESS |                     \
	 PMUTRACE_COUNTERS_PER_CGROUP | PMUTRACE_COUNTERS_SUBTREES)

static const struct pt_counter_backend *choose_backend(const struct pmutrace_counters *counters)
{
	bool shared = counters->target->kind == PT_TARGET_USER ||
		      counters->flags & PMUTRACE_COUNTERS_PER_CGROUP ||
		      (counters->flags & PMUTRACE_COUNTERS_PER_PROCESS &&
		       !pt_target_has_tasks(counters->target));

	return shared ? &pt_shares_backend : &pt_groups_backend;
}

static int check_flags(const struct pmutrace_counters *counters, struct pmutrace_error **err)
{
	const uint32_t keys = PMUTRACE_COUNTERS_PER_CPU | PMUTRACE_COUNTERS_PER_PROCESS |
			      PMUTRACE_COUNTERS_PER_CGROUP;

	if (counters->flags & PMUTRACE_COUNTERS_SUBTREES &&
	    (counters->flags & keys) != PMUTRACE_COUNTERS_PER_CGROUP)
		return pt_fail(
			err, PMUTRACE_E_INVALID,
			"subtrees need cgroups to be kept apart, and neither processes nor CPUs");
	/* The kernel adds a child's counts to those of the task that it inherited the events from.
	 */
	if (!(counters->flags & PMUTRACE_COUNTERS_PER_PROCESS) || !counters->target->inherit)
		return 0;
	pt_error_set(err, PMUTRACE_E_INVALID, 0, -1,
		     "the later children of given tasks cannot have rows of their own");
	pt_error_hint(err, "put the tasks in a cgroup and count that, or leave the children out");
	return PMUTRACE_E_INVALID;
}

/* A total under a bare name would pass for that of every core. */
static void warn_of_some_cores(const struct pmutrace_counters *counters)
{
	pt_vec_for_each (attr, &counters->events->attrs)
		if ((attr->marks & PT_MARK_SOME_CORES) && !counters->states[attr->event].refusal)
			pt_log(counters->ctx, PMUTRACE_LOG_WARNING,
			       "%s is not counted on every core type: %s (CPUs %s) has it",
			       counters->events->events.items[attr->event].name, attr->pmu,
			       attr->cpu_list);
}

static void free_at(struct pmutrace_counters **counters)
{
	pmutrace_counters_free(*counters);
}

PT_EXPORT int pmutrace_counters_open(const struct pmutrace_events *events,
				     const struct pmutrace_counters_options *options,
				     struct pmutrace_counters **counters,
				     struct pmutrace_error **error)
{
	struct pmutrace_counters_options opts;

	PT_REQUIRE(error, events && counters);
	PT_TRY(pt_options(&opts, options, KNOWN_FLAGS, error));

	size_t states = events->events.count * sizeof(struct pt_event_state);
	size_t sums = PT_MAX(events->attrs.count, events->events.count) * sizeof(struct pt_sum);
	PT_CLEANUP(free_at)
	struct pmutrace_counters *made = calloc(1, sizeof(*made) + states + sums);

	if (!made)
		return pt_no_memory(error);
	made->states = (struct pt_event_state *)(made + 1);
	made->sums = (struct pt_sum *)(made->states + events->events.count);
	made->events = pt_events_ref(events);
	made->ctx = events->ctx;
	made->flags = opts.flags;
	PT_TRY(pt_target_get(made->ctx, opts.target, &made->target, error));
	made->running = made->started = pt_target_held(made->target);
	PT_TRY(check_flags(made, error));
	PT_TRY(pt_groups_plan(made, error));
	PT_TRY(pt_tools_open(made, error));
	made->backend = choose_backend(made);
	PT_TRY(made->backend->open(made, error));
	PT_TRY(pt_counters_check_permitted(made, error));
	warn_of_some_cores(made);
	*counters = pt_take(made);
	return 0;
}

PT_EXPORT int pmutrace_counters_start(struct pmutrace_counters *counters,
				      struct pmutrace_error **error)
{
	PT_REQUIRE(error, counters);
	if (counters->running)
		return 0;
	pt_tools_update(counters);

	int rc = counters->backend->enable(counters, true, error);

	if (rc) {
		counters->backend->enable(counters, false, NULL);
		return rc;
	}
	pt_attach_settle(&counters->attach, NULL);
	counters->running = counters->started = true;
	return 0;
}

PT_EXPORT int pmutrace_counters_stop(struct pmutrace_counters *counters,
				     struct pmutrace_error **error)
{
	PT_REQUIRE(error, counters);
	/* Nothing takes back the kernel's order to enable them at the exec. */
	if (!counters->running || pt_target_held(counters->target))
		return 0;
	PT_TRY(counters->backend->enable(counters, false, error));
	pt_tools_update(counters);
	pt_attach_settle(&counters->attach, NULL);
	counters->running = false;
	return 0;
}

int pt_counters_update(struct pmutrace_counters *counters, struct pmutrace_error **err)
{
	/* A removed cgroup's events go on reading as if it were idle. Its directory is left empty.
	 */
	if (counters->target->kind == PT_TARGET_CGROUP && !counters->gone)
		counters->gone = faccessat(counters->target->cgroup_fd, "cgroup.procs", F_OK, 0) &&
				 errno == ENOENT;
	PT_TRY(counters->backend->update(counters, err));
	if (counters->running)
		pt_tools_update(counters);
	return 0;
}

/* The kernel's own reset clears neither the times nor the counts of children that have exited. */
void pt_counters_zero(struct pmutrace_counters *counters)
{
	if (counters->backend->forget)
		counters->backend->forget(counters);
	pt_vec_for_each (cell, &counters->table.cells)
		cell->history.zero = cell->history.mark = cell->history.now;
	for (size_t i = 0; i < PT_COUNT(counters->tools.times); i++) {
		struct pt_history *history = &counters->tools.times[i];

		history->zero = history->mark = history->now;
	}
}

PT_EXPORT int pmutrace_counters_reset(struct pmutrace_counters *counters,
				      struct pmutrace_error **error)
{
	PT_REQUIRE(error, counters);
	PT_TRY(pt_counters_update(counters, error));
	pt_counters_zero(counters);
	return 0;
}

PT_EXPORT void pmutrace_counters_free(struct pmutrace_counters *counters)
{
	if (!counters)
		return;
	if (counters->backend)
		counters->backend->close(counters);
	for (size_t i = 0; i < counters->events->events.count; i++) {
		pmutrace_error_free(counters->states[i].refusal);
		pmutrace_error_free(counters->states[i].idleness);
	}
	pt_attach_done(&counters->attach);
	pt_cells_free(&counters->table);
	free(counters->tools.last);
	pmutrace_target_free(counters->target);
	pmutrace_events_free(counters->events);
	free(counters);
}
