// SPDX-License-Identifier: MIT
#include "attach/probes.h"

#include "base/ascii.h"
#include "probe/define.h"
#include "sys/diagnose.h"

int pt_attach_probe(struct pt_attach *attach, struct pt_attach_event *event,
		    struct pmutrace_error **err)
{
	const struct pt_probe_spec *probe = event->source->probe;
	const char *tracepoint = event->source->tracepoint;

	if (probe ? probe->path != NULL : tracepoint && pt_skip_prefix(tracepoint, PT_PROBE_SYSTEM))
		attach->flags |= PT_ATTACH_UPROBES;
	if (!probe)
		return 0;

	struct pt_event_attr *source = pt_arena_alloc(&attach->arena, sizeof(*source));

	if (!source)
		return pt_no_memory(err);

	int rc = pt_probe_define_event(attach->ctx, attach->target, probe, &attach->probes, err);

	if (rc) {
		pt_error_prefix(err, "cannot open %s", event->name);
		return rc;
	}
	*source = *event->source;
	event->probe = attach->probes;
	source->attr.config = event->attr.config = event->probe->id;
	source->tracepoint = event->probe->tracepoint;
	event->source = source;
	return 0;
}

/* Returns 0, or -errno. */
static int add_pin(struct pt_attach *attach, const struct pt_attr *attr,
		   const struct pt_place *place, int weight)
{
	if (!pt_vec_reserve(&attach->pins, 1))
		return -ENOMEM;

	int fd = pt_perf_open(attach->ctx, attr, place, -1);

	if (fd >= 0)
		attach->pins.items[attach->pins.count++] = (struct pt_attach_pin){ fd, weight };
	return PT_MIN(fd, 0);
}

/* Before Linux 6.2 such a group lives apart from the pins, which then protect no task. */
static bool has_mixed_group(const struct pt_attach *attach)
{
	pt_vec_for_each (event, &attach->events)
		if (event->probe &&
		    attach->events.items[event->leader].attr.type != event->attr.type)
			return true;
	return false;
}

int pt_attach_pin(struct pt_attach *attach, const struct pt_place *subject,
		  struct pmutrace_error **err)
{
	if (!(attach->flags & PT_ATTACH_UPROBES) || !pt_place_is_task(subject) ||
	    !pt_attach_inherits(attach) || attach->late)
		return 0;

	struct pt_attr attr = { .type = PERF_TYPE_SOFTWARE,
				.config = PERF_COUNT_SW_DUMMY,
				.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ,
				.disabled = 1,
				.inherit = 1 };
	const struct pt_place place = { subject->pid, -1, 0, subject->process };
	int rc = add_pin(attach, &attr, &place, 0);

	if (rc == -EINVAL) {
		PT_AUTO_EVENTS struct pmutrace_events *forks = NULL;

		PT_TRY(pmutrace_events_resolve(attach->asked->ctx, "task:task_newtask", NULL,
					       &forks, err));
		attach->counts_forks = true;
		attr = forks->attrs.items->attr;
		rc = add_pin(attach, &attr, &place, has_mixed_group(attach) ? 0 : -1);
		attr.inherit = 1;
		rc = rc ?: add_pin(attach, &attr, &place, 1);
	}
	if (!rc || pt_place_gone(attach->ctx, &place, -rc))
		return 0;
	return pt_diagnose_open(attach->ctx,
				&(struct pt_refusal){ "the event that keeps probes in place", &attr,
						      place, -rc, -1 },
				err);
}

/* Backwards, so that a fork between two reads is among a subject's own. */
void pt_attach_check_pins(struct pt_attach *attach)
{
	int64_t unprotected = 0, forks;

	if (!attach->counts_forks || attach->incomplete)
		return;
	for (size_t i = attach->pins.count; i--;)
		if (attach->kernel->read(attach->pins.items[i].fd, &forks, sizeof(forks)) > 0)
			unprotected += attach->pins.items[i].weight * forks;
	if (unprotected <= 0)
		return;
	attach->incomplete = true;
	attach->gaps++;
	pt_log(attach->ctx, PMUTRACE_LOG_WARNING,
	       "a child of the target has started a task of its own, at whose exit a kernel before "
	       "6.12 may take the child's probes away; make that child the target, or take the whole "
	       "machine");
}
