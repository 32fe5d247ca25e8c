// SPDX-License-Identifier: MIT
#include "symbol/overlay.h"

#include <string.h>

#define BLOCK_PIECES 128

/* Never empty, once it is in an overlay. */
struct pt_overlay_block {
	uint32_t users, count;
	struct pt_piece items[BLOCK_PIECES];
};

struct position {
	size_t slot, item;
};

/* Of the first piece that ends after the address. If none does, it is just past the last. */
static struct position position_of(const struct pt_overlay *overlay, uint64_t address)
{
	size_t slot = pt_vec_after(&overlay->slots, end, address);

	if (!overlay->slots.count)
		return (struct position){ 0 };
	slot = PT_MIN(slot, overlay->slots.count - 1);
	return (struct position){ slot,
				  pt_vec_after(overlay->slots.items[slot].block, end, address) };
}

const struct pt_piece *pt_overlay_from(const struct pt_overlay *overlay, uint64_t address)
{
	if (!overlay->slots.count)
		return NULL;

	struct position at = position_of(overlay, address);
	const struct pt_overlay_block *block = overlay->slots.items[at.slot].block;

	return at.item < block->count ? &block->items[at.item] : NULL;
}

static struct pt_overlay_block *new_block(const struct pt_piece *pieces, uint32_t count)
{
	struct pt_overlay_block *block = malloc(sizeof(*block));

	if (block) {
		block->users = 1;
		block->count = count;
		memcpy(block->items, pieces, count * sizeof(*pieces));
	}
	return block;
}

/* The slot's block, copied first if another overlay has it too. NULL if memory ran out. */
static struct pt_overlay_block *unshared(struct pt_overlay_slot *slot)
{
	struct pt_overlay_block *shared = slot->block, *copy;

	if (shared->users == 1)
		return shared;
	copy = new_block(shared->items, shared->count);
	if (copy) {
		shared->users--;
		slot->block = copy;
	}
	return copy;
}

static bool add_slot(struct pt_overlay *overlay, size_t index, const struct pt_piece *pieces,
		     uint32_t count)
{
	struct pt_overlay_block *block =
		pt_vec_reserve(&overlay->slots, 1) ? new_block(pieces, count) : NULL;

	if (!block)
		return false;

	struct pt_overlay_slot *slot = overlay->slots.items + index;

	memmove(slot + 1, slot, (overlay->slots.count++ - index) * sizeof(*slot));
	*slot = (struct pt_overlay_slot){ pieces[count - 1].end, block };
	return true;
}

/* After a change to the slot's block. */
static void settle(struct pt_overlay *overlay, size_t index)
{
	struct pt_overlay_slot *slot = overlay->slots.items + index;

	if (slot->block->count) {
		slot->end = slot->block->items[slot->block->count - 1].end;
		return;
	}
	free(slot->block);
	memmove(slot, slot + 1, (--overlay->slots.count - index) * sizeof(*slot));
}

/* The piece overlaps none. */
static bool insert(struct pt_overlay *overlay, struct pt_piece piece)
{
	if (!overlay->slots.count)
		return add_slot(overlay, 0, &piece, 1);

	struct position at = position_of(overlay, piece.start);
	struct pt_overlay_block *block = unshared(&overlay->slots.items[at.slot]);

	if (block && block->count == BLOCK_PIECES) {
		if (!add_slot(overlay, at.slot + 1, block->items + BLOCK_PIECES / 2,
			      BLOCK_PIECES / 2))
			return false;
		block->count = BLOCK_PIECES / 2;
		settle(overlay, at.slot);
		at = position_of(overlay, piece.start);
		block = overlay->slots.items[at.slot].block;
	}
	if (!block)
		return false;
	memmove(block->items + at.item + 1, block->items + at.item,
		(block->count++ - at.item) * sizeof(piece));
	block->items[at.item] = piece;
	settle(overlay, at.slot);
	return true;
}

/* Take the range out of the first piece that overlaps it. */
static bool cut_first(struct pt_overlay *overlay, uint64_t start, uint64_t end)
{
	struct position at = position_of(overlay, start);
	struct pt_overlay_block *block = unshared(&overlay->slots.items[at.slot]);

	if (!block)
		return false;

	struct pt_piece *old = &block->items[at.item], rest = *old;

	if (old->start < start)
		old->end = start;
	else
		memmove(old, old + 1, (--block->count - at.item) * sizeof(*old));
	settle(overlay, at.slot);
	rest.offset += end - rest.start;
	rest.start = end;
	return rest.start >= rest.end || insert(overlay, rest);
}

bool pt_overlay_put(struct pt_overlay *overlay, struct pt_piece piece)
{
	const struct pt_piece *old;

	if (piece.start >= piece.end)
		return true;
	while ((old = pt_overlay_from(overlay, piece.start)) && old->start < piece.end)
		if (!cut_first(overlay, piece.start, piece.end))
			return false;
	return insert(overlay, piece);
}

bool pt_overlay_copy(struct pt_overlay *overlay, const struct pt_overlay *from)
{
	if (!pt_vec_reserve(&overlay->slots, from->slots.count))
		return false;
	pt_vec_for_each (slot, &from->slots) {
		slot->block->users++;
		overlay->slots.items[overlay->slots.count++] = *slot;
	}
	return true;
}

void pt_overlay_clear(struct pt_overlay *overlay)
{
	pt_vec_for_each (slot, &overlay->slots)
		if (!--slot->block->users)
			free(slot->block);
	pt_vec_free(&overlay->slots);
}
