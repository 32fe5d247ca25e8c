// SPDX-License-Identifier: MIT
#include "tracedat/pager.h"

static int end_page(struct pt_pager *pager, struct pmutrace_error **err)
{
	if (!pager->builder.page)
		return 0;
	pt_page_end(&pager->builder);
	return pager->emit(pager->taker, pager->memory, pager->builder.layout.size, err);
}

/* A loss is a mark at the start of a page. */
static int begin_page(struct pt_pager *pager, uint64_t time, struct pmutrace_error **err)
{
	PT_TRY(end_page(pager, err));
	if (!pager->memory && !(pager->memory = malloc(pager->builder.layout.size)))
		return pt_no_memory(err);
	pt_page_begin(&pager->builder, pager->memory, time, &pager->loss);
	pager->loss = (struct pt_loss){ 0 };
	return 0;
}

int pt_pager_record(struct pt_pager *pager, uint64_t time, const void *data, uint32_t size,
		    struct pmutrace_error **err)
{
	uint32_t capacity = pt_page_capacity(&pager->builder.layout);

	if (pt_unlikely(!size || size > capacity))
		return pt_fail(err, PMUTRACE_E_LIMIT,
			       "a record has %u bytes, and a page holds 1 to %u", size, capacity);
	/* This loops twice if the record is too large to share a page with the count of a loss. */
	while (pager->loss.happened || !pager->builder.page ||
	       !pt_page_add(&pager->builder, time, data, size))
		PT_TRY(begin_page(pager, time, err));
	return 0;
}

int pt_pager_loss(struct pt_pager *pager, uint64_t time, const struct pt_loss *loss,
		  struct pmutrace_error **err)
{
	uint64_t most = pager->builder.layout.long_size == 4 ? UINT32_MAX : UINT64_MAX;
	uint64_t count = loss->uncounted ? 0 : loss->count;

	if (pager->loss.happened &&
	    (!count != !pager->loss.count || count > most - PT_MIN(most, pager->loss.count)))
		PT_TRY(begin_page(pager, pager->loss_time, err));
	pager->loss = (struct pt_loss){ true, !count, pager->loss.count + count };
	pager->loss_time = time;
	return 0;
}

int pt_pager_flush(struct pt_pager *pager, struct pmutrace_error **err)
{
	if (pager->loss.happened)
		PT_TRY(begin_page(pager, pager->loss_time, err));
	return end_page(pager, err);
}

void pt_pager_free(struct pt_pager *pager)
{
	free(pt_take(pager->memory));
}
