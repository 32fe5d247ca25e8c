// SPDX-License-Identifier: MIT
/* Samples. What does not fit in a record's 64 KiB is cut from the outer end of the stack. */
#include "perfdata/write/records.h"
#include "symbol/symbolizer.h"

/* Enough for the header, every field of fixed size, two full sets of registers, and padding. */
#define FIXED_ROOM ((size_t)1280)
/* A frame is stored as an address and as the number of its location. */
#define FRAME_SIZE (sizeof(uint64_t) + sizeof(uint32_t))

/* The parts of varying size, as they will be written. */
struct parts {
	struct pt_written_stack stack;
	size_t raw_size, copy_size;
	uint32_t branch_count;
	uint8_t chain_flags;
};

static bool has_registers(uint64_t wanted, uint64_t mask, const uint64_t *values)
{
	return !(wanted & ~mask) && (values || !wanted);
}

static void put_registers(struct pt_text *out, uint64_t wanted, uint64_t mask,
			  const uint64_t *values, uint32_t abi)
{
	bool known = abi && has_registers(wanted, mask, values);

	pt_perf_put(out, known ? abi : PERF_SAMPLE_REGS_ABI_NONE);
	for (; known && wanted & mask; mask &= mask - 1, values++)
		if (wanted & mask & -mask)
			pt_perf_put(out, *values);
}

/* perf prints a tracepoint's fields without asking whether they are there. */
static size_t raw_size(const struct pt_event_format *format, const struct pmutrace_record *record)
{
	size_t size = record->data_size;

	for (uint32_t i = 0; !record->data_size && format && i < format->field_count; i++)
		size = PT_MAX(size,
			      (size_t)format->fields[i].info.offset + format->fields[i].info.size);
	return PT_ROUND_UP(size + 4, 8) - 4;
}

static bool choose_parts(const struct pt_declared_event *event,
			 const struct pmutrace_record *record,
			 const struct pmutrace_record_sample *detail, struct parts *parts)
{
	const struct pt_attr *attr = &event->attr;
	struct pt_written_stack *stack = &parts->stack;

	if (attr->sample_type & PERF_SAMPLE_RAW)
		parts->raw_size = raw_size(event->format, record);
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		parts->branch_count = detail->branch_count;
	if (attr->sample_type & PERF_SAMPLE_STACK_USER &&
	    has_registers(attr->sample_regs_user, detail->user_register_mask,
			  detail->user_registers))
		parts->copy_size = detail->user_stack_size;
	parts->chain_flags = detail->chain_flags;
	if (stack->chain && !parts->copy_size) {
		parts->chain_flags = PMUTRACE_CHAIN_UNWOUND;
	} else {
		stack->chain = detail->stack;
		/* perf would show a user part and then unwind the same frames from the copy. */
		stack->chain_depth = parts->copy_size && attr->sample_regs_user ?
					     pt_user_part(detail) :
					     detail->stack_depth;
	}

	size_t used =
		FIXED_ROOM + parts->raw_size + parts->branch_count * sizeof(*detail->branches);

	if (used + FRAME_SIZE > PT_PERF_RECORD_ROOM)
		return false;

	size_t room = PT_PERF_RECORD_ROOM - used;

	if (stack->chain_depth * sizeof(*stack->chain) + stack->depth * sizeof(*stack->numbers) >
	    room) {
		stack->chain_depth = PT_MIN(stack->chain_depth, room / FRAME_SIZE);
		stack->depth = PT_MIN(stack->depth, room / FRAME_SIZE);
		stack->end = PT_STACK_TOO_DEEP;
	}
	room -= stack->chain_depth * sizeof(*stack->chain) + stack->depth * sizeof(*stack->numbers);
	parts->copy_size = PT_MIN(parts->copy_size, room);
	return true;
}

static void put_stack_copy(struct pt_text *out, const void *copy, size_t size)
{
	pt_perf_put(out, PT_ROUND_UP(size, 8));
	if (!size)
		return;
	pt_text_add(out, copy, size);
	pt_perf_put_zeros(out, -size % 8);
	pt_perf_put(out, size);
}

static void put_branches(struct pt_text *out, const struct pmutrace_record_sample *detail)
{
	pt_perf_put(out, detail->branch_count);
	pt_text_add(out, detail->branches, detail->branch_count * sizeof(*detail->branches));
}

static void put_if(struct pt_text *out, bool present, uint64_t value)
{
	if (present)
		pt_perf_put(out, value);
}

