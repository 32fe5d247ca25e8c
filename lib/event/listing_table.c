// SPDX-License-Identifier: MIT
/* A listing as a table. */
#include <pmutrace/listing.h>

#include "table/table.h"

#define DETAIL PMUTRACE_COLUMN_DETAIL

static const struct pmutrace_column columns[] = {
	{ "name", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_KEY },
	{ "alias", PMUTRACE_CELL_TEXT, DETAIL },
	{ "kind", PMUTRACE_CELL_TEXT },
	{ "pmu", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_KEY },
	{ "topic", PMUTRACE_CELL_TEXT, DETAIL },
	{ "description", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_WIDE },
	{ "terms", PMUTRACE_CELL_TEXT, DETAIL },
	{ "source", PMUTRACE_CELL_TEXT, DETAIL },
	{ "deprecated", PMUTRACE_CELL_BOOLEAN },
	{ "faulty", PMUTRACE_CELL_BOOLEAN },
};

PT_EXPORT int pmutrace_listing_table(const struct pmutrace_listing *listing,
				     struct pmutrace_table **table, struct pmutrace_error **error)
{
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;
	struct pmutrace_listing_info event;

	PT_REQUIRE(error, listing && table);
	PT_TRY(pt_table_new(columns, PT_COUNT(columns), &made, error));
	for (size_t i = 0; i < pmutrace_listing_count(listing); i++) {
		PT_TRY(pmutrace_listing_info(listing, i, &event, sizeof(event), error));

		const char *texts[] = { event.name,  event.alias,	event.kind,  event.pmu,
					event.topic, event.description, event.terms, event.source };

		for (size_t n = 0; n < PT_COUNT(texts); n++)
			pt_rows_text(&made->rows, texts[n]);
		pt_rows_boolean(&made->rows, event.flags & PMUTRACE_LISTING_DEPRECATED);
		pt_rows_boolean(&made->rows, event.flags & PMUTRACE_LISTING_FAULTY);
	}
	return pt_table_finish(&made, table, error);
}
