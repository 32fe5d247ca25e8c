// SPDX-License-Identifier: MIT
#include "attach/tracepoint.h"

#include <stdio.h>

#include "base/ascii.h"
#include "record/ftrace/format.h"
#include "sys/cpuset.h"
#include "sys/diagnose.h"
#include "sys/tracepoints.h"

/* These fire only in a task's own flow of control, and never from inside the bpf() call. */
static const char *const outside_bpf[] = {
	"syscalls:*",
	"raw_syscalls:*",
	"task:*",
	"sched:sched_switch",
	"sched:sched_process_exec",
	"sched:sched_process_exit",
	"sched:sched_process_fork",
	"sched:sched_process_wait",
	"signal:signal_deliver",
	"exceptions:page_fault_user",
};

int pt_tracepoint_load(const struct pmutrace_context *ctx, const struct pt_event_attr *source,
		       struct pt_tracepoint *tracepoint, struct pmutrace_error **err)
{
	char found[PT_TRACEPOINT_NAME];
	const char *whole = source->tracepoint ?: found;

	if (!source->tracepoint)
		PT_TRY(pt_tracepoint_name(ctx, source->attr.config, found, err));
	tracepoint->id = source->attr.config;
	sscanf(whole, "%255[^:]:%255s", tracepoint->system, tracepoint->name);
	for (size_t i = 0; i < PT_COUNT(outside_bpf); i++)
		tracepoint->shows_record |= pt_glob(outside_bpf[i], whole, false);
	tracepoint->has_raw = strcmp(tracepoint->system, "syscalls") != 0;
	PT_TRY(pt_tracepoint_format(ctx, whole, &tracepoint->format, err));
	if (!pt_format_is_probe(tracepoint->format.data))
		return 0;
	return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
		       "%s is a probe that others may share, and a BPF program on it could hide "
		       "its hits from them",
		       whole);
}

int pt_tracepoint_layout(const struct pt_tracepoint *tracepoint, struct pt_bpf_params *params,
			 struct pmutrace_error **err)
{
	struct pt_event_format format = { .text = { tracepoint->format.data,
						    tracepoint->format.size } };
	PT_AUTO_ARENA struct pt_arena arena = { 0 };
	uint64_t size = 8, copy = PT_BPF_RECORD_MAX, strings = 0;

	if (!pt_event_format_parse(&format, sizeof(long), false, &arena))
		return pt_no_memory(err);
	for (uint32_t i = 0; i < format.field_count; i++) {
		const struct pt_field *field = &format.fields[i];

		size = PT_MAX(size, (uint64_t)field->info.offset + field->info.size);
		if (field->place == PT_FIELD_FIXED)
			continue;
		/* A system call's program is shown only the arguments, so its strings stay empty.
		 */
		if (!tracepoint->has_raw)
			copy = PT_MIN(copy, field->info.offset);
		else if (field->place == PT_FIELD_DATA_LOC &&
			 !(strings >> 16 * (PT_BPF_RECORD_STRINGS - 1)))
			strings = strings << 16 | field->info.offset;
		else
			size = UINT32_MAX;
	}
	if (size > PT_BPF_RECORD_MAX)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "a filter cannot copy the fields of %s:%s", tracepoint->system,
			       tracepoint->name);
	params->values[PT_P_RECORD_ID] = tracepoint->id;
	params->values[PT_P_RECORD_SIZE] = size;
	params->values[PT_P_RECORD_COPY] = PT_MIN(copy, size);
	params->values[PT_P_RECORD_STRINGS] = strings;
	return 0;
}

int pt_bpf_attach(const struct pmutrace_context *ctx, int event, int program,
		  struct pmutrace_error **err)
{
	int rc = pt_kernel(ctx)->ioctl(event, PERF_EVENT_IOC_SET_BPF, program);

	if (rc == -EINVAL)
		return pt_fail_full(err, PMUTRACE_E_UNSUPPORTED, EINVAL, -1,
				    "this kind of event cannot run a BPF program for each sample");
	return rc < 0 ? pt_fail_errno(err, -rc, "cannot attach a BPF program to the event") : 0;
}

int pt_bpf_attach_through(struct pt_bpf *bpf, const struct pmutrace_context *ctx, const char *name,
			  const struct pt_attr *attr, int program, struct pmutrace_error **err)
{
	struct pt_refusal refusal = { name, attr, { -1, -1, 0, -1 }, .group = -1 };
	struct pt_cpuset online = { 0 };

	PT_TRY(pt_cpuset_read(ctx, "online", &online, err));
	refusal.place.cpu = pt_cpuset_next(&online, -1);

	int fd = pt_perf_open(ctx, attr, &refusal.place, -1);

	if (fd < 0) {
		refusal.errnum = -fd;
		return pt_diagnose_open(ctx, &refusal, err);
	}
	PT_TRY(pt_bpf_keep(bpf, fd, err));
	return pt_bpf_attach(ctx, fd, program, err);
}

int pt_tracepoint_attach(struct pt_bpf *bpf, const struct pmutrace_context *ctx,
			 const struct pt_tracepoint *tracepoint, enum bpf_prog_type type,
			 int program, struct pmutrace_error **err)
{
	struct pt_attr attr = { .type = PERF_TYPE_TRACEPOINT,
				.config = tracepoint->id,
				.disabled = 1 };

	if (type == BPF_PROG_TYPE_RAW_TRACEPOINT)
		return pt_bpf_hook(bpf, tracepoint->name, program, err);
	return pt_bpf_attach_through(bpf, ctx, tracepoint->name, &attr, program, err);
}