static void put_late_fields(struct pt_text *out, const struct pt_attr *attr,
			    const struct pmutrace_record_sample *detail)
{
	uint64_t type = attr->sample_type, weight = detail->weight;

	if (type & PT_SAMPLE_WEIGHT_STRUCT)
		weight = (uint32_t)weight | (uint64_t)detail->weight2 << 32 |
			 (uint64_t)detail->weight3 << 48;
	put_if(out, type & (PERF_SAMPLE_WEIGHT | PT_SAMPLE_WEIGHT_STRUCT), weight);
	put_if(out, type & PERF_SAMPLE_DATA_SRC, detail->data_source);
	put_if(out, type & PERF_SAMPLE_TRANSACTION, detail->transaction);
	if (type & PERF_SAMPLE_REGS_INTR)
		put_registers(out, attr->sample_regs_intr, detail->register_mask, detail->registers,
			      detail->register_abi);
	put_if(out, type & PERF_SAMPLE_PHYS_ADDR, detail->physical_address);
	put_if(out, type & PT_SAMPLE_CGROUP, detail->cgroup);
	put_if(out, type & PT_SAMPLE_DATA_PAGE_SIZE, detail->data_page_size);
	put_if(out, type & PT_SAMPLE_CODE_PAGE_SIZE, detail->code_page_size);
}

static void put_stored(struct pt_text *out, const struct pmutrace_record *record,
		       const struct parts *parts)
{
	struct pt_stored_sample stored = { .record_flags = record->flags,
					   .chain_flags = parts->chain_flags,
					   .end = parts->stack.end,
					   .data_size = parts->raw_size ? record->data_size : 0,
					   .depth = parts->stack.depth };
	size_t size = stored.depth * sizeof(*parts->stack.numbers);

	pt_perf_put(out, PT_ROUND_UP(sizeof(stored) + size, 8));
	pt_text_add(out, &stored, sizeof(stored));
	pt_text_add(out, parts->stack.numbers, size);
}

enum pt_put pt_perf_put_sample(struct pt_text *out, const struct pt_declared *declared,
			       uint32_t event, const struct pmutrace_record *record,
			       const struct pt_written_stack *stack)
{
	static const struct pmutrace_record_sample plain;
	const struct pmutrace_record_sample *detail = record->detail ?: &plain;
	const struct pt_attr *attr = &declared->events.items[event].attr;
	uint64_t type = attr->sample_type;
	struct parts parts = { *stack };

	if (!choose_parts(&declared->events.items[event], record, detail, &parts))
		return PT_PUT_NOTHING;

	uint16_t exact = record->flags & PMUTRACE_RECORD_EXACT ? PERF_RECORD_MISC_EXACT_IP : 0;
	size_t start = pt_perf_begin(out, PERF_RECORD_SAMPLE, pt_perf_mode(record->flags) | exact);

	pt_perf_put(out, event + 1);
	pt_perf_put(out, record->ip);
	pt_perf_put_pair(out, record->pid, record->tid);
	pt_perf_put(out, record->time);
	put_if(out, type & PERF_SAMPLE_ADDR, detail->address);
	if (declared->has_cpu)
		pt_perf_put_pair(out, record->cpu, 0);
	pt_perf_put(out, record->period);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		pt_perf_put(out, parts.stack.chain_depth);
		pt_text_add(out, parts.stack.chain, parts.stack.chain_depth * sizeof(uint64_t));
	}
	if (type & PERF_SAMPLE_RAW) {
		pt_put32(out, parts.raw_size, false);
		pt_text_add(out, record->data, record->data_size);
		pt_perf_put_zeros(out, parts.raw_size - record->data_size);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		put_branches(out, detail);
	/* A sampler that copies in BPF has the kernel give only the registers, for unwinding. */
	if (type & PERF_SAMPLE_REGS_USER)
		put_registers(out, attr->sample_regs_user, detail->user_register_mask,
			      detail->user_registers,
			      detail->user_stack_size && !declared->keeps_stack_copies ?
				      0 :
				      detail->user_abi);
	if (type & PERF_SAMPLE_STACK_USER)
		put_stack_copy(out, detail->user_stack, parts.copy_size);
	put_late_fields(out, attr, detail);
	put_stored(out, record, &parts);
	pt_perf_end(out, start);
	return parts.copy_size < detail->user_stack_size ? PT_PUT_WITHOUT_COPY : PT_PUT_WHOLE;
}
