// SPDX-License-Identifier: MIT
/* The perf records that are not samples: mappings, tasks, switches, losses and throttling. */
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "record/perf/sample.h"

/* On a LOST_SAMPLES record of perf's making: the samples were dropped by its filter. */
#define MISC_LOST_TO_FILTER (1U << 15)

struct side_band {
	struct pt_decoder *decoder;
	const struct pt_layout *layout;
	struct pt_cursor body; /* between the header and the trailer */
	uint32_t type;
	uint16_t misc;
	struct pmutrace_record *record; /* a type of 0 drops it */
};

/* The rest of the body is a name, which need not end with a NUL. */
static const char *take_name(struct side_band *side)
{
	size_t left = pt_cursor_left(&side->body);
	const char *text = pt_cursor_bytes(&side->body, left);
	size_t length = left ? strnlen(text, left) : 0;
	char *name = pt_decoder_alloc(side->decoder, length + 1);

	if (length)
		memcpy(name, text, length);
	name[length] = '\0';
	return name;
}

static void take_task(struct side_band *side)
{
	side->record->pid = (int32_t)pt_cursor_u32(&side->body);
	side->record->tid = (int32_t)pt_cursor_u32(&side->body);
}

/*
 * When one event has asked for build ids, the kernel may leave the bit set for others that have
 * not, and that get a device and an inode. perf also adds ids to the records of such events.
 */
static bool has_build_id(const struct side_band *side, const uint8_t *identity)
{
	if (!(side->misc & PT_RECORD_MISC_MMAP_BUILD_ID))
		return false;
	pt_vec_for_each (layout, &side->decoder->layouts)
		if (layout->attr.build_id)
			return true;
	return (identity[0] == 16 || identity[0] == 20) && !identity[1];
}

static void take_file_identity(struct side_band *side, struct pmutrace_record_map *map)
{
	struct pt_cursor identity = pt_cursor_part(&side->body, 24);
	const uint8_t *bytes = identity.data;

	if (!identity.failed && has_build_id(side, bytes)) {
		map->build_id_size = bytes[0] <= sizeof(map->build_id) ? bytes[0] : 0;
		memcpy(map->build_id, bytes + 4, map->build_id_size);
		return;
	}

	uint32_t major = pt_cursor_u32(&identity), minor = pt_cursor_u32(&identity);

	map->device = makedev(major, minor);
	map->inode = pt_cursor_u64(&identity);
}

static void decode_map(struct side_band *side)
{
	struct pmutrace_record_map *map = pt_decoder_alloc(side->decoder, sizeof(*map));

	*map = (struct pmutrace_record_map){ .size = sizeof(*map), .protection = PROT_READ };
	take_task(side);
	map->start = pt_cursor_u64(&side->body);
	map->length = pt_cursor_u64(&side->body);
	map->offset = pt_cursor_u64(&side->body);
	if (side->type == PERF_RECORD_MMAP2) {
		take_file_identity(side, map);
		map->protection = pt_cursor_u32(&side->body);
		pt_cursor_u32(&side->body);
	}
	/* perf leaves the protection of the kernel's mappings at 0; the header tells code from
	 * data. */
	if (!(side->misc & PERF_RECORD_MISC_MMAP_DATA))
		map->protection |= PROT_EXEC;
	map->path = take_name(side);
	side->record->flags = pt_mode_flags(side->misc);
	side->record->detail = map;
}

static struct pmutrace_record_task *add_task(struct side_band *side)
{
	struct pmutrace_record_task *task = pt_decoder_alloc(side->decoder, sizeof(*task));

	*task = (struct pmutrace_record_task){ .size = sizeof(*task),
					       .parent_pid = -1,
					       .parent_tid = -1 };
	side->record->detail = task;
	return task;
}

static void decode_name(struct side_band *side)
{
	take_task(side);
	add_task(side)->name = take_name(side);
	if (side->misc & PERF_RECORD_MISC_COMM_EXEC)
		side->record->flags = PMUTRACE_RECORD_EXEC;
}

static void decode_fork_or_exit(struct side_band *side)
{
	struct pmutrace_record_task *task = add_task(side);

	side->record->pid = (int32_t)pt_cursor_u32(&side->body);
	task->parent_pid = (int32_t)pt_cursor_u32(&side->body);
	side->record->tid = (int32_t)pt_cursor_u32(&side->body);
	task->parent_tid = (int32_t)pt_cursor_u32(&side->body);
}

