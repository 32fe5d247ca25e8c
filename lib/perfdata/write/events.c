// SPDX-License-Identifier: MIT
#include "perfdata/write/events.h"

#include "base/job.h"

#define BATCH 256

/* With the id first, perf can tell the events apart whatever else their samples have. */
#define COMMON_FIELDS                                                                   \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_PERIOD | PT_SAMPLE_AUX)
#define STACK_COPY_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
/* The size of Linux 5.5, which brought AUX parts. perf refuses a larger attr than it knows. */
#define ATTR_SIZE 120

/* The clock that all the selected buffers with records share. */
static int find_clock(const struct pmutrace_reader *reader, const char **clock,
		      struct pmutrace_error **err)
{
	const struct pmutrace_source_info *info = &reader->info;
	bool dated = info->wall_time_ns && info->clock_time == info->wall_time_ns;

	for (uint32_t i = 0; i < reader->buffers.count; i++) {
		const struct pmutrace_source_buffer *buffer = &reader->buffers.items[i];
		const char *name = dated ? "realtime" : buffer->clock;

		if (!pt_selects(&reader->selection.buffers, i) ||
		    (reader->ops->seek && !buffer->cpu_count))
			continue;
		if (*clock && strcmp(*clock, name) != 0) {
			pt_error_set(
				err, PMUTRACE_E_UNSUPPORTED, 0, -1,
				"perf.data has one clock, and the records are on '%s' and '%s'",
				*clock, name);
			pt_error_hint(err, "select buffers that share a clock");
			return PMUTRACE_E_UNSUPPORTED;
		}
		*clock = name;
	}
	return 0;
}

/* A member of a group that only its leader samples has the details of the leader's samples. */
static const struct pt_attr *sampling_attr(const struct pmutrace_reader *reader, size_t event)
{
	const struct pt_reader_event *events = reader->events.items;

	for (size_t i = event; !events[event].attr.sample_period && i--;)
		if (events[i].attr.sample_period && events[i].attr.sample_type & PERF_SAMPLE_READ)
			return &events[i].attr;
	return &events[event].attr;
}

static void choose_details(struct pt_attr *attr, const struct pt_attr *sampling, bool keeps_copies)
{
	uint64_t fields = sampling->sample_type & PT_DETAIL_FIELDS;
	bool copies = fields & PERF_SAMPLE_STACK_USER;

	attr->branch_sample_type = sampling->branch_sample_type &
				   ~(PT_SAMPLE_BRANCH_HW_INDEX | PT_SAMPLE_BRANCH_COUNTERS);
	if (copies || attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) {
		fields |= PERF_SAMPLE_CALLCHAIN;
		attr->exclude_callchain_user = copies && keeps_copies;
	}
	if (copies && !keeps_copies)
		fields &= ~(uint64_t)STACK_COPY_FIELDS;
	attr->sample_type = fields | (attr->type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0);
	attr->sample_regs_user = fields & PERF_SAMPLE_REGS_USER ? sampling->sample_regs_user : 0;
	/* Without its field, this still tells how long the copies were that got unwound. */
	attr->sample_stack_user = sampling->sample_stack_user;
	attr->sample_regs_intr = sampling->sample_regs_intr;
}

static int declare(struct pt_declared *declared, size_t reader, uint32_t number,
		   const struct pt_declared_event *event, struct pmutrace_error **err)
{
	if (declared->events.count == PT_PERF_MAX_EVENTS)
		return pt_fail(err, PMUTRACE_E_LIMIT, "more than %d events", PT_PERF_MAX_EVENTS);
	return pt_map_set(&declared->by_reader[reader], number, declared->events.count) &&
			       pt_vec_push(&declared->events, *event) ?
		       0 :
		       pt_no_memory(err);
}

static int declare_sampled(struct pt_declared *declared, const struct pt_declaration *from,
			   size_t index, struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = from->readers[index];

	for (uint32_t i = 0; i < reader->events.count; i++) {
		const struct pt_reader_event *known = &reader->events.items[i];
		struct pt_declared_event event = { known->attr, known->name, known->unit,
						   known->scale, .traced = known->traced };

		declared->has_cpu |= !!(known->attr.sample_type & PERF_SAMPLE_CPU);
		if (!pt_selects(&reader->selection.events, i))
			continue;
		choose_details(&event.attr, sampling_attr(reader, i), from->keeps_stack_copies);
		PT_TRY(pt_reader_format(reader, i, &event.format, err));
		PT_TRY(declare(declared, index, i, &event, err));
	}
	return 0;
}

/* A trace.dat file describes thousands of events, and perf would list each one that we declare. */
static int find_used(struct pmutrace_reader *reader, struct pmutrace_job *job, struct pt_map *used,
		     struct pmutrace_error **err)
{
	struct pmutrace_record records[BATCH];
	size_t count;

	PT_TRY(pmutrace_reader_seek(reader, 0, err));
	do {
		PT_TRY(pt_job_step(job, 0, 0, err));
		PT_TRY(pmutrace_reader_read(reader, records, sizeof(*records), BATCH, 0, &count,
					    err));
		for (size_t i = 0; i < count; i++)
			if (records[i].type == PMUTRACE_RECORD_TRACE &&
			    !pt_map_set(used, records[i].event, 0))
				return pt_no_memory(err);
	} while (count);
	return pmutrace_reader_seek(reader, 0, err);
}

