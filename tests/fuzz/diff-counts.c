// SPDX-License-Identifier: MIT
/* Saved counts, compared with a file of two runs. */
#include <math.h>

#include "analysis/diff.h"

static const char baseline[] = "{\"event\":\"a\",\"counter-value\":\"2\",\"runs\":[1,3]}";

static int add(struct pmutrace_diff *diff, uint32_t side, const void *bytes, size_t size)
{
	PT_AUTO_ERROR struct pmutrace_error *error = NULL;
	PT_AUTO_TEXT struct pt_text text = { 0 };

	pt_text_add(&text, bytes, size);
	return pt_diff_add_counts(diff, side, "counts", &text,
				  &(struct pmutrace_analysis_options){ 0 }, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PT_AUTO_TABLE struct pmutrace_table *table = NULL;
	struct pmutrace_diff_verdict verdict;
	struct pmutrace_diff *diff;

	if (pmutrace_diff_new(NULL, NULL, &diff, NULL) ||
	    add(diff, PMUTRACE_SIDE_BEFORE, baseline, strlen(baseline)))
		abort();
	if (!add(diff, PMUTRACE_SIDE_AFTER, data, size) && pmutrace_diff_table(diff, &table, NULL))
		abort();
	if (!pmutrace_diff_judge(diff, &verdict, sizeof(verdict), NULL) &&
	    !(verdict.p_value >= 0 && verdict.p_value <= 1 && isfinite(verdict.after)))
		abort();
	pmutrace_diff_free(diff);
	return 0;
}
