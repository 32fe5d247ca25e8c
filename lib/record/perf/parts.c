// SPDX-License-Identifier: MIT
/* The parts of a sample that vary in size, and the fields that follow them. */
#include "record/perf/sample.h"

static const void *take_bytes(struct pt_decoder *decoder, const void *bytes, size_t size)
{
	if (!bytes || !size)
		return NULL;
	return decoder->copy ? memcpy(pt_decoder_alloc(decoder, size), bytes, size) : bytes;
}

static const uint64_t *take_words(struct pt_decoder *decoder, struct pt_cursor *in, uint64_t count)
{
	const uint8_t *bytes = pt_cursor_array(in, count, 8);

	if (!bytes || !count)
		return NULL;
	if (!decoder->swap && (uintptr_t)bytes % 8 == 0)
		return take_bytes(decoder, bytes, count * 8);

	uint64_t *words = pt_decoder_alloc(decoder, count * 8);

	for (size_t i = 0; i < count; i++)
		words[i] = pt_load64(bytes + i * 8, decoder->swap);
	return words;
}

/* A big-endian compiler lays bit-fields out from the highest bit down. */
static uint64_t reorder_branch_flags(uint64_t stored)
{
	static const uint8_t widths[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3 };
	uint64_t flags = 0;

	for (size_t i = 0, at = 0; i < PT_COUNT(widths); at += widths[i++])
		flags |= (stored << at >> (64 - widths[i])) << at;
	return flags;
}

static void take_branches(struct pt_decoder *decoder, struct pt_cursor *in, uint64_t branch_type,
			  struct pmutrace_record_sample *detail)
{
	uint64_t count = pt_cursor_u64(in);

	if (branch_type & PT_SAMPLE_BRANCH_HW_INDEX)
		pt_cursor_u64(in);

	struct pt_cursor entries = *in;

	if (!pt_cursor_array(in, count, branch_type & PT_SAMPLE_BRANCH_COUNTERS ? 32 : 24) ||
	    !count)
		return;

	struct pmutrace_record_branch *branches =
		pt_decoder_alloc(decoder, count * sizeof(*branches));

	for (struct pmutrace_record_branch *branch = branches; branch < branches + count;
	     branch++) {
		branch->from = pt_cursor_u64(&entries);
		branch->to = pt_cursor_u64(&entries);
		branch->flags = pt_cursor_u64(&entries);
		if (decoder->swap != PT_HOST_BIG_ENDIAN)
			branch->flags = reorder_branch_flags(branch->flags);
	}
	detail->branches = branches;
	detail->branch_count = count;
}

uint32_t pt_user_part(const struct pmutrace_record_sample *detail)
{
	uint32_t at = 0;

	while (at < detail->stack_depth && detail->stack[at] != (uint64_t)PERF_CONTEXT_USER &&
	       detail->stack[at] != PT_CONTEXT_USER_DEFERRED)
		at++;
	return at;
}

uint64_t *pt_replace_user_chain(struct pt_decoder *decoder, struct pmutrace_record_sample *detail,
				size_t depth)
{
	uint32_t kept = pt_user_part(detail);
	uint64_t *chain = pt_decoder_alloc(decoder, (kept + 1 + depth) * sizeof(*chain));

	if (kept)
		memcpy(chain, detail->stack, kept * sizeof(*chain));
	chain[kept] = PERF_CONTEXT_USER;
	detail->stack = chain;
	detail->stack_depth = kept + 1 + depth;
	detail->chain_flags &= ~PMUTRACE_CHAIN_NO_USER;
	return chain + kept + 1;
}

/* The branches are the calls that had not returned, so their sources are the callers. */
static void chain_from_branches(struct pt_decoder *decoder, const struct pmutrace_record *record,
				struct pmutrace_record_sample *detail)
{
	uint32_t mark = pt_user_part(detail), count = detail->branch_count;
	uint64_t leaf = detail->branches[0].to;

	if (!(record->flags & PMUTRACE_RECORD_KERNEL) && record->ip)
		leaf = record->ip;
	else if (mark + 1 < detail->stack_depth && detail->stack[mark] != PT_CONTEXT_USER_DEFERRED)
		leaf = detail->stack[mark + 1];

