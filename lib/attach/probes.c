// SPDX-License-Identifier: MIT
#include "attach/probes.h"

#include "base/ascii.h"
#include "probe/define.h"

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

int pt_attach_pin(struct pt_attach *attach, const struct pt_place *subject,
		  struct pmutrace_error **err)
{
	static const struct pt_attr pin = { .type = PERF_TYPE_SOFTWARE,
					    .config = PERF_COUNT_SW_DUMMY,
					    .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ,
					    .disabled = 1,
					    .inherit = 1 };

	if (!(attach->flags & PT_ATTACH_UPROBES) || !pt_place_is_task(subject) ||
	    !pt_attach_inherits(attach) || attach->late)
		return 0;
	if (!pt_vec_reserve(&attach->pins, 1))
		return pt_no_memory(err);

	int fd = pt_perf_open(attach->ctx, &pin, &(struct pt_place){ subject->pid, -1 }, -1);

	if (fd >= 0)
		attach->pins.items[attach->pins.count++] = fd;
	return 0;
}
