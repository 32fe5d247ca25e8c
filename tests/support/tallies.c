// SPDX-License-Identifier: MIT
#include "tallies.h"

struct pmutrace_tally *start_tally(const char *names, struct pmutrace_tally_options options)
{
	struct pmutrace_tally *tally;

	options.size = sizeof(options);
	if (!options.max_keys)
		options.max_keys = SHEET_ROWS / 2;
	ck_ok(pmutrace_tally_open(actor_events(names), &options, &tally, &test_error));
	ck_ok(pmutrace_tally_start(tally, &test_error));
	return tally;
}

const struct sheet *read_tally(struct pmutrace_tally *tally, uint32_t flags)
{
	static struct sheet sheet;

	ck_ok(pmutrace_tally_read(tally, flags, sheet.rows, sizeof(*sheet.rows), SHEET_ROWS,
				  &sheet.count, &test_error));
	ck_ok(pmutrace_tally_totals(tally, 0, &sheet.totals[0], sizeof(*sheet.totals),
				    &test_error));
	if (pmutrace_tally_totals(tally, 1, &sheet.totals[1], sizeof(*sheet.totals), NULL))
		sheet.totals[1] = (struct pmutrace_tally_totals){ 0 };
	return &sheet;
}

const struct sheet *finish_tally(struct pmutrace_tally *tally)
{
	ck_ok(pmutrace_tally_stop(tally, &test_error));

	const struct sheet *sheet = read_tally(tally, 0);

	pmutrace_tally_free(tally);
	return sheet;
}