	uint64_t *chain = pt_replace_user_chain(decoder, detail, 1 + count);

	chain[0] = leaf;
	/* A caller is known by the byte before its entry, as that is usually a return address. */
	for (uint32_t i = 0; i < count; i++)
		chain[1 + i] = detail->branches[i].from + 1;
	detail->chain_flags |= PMUTRACE_CHAIN_BRANCHES;
}

static void take_user_state(struct pt_decoder *decoder, struct pt_cursor *in,
			    const struct pt_attr *attr, struct pmutrace_record_sample *detail)
{
	if (attr->sample_type & PERF_SAMPLE_REGS_USER)
		detail->user_abi = pt_cursor_u64(in);
	if (detail->user_abi) {
		detail->user_register_mask = attr->sample_regs_user;
		detail->user_registers =
			take_words(decoder, in, __builtin_popcountll(attr->sample_regs_user));
	}

	uint64_t room = attr->sample_type & PERF_SAMPLE_STACK_USER ? pt_cursor_u64(in) : 0;

	if (!room)
		return;

	const void *stack = pt_cursor_bytes(in, room);
	uint64_t filled = pt_cursor_u64(in);

	in->failed |= filled > room;
	if (!in->failed) {
		detail->user_stack = take_bytes(decoder, stack, filled);
		detail->user_stack_size = filled;
	}
}

static uint64_t take_if(struct pt_cursor *in, bool present)
{
	return present ? pt_cursor_u64(in) : 0;
}

/* See struct pt_stored_sample. */
static void take_stored(struct pt_decoder *decoder, struct pt_cursor *in,
			struct pmutrace_record *record, struct pmutrace_record_sample *detail)
{
	struct pt_cursor aux = pt_cursor_part(in, pt_cursor_u64(in));
	struct pmutrace_record_names *names = pt_decoder_alloc(decoder, sizeof(*names));

	record->flags |= pt_cursor_u16(&aux);
	detail->chain_flags = pt_cursor_u8(&aux);
	names->end = pt_cursor_u8(&aux);

	uint16_t data_size = pt_cursor_u16(&aux);

	record->data_size = PT_MIN(record->data_size, data_size);
	record->data = record->data_size ? record->data : NULL;
	names->locations = decoder->stored;
	names->depth = pt_cursor_u16(&aux);

	struct pt_cursor list = pt_cursor_part(&aux, (uint64_t)names->depth * sizeof(uint32_t));

	in->failed |= aux.failed;
	if (in->failed || !names->depth)
		return;

	uint32_t *numbers = pt_decoder_alloc(decoder, list.size);

	for (uint32_t i = 0; i < names->depth; i++) {
		numbers[i] = pt_cursor_u32(&list);
		/* Salvage has passed over the record that defined it. */
		if (numbers[i] >= decoder->stored->count || !decoder->stored->items[numbers[i]])
			return;
	}
	names->numbers = numbers;
	detail->names = names;
}

static void take_late_fields(struct pt_decoder *decoder, struct pt_cursor *in,
			     const struct pt_attr *attr, struct pmutrace_record *record,
			     struct pmutrace_record_sample *detail)
{
	uint64_t type = attr->sample_type;

	detail->weight = take_if(in, type & (PERF_SAMPLE_WEIGHT | PT_SAMPLE_WEIGHT_STRUCT));
	if (type & PT_SAMPLE_WEIGHT_STRUCT) {
		detail->weight2 = detail->weight >> 32;
		detail->weight3 = detail->weight >> 48;
		detail->weight &= UINT32_MAX;
	}
	detail->data_source = take_if(in, type & PERF_SAMPLE_DATA_SRC);
	detail->transaction = take_if(in, type & PERF_SAMPLE_TRANSACTION);
	detail->register_abi = take_if(in, type & PERF_SAMPLE_REGS_INTR);
	if (detail->register_abi) {
		detail->register_mask = attr->sample_regs_intr;
		detail->registers =
			take_words(decoder, in, __builtin_popcountll(attr->sample_regs_intr));
	}
	detail->physical_address = take_if(in, type & PERF_SAMPLE_PHYS_ADDR);
	detail->cgroup = take_if(in, type & PT_SAMPLE_CGROUP) ?: detail->cgroup;
	detail->data_page_size = take_if(in, type & PT_SAMPLE_DATA_PAGE_SIZE);
	detail->code_page_size = take_if(in, type & PT_SAMPLE_CODE_PAGE_SIZE);
	if (type & PT_SAMPLE_AUX && decoder->stored)
		take_stored(decoder, in, record, detail);
	else if (type & PT_SAMPLE_AUX)
		decoder->skipped++;
}

