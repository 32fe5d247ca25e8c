// SPDX-License-Identifier: MIT
/* What a comparison finds: its table and its verdict. */
#include <inttypes.h>
#include <math.h>

#include "analysis/diff.h"
#include "base/sized.h"
#include "table/number.h"

/* What is unknown is NaN. */
struct finding {
	const struct pt_diff_row *row;
	double means[PT_SIDES];
	double change;
	double p_value;
	bool significant;
	uint64_t outliers;
	double size; /* by which the findings are sorted */
};

typedef PT_VEC(struct finding) findings;

/* The weight of the sample in which a typical unit of weight lies; or one count. */
static double grain_of(const struct pmutrace_diff *diff, const struct pt_diff_row *row)
{
	if (diff->kind == PT_DIFF_COUNTS)
		return row->unit && !*row->unit;
	return diff->sampled_weight > 0 ? diff->squared_weight / diff->sampled_weight : 0;
}

static int compare(const struct pmutrace_diff *diff, const struct pt_diff_row *row,
		   struct finding *found, struct pmutrace_error **err)
{
	bool sampled = diff->kind == PT_DIFF_PROFILES;
	double grain = grain_of(diff, row);
	struct pt_runs runs[PT_SIDES];

	*found = (struct finding){ .row = row };
	for (int side = 0; side < PT_SIDES; side++) {
		size_t count = sampled ? diff->inputs[side] : row->values[side].count;
		PT_AUTOFREE double *values = calloc(2 * count + 1, sizeof(*values));

		if (!values)
			return pt_no_memory(err);
		for (size_t i = 0; i < row->values[side].count; i++)
			values[i] = row->values[side].items[i];
		runs[side] = pt_runs_of(values, count, grain);
		found->means[side] = count ? runs[side].mean : NAN;
		found->outliers += runs[side].outliers;
	}

	double before = found->means[PMUTRACE_SIDE_BEFORE];
	double growth = found->means[PMUTRACE_SIDE_AFTER] - before;

	found->change = growth == 0 ? 0 : growth / before;
	found->p_value = pt_runs_p_value(&runs[0], &runs[1], grain, sampled);
	found->significant = found->p_value <= PT_FALSE_ALARMS;
	/* Events have different units, so only their fractions can be set against each other. */
	found->size = isnan(growth) ? -1 : fabs(sampled ? growth : found->change);
	return 0;
}

static int largest_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return PT_COMPARE(b->size, a->size) ?: strcmp(a->row->name, b->row->name);
}

static int compare_all(const struct pmutrace_diff *diff, findings *all, struct pmutrace_error **err)
{
	PT_AUTO_VEC(double) p_values = { 0 };

	pt_vec_for_each (row, &diff->rows) {
		struct finding found;

		PT_TRY(compare(diff, row, &found, err));
		if (!pt_vec_push(all, found) ||
		    (!isnan(found.p_value) && !pt_vec_push(&p_values, found.p_value)))
			return pt_no_memory(err);
	}

	double limit = pt_significance_limit(p_values.items, p_values.count);

	pt_vec_for_each (found, all)
		found->significant = found->p_value <= limit;
	pt_vec_sort(all, largest_first);
	return 0;
}

static void add_row(struct pt_rows *rows, const struct finding *found, const char *unit)
{
	pt_rows_text(rows, *found->row->name ? found->row->name : NULL);
	for (int side = 0; side < PT_SIDES; side++) {
		double mean = found->means[side];

		if (rows->columns[1].type == PMUTRACE_CELL_INTEGER)
			pt_rows_integer(rows, mean < 0x1p63 ? llround(mean) : INT64_MAX);
		else
			pt_rows_real(rows, unit && !strcmp(unit, "ns") ? round(mean) : mean);
	}
	pt_rows_real(rows, found->change);
	if (isnan(found->p_value))
		pt_rows_null(rows);
	else
		pt_rows_boolean(rows, found->significant);
	pt_rows_real(rows, found->p_value);
	pt_rows_text(rows, unit);
	pt_rows_unsigned(rows, found->outliers);
}

static int note_total(const struct pmutrace_diff *diff, struct pmutrace_table *table,
		      struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	struct finding total;

	PT_TRY(compare(diff, &diff->total, &total, err));
	for (int side = 0; side < PT_SIDES; side++) {
		pt_add_weight(&text, diff->unit, total.means[side]);
		pt_text_puts(&text, side == PMUTRACE_SIDE_BEFORE ? " before, " : " after");
	}
	if (isfinite(total.change)) {
		pt_text_puts(&text, total.change < 0 ? ", -" : ", +");
		pt_number_fixed(&text, 100 * fabs(total.change), 2, true);
		pt_text_putc(&text, '%');
	}
	if (text.failed)
		return pt_no_memory(err);
	pt_table_note(table, "Total %s, over %" PRIu64 " and %" PRIu64 " runs: %s, which is %s.",
		      diff->total.name, diff->inputs[0], diff->inputs[1], text.data,
		      total.significant ? "significant" : "within the noise");
	if (total.outliers)
		pt_table_note(table,
			      "That leaves out %" PRIu64
			      " of the runs, which lay far from the others.",
			      total.outliers);
	if (diff->inputs[0] == 1 && diff->inputs[1] == 1)
		pt_table_note(table, "One run a side shows only the noise of sampling. "
				     "Give several, to allow for how runs differ.");
	if (diff->lossy_inputs)
		pt_table_note(
			table,
			"%" PRIu64
			" of the runs lost samples or were throttled, so they may weigh too little.",
			diff->lossy_inputs);
	return 0;
}

