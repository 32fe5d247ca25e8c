// SPDX-License-Identifier: MIT
/* Where each thing that a timeline tells of goes in a Perfetto trace. */
#include "export/perfetto/perfetto.h"

#include <inttypes.h>
#include <pmutrace/timeline.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/job.h"

#define KNOWN_FLAGS \
	(PMUTRACE_PERFETTO_GZIP | PMUTRACE_PERFETTO_NO_LINES | PMUTRACE_PERFETTO_NO_PARAMETERS)
#define LIVE_STEP_MS 20
/* The reader decodes task states by the release, and they are written as of this one or later. */
#define FIRST_RELEASE "4.14"

// clang-format off
enum { SYSTEM_UTSNAME = 1 };
enum { UTSNAME_SYSTEM = 1, UTSNAME_VERSION, UTSNAME_RELEASE, UTSNAME_MACHINE };
// clang-format on

static void take_record(void *context, const struct pt_moment *moment)
{
	struct pt_perfetto *out = context;
	const struct pmutrace_record *record = moment->record;

	if (moment->task->pid > 0 && !moment->task->note && !moment->task_ended)
		pt_perfetto_track(out, moment->task, PT_TRACK_THREAD, moment->time);
	if (record->type != PMUTRACE_RECORD_TRACE && record->type != PMUTRACE_RECORD_SAMPLE) {
		pt_perfetto_switch_record(out, moment);
		return;
	}
	if (record->flags & PMUTRACE_RECORD_ONGOING)
		return;
	pt_perfetto_native(out, moment);
	if (record->type == PMUTRACE_RECORD_SAMPLE && (moment->stack || !moment->format))
		pt_perfetto_sample(out, &pt_walk_reader(out->walk)->events.items[record->event],
				   record, moment->stack);
}

static void put_instant(struct pt_perfetto *out, uint64_t track, const char *name, uint64_t time)
{
	pt_perfetto_slice(out, track,
			  &(struct pt_slice){ .start = time, .name = name, .edges = PT_NO_LENGTH });
}

static void take_moment(void *context, struct pt_moment *moment)
{
	struct pt_perfetto *out = context;

	if (moment->kind == PT_MOMENT_VALUE) {
		pt_perfetto_value(out, moment);
	} else if (moment->kind == PT_MOMENT_MARK) {
		PT_AUTOFREE char *name = strndup(moment->name.data, moment->name.size);

		if (pt_perfetto_got(out, name))
			put_instant(
				out,
				pt_perfetto_track(out, moment->task, PT_TRACK_SPANS, moment->time),
				name, moment->time);
	} else if (moment->kind != PT_MOMENT_STACK &&
		   (moment->format || moment->record->type == PMUTRACE_RECORD_TRACE)) {
		pt_perfetto_generic(out, moment);
	}
}

static void take_slice(void *context, const struct pt_slice *slice)
{
	static const enum pt_perfetto_track tracks[] = {
		[PT_SLICE_SYSCALL] = PT_TRACK_THREAD,
		[PT_SLICE_INTERRUPT] = PT_TRACK_INTERRUPTS,
		[PT_SLICE_FUNCTION] = PT_TRACK_FUNCTIONS,
		[PT_SLICE_SPAN] = PT_TRACK_SPANS,
	};
	struct pt_perfetto *out = context;
	struct pt_slice named = *slice;
	char name[64];

	/* The reader pairs the events of handlers and soft interrupts itself. */
	if (slice->kind == PT_SLICE_INTERRUPT && !strcmp(slice->format->system, "irq"))
		return;
	if (slice->kind == PT_SLICE_SYSCALL) {
		if (!(slice->edges & PT_NO_LENGTH) && slice->number >= 0 &&
		    slice->number < out->known_syscalls) {
			pt_perfetto_syscall(out, slice);
			return;
		}
		snprintf(name, sizeof(name), "sys_%s",
			 pt_skip_prefix(slice->name, "syscall ") ?: slice->name);
		named.name = name;
	}
	/* Spans that ended before it lie inside it, so it gets only its end. */
	if (!slice->name)
		named = (struct pt_slice){ .start = slice->end,
					   .name = "end of an unknown span",
					   .edges = PT_NO_LENGTH };
	pt_perfetto_slice(
		out, pt_perfetto_track(out, slice->task, tracks[slice->kind], named.start), &named);
}

