/* SPDX-License-Identifier: MIT */
/* Turning the records and losses of one CPU into pages. */
#pragma once

#include "base/error.h"
#include "record/ftrace/page.h"

/* Starts zeroed, but for the builder's layout and the two members that take the pages. */
struct pt_pager {
	struct pt_page_builder builder;
	int (*emit)(void *taker, const void *page, size_t size, struct pmutrace_error **err);
	void *taker;
	uint8_t *memory;
	struct pt_loss loss; /* waits for the record that follows it */
	uint64_t loss_time;
};

int pt_pager_record(struct pt_pager *pager, uint64_t time, const void *data, uint32_t size,
		    struct pmutrace_error **err);
/* Counted losses with no record between them become one, and so do uncounted ones. */
int pt_pager_loss(struct pt_pager *pager, uint64_t time, const struct pt_loss *loss,
		  struct pmutrace_error **err);
int pt_pager_flush(struct pt_pager *pager, struct pmutrace_error **err);
void pt_pager_free(struct pt_pager *pager);
