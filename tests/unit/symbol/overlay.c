// SPDX-License-Identifier: MIT
/* Ranges that hide each other, checked against an array with a cell for each address. */
#include "symbol/overlay.h"

#include "test.h"

#define ADDRESSES 4096

struct both {
	struct pt_overlay overlay;
	struct {
		uint32_t value, offset; /* a value of 0 is a gap */
	} cells[ADDRESSES];
};

static void put_some(struct both *both, unsigned int *seed)
{
	for (int i = 0; i < 300; i++) {
		uint32_t start = rand_r(seed) % ADDRESSES, value = 1 + rand_r(seed) % 1000;
		uint32_t size = rand_r(seed) % (i ? 6 : 1500),
			 end = PT_MIN(start + size, ADDRESSES);

		ck_assert(
			pt_overlay_put(&both->overlay, (struct pt_piece){ start, end, 7, value }));
		for (uint32_t at = start; at < end; at++) {
			both->cells[at].value = value;
			both->cells[at].offset = 7 + at - start;
		}
	}
}

static void compare(const struct both *both)
{
	for (uint32_t at = 0; at < ADDRESSES; at++) {
		const struct pt_piece *piece = pt_overlay_find(&both->overlay, at);

		if ((piece ? piece->value : 0) != both->cells[at].value ||
		    (piece && piece->offset + at - piece->start != both->cells[at].offset))
			ck_abort_msg("address %u differs", at);
	}
}

TEST(copies_go_their_own_way)
{
	static struct both parent, child;
	unsigned int seed = 1;

	for (int round = 0; round < 40; round++) {
		put_some(&parent, &seed);
		compare(&child);
		pt_overlay_clear(&child.overlay);
		ck_assert(pt_overlay_copy(&child.overlay, &parent.overlay));
		memcpy(child.cells, parent.cells, sizeof(child.cells));
		put_some(&child, &seed);
		compare(&parent);
	}
	ck_assert_uint_gt(parent.overlay.slots.count, 4);
}
