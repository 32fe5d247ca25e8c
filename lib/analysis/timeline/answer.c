// SPDX-License-Identifier: MIT
#include "analysis/timeline/answer.h"

int pt_lengths_compare(const struct pt_lengths *a, const struct pt_lengths *b)
{
	return PT_COMPARE(b->known.sum, a->known.sum) ?: PT_COMPARE(b->count, a->count);
}

void pt_rows_lengths(struct pt_rows *rows, const struct pt_lengths *lengths,
		     const struct pt_timeline_facts *facts)
{
	const struct pt_histogram *known = &lengths->known;
	uint64_t cells[] = { known->sum, pt_histogram_percentile(known, 50),
			     pt_histogram_percentile(known, 99), known->most };

	for (size_t i = 0; i < PT_COUNT(cells); i++) {
		if (known->count)
			pt_rows_unsigned(rows, cells[i]);
		else
			pt_rows_null(rows);
	}
	pt_rows_boolean(rows, known->count == lengths->count && !facts->losses);
}

void pt_rows_states(struct pt_rows *rows, const uint64_t *times)
{
	for (int state = PT_STATE_RUNNING; state < PT_STATE_COUNT; state++)
		pt_rows_unsigned(rows, times[state]);
	pt_rows_unsigned(rows, times[PT_STATE_UNKNOWN]);
}

void pt_rows_call_stack(struct pt_answer *answer, uint32_t stack)
{
	const struct pt_stacks *stacks = &answer->stacks;
	PT_AUTO_VEC(uint32_t) frames = { 0 };

	if (!stack) {
		pt_rows_null(answer->rows);
		return;
	}
	for (; stack; stack = stacks->items[stack].prefix)
		pt_answer_got(answer, pt_vec_push(&frames, stacks->items[stack].frame));
	while (frames.count--) {
		uint32_t function =
			pt_stacks_frame_at(stacks, frames.items[frames.count])->function;

		pt_rows_text_item(
			answer->rows,
			pt_stacks_string_at(stacks, pt_stacks_function_at(stacks, function)->name));
	}
	pt_rows_end_list(answer->rows);
}

void pt_rows_comm(struct pt_rows *rows, const char *comm)
{
	pt_rows_text(rows, *comm ? comm : NULL);
}