/* The reader works states out from switches. It needs help with those that no switch begins. */
static void take_stretch(void *context, const struct pt_stretch *stretch)
{
	struct pt_perfetto *out = context;
	bool clipped = stretch->edges & PT_BEGAN_EARLIER;

	out->last_known = PT_MAX(out->last_known, stretch->end);
	if (stretch->state == PT_STATE_RUNNING && clipped && stretch->cpu >= 0)
		pt_perfetto_first_run(out, stretch);
	if (stretch->state > PT_STATE_RUNNING &&
	    ((clipped && stretch->start == out->chosen_start) ||
	     (stretch->cpu < 0 && !(stretch->flags & (PT_STRETCH_TRACED | PT_STRETCH_NEWBORN)))))
		pt_perfetto_slice(
			out, pt_perfetto_track(out, stretch->task, PT_TRACK_WAITS, stretch->start),
			&(struct pt_slice){ .start = stretch->start,
					    .end = stretch->end,
					    .name = pt_state_name(stretch->state) });
}

static void take_late_stack(void *out, const struct pt_late_stack *late)
{
	struct pmutrace_record sample = { .time = late->time,
					  .flags = PMUTRACE_RECORD_KERNEL,
					  .cpu = late->cpu,
					  .pid = late->pid > 0 ? late->pid : late->tid,
					  .tid = late->tid,
					  .period = 1 };

	pt_perfetto_sample(out, NULL, &sample, late->stack);
}

static void take_gap(void *context, const struct pt_gap *gap)
{
	struct pt_perfetto *out = context;
	char name[64] = "Lost events";

	if (!(gap->record->flags & PMUTRACE_RECORD_UNCOUNTED))
		snprintf(name, sizeof(name), "Lost events (%" PRIu64 ")", gap->record->period);
	pt_perfetto_lost(out, gap);
	pt_perfetto_slice(out, pt_perfetto_cpu_track(out, gap->record->cpu, PT_TRACK_LOSSES),
			  &(struct pt_slice){ .start = gap->start, .end = gap->end, .name = name });
}

static void take_task(void *context, struct pt_timeline_task *task, enum pt_task_change change,
		      uint64_t time)
{
	struct pt_perfetto *out = context;

	if (change == PT_TASK_EXITED && !pt_walk_facts(out->walk)->last_switches &&
	    time <= out->chosen_end)
		pt_perfetto_last_run(out, task, time);
	pt_perfetto_task(out, task, change, time);
}

static const struct pt_listener listener = {
	.stretch = take_stretch,
	.slice = take_slice,
	.record = take_record,
	.moment = take_moment,
	.late_stack = take_late_stack,
	.gap = take_gap,
	.task = take_task,
	.keeps_fields = true,
};

static bool is_recent(const char *release)
{
	uint64_t major, minor;
	const char *at = pt_scan_u64(release, 10, &major);

	return at && *at == '.' && pt_scan_u64(at + 1, 10, &minor) &&
	       (major > 4 || (major == 4 && minor >= 14));
}

/* The host's name is left out: traces get shared. */
static void put_system(struct pt_perfetto *out, const struct pmutrace_source_info *info)
{
	const char *release = info->release ?: "", *arch = info->arch ?: "";
	size_t packet = pt_packet_begin(out, PT_PLAIN_SEQUENCE, 0);
	size_t system = pt_proto_begin(&out->text, PT_PACKET_SYSTEM);
	size_t utsname = pt_proto_begin(&out->text, SYSTEM_UTSNAME);

	pt_proto_string(&out->text, UTSNAME_SYSTEM, "Linux");
	pt_proto_string(&out->text, UTSNAME_VERSION, release);
	pt_proto_string(&out->text, UTSNAME_RELEASE, is_recent(release) ? release : FIRST_RELEASE);
	/* Up to rseq. The other calls are written as slices with our own names. */
	out->known_syscalls = !strcmp(arch, "x86_64") ? 335 : !strcmp(arch, "aarch64") ? 294 : 0;
	pt_proto_string(&out->text, UTSNAME_MACHINE, arch);
	pt_proto_end(&out->text, utsname);
	pt_proto_end(&out->text, system);
	pt_packet_end(out, packet);
}

