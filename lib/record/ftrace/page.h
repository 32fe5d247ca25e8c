/* SPDX-License-Identifier: MIT */
/* The kernel's ring-buffer pages: a checked walk through one, and the building of new ones. */
#pragma once

#include <pmutrace/record.h>

#include "base/cursor.h"

struct pt_page_layout {
	uint32_t size;
	uint8_t long_size; /* the kernel's */
	bool big_endian;
};

enum {
	PT_ENTRY_LARGEST_SHORT = 28,
	PT_ENTRY_PADDING = 29,
	PT_ENTRY_TIME_EXTEND = 30,
	PT_ENTRY_TIME_STAMP = 31,
};
#define PT_DELTA_BITS 27
#define PT_DELTA_MASK ((1U << PT_DELTA_BITS) - 1)
/* An absolute time has 59 bits, and takes the rest from the time before it. */
#define PT_STAMP_HIGH_BITS (0x1fULL << 59)

/* Records were lost. How many is unknown if count is 0, or if uncounted says so. */
struct pt_loss {
	bool happened;
	bool uncounted;
	uint64_t count;
};

struct pt_page_walk {
	const uint8_t *at; /* the next entry, or the one at fault */
	const uint8_t *end;
	uint64_t time; /* of the current record; at first, of the page */
	const uint8_t *data; /* the current record, from common_type on */
	uint32_t size;
	bool big_endian;
};

static inline uint32_t pt_page_header_size(const struct pt_page_layout *layout)
{
	return 8 + layout->long_size;
}

/*
 * Start on a page, of which size bytes are there, and find the loss that comes before it. False if
 * its header claims more than that.
 */
bool pt_page_start(struct pt_page_walk *walk, const struct pt_page_layout *layout, const void *page,
		   size_t size, struct pt_loss *loss);

/* Step to the next record: 1, or 0 at the end of the page, or -1 at an entry that cannot be. */
static inline __attribute__((always_inline)) int pt_page_next(struct pt_page_walk *walk)
{
	bool swap = walk->big_endian != PT_HOST_BIG_ENDIAN;

	while (pt_likely(walk->end - walk->at >= 8)) {
		size_t left = walk->end - walk->at - 4;
		uint32_t word = pt_load32(walk->at, swap);
		uint32_t type = walk->big_endian ? word >> PT_DELTA_BITS : word & 31;
		uint32_t delta = walk->big_endian ? word & PT_DELTA_MASK : word >> 5;

		if (pt_likely(type - 1 < PT_ENTRY_LARGEST_SHORT)) {
			if (pt_unlikely(type * 4 > left))
				return -1;
			walk->time += delta;
			walk->data = walk->at + 4;
			walk->size = type * 4;
			walk->at = walk->data + walk->size;
			return 1;
		}

		uint64_t more = pt_load32(walk->at + 4, swap);

		if (type >= PT_ENTRY_TIME_EXTEND) {
			uint64_t time = more << PT_DELTA_BITS | delta;

			walk->time = type == PT_ENTRY_TIME_EXTEND ?
					     walk->time + time :
					     time | (walk->time & PT_STAMP_HIGH_BITS);
			walk->at += 8;
			continue;
		}
		/* Padding with no time runs to the end of the page, and has no length. */
		if (type == PT_ENTRY_PADDING && !delta && (more < 4 || more > left))
			break;
		more = PT_ROUND_UP(more, 4);
		if (more < (type ? 4 : 8) || more > left)
			return -1;
		walk->time += delta;
		walk->data = walk->at + 8;
		walk->size = more - 4;
		walk->at += 4 + more;
		if (!type)
			return 1;
	}
	walk->at = walk->end;
	return 0;
}

/* The first entry from here on that cannot be, or NULL. */
const uint8_t *pt_page_fault(struct pt_page_walk walk);

/*
 * Store the walk's current record. Every event starts with a 16-bit id, and has its thread at byte
 * 4. A compound literal would be built on the stack and copied, which stalls on every record.
 */
static inline __attribute__((always_inline)) void pt_page_store(const struct pt_page_walk *walk,
								uint32_t buffer, int32_t cpu,
								struct pmutrace_record *record)
{
	bool swap = walk->big_endian != PT_HOST_BIG_ENDIAN;
	int32_t tid = pt_likely(walk->size >= 8) ? (int32_t)pt_load32(walk->data + 4, swap) : -1;
	uint16_t event = pt_load16(walk->data, swap);

	record->time = walk->time;
	record->type = PMUTRACE_RECORD_TRACE;
	record->flags = 0;
	record->event = event;
	record->buffer = buffer;
	record->cpu = cpu;
	record->pid = record->tid = tid;
	record->data = walk->data;
	record->detail = NULL;
	record->period = 1;
	record->ip = 0;
	record->data_size = walk->size;
	record->reserved = 0;
}

static inline struct pmutrace_record pt_page_record(const struct pt_page_walk *walk,
						    uint32_t buffer, int32_t cpu)
{
	struct pmutrace_record record;

	pt_page_store(walk, buffer, cpu, &record);
	return record;
}

struct pmutrace_record pt_loss_record(const struct pt_loss *loss, uint64_t time, uint32_t buffer,
				      int32_t cpu);

struct pt_page_builder {
	struct pt_page_layout layout;
	uint8_t *page;
	uint32_t used; /* after the header */
	uint64_t time;
	struct pt_loss loss;
};

/* The largest record that a page of that layout holds. */
uint32_t pt_page_capacity(const struct pt_page_layout *layout);
/* Start a page, in memory of the layout's size, that follows the loss. */
void pt_page_begin(struct pt_page_builder *builder, void *page, uint64_t time,
		   const struct pt_loss *loss);
/* False if the record needs a new page: it does not fit, or its time cannot follow. */
bool pt_page_add(struct pt_page_builder *builder, uint64_t time, const void *data, uint32_t size);
void pt_page_end(struct pt_page_builder *builder);