/* Why a counted event cannot be judged, or NULL. One that was never counted is no obstacle. */
static const char *obstacle(const struct finding *found)
{
	if (isnan(found->means[0]) != isnan(found->means[1]))
		return "was counted on one side only";
	if (isnan(found->p_value) && !isnan(found->means[0]))
		return "has one run a side, so its noise is unknown";
	return NULL;
}

static bool has_outliers(const findings *all)
{
	pt_vec_for_each (found, all)
		if (found->outliers)
			return true;
	return false;
}

PT_EXPORT int pmutrace_diff_table(struct pmutrace_diff *diff, struct pmutrace_table **table,
				  struct pmutrace_error **err)
{
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;
	PT_AUTOFREE findings all = { 0 };

	PT_REQUIRE(err, diff && table);
	PT_TRY(pt_diff_ready(diff, err));
	PT_TRY(compare_all(diff, &all, err));

	bool sampled = diff->kind == PT_DIFF_PROFILES;
	const char *unit = sampled ? pt_weight_unit(diff->unit) : "";
	uint32_t type = !strcmp(unit, "ns") ? PMUTRACE_CELL_INTEGER : PMUTRACE_CELL_REAL;
	const struct pmutrace_column columns[] = {
		{ "name", PMUTRACE_CELL_TEXT, PMUTRACE_COLUMN_WIDE },
		{ "before", type, 0, unit },
		{ "after", type, 0, unit },
		{ "change", PMUTRACE_CELL_REAL, PMUTRACE_COLUMN_CHANGE, "ratio" },
		{ "significant", PMUTRACE_CELL_BOOLEAN },
		{ "p_value", PMUTRACE_CELL_REAL, PMUTRACE_COLUMN_DETAIL },
		{ "unit", PMUTRACE_CELL_TEXT, sampled ? PMUTRACE_COLUMN_DETAIL : 0 },
		{ "outliers", PMUTRACE_CELL_INTEGER,
		  has_outliers(&all) ? 0 : PMUTRACE_COLUMN_DETAIL },
	};

	PT_TRY(pt_table_new(columns, PT_COUNT(columns), &made, err));
	pt_vec_for_each (origin, &diff->origins)
		pt_table_add_origin(made, origin);
	pt_vec_for_each (found, &all) {
		add_row(&made->rows, found, sampled ? unit : found->row->unit);
		if (obstacle(found))
			pt_table_note(made, "%s %s.", found->row->name, obstacle(found));
	}
	if (sampled)
		PT_TRY(note_total(diff, made, err));
	return pt_table_finish(&made, table, err);
}

static bool is_worse(const struct finding *a, const struct finding *b)
{
	bool a_grew = a->significant && a->change > 0, b_grew = b->significant && b->change > 0;

	return a_grew != b_grew ? a_grew : a->change > b->change;
}

static int find_worst_event(const struct pmutrace_diff *diff, struct finding *worst,
			    struct pmutrace_error **err)
{
	PT_AUTOFREE findings all = { 0 };

	PT_TRY(compare_all(diff, &all, err));
	pt_vec_for_each (found, &all) {
		if (obstacle(found)) {
			int rc = pt_fail(err, PMUTRACE_E_INVALID, "no verdict is possible: %s %s",
					 found->row->name, obstacle(found));

			pt_error_hint(err, "count the same events several times on each side");
			return rc;
		}
		if (!isnan(found->p_value) && (!worst->row || is_worse(found, worst)))
			*worst = *found;
	}
	if (!worst->row)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "no verdict is possible: no event was counted");
	return 0;
}

PT_EXPORT int pmutrace_diff_judge(struct pmutrace_diff *diff, struct pmutrace_diff_verdict *verdict,
				  size_t verdict_size, struct pmutrace_error **err)
{
	struct finding found = { 0 };

	PT_REQUIRE(err, diff && verdict);
	PT_TRY(pt_row_check(verdict_size, err));
	PT_TRY(pt_diff_ready(diff, err));
	if (diff->kind == PT_DIFF_PROFILES)
		PT_TRY(compare(diff, &diff->total, &found, err));
	else
		PT_TRY(find_worst_event(diff, &found, err));

	struct pmutrace_diff_verdict ours = {
		.name = found.row->name,
		.before = found.means[PMUTRACE_SIDE_BEFORE],
		.after = found.means[PMUTRACE_SIDE_AFTER],
		.change = found.change,
		.p_value = found.p_value,
		.significant = found.significant,
	};

	pt_row_store(verdict, verdict_size, 0, &ours);
	return 0;
}