static void release(struct pt_perfetto *out)
{
	pt_walk_free(out->walk);
	pt_perfetto_samples_free(out);
	pt_vec_for_each (cpu, &out->cpus)
		pt_text_free(&cpu->events);
	pt_vec_free(&out->cpus);
	pt_vec_free(&out->events);
	pt_map_free(&out->cpu_index);
	pt_map_free(&out->event_index);
	pt_map_free(&out->described);
	pt_stacks_free(&out->stacks);
	pt_text_free(&out->text);
	pt_text_free(&out->scratch);
	pt_gzip_free(out->gzip);
	pt_output_free(out->output);
	pmutrace_error_free(out->failure);
}

/* An export is no copy, so how private its inputs are does not pass on to it. */
static int open_output(struct pt_perfetto *out, const struct pt_walk_options *walk,
		       const char *path, const struct pmutrace_perfetto_options *options,
		       struct pmutrace_error **err)
{
	PT_AUTO_VEC(struct pt_provenance) inputs = { 0 };

	for (size_t i = 0; i < walk->reader_count; i++) {
		if (!pt_vec_push(&inputs, walk->readers[i]->origin))
			return pt_no_memory(err);
		inputs.items[i].is_public = true;
	}
	if ((options->flags & PMUTRACE_PERFETTO_GZIP) || (path && pt_glob("*.gz", path, false)))
		PT_TRY(pt_gzip_new(&out->gzip, err));
	return pt_output_create(&(struct pt_output_request){ .path = path,
							     .io = options->io,
							     .origins = inputs.items,
							     .origin_count = inputs.count },
				&out->output, err);
}

static int write_all(struct pt_perfetto *out, struct pmutrace_job *job, struct pmutrace_error **err)
{
	for (bool done = false;
	     !done && pt_perfetto_got(out, !out->stacks.failed) && !out->failure;) {
		PT_TRY(pt_job_step(job, pt_walk_records(out->walk), 0, err));
		PT_TRY(pt_walk_step(out->walk, LIVE_STEP_MS, &done, err));
	}
	pt_perfetto_got(out, !out->stacks.failed);
	pt_perfetto_flush_cpus(out);
	/* The reader draws the last states up to the last packet. */
	if (out->last_known > out->last_written)
		put_instant(out, pt_perfetto_cpu_track(out, -1, PT_TRACK_LOSSES),
			    "end of the recording", out->last_known);
	pt_packets_flush(out, true);
	if (out->failure)
		return pt_error_move(err, &out->failure);
	if (out->has_pointers)
		PT_TRY(pt_output_make_private(out->output, err));
	return pt_output_finish(out->output, err);
}

PT_EXPORT int pmutrace_perfetto_write(struct pmutrace_reader *const *readers, size_t reader_count,
				      const char *path,
				      const struct pmutrace_perfetto_options *options,
				      struct pmutrace_error **err)
{
	PT_CLEANUP(release) struct pt_perfetto out = { 0 };
	struct pmutrace_perfetto_options ours;

	PT_TRY(pt_options(&ours, options, KNOWN_FLAGS, err));
	PT_REQUIRE(err, readers && reader_count && (path || ours.io));
	for (size_t i = 0; i < reader_count; i++)
		PT_REQUIRE(err, readers[i]);

	struct pt_walk_options walk = {
		.readers = readers,
		.reader_count = reader_count,
		.clock_hz = ours.clock_hz,
		.timeline = { .listener = &listener,
			      .context = &out,
			      .stacks = &out.stacks,
			      .symfs = ours.symfs },
	};

	if (ours.flags & PMUTRACE_PERFETTO_NO_LINES)
		walk.timeline.symbolizer_flags |= PMUTRACE_SYMBOLIZER_NO_LINES;
	if (ours.flags & PMUTRACE_PERFETTO_NO_PARAMETERS)
		walk.timeline.symbolizer_flags |= PMUTRACE_SYMBOLIZER_NO_PARAMETERS;
	pt_stacks_init(&out.stacks);
	if (out.stacks.failed)
		return pt_no_memory(err);
	PT_TRY(pt_walk_new(&walk, &out.walk, err));
	out.chosen_start = pt_walk_choice(out.walk)->start;
	out.chosen_end = pt_walk_choice(out.walk)->end ?: UINT64_MAX;
	PT_TRY(open_output(&out, &walk, path, &ours, err));
	put_system(&out, &readers[0]->info);
	return write_all(&out, ours.job, err);
}