/* The task that waited, for how long, its user call chain, and its cgroup. */
static void take_wait(struct pt_decoder *decoder, struct pt_cursor *raw,
		      struct pmutrace_record *record, struct pmutrace_record_sample *detail)
{
	record->pid = (int32_t)pt_cursor_u32(raw);
	record->tid = (int32_t)pt_cursor_u32(raw);
	record->period = pt_cursor_u64(raw);

	uint64_t depth = pt_cursor_u64(raw);

	detail->stack = take_words(decoder, raw, depth);
	detail->stack_depth = detail->stack ? depth : 0;
	detail->cgroup = pt_cursor_u64(raw);
	record->ip = detail->stack_depth > 1 ? detail->stack[1] : 0;
	record->flags = 0;
	record->detail = detail;
}

static void take_raw(struct pt_decoder *decoder, struct pt_cursor *in,
		     const struct pt_layout *layout, struct pmutrace_record *record,
		     struct pmutrace_record_sample *detail)
{
	struct pt_cursor raw = pt_cursor_part(in, pt_cursor_u32(in));

	if (layout->tracepoint) {
		record->data = take_bytes(decoder, raw.data, raw.size);
		record->data_size = raw.size;
	} else if (layout->off_cpu) {
		take_wait(decoder, &raw, record, detail);
		in->failed |= raw.failed;
	} else {
		/* An event with nothing to say has 4 bytes of padding. */
		decoder->skipped += raw.size > 4;
	}
}

/* gcc clears a struct of this size with a string instruction, which is slow to start. */
static struct pmutrace_record_sample *new_detail(struct pt_decoder *decoder)
{
	struct pmutrace_record_sample *detail = pt_decoder_alloc(decoder, sizeof(*detail));
	const size_t half = sizeof(*detail) / 2;

	memset(detail, 0, half);
	memset((char *)detail + half, 0, sizeof(*detail) - half);
	detail->size = sizeof(*detail);
	return detail;
}

void pt_decode_parts(struct pt_decoder *decoder, struct pt_cursor *in,
		     const struct pt_layout *layout, struct pmutrace_record *record)
{
	const struct pt_attr *attr = &layout->attr;
	uint64_t type = attr->sample_type;
	struct pmutrace_record_sample *detail = new_detail(decoder);

	if (layout->sample.address)
		detail->address = pt_load64(in->data + layout->sample.address, in->swap);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		uint64_t depth = pt_cursor_u64(in);

		detail->stack = take_words(decoder, in, depth);
		detail->stack_depth = detail->stack ? depth : 0;
		if (attr->exclude_callchain_user && !(type & PERF_SAMPLE_STACK_USER) && record->pid)
			detail->chain_flags = PMUTRACE_CHAIN_NO_USER;
	}
	if (type & PERF_SAMPLE_RAW)
		take_raw(decoder, in, layout, record, detail);
	if (pt_unlikely(type & PERF_SAMPLE_BRANCH_STACK)) {
		take_branches(decoder, in, attr->branch_sample_type, detail);
		if (detail->branch_count &&
		    attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
			chain_from_branches(decoder, record, detail);
	}
	take_user_state(decoder, in, attr, detail);
	if (type & PT_LATE_FIELDS)
		take_late_fields(decoder, in, attr, record, detail);
	if (layout->traced)
		record->type = PMUTRACE_RECORD_TRACE;
	else if (type & PT_DETAIL_FIELDS)
		record->detail = detail;
}
