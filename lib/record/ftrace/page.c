// SPDX-License-Identifier: MIT
#include "record/ftrace/page.h"

#define COMMIT_LOST (1U << 31)
#define COMMIT_COUNTED (1U << 30)
#define COMMIT_LENGTH ((1U << 27) - 1)

static bool swaps(const struct pt_page_layout *layout)
{
	return layout->big_endian != PT_HOST_BIG_ENDIAN;
}

static uint64_t load_long(const struct pt_page_layout *layout, const uint8_t *at)
{
	return layout->long_size == 8 ? pt_load64(at, swaps(layout)) : pt_load32(at, swaps(layout));
}

static void store_long(const struct pt_page_layout *layout, uint8_t *at, uint64_t value)
{
	if (layout->long_size == 8)
		pt_store64(at, value, swaps(layout));
	else
		pt_store32(at, value, swaps(layout));
}

bool pt_page_start(struct pt_page_walk *walk, const struct pt_page_layout *layout, const void *page,
		   size_t size, struct pt_loss *loss)
{
	uint32_t header = pt_page_header_size(layout);
	const uint8_t *bytes = page;

	*walk = (struct pt_page_walk){ .at = page, .end = page, .big_endian = layout->big_endian };
	*loss = (struct pt_loss){ 0 };
	if (size < header)
		return false;

	uint32_t commit = load_long(layout, bytes + 8), length = commit & COMMIT_LENGTH;
	bool counted = (commit & COMMIT_LOST) && (commit & COMMIT_COUNTED);

	if (length + (counted ? layout->long_size : 0) > size - header)
		return false;
	walk->time = pt_load64(page, swaps(layout));
	walk->at = bytes + header;
	walk->end = walk->at + length;
	loss->happened = commit & COMMIT_LOST;
	loss->count = counted ? load_long(layout, walk->end) : 0;
	loss->uncounted = loss->happened && !counted;
	return true;
}

const uint8_t *pt_page_fault(struct pt_page_walk walk)
{
	int rc;

	do
		rc = pt_page_next(&walk);
	while (rc > 0);
	return rc ? walk.at : NULL;
}

struct pmutrace_record pt_loss_record(const struct pt_loss *loss, uint64_t time, uint32_t buffer,
				      int32_t cpu)
{
	return (struct pmutrace_record){
		.time = time,
		.type = PMUTRACE_RECORD_LOST,
		.flags = loss->uncounted || !loss->count ? PMUTRACE_RECORD_UNCOUNTED : 0,
		.buffer = buffer,
		.cpu = cpu,
		.pid = -1,
		.tid = -1,
		.period = loss->count,
	};
}

uint32_t pt_page_capacity(const struct pt_page_layout *layout)
{
	return layout->size - pt_page_header_size(layout) - 8;
}

void pt_page_begin(struct pt_page_builder *builder, void *page, uint64_t time,
		   const struct pt_loss *loss)
{
	builder->page = page;
	builder->used = 0;
	builder->time = time;
	builder->loss = *loss;
	/* A count that the kernel's long cannot hold is better unknown than wrong. */
	if (loss->uncounted || (builder->layout.long_size == 4 && loss->count > UINT32_MAX))
		builder->loss.count = 0;
	pt_store64(page, time, swaps(&builder->layout));
}

static uint8_t *put_word(const struct pt_page_layout *layout, uint8_t *at, uint32_t word)
{
	pt_store32(at, word, swaps(layout));
	return at + 4;
}

static uint8_t *put_entry(const struct pt_page_layout *layout, uint8_t *at, uint32_t type,
			  uint32_t delta)
{
	return put_word(layout, at,
			layout->big_endian ? type << PT_DELTA_BITS | delta : delta << 5 | type);
}

bool pt_page_add(struct pt_page_builder *builder, uint64_t time, const void *data, uint32_t size)
{
	const struct pt_page_layout *layout = &builder->layout;
	uint32_t header = pt_page_header_size(layout), padded = PT_ROUND_UP(size, 4);
	uint64_t delta = time - builder->time;
	bool is_long = padded > PT_ENTRY_LARGEST_SHORT * 4;
	uint32_t need = (delta > PT_DELTA_MASK ? 8 : 0) + (is_long ? 8 : 4) + padded;
	uint8_t *at = builder->page + header + builder->used;

	if (time < builder->time || delta & PT_STAMP_HIGH_BITS ||
	    header + builder->used + need + (builder->loss.count ? layout->long_size : 0) >
		    layout->size)
		return false;
	if (delta > PT_DELTA_MASK) {
		at = put_entry(layout, at, PT_ENTRY_TIME_EXTEND, delta & PT_DELTA_MASK);
		at = put_word(layout, at, delta >> PT_DELTA_BITS);
		delta = 0;
	}
	at = put_entry(layout, at, is_long ? 0 : padded / 4, delta);
	if (is_long)
		at = put_word(layout, at, padded + 4);
	memset(mempcpy(at, data, size), 0, padded - size);
	builder->used += need;
	builder->time = time;
	return true;
}

void pt_page_end(struct pt_page_builder *builder)
{
	const struct pt_page_layout *layout = &builder->layout;
	uint32_t filled = pt_page_header_size(layout) + builder->used;

	memset(builder->page + filled, 0, layout->size - filled);
	store_long(layout, builder->page + 8,
		   builder->used | (builder->loss.happened ? COMMIT_LOST : 0) |
			   (builder->loss.count ? COMMIT_COUNTED : 0));
	if (builder->loss.count)
		store_long(layout, builder->page + filled, builder->loss.count);
	builder->page = NULL;
}
