/* SPDX-License-Identifier: MIT */
/* Decoding the kernel's perf records, whether they come from a ring or from a file. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/map.h"
#include "base/perf_abi.h"
#include "base/vec.h"
#include "record/perf/stored.h"
#include "record/reader.h"

#define PT_PERF_HEADER_SIZE 8
#define PT_PERF_RECORD_MAX 65535

/* From Linux 6.19: the user part of a chain comes in a later record, and a cookie follows here. */
#define PT_CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define PT_RECORD_CALLCHAIN_DEFERRED 22

/* Where the fields of one part of a record lie; 0 for one that is absent. */
struct pt_places {
	uint8_t id, ip, task, time, address, cpu, period;
	uint8_t size;
};

/* The shape of one attr's records. */
struct pt_layout {
	struct pt_places sample; /* from the header; the parts of varying size follow */
	struct pt_places trailer; /* of any other record, back from its end */
	bool plain; /* a sample has nothing that needs a detail or data */
	bool tracepoint;
	bool only_raw; /* a sample has a tracepoint's data, and nothing that needs a detail */
	bool traced; /* its samples were trace events before they were stored */
	bool off_cpu; /* its RAW part is a wait, as perf record --off-cpu has it from Linux 6.16 */
	uint32_t event;
	uint64_t period; /* of a sample that does not give its own */
	struct pt_attr attr;
};

/* Starts zeroed, but for the first three members. */
struct pt_decoder {
	bool swap;
	/* The input is overwritten as soon as it is decoded, so nothing may point into it. */
	bool copy;
	int32_t cpu; /* for records that name none */
	/* Not 0 while a sample has more records to give: decode the same bytes again. */
	uint32_t resume;
	PT_VEC(struct pt_layout) layouts;
	struct pt_map ids; /* to layouts */
	/* A sample that reads counters stands for the growth of each since its last reading. */
	struct pt_map reading_index;
	PT_VEC(uint64_t) readings;
	uint64_t lost_in_rings; /* the sum of the kernel's LOST records */
	uint64_t lost_in_all; /* as read from the events, which also know of the last losses */
	uint64_t lost_told;
	uint64_t lost_by_hardware;
	uint64_t filtered;
	uint64_t throttled;
	uint64_t dropped;
	uint64_t uncounted_losses; /* that a recording of ours has kept from its source */
	uint64_t skipped; /* records, and parts of samples, that pmutrace_record has no place for */
	/* Of a recording of ours, whose samples then refer to these in their AUX part. */
	const pt_stored_locations *stored;
	uint8_t *scratch; /* for the details of one batch */
	size_t scratch_used;
};

/* Describe the next attr, whose samples belong to that event. */
int pt_decoder_add(struct pt_decoder *decoder, const struct pt_attr *attr, uint32_t event,
		   struct pmutrace_error **err);
/* The kernel's id for one of the descriptors of an attr. Needed if there are several attrs. */
int pt_decoder_add_id(struct pt_decoder *decoder, uint64_t id, uint32_t layout,
		      struct pmutrace_error **err);
/* Forget the records that were decoded, and keep the attrs. */
void pt_decoder_rewind(struct pt_decoder *decoder);
void pt_decoder_free(struct pt_decoder *decoder);

/* Begin a batch, which ends the life of the last one's details. */
int pt_decoder_begin(struct pt_decoder *decoder, struct pmutrace_error **err);

#define PT_DECODER_SCRATCH ((size_t)512 * 1024)

/*
 * The batch must end, because the details of another record might not fit: a copy of the record,
 * and a call chain that is made longer by another record or by its branches.
 */
static inline bool pt_decoder_full(const struct pt_decoder *decoder)
{
	return decoder->scratch_used > PT_DECODER_SCRATCH - 3 * (size_t)PT_PERF_RECORD_MAX - 1024;
}

/*
 * Decode one record of size bytes, its header included, into at most capacity records. Returns
 * how many, which is 0 for a kind that is of no use, or a negative code.
 */
int pt_decode(struct pt_decoder *decoder, const uint8_t *bytes, size_t size,
	      struct pmutrace_record *records, size_t capacity, struct pmutrace_error **err);

/* Whether the bytes are a sample whose chain ends with a cookie, without decoding it. */
bool pt_peek_cookie(const struct pt_decoder *decoder, const uint8_t *bytes, size_t size,
		    int32_t *tid, uint64_t *cookie);

static inline struct pmutrace_record pt_perf_loss(uint64_t time, uint64_t count)
{
	return (struct pmutrace_record){ .time = time,
					 .type = PMUTRACE_RECORD_LOST,
					 .cpu = -1,
					 .pid = -1,
					 .tid = -1,
					 .period = count };
}

/* A LOST record for the losses that none has told of yet. False if there are none. */
bool pt_decode_untold_loss(struct pt_decoder *decoder, uint64_t time,
			   struct pmutrace_record *record);

void pt_decoder_totals(const struct pt_decoder *decoder, struct pmutrace_source_totals *totals);

/* Whether a record's data is a key and a value, as that of a label must be. */
static inline bool pt_is_label(const struct pmutrace_record *record)
{
	struct pt_cursor in = pt_cursor(record->data, record->data ? record->data_size : 0, false);

	pt_cursor_string(&in);
	pt_cursor_string(&in);
	return !in.failed;
}

/* Keep the reader's names of tasks up to date with a NAME or FORK record; others are ignored. */
int pt_follow_names(struct pmutrace_reader *reader, const struct pmutrace_record *record,
		    struct pmutrace_error **err);
