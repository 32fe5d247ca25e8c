// SPDX-License-Identifier: MIT
/* Tables of symbols that come partly sorted, checked against a cell for each address. */
#include "symbol/table.h"

#include "test.h"

#define ADDRESSES 600

TEST(a_sorted_start_and_any_rest_give_the_same_table)
{
	unsigned int seed = 1;

	for (int round = 0; round < 500; round++) {
		uint32_t best[ADDRESSES] = { 0 }, sorted = rand_r(&seed) % 100;
		uint32_t count = sorted + rand_r(&seed) % 20, least = rand_r(&seed) % ADDRESSES;
		struct pt_symbols symbols = { 0 };

		for (uint32_t i = 0, at = 0; i < count; i++) {
			uint32_t rank = 1 + rand_r(&seed) % 1000;

			at = i < sorted ? at + rand_r(&seed) % 6 :
					  least + rand_r(&seed) % (ADDRESSES - least);
			best[at] = PT_MAX(best[at], rank);
			ck_assert(
				pt_vec_push(&symbols.all, (struct pt_symbol){ at, "f", 1, rank }));
		}
		ck_assert(pt_symbols_sort(&symbols));
		for (uint32_t at = 0; at < ADDRESSES; at++) {
			const struct pt_symbol *found = pt_symbols_find(&symbols, at);

			if ((found ? found->rank : 0) != best[at])
				ck_abort_msg("address %u differs in round %d", at, round);
		}
		pt_vec_free(&symbols.all);
	}
}
