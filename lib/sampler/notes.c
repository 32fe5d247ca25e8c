// SPDX-License-Identifier: MIT
#include "sampler/notes.h"

#include "base/cursor.h"
#include "bpf/abi.h"

/* The PERF_REG_* of the stack pointer. */
#ifdef __aarch64__
#define SP 31
#else
#define SP 7
#endif

/* Pages that could not be read were never touched, so they are zeros. */
static bool add_piece(struct pt_notes *notes, const struct pt_bpf_note *note, const void *bytes)
{
	pt_bytes *stack = &notes->stack;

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

int pt_notes_add(struct pt_notes *notes, const uint8_t *sample, size_t size, size_t events,
		 struct pmutrace_error **err)
{
	struct pt_cursor in = pt_cursor(sample, size, false);
	struct pt_bpf_note note = { 0 };

	/* The header, the id, the address and the pid come before the tid. */
	pt_cursor_bytes(&in, 28);

	int32_t tid = (int32_t)pt_cursor_u32(&in);

	/* The time, and the size of the raw data. */
	pt_cursor_bytes(&in, 12);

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
	if (note.kind == PT_BPF_NOTE_STACK) {
		notes->stack.count = 0;
		notes->sp = note.sp;
		notes->tid = tid;
	}
	return add_piece(notes, &note, bytes) ? 0 : pt_no_memory(err);
}

size_t pt_notes_give_stack(const struct pt_notes *notes, const struct pmutrace_record *sample,
			   uint8_t *room)
{
	struct pmutrace_record_sample *detail = (struct pmutrace_record_sample *)sample->detail;

	if (!detail || !detail->user_registers || sample->tid != notes->tid)
		return 0;

	/* A precise sample may have an earlier stack pointer than its interrupt had. */
	int before = __builtin_popcountll(detail->user_register_mask & ((1ULL << SP) - 1));
	uint64_t skip = detail->user_registers[before] - notes->sp;

	if (skip >= notes->stack.count)
		return 0;
	detail->user_stack_size = notes->stack.count - skip;
	detail->user_stack = memcpy(room, notes->stack.items + skip, detail->user_stack_size);
	return PT_ROUND_UP((size_t)detail->user_stack_size, 8);
}

bool pt_notes_pass(const struct pt_notes *notes, uint32_t event, int32_t tid)
{
	return event < notes->passing.count &&
	       notes->passing.items[event] == (int64_t)(uint32_t)tid + 1;
}

void pt_notes_free(struct pt_notes *notes)
{
	pt_vec_free(&notes->stack);
	pt_vec_free(&notes->passing);
}