static void decode_switch(struct side_band *side)
{
	if (side->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		struct pmutrace_record_switch *other =
			pt_decoder_alloc(side->decoder, sizeof(*other));

		*other = (struct pmutrace_record_switch){ .size = sizeof(*other) };
		other->other_pid = (int32_t)pt_cursor_u32(&side->body);
		other->other_tid = (int32_t)pt_cursor_u32(&side->body);
		side->record->detail = other;
	}
	if (!(side->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return;
	side->record->type = PMUTRACE_RECORD_SWITCH_OUT;
	if (side->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		side->record->flags = PMUTRACE_RECORD_PREEMPTED;
}

static void decode_throttle(struct side_band *side)
{
	side->record->event = side->layout->event;
	side->decoder->throttled += side->type == PERF_RECORD_THROTTLE;
}

static uint64_t take_untold_loss(struct pt_decoder *decoder, uint64_t lost)
{
	uint64_t untold = lost > decoder->lost_told ? lost - decoder->lost_told : 0;

	decoder->lost_told += untold;
	return untold;
}

static void decode_lost(struct side_band *side)
{
	pt_cursor_u64(&side->body);
	side->decoder->lost_in_rings += pt_cursor_u64(&side->body);
	side->record->period = take_untold_loss(side->decoder, side->decoder->lost_in_rings);
	if (!side->record->period)
		side->record->type = 0;
}

/*
 * From the kernel, this counts samples that the hardware dropped. perf also ends a file with one
 * that has no time for each event's total of losses, which repeats what LOST records have said.
 */
static void decode_lost_samples(struct side_band *side)
{
	bool total = !side->record->time && side->layout->attr.read_format & PT_FORMAT_LOST;

	side->record->event = side->layout->event;
	side->record->period = pt_cursor_u64(&side->body);
	if (side->misc & MISC_LOST_TO_FILTER)
		side->decoder->filtered += side->record->period;
	else if (total)
		side->decoder->lost_in_all += side->record->period;
	else
		side->decoder->lost_by_hardware += side->record->period;
	if (total || side->misc & MISC_LOST_TO_FILTER || !side->record->period)
		side->record->type = 0;
}

/* See struct pt_extra_record. */
static void decode_extra(struct side_band *side)
{
	struct pmutrace_record *record = side->record;

	pt_cursor_bytes(&side->body, PT_EXTRA_HEADER_SIZE - PT_PERF_HEADER_SIZE);
	record->type = pt_cursor_u16(&side->body);
	record->flags = pt_cursor_u16(&side->body);
	record->data_size = pt_cursor_u32(&side->body);
	record->period = pt_cursor_u64(&side->body);
	record->ip = pt_cursor_u64(&side->body);
	record->data = record->data_size ? pt_cursor_bytes(&side->body, record->data_size) : NULL;
	if (record->type == PMUTRACE_RECORD_LOST) {
		side->decoder->lost_by_hardware += record->period;
		side->decoder->uncounted_losses += !!(record->flags & PMUTRACE_RECORD_UNCOUNTED);
	} else if (record->type == PMUTRACE_RECORD_LABEL) {
		side->body.failed |= !pt_is_label(record);
	} else {
		/* These need an event or a detail. */
		side->body.failed |= record->type <= PMUTRACE_RECORD_EXIT;
	}
}

bool pt_decode_untold_loss(struct pt_decoder *decoder, uint64_t time,
			   struct pmutrace_record *record)
{
	*record = pt_perf_loss(time, take_untold_loss(decoder, decoder->lost_in_all));
	return record->period;
}

void pt_decoder_totals(const struct pt_decoder *decoder, struct pmutrace_source_totals *totals)
{
	totals->lost = PT_MAX(decoder->lost_in_all, decoder->lost_in_rings);
	totals->lost += decoder->lost_by_hardware;
	totals->filtered = decoder->filtered;
	totals->throttled = decoder->throttled;
	totals->dropped = decoder->dropped;
}

int pt_follow_names(struct pmutrace_reader *reader, const struct pmutrace_record *record,
		    struct pmutrace_error **err)
{
	const struct pmutrace_record_task *task = record->detail;
	const char *name = NULL;

	if (record->type == PMUTRACE_RECORD_NAME)
		name = task->name;
	else if (record->type == PMUTRACE_RECORD_FORK && task->parent_tid > 0)
		PT_TRY(pmutrace_reader_task_name(reader, task->parent_tid, &name, err));
	return name ? pt_reader_rename_task(reader, record->tid, record->time, name, err) : 0;
}

static const char *const clocks[] = {
	[CLOCK_REALTIME] = "realtime",
	[CLOCK_MONOTONIC] = "mono",
	[CLOCK_MONOTONIC_RAW] = "mono_raw",
	[CLOCK_BOOTTIME] = "boot",
	[CLOCK_TAI] = "tai",
};

const char *pt_attr_clock(const struct pt_attr *attr)
{
	if (!attr->use_clockid)
		return "perf";
	return ((uint32_t)attr->clockid < PT_COUNT(clocks) ? clocks[attr->clockid] : NULL) ?: "";
}

void pt_attr_set_clock(struct pt_attr *attr, const char *name)
{
	attr->use_clockid = attr->clockid = 0;
	for (int32_t id = 0; id < (int32_t)PT_COUNT(clocks); id++) {
		if (clocks[id] && !strcmp(name, clocks[id])) {
			attr->use_clockid = 1;
			attr->clockid = id;
		}
	}
}

static const struct {
	uint16_t type;
	void (*decode)(struct side_band *side);
} kinds[] = {
	[PERF_RECORD_MMAP] = { PMUTRACE_RECORD_MAP, decode_map },
	[PERF_RECORD_MMAP2] = { PMUTRACE_RECORD_MAP, decode_map },
	[PERF_RECORD_COMM] = { PMUTRACE_RECORD_NAME, decode_name },
	[PERF_RECORD_FORK] = { PMUTRACE_RECORD_FORK, decode_fork_or_exit },
	[PERF_RECORD_EXIT] = { PMUTRACE_RECORD_EXIT, decode_fork_or_exit },
	[PERF_RECORD_SWITCH] = { PMUTRACE_RECORD_SWITCH_IN, decode_switch },
	[PERF_RECORD_SWITCH_CPU_WIDE] = { PMUTRACE_RECORD_SWITCH_IN, decode_switch },
	[PERF_RECORD_THROTTLE] = { PMUTRACE_RECORD_THROTTLE, decode_throttle },
	[PERF_RECORD_UNTHROTTLE] = { PMUTRACE_RECORD_UNTHROTTLE, decode_throttle },
	[PERF_RECORD_LOST] = { PMUTRACE_RECORD_LOST, decode_lost },
	[PERF_RECORD_LOST_SAMPLES] = { PMUTRACE_RECORD_LOST, decode_lost_samples },
	[PT_EXTRA_TYPE] = { 0, decode_extra },
};

static void take_trailer(const struct side_band *side, const uint8_t *end)
{
	struct pt_places at = side->layout->trailer;
	bool swap = side->decoder->swap;

	*side->record = (struct pmutrace_record){
		.time = at.time ? pt_load64(end - at.time, swap) : 0,
		.type = kinds[side->type].type,
		.cpu = at.cpu ? (int32_t)pt_load32(end - at.cpu, swap) : side->decoder->cpu,
		.pid = at.task ? (int32_t)pt_load32(end - at.task, swap) : -1,
		.tid = at.task ? (int32_t)pt_load32(end - at.task + 4, swap) : -1,
	};
}

int pt_decode_side_band(struct pt_decoder *decoder, const uint8_t *bytes, size_t size,
			struct pmutrace_record *record, struct pmutrace_error **err)
{
	struct side_band side = {
		.decoder = decoder,
		.layout = pt_layout_of(decoder, bytes, size, false),
		.type = pt_load32(bytes, decoder->swap),
		.misc = pt_load16(bytes + 4, decoder->swap),
		.record = record,
	};

	if (side.type >= PT_COUNT(kinds) || !kinds[side.type].decode) {
		decoder->skipped += side.type != PT_RECORD_CALLCHAIN_DEFERRED;
		return 0;
	}
	if (!side.layout)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "a record comes before any event");

	size_t frame = PT_PERF_HEADER_SIZE + side.layout->trailer.size;

	if (size >= frame) {
		side.body = pt_cursor(bytes + PT_PERF_HEADER_SIZE, size - frame, decoder->swap);
		take_trailer(&side, bytes + size);
		kinds[side.type].decode(&side);
	}
	if (size < frame || side.body.failed)
		return pt_fail(err, PMUTRACE_E_CORRUPT,
			       "a record of type %u and %zu bytes is too short for its fields",
			       side.type, size);
	return record->type != 0;
}
