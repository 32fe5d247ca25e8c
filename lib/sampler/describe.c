// SPDX-License-Identifier: MIT
/* What a sampler's reader and decoder know about the machine and the events. */
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "sampler/sampler.h"
#include "base/clock.h"
#include "sys/tracepoints.h"

static int describe_machine(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = &sampler->reader;
	const struct pt_attr *attr = &sampler->attach.events.items->attr;
	struct utsname machine = { 0 };
	struct pt_cpuset cpus;

	uname(&machine);
	PT_TRY(pt_cpuset_read(reader->ctx, "online", &cpus, err));
	reader->info = (struct pmutrace_source_info){
		.format = "sampler",
		.wall_time_ns = pt_clock_ns(CLOCK_REALTIME),
		.clock_time = attr->use_clockid ? pt_monotonic_ns() : 0,
		.arch = pt_arena_strdup(&reader->arena, machine.machine),
		.host = pt_arena_strdup(&reader->arena, machine.nodename),
		.release = pt_arena_strdup(&reader->arena, machine.release),
		.flags = PMUTRACE_SOURCE_LIVE |
			 (PT_HOST_BIG_ENDIAN ? PMUTRACE_SOURCE_BIG_ENDIAN : 0),
		.long_size = sizeof(long),
	};
	pt_cpuset_for_each (cpu, &cpus)
		reader->info.cpu_count = cpu + 1;
	if (!reader->info.arch || !reader->info.host || !reader->info.release)
		return pt_no_memory(err);
	PT_TRY(pt_reader_name_task(reader, 0, "swapper", err));
	return pt_reader_add_buffer(reader, "", pt_attr_clock(attr), err);
}

static int begin_tracing(struct pmutrace_reader *reader, struct pmutrace_error **err)
{
	static const char *const files[] = { [PT_TEXT_HEADER_PAGE] = "events/header_page",
					     [PT_TEXT_HEADER_EVENT] = "events/header_event" };

	PT_TRY(pt_tracing_new(PT_HOST_BIG_ENDIAN, sizeof(long), sysconf(_SC_PAGESIZE),
			      &reader->tracing, err));
	for (size_t i = 0; i < PT_COUNT(files); i++) {
		PT_AUTO_TEXT struct pt_text text = { 0 };

		PT_TRY(pt_tracefs_read(reader->ctx, files[i], &text, err));
		PT_TRY(pt_tracing_set_text(reader->tracing, i, text.data, text.size, err));
	}
	return 0;
}

static int add_format(struct pmutrace_reader *reader, const char *tracepoint,
		      struct pmutrace_error **err)
{
	PT_AUTOFREE char *system = pt_format("%.*s", (int)strcspn(tracepoint, ":"), tracepoint);
	PT_AUTO_TEXT struct pt_text text = { 0 };

	if (!system)
		return pt_no_memory(err);
	PT_TRY(pt_tracepoint_format(reader->ctx, tracepoint, &text, err));
	return pt_tracing_add_format(reader->tracing, system, text.data, text.size, NULL, err);
}

/* The attr as it was opened, but for a tracepoint whose hits a filter passes on another way. */
static struct pt_attr shown_attr(const struct pt_attach_event *sampled)
{
	struct pt_attr attr = sampled->attr;

	if (sampled->source) {
		attr.type = sampled->source->attr.type;
		attr.config = sampled->source->attr.config;
	}
	return attr;
}

static int describe_events(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = &sampler->reader;

	for (size_t i = 0; i < sampler->events->events.count; i++) {
		const struct pt_event *label = &sampler->attach.labels[i];
		struct pt_reader_event shown = { label->name, label->unit, label->scale };

		PT_TRY(pt_reader_add_event(reader, &shown, err));
	}
	pt_vec_for_each (sampled, &sampler->attach.events) {
		const struct pt_event_attr *source = sampled->source;
		uint32_t event = source ? source->event : PT_NONE;
		struct pt_attr attr = shown_attr(sampled);

		PT_TRY(pt_decoder_add(&sampler->decoder, &attr, event, err));
		if (event == PT_NONE || reader->events.items[event].attr.size)
			continue;
		attr.size = sizeof(attr);
		/* They come from a helper, which the reader does not list. */
		attr.context_switch = !!(sampler->flags & PMUTRACE_SAMPLER_SWITCHES);
		reader->events.items[event].attr = attr;
		if (source->tracepoint && !reader->tracing)
			PT_TRY(begin_tracing(reader, err));
		if (source->tracepoint)
			PT_TRY(add_format(reader, source->tracepoint, err));
	}
	return 0;
}

/* With only one attr, records carry no id. */
int pt_sampler_learn_ids(struct pmutrace_sampler *sampler, const struct pt_attach_group *group,
			 struct pmutrace_error **err)
{
	const struct pt_attach *attach = &sampler->attach;

	if (attach->events.count == 1 || pt_attach_leader_fd(attach, group) < 0)
		return 0;
	for (uint32_t i = 0; i < group->count; i++) {
		const struct pt_attach_fd *open = &attach->fds.items[group->first + i];
		uint64_t id = 0;
		int rc = attach->kernel->ioctl(open->fd, PERF_EVENT_IOC_ID, (uintptr_t)&id);

		if (rc)
			return pt_fail_errno(err, -rc, "cannot get an event's id");
		PT_TRY(pt_decoder_add_id(&sampler->decoder, id, open->event, err));
	}
	return 0;
}

int pt_sampler_describe(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	const struct pmutrace_target *target = sampler->target;

	sampler->reader.filters_samples = sampler->has_filter || target->kind == PT_TARGET_USER;
	if (target->omits_cpus)
		sampler->reader.scope = PT_SCOPE_CPUS;
	else if (pt_target_has_tasks(target) || target->kind == PT_TARGET_CGROUP)
		sampler->reader.scope = PT_SCOPE_TASKS;
	else
		sampler->reader.scope = PT_SCOPE_MACHINE;
	PT_TRY(describe_machine(sampler, err));
	PT_TRY(describe_events(sampler, err));
	pt_vec_for_each (group, &sampler->attach.groups)
		PT_TRY(pt_sampler_learn_ids(sampler, group, err));
	return 0;
}
