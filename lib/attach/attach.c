// SPDX-License-Identifier: MIT
#include "attach/attach.h"

#include "attach/cpus.h"
#include "attach/fallback.h"
#include "attach/probes.h"
#include "base/clock.h"
#include "probe/define.h"

int pt_attach_init(struct pt_attach *attach, const struct pmutrace_events *events,
		   const struct pmutrace_target *target, uint32_t flags,
		   const struct pt_attach_hooks *hooks, struct pmutrace_error **err)
{
	static const struct pt_attach_hooks no_hooks;

	attach->ctx = events->ctx;
	attach->kernel = pt_kernel(events->ctx);
	attach->asked = events;
	attach->target = target;
	attach->hooks = hooks ?: &no_hooks;
	attach->flags = flags;
	attach->labels = events->events.items;
	attach->on = pt_target_held(target);
	attach->subjects_wanted = 1;
	if (!pt_vec_reserve(&attach->events, events->attrs.count))
		return pt_no_memory(err);
	pt_vec_for_each (source, &events->attrs) {
		struct pt_attach_event *event = &attach->events.items[attach->events.count++];

		*event = (struct pt_attach_event){
			.attr = source->attr,
			.source = source,
			.name = source->event == PT_NONE ? "slots" :
							   events->events.items[source->event].name,
			.cpus = source->cpus,
			.each_cpu = source->marks & PT_MARK_CHOSEN_CPUS,
			.leader = source->leader,
			.marks = source->marks,
			.skipped = source->tool != PT_TOOL_NONE,
		};
		/* The fall-backs bring it down to what the machine can do. */
		if (source->marks & PT_MARK_PRECISE_MAX)
			event->attr.precise_ip = 3;
		PT_TRY(pt_attach_probe(attach, event, err));
	}
	return 0;
}

struct pt_attach_event *pt_attach_add_helper(struct pt_attach *attach, const char *name,
					     const struct pt_attr *attr)
{
	struct pt_attach_event *event = pt_vec_add(&attach->events);

	if (event)
		*event = (struct pt_attach_event){ *attr, .name = name,
						   .leader = attach->events.count - 1 };
	return event;
}

static int find_cpus(struct pt_attach *attach, struct pmutrace_error **err)
{
	const struct pmutrace_target *target = attach->target;

	if (pt_target_has_tasks(target) && !target->cpus && !(attach->flags & PT_ATTACH_PER_CPU))
		return 0;
	attach->cpus = malloc(sizeof(*attach->cpus));
	if (!attach->cpus)
		return pt_no_memory(err);
	PT_TRY(pt_cpuset_read(attach->ctx, "online", attach->cpus, err));
	if (target->cpus)
		pt_cpuset_intersect(attach->cpus, target->cpus);
	if (pt_cpuset_count(attach->cpus))
		return 0;
	pt_error_set(err, PMUTRACE_E_NOT_FOUND, ENODEV, -1, "none of the target's CPUs is online");
	pt_error_reason(err, PMUTRACE_REASON_GONE);
	return PMUTRACE_E_NOT_FOUND;
}

/* The kernel would take such an event, and never give a sample. */
static int check_can_happen(const struct pt_attach_event *event, struct pmutrace_error **err)
{
	if (event->skipped || !event->attr.exclude_kernel || !(event->marks & PT_MARK_KERNEL_ONLY))
		return 0;
	pt_error_set(err, PMUTRACE_E_UNSUPPORTED, 0, -1,
		     "cannot open %s: it happens only in the kernel, which is left out",
		     event->name);
	pt_error_reason(err, PMUTRACE_REASON_KERNEL_ONLY);
	pt_error_hint(
		err,
		"drop the modifier u, which needs kernel.perf_event_paranoid at 1 or CAP_PERFMON");
	return PMUTRACE_E_UNSUPPORTED;
}

/* A ring that follows one thread from CPU to CPU cannot take an event that is bound to a CPU. */
static int check_can_follow(const struct pt_attach *attach, const struct pt_attach_event *event,
			    struct pmutrace_error **err)
{
	if (!(event->marks & PT_MARK_CHOSEN_CPUS) || !(attach->flags & PT_ATTACH_NO_INHERIT))
		return 0;
	return pt_fail(
		err, PMUTRACE_E_UNSUPPORTED,
		"cannot open %s: the term cpu needs a ring for each CPU, not for each thread",
		event->name);
}

/* An event needs only one of its attrs to be open, since the target may lack a core type. */
static int check_has_cpu(const struct pt_attach *attach, const struct pt_attach_event *event,
			 struct pmutrace_error **err)
{
	if (event->opened || event->skipped || !event->cpus || pt_attach_asked(event) == PT_NONE)
		return 0;
	pt_vec_for_each (other, &attach->events)
		if (other->opened && pt_attach_asked(other) == pt_attach_asked(event))
			return 0;
	return pt_fail(err, PMUTRACE_E_NOT_FOUND,
		       "%s is only on CPUs %s, and the target has none of them", event->name,
		       event->source->cpu_list);
}

static bool measures_caller(const struct pt_attach *attach)
{
	pid_t own = getpid();

	pt_vec_for_each (subject, &attach->subjects)
		if (subject->process == own)
			return true;
	return false;
}

int pt_attach_open(struct pt_attach *attach, struct pmutrace_error **err)
{
	bool must_run = attach->flags & PT_ATTACH_MUST_RUN;
	int rc;

	pt_vec_for_each (event, &attach->events) {
		event->attr.inherit = pt_attach_inherits(attach) && !event->whole_cpus;
		if (must_run)
			PT_TRY(check_can_happen(event, err) ?:
							      check_can_follow(attach, event, err));
	}
	PT_TRY(find_cpus(attach, err));
	if (pt_attach_inherits(attach))
		attach->opened_ns = pt_clock_ns(CLOCK_BOOTTIME);
	while ((rc = pt_open_on_cpus(attach, attach->cpus, err)) == PT_START_OVER) {
		pt_attach_drop_groups(attach, 0);
		attach->subjects.count = 0;
	}
	PT_TRY(rc);
	if (!attach->subjects.count) {
		pt_error_set(err, PMUTRACE_E_NOT_FOUND, ESRCH, -1, "%s",
			     attach->target->left_out ? "this process has no other thread" :
							"the target has exited");
		pt_error_reason(err, PMUTRACE_REASON_GONE);
		return PMUTRACE_E_NOT_FOUND;
	}
	for (size_t i = 0; must_run && i < attach->events.count; i++)
		PT_TRY(check_has_cpu(attach, &attach->events.items[i], err));
	attach->measures_caller = pt_attach_races_forks(attach) && measures_caller(attach);
	attach->late = true;
	PT_TRY(pt_watch_cpus(attach, err));
	return pt_label_fallbacks(attach, err);
}

void pt_attach_close(struct pt_attach *attach)
{
	pt_attach_drop_groups(attach, 0);
	pt_vec_for_each (watch, &attach->watches)
		attach->kernel->close(watch->fd);
	pt_vec_free(&attach->watches);
	pt_vec_for_each (pin, &attach->pins)
		attach->kernel->close(pin->fd);
	pt_vec_free(&attach->pins);
	pt_vec_free(&attach->subjects);
	free(pt_take(attach->cpus));
	attach->late = attach->incomplete = attach->any_closed = false;
	attach->gaps = 0;
}

void pt_attach_done(struct pt_attach *attach)
{
	pt_attach_close(attach);
	pt_probe_undefine(&attach->probes);
	pt_vec_free(&attach->events);
	pt_vec_free(&attach->groups);
	pt_vec_free(&attach->fds);
	pt_arena_free(&attach->arena);
}
