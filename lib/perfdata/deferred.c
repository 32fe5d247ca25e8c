// SPDX-License-Identifier: MIT
#include "perfdata/deferred.h"

static uint64_t key_of(int32_t tid, uint64_t cookie)
{
	return pt_hash_u64(cookie) ^ (uint32_t)tid;
}

static uint32_t find(const struct pt_deferred *deferred, int32_t tid, uint64_t cookie)
{
	uint32_t index = pt_map_get(&deferred->index, key_of(tid, cookie));
	const struct pt_deferred_chain *chain =
		index == PT_NONE ? NULL : deferred->chains.items[index];

	return chain && chain->tid == tid && chain->cookie == cookie ? index : PT_NONE;
}

static size_t memory_of(const struct pt_deferred_chain *chain)
{
	return sizeof(*chain) + chain->depth * sizeof(uint64_t) + 4 * sizeof(struct pt_map_slot);
}

/* Returns a cursor at the addresses, which has failed if they are not all there. */
static struct pt_cursor take_head(const struct pt_decoder *decoder, const uint8_t *bytes,
				  size_t size, struct pt_deferred_chain *head)
{
	const struct pt_layout *layout = pt_layout_of(decoder, bytes, size, false);
	struct pt_cursor in = pt_cursor(bytes, size, decoder->swap);
	size_t task = layout ? layout->trailer.task : 0;

	pt_cursor_u64(&in);
	head->cookie = pt_cursor_u64(&in);

	uint64_t depth = pt_cursor_u64(&in);

	in.failed |= depth > pt_cursor_left(&in) / 8 || task > size;
	head->depth = depth;
	head->tid = task && !in.failed ? (int32_t)pt_load32(bytes + size - task + 4, in.swap) : -1;
	return in;
}

int pt_deferred_add(struct pt_deferred *deferred, const struct pt_decoder *decoder,
		    const uint8_t *bytes, size_t size, struct pmutrace_error **err)
{
	struct pt_deferred_chain head;
	struct pt_cursor in = take_head(decoder, bytes, size, &head);
	uint64_t key = key_of(head.tid, head.cookie);

	if (in.failed)
		return pt_fail(err, PMUTRACE_E_CORRUPT,
			       "a deferred call chain of %zu bytes is too short for its fields",
			       size);
	/* Each event that asked gets a record of its own. */
	if (pt_map_get(&deferred->index, key) != PT_NONE)
		return 0;

	PT_AUTOFREE struct pt_deferred_chain *chain =
		malloc(sizeof(*chain) + head.depth * sizeof(uint64_t));

	if (!chain || !pt_vec_reserve(&deferred->chains, 1) ||
	    !pt_map_set(&deferred->index, key, deferred->chains.count))
		return pt_no_memory(err);
	*chain = head;
	for (uint32_t i = 0; i < head.depth; i++)
		chain->addresses[i] = pt_cursor_u64(&in);
	deferred->memory += memory_of(chain);
	deferred->chains.items[deferred->chains.count++] = pt_take(chain);
	return 0;
}

void pt_deferred_remove(struct pt_deferred *deferred, const struct pt_decoder *decoder,
			const uint8_t *bytes, size_t size)
{
	struct pt_deferred_chain head;
	bool whole = !take_head(decoder, bytes, size, &head).failed;
	uint32_t index = whole ? find(deferred, head.tid, head.cookie) : PT_NONE;

	if (index == PT_NONE)
		return;

	struct pt_deferred_chain *gone = deferred->chains.items[index];
	struct pt_deferred_chain *last = deferred->chains.items[--deferred->chains.count];

	deferred->chains.items[index] = last;
	pt_map_probe(&deferred->index, key_of(last->tid, last->cookie))->value = index;
	pt_map_remove(&deferred->index, key_of(gone->tid, gone->cookie));
	deferred->memory -= memory_of(gone);
	free(gone);
}

bool pt_deferred_awaits(const struct pt_deferred *deferred, const struct pt_decoder *decoder,
			const uint8_t *bytes, size_t size)
{
	uint64_t cookie;
	int32_t tid;

	return pt_peek_cookie(decoder, bytes, size, &tid, &cookie) &&
	       find(deferred, tid, cookie) == PT_NONE;
}

void pt_deferred_join(const struct pt_deferred *deferred, struct pt_decoder *decoder,
		      struct pmutrace_record *sample)
{
	struct pmutrace_record_sample *detail = (struct pmutrace_record_sample *)sample->detail;

	if (!detail || detail->stack_depth < 2 ||
	    detail->stack[detail->stack_depth - 2] != PT_CONTEXT_USER_DEFERRED)
		return;

	uint32_t index = find(deferred, sample->tid, detail->stack[detail->stack_depth - 1]);

	if (index == PT_NONE) {
		detail->stack_depth = pt_user_part(detail);
		detail->chain_flags |= PMUTRACE_CHAIN_NO_USER;
		return;
	}

	const struct pt_deferred_chain *chain = deferred->chains.items[index];

	memcpy(pt_replace_user_chain(decoder, detail, chain->depth), chain->addresses,
	       chain->depth * sizeof(uint64_t));
}

void pt_deferred_free(struct pt_deferred *deferred)
{
	pt_vec_for_each (chain, &deferred->chains)
		free(*chain);
	pt_vec_free(&deferred->chains);
	pt_map_free(&deferred->index);
	deferred->memory = 0;
}