/* A tracer describes all of ftrace's built-in events. Beside a sampler, it is there for marks. */
static bool may_come(const struct pt_declaration *from, const struct pmutrace_source_event *event)
{
	return from->reader_count == 1 || strcmp(event->system, "ftrace") != 0 ||
	       !strcmp(event->name, "print");
}

static int declare_traced(struct pt_declared *declared, const struct pt_declaration *from,
			  size_t index, struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = from->readers[index];
	PT_AUTOFREE struct pt_event_list list = { 0 };
	PT_AUTO_MAP struct pt_map used = { 0 };

	declared->has_cpu = true;
	if (reader->ops->seek)
		PT_TRY(find_used(reader, from->job, &used, err));
	PT_TRY(pt_reader_list_events(reader, &list, err));
	pt_vec_for_each (known, &list.all) {
		if (reader->ops->seek ? pt_map_get(&used, known->event) == PT_NONE :
					!pt_selects(&reader->selection.events, known->event) ||
						!may_come(from, known))
			continue;

		PT_AUTOFREE char *name = pt_format("%s:%s", known->system, known->name);
		struct pt_declared_event event = {
			.attr = { .type = PERF_TYPE_TRACEPOINT,
				  .config = known->event,
				  .sample_period = 1,
				  .sample_type = PERF_SAMPLE_RAW },
			.name = name ? pt_arena_strdup(&declared->arena, name) : NULL,
			.unit = "",
			.scale = 1,
			.traced = true,
		};

		if (!event.name)
			return pt_no_memory(err);
		PT_TRY(pt_reader_format(reader, known->event, &event.format, err));
		PT_TRY(declare(declared, index, known->event, &event, err));
	}
	return 0;
}

/*
 * Some event of a source asks for its switches and for the marks on execs, and that may be one that
 * is not selected. Only a recording from before Linux 3.16 lacks those marks.
 */
static struct pt_attr side_band_of(const struct pmutrace_reader *reader)
{
	struct pt_attr all = { .comm_exec = !reader->events.count ||
					    reader->info.flags & PMUTRACE_SOURCE_LIVE };

	pt_vec_for_each (event, &reader->events) {
		all.comm_exec |= event->attr.comm_exec;
		all.context_switch |= event->attr.context_switch;
	}
	return all;
}

/* What all the attrs of a file must agree on, and what no longer holds of the stored records. */
static void share_file(const struct pt_declared *declared, const struct pt_attr *side_band,
		       struct pt_attr *attr)
{
	attr->size = ATTR_SIZE;
	attr->sample_type |= COMMON_FIELDS | (declared->has_cpu ? PERF_SAMPLE_CPU : 0);
	attr->sample_id_all = attr->build_id = 1;
	attr->comm_exec = side_band->comm_exec;
	attr->context_switch = side_band->context_switch;
	attr->read_format = attr->write_backward = attr->aux_output = attr->unused_flags = 0;
	attr->aux_sample_size = attr->unused32 = 0;
	pt_attr_set_clock(attr, declared->clock);
}

static int gather_formats(struct pt_declared *declared, const struct pt_declaration *from,
			  struct pmutrace_error **err)
{
	struct pt_tracing *tracing = from->readers[from->reader_count - 1]->tracing;
	/* The kernel's symbols take megabytes, and marks have no need of them. */
	int texts = from->reader_count == 1 ? PT_TEXT_CMDLINES : PT_TEXT_KALLSYMS;

	if (!tracing)
		return 0;
	PT_TRY(pt_tracing_new(tracing->big_endian, tracing->long_size, tracing->page_size,
			      &declared->tracing, err));
	for (int which = 0; which < texts; which++) {
		struct pt_span text;

		PT_TRY(pt_tracing_text(tracing, which, &text, err));
		PT_TRY(pt_tracing_set_text(declared->tracing, which, text.data, text.size, err));
	}
	pt_vec_for_each (event, &declared->events)
		if (event->format)
			PT_TRY(pt_tracing_add_format(declared->tracing, event->format->system,
						     event->format->text.data,
						     event->format->text.size, NULL, err));
	return 0;
}

int pt_declare_events(struct pt_declared *declared, const struct pt_declaration *from,
		      struct pmutrace_error **err)
{
	/* Names, losses and the like must belong to some event. */
	static const struct pt_declared_event dummy = {
		{ .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY }, "dummy", "", 1
	};

	for (size_t i = 0; i < from->reader_count; i++) {
		const struct pmutrace_reader *reader = from->readers[i];

		/* A live source knows the CPU from the ring. */
		declared->has_cpu |= !!(reader->info.flags & PMUTRACE_SOURCE_LIVE);
		PT_TRY(find_clock(reader, &declared->clock, err));
		PT_TRY((reader->events.count ? declare_sampled : declare_traced)(declared, from, i,
										 err));
	}
	declared->clock = declared->clock ?: "";
	declared->keeps_stack_copies = from->keeps_stack_copies;
	if (!declared->events.count && !pt_vec_push(&declared->events, dummy))
		return pt_no_memory(err);

	struct pt_attr side_band = side_band_of(from->readers[0]);

	pt_vec_for_each (event, &declared->events)
		share_file(declared, &side_band, &event->attr);
	return gather_formats(declared, from, err);
}

void pt_declared_free(struct pt_declared *declared)
{
	pt_vec_free(&declared->events);
	for (size_t i = 0; i < PT_COUNT(declared->by_reader); i++)
		pt_map_free(&declared->by_reader[i]);
	pt_tracing_free(declared->tracing);
	pt_arena_free(&declared->arena);
}