/* The name that readers give an attr's clock. */
const char *pt_attr_clock(const struct pt_attr *attr);
/* The reverse. A name that is not of one of the system's clocks gives the perf clock. */
void pt_attr_set_clock(struct pt_attr *attr, const char *name);

/* A new name begins a batch, so that the reader's names of tasks hold for the whole of each. */
static inline bool pt_begins_batch(const struct pt_decoder *decoder, const uint8_t *bytes)
{
	return pt_load32(bytes, decoder->swap) == PERF_RECORD_COMM;
}

/* The layout of a record; NULL if it has an id that no attr has, or there is no attr. */
static inline const struct pt_layout *pt_layout_of(const struct pt_decoder *decoder,
						   const uint8_t *bytes, size_t size, bool sample)
{
	const struct pt_layout *first = decoder->layouts.items;

	if (decoder->layouts.count <= 1)
		return first;

	size_t place = sample ? first->sample.id : first->trailer.id;

	if (!place || place + 8 > size)
		return first;

	uint64_t id = pt_load64(bytes + (sample ? place : size - place), decoder->swap);
	uint32_t index = pt_map_get(&decoder->ids, id);

	/* The records that perf makes up have the first attr's shape, and an id of 0. */
	if (index == PT_NONE)
		return sample && id ? NULL : first;
	return first + index;
}

/* A record's time, or the fallback if it has none. */
static inline uint64_t pt_perf_time(const struct pt_decoder *decoder, const uint8_t *bytes,
				    size_t size, uint64_t fallback)
{
	bool sample = pt_load32(bytes, decoder->swap) == PERF_RECORD_SAMPLE;
	const struct pt_layout *layout = pt_layout_of(decoder, bytes, size, sample);
	size_t place = !layout ? 0 : sample ? layout->sample.time : layout->trailer.time;

	if (pt_unlikely(!place || place + 8 > size))
		return fallback;

	uint64_t time = pt_load64(bytes + (sample ? place : size - place), decoder->swap);

	return time == UINT64_MAX ? fallback : time;
}

static inline uint16_t pt_mode_flags(uint16_t misc)
{
	static const uint8_t flags[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		[PERF_RECORD_MISC_KERNEL] = PMUTRACE_RECORD_KERNEL,
		[PERF_RECORD_MISC_HYPERVISOR] = PMUTRACE_RECORD_KERNEL,
		[PERF_RECORD_MISC_GUEST_KERNEL] = PMUTRACE_RECORD_GUEST | PMUTRACE_RECORD_KERNEL,
		[PERF_RECORD_MISC_GUEST_USER] = PMUTRACE_RECORD_GUEST,
	};

	return flags[misc & PERF_RECORD_MISC_CPUMODE_MASK];
}

static inline uint16_t pt_sample_flags(uint16_t misc)
{
	return pt_mode_flags(misc) | (misc & PERF_RECORD_MISC_EXACT_IP ? PMUTRACE_RECORD_EXACT : 0);
}

/* The fields of a sample that have fixed places, all of which the caller has found to be there. */
static inline void pt_decode_fixed(const struct pt_layout *layout, const uint8_t *bytes, bool swap,
				   int32_t cpu, struct pmutrace_record *record)
{
	struct pt_places at = layout->sample;

	*record = (struct pmutrace_record){
		.time = at.time ? pt_load64(bytes + at.time, swap) : 0,
		.type = PMUTRACE_RECORD_SAMPLE,
		.flags = pt_sample_flags(pt_load16(bytes + 4, swap)),
		.event = layout->event,
		.cpu = at.cpu ? (int32_t)pt_load32(bytes + at.cpu, swap) : cpu,
		.pid = at.task ? (int32_t)pt_load32(bytes + at.task, swap) : -1,
		.tid = at.task ? (int32_t)pt_load32(bytes + at.task + 4, swap) : -1,
		.period = at.period ? pt_load64(bytes + at.period, swap) : layout->period,
		.ip = at.ip ? pt_load64(bytes + at.ip, swap) : 0,
	};
}

/* Between the files of the decoder. */
static inline void *pt_decoder_alloc(struct pt_decoder *decoder, size_t size)
{
	void *memory = decoder->scratch + decoder->scratch_used;

	decoder->scratch_used += PT_ROUND_UP(size, 8);
	return memory;
}

/* The fields that only a sample's detail has a place for. */
#define PT_DETAIL_FIELDS                                                       \
	(PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK | \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PT_LATE_FIELDS)
/* Those that follow the copy of the stack. */
#define PT_LATE_FIELDS                                                             \
	(PERF_SAMPLE_WEIGHT | PT_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC |     \
	 PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_PHYS_ADDR | \
	 PT_SAMPLE_CGROUP | PT_SAMPLE_DATA_PAGE_SIZE | PT_SAMPLE_CODE_PAGE_SIZE | PT_SAMPLE_AUX)

/* The parts of a sample that follow its readings. A part that is cut short fails the cursor. */
void pt_decode_parts(struct pt_decoder *decoder, struct pt_cursor *in,
		     const struct pt_layout *layout, struct pmutrace_record *record);
/* Where the user part of a chain starts, with its mark; the chain's depth if it has none. */
uint32_t pt_user_part(const struct pmutrace_record_sample *detail);
/* Drop the user part that a chain has or awaits. Returns room for a new one, after its mark. */
uint64_t *pt_replace_user_chain(struct pt_decoder *decoder, struct pmutrace_record_sample *detail,
				size_t depth);
int pt_decode_side_band(struct pt_decoder *decoder, const uint8_t *bytes, size_t size,
			struct pmutrace_record *record, struct pmutrace_error **err);
