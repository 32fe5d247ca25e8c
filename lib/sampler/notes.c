// SPDX-License-Identifier: MIT
#include "sampler/notes.h"

#include "base/cursor.h"

/* The PERF_REG_* of the stack pointer, and the bits of those in the note of an exit. */
#ifdef __aarch64__
#define SP 31
#define EXIT_MASK (0xfULL << 29)
#else
#define SP 7
#define EXIT_MASK (1 << 1 | 7 << 6)
#endif
#define MOST_EXIT_BYTES ((size_t)128 << 10)
/* After this long, a sample with the tid of a task that has exited is another task's. */
#define LONGEST_EXIT_NS (60ULL * PT_NS_PER_S)

/* Pages that could not be read were never touched, so they are zeros. */
static bool add_piece(struct pt_notes *notes, const struct pt_bpf_note *note, const void *bytes)
{
	pt_bytes *stack = &notes->stack.bytes;

	if (note->offset < stack->count || note->offset + note->size > PT_BPF_STACK_MAX ||
	    !note->size)
		return true;
	if (!pt_vec_reserve(stack, note->offset + note->size - stack->count))
		return false;
	memset(stack->items + stack->count, 0, note->offset - stack->count);
	memcpy(stack->items + note->offset, bytes, note->size);
	stack->count = note->offset + note->size;
	return true;
}

/* The copy has just the size that it needs, since there are many. False if memory ran out. */
static bool keep_exit(struct pt_noted_stack *stack, struct pt_exit *exit, uint64_t time,
		      const void *registers)
{
	size_t size = PT_MIN(stack->bytes.count, MOST_EXIT_BYTES);
	uint8_t *bytes = size ? malloc(size) : NULL;

	stack->bytes.count = 0;
	if (!bytes)
		return !size;
	free(exit->stack.bytes.items);
	*exit = (struct pt_exit){ *stack, time };
	exit->stack.bytes = (pt_bytes){ memcpy(bytes, stack->bytes.items, size), size, size };
	memcpy(exit->registers, registers, sizeof(exit->registers));
	return true;
}

int pt_notes_add(struct pt_notes *notes, struct pt_exits *exits, const uint8_t *sample, size_t size,
		 size_t events, struct pmutrace_error **err)
{
	struct pt_cursor in = pt_cursor(sample, size, false);
	struct pt_bpf_note note = { 0 };

	/* The header, the id, the address and the pid come before the tid. */
	pt_cursor_bytes(&in, 28);

	int32_t tid = (int32_t)pt_cursor_u32(&in);
	uint64_t time = pt_cursor_u64(&in);

	/* The size of the raw data. */
	pt_cursor_u32(&in);

	const void *head = pt_cursor_bytes(&in, sizeof(note));

	if (head)
		memcpy(&note, head, sizeof(note));

	const void *bytes = pt_cursor_bytes(&in, note.size);

	if (!bytes || (note.kind == PT_BPF_NOTE_VERDICT && note.lane >= events))
		return pt_fail(err, PMUTRACE_E_CORRUPT, "a BPF program's note is damaged");
	if (note.kind == PT_BPF_NOTE_VERDICT) {
		while (notes->passing.count < events)
			if (!pt_vec_add(&notes->passing))
				return pt_no_memory(err);
		notes->passing.items[note.lane] = note.passes ? (int64_t)(uint32_t)tid + 1 : 0;
		return 0;
	}
	if (note.kind == PT_BPF_NOTE_EXIT) {
		struct pt_exit *exit = &exits->slots[(uint32_t)tid % PT_EXITS];

		if (notes->stack.tid != tid || note.size != sizeof(exit->registers))
			return 0;
		return keep_exit(&notes->stack, exit, time, bytes) ? 0 : pt_no_memory(err);
	}
	if (note.kind == PT_BPF_NOTE_STACK) {
		notes->stack.bytes.count = 0;
		notes->stack.sp = note.sp;
		notes->stack.tid = tid;
	}
	return add_piece(notes, &note, bytes) ? 0 : pt_no_memory(err);
}

static size_t give(const struct pt_noted_stack *stack, struct pmutrace_record_sample *detail,
		   uint8_t *room)
{
	/* A precise sample may have an earlier stack pointer than its interrupt had. */
	int before = __builtin_popcountll(detail->user_register_mask & ((1ULL << SP) - 1));
	uint64_t skip = detail->user_registers[before] - stack->sp;

	if (skip >= stack->bytes.count)
		return 0;
	detail->user_stack_size = stack->bytes.count - skip;
	detail->user_stack = memcpy(room, stack->bytes.items + skip, detail->user_stack_size);
	return PT_ROUND_UP((size_t)detail->user_stack_size, 8);
}

size_t pt_notes_give_stack(const struct pt_notes *notes, const struct pt_exits *exits,
			   const struct pmutrace_record *sample, uint8_t *room)
{
	struct pmutrace_record_sample *detail = (struct pmutrace_record_sample *)sample->detail;
	const struct pt_exit *exit = &exits->slots[(uint32_t)sample->tid % PT_EXITS];

	if (detail->user_registers)
		return sample->tid == notes->stack.tid ? give(&notes->stack, detail, room) : 0;
	if (sample->tid != exit->stack.tid || sample->time - exit->time > LONGEST_EXIT_NS ||
	    !exit->stack.bytes.count)
		return 0;
	detail->user_registers = memcpy(room, exit->registers, sizeof(exit->registers));
	detail->user_register_mask = EXIT_MASK;
	detail->user_abi = PERF_SAMPLE_REGS_ABI_64;
	return sizeof(exit->registers) + give(&exit->stack, detail, room + sizeof(exit->registers));
}

bool pt_notes_pass(const struct pt_notes *notes, uint32_t event, int32_t tid)
{
	return event < notes->passing.count &&
	       notes->passing.items[event] == (int64_t)(uint32_t)tid + 1;
}

void pt_notes_free(struct pt_notes *notes)
{
	pt_vec_free(&notes->stack.bytes);
	pt_vec_free(&notes->passing);
}

void pt_exits_free(struct pt_exits *exits)
{
	for (size_t i = 0; i < PT_EXITS; i++)
		pt_vec_free(&exits->slots[i].stack.bytes);
}
