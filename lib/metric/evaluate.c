// SPDX-License-Identifier: MIT
/* Running metrics' programs over counts. */
#include <math.h>
#include <pmutrace/counters.h>

#include "base/sized.h"
#include "metric/metrics.h"

#define DOUBTS (PMUTRACE_COUNT_STARVED | PMUTRACE_COUNT_GAP | PMUTRACE_COUNT_SPLIT)

/* The status travels beside the value, so that no operator can hide a missing count. */
struct result {
	double value;
	uint32_t status; /* the worst PMUTRACE_COUNT_* of the counts that it read; 0 if none */
	const char *culprit; /* the event that has that status */
};

struct run {
	const struct pt_reading *readings;
	bool by_key;
	struct result *results;
};

static struct pt_reading read_input(const struct run *run, const struct pt_input *input)
{
	for (size_t i = 0; run->by_key && i < PT_INPUT_KEYS; i++)
		if (input->keys[i] != PT_NONE && run->readings[input->keys[i]].status)
			return run->readings[input->keys[i]];
	if (!run->by_key && input->row != PT_NONE)
		return run->readings[input->row];
	if (input->is_latency && !isnan(input->mean_latency))
		return (struct pt_reading){ input->mean_latency, PMUTRACE_COUNT_ESTIMATED };
	return (struct pt_reading){ .status = PMUTRACE_COUNT_UNSUPPORTED };
}

/* Supplied counts tell at most their boxes. Each is taken to be summed over the whole machine. */
static double counters_summed(const struct pt_input *input, const struct pt_reading *reading)
{
	if (reading->counters)
		return reading->counters;
	if (!input->boxes)
		return NAN;
	return input->counters * (reading->sources ?: input->boxes) / input->boxes;
}

static struct result run_leaf(const struct run *run, const struct pt_metric *metric,
			      const struct pt_op *op)
{
	if (op->code == PT_OP_NUMBER)
		return (struct result){ .value = op->number };
	if (op->code == PT_OP_LITERAL)
		return (struct result){ NAN, PMUTRACE_COUNT_UNSUPPORTED, "" };

	const struct pt_input *input = &metric->inputs[op->input];
	struct pt_reading reading = read_input(run, input);
	double value = input->is_time ? reading.count / 1e9 : reading.count;

	if (op->code == PT_OP_HAS_EVENT)
		return (struct result){ .value = reading.status != PMUTRACE_COUNT_UNSUPPORTED };
	if (op->code == PT_OP_SOURCE_COUNT)
		value = reading.sources ?: input->boxes ?: 1;
	if (op->code == PT_OP_AGGR_NR)
		value = counters_summed(input, &reading);
	if (op->code == PT_OP_AGGR_NR && isnan(value))
		reading.status = PMUTRACE_COUNT_UNSUPPORTED;
	return (struct result){ value, reading.status, input->name };
}

static struct result run_operator(const struct run *run, const struct pt_op *op)
{
	struct result result = { 0 };
	double values[3] = { 0 };

	/*
	 * A condition with no status read no count, so it is has_event(). Only the branch that it
	 * picks matters, and the other's missing counts do not spoil the result.
	 */
	if (op->code == PT_OP_IF && !run->results[op->operands[1]].status)
		return run->results[op->operands[run->results[op->operands[1]].value == 0 ? 2 : 0]];
	for (unsigned int i = 0; i < pt_op_arity(op->code); i++) {
		const struct result *operand = &run->results[op->operands[i]];

		values[i] = operand->value;
		if (operand->status > result.status)
			result = *operand;
	}
	result.value = pt_op_apply(op->code, values);
	return result;
}

static bool is_number(const struct result *result)
{
	return result->status <= PMUTRACE_COUNT_ESTIMATED && isfinite(result->value);
}

static struct pmutrace_metric_value run_metric(const struct run *run,
					       const struct pt_metric *metric)
{
	struct pmutrace_metric_value row = {
		.raw = NAN,
		.value = NAN,
		.scale = metric->info.scale,
		.status = PMUTRACE_METRIC_UNSUPPORTED,
		.threshold = *metric->info.threshold ? PMUTRACE_THRESHOLD_UNKNOWN :
						       PMUTRACE_THRESHOLD_NONE,
		.name = metric->info.name,
		.pmu = metric->info.pmu,
		.unit = metric->info.unit,
		.missing = "",
	};

	if (metric->reason)
		return row;
	for (uint32_t i = 0; i < metric->op_count; i++) {
		const struct pt_op *op = &metric->ops[i];

		run->results[i] =
			pt_op_arity(op->code) ? run_operator(run, op) : run_leaf(run, metric, op);
	}

	const struct result *value = &run->results[metric->value];

	if (!is_number(value)) {
		if (value->status != PMUTRACE_COUNT_UNSUPPORTED)
			row.status = PMUTRACE_METRIC_UNDEFINED;
		if (value->status >= PMUTRACE_COUNT_NOT_COUNTED)
			row.missing = value->culprit;
		return row;
	}
	row.raw = value->value + 0.0; /* never -0 */
	row.value = row.raw * row.scale + 0.0;
	row.status = value->status == PMUTRACE_COUNT_ESTIMATED || (metric->split && !run->by_key) ?
			     PMUTRACE_METRIC_ESTIMATED :
			     PMUTRACE_METRIC_EXACT;
	if (metric->threshold != PT_NONE && is_number(&run->results[metric->threshold]))
		row.threshold = run->results[metric->threshold].value == 0 ?
					PMUTRACE_THRESHOLD_CLEAR :
					PMUTRACE_THRESHOLD_CROSSED;
	return row;
}

int pt_metrics_run(const struct pmutrace_metrics *metrics, const struct pt_reading *readings,
		   bool by_key, struct pmutrace_metric_value *values, size_t value_size,
		   struct pmutrace_error **err)
{
	PT_AUTOFREE struct result *results = calloc(metrics->most_ops + 1, sizeof(*results));
	const struct run run = { readings, by_key, results };

	if (!results)
		return pt_no_memory(err);
	for (size_t i = 0; i < metrics->metrics.count; i++) {
		struct pmutrace_metric_value row = run_metric(&run, &metrics->metrics.items[i]);

		pt_row_store(values, value_size, i, &row);
	}
	return 0;
}

int pt_metrics_check_output(const struct pmutrace_metrics *metrics, const void *values,
			    size_t value_size, size_t capacity, struct pmutrace_error **err)
{
	PT_TRY(pt_row_check(value_size, err));
	return pt_rows_fit(metrics->metrics.count, values ? capacity : 0, NULL, err);
}

PT_EXPORT int pmutrace_metrics_evaluate(const struct pmutrace_metrics *metrics,
					const struct pmutrace_count *counts, size_t count_size,
					size_t count, struct pmutrace_metric_value *values,
					size_t value_size, size_t capacity,
					struct pmutrace_error **error)
{
	PT_REQUIRE(error, metrics && (counts || !count));
	PT_TRY(pt_row_check(count_size, error));
	PT_TRY(pt_metrics_check_output(metrics, values, value_size, capacity, error));
	if (!metrics->events)
		return pt_fail(
			error, PMUTRACE_E_INVALID,
			"these metrics have no plan: use pmutrace_metrics_evaluate_inputs()");
	if (count != metrics->events->events.count)
		return pt_fail(error, PMUTRACE_E_INVALID, "there are %zu counts for %zu events",
			       count, metrics->events->events.count);

	PT_AUTOFREE struct pt_reading *readings = calloc(count + 1, sizeof(*readings));

	if (!readings)
		return pt_no_memory(error);
	for (size_t i = 0; i < count; i++) {
		struct pmutrace_count row;

		pt_row_copy(&row, sizeof(row), 0, (const char *)counts + i * count_size,
			    count_size);
		if (!row.status || row.status > PMUTRACE_COUNT_UNSUPPORTED)
			return pt_fail(error, PMUTRACE_E_INVALID, "count %zu has no valid status",
				       i);
		if (row.status == PMUTRACE_COUNT_EXACT && (row.flags & DOUBTS))
			row.status = PMUTRACE_COUNT_ESTIMATED;
		readings[i] = (struct pt_reading){ (double)row.estimate, row.status,
						   .counters = row.sources };
	}
	return pt_metrics_run(metrics, readings, false, values, value_size, error);
}

PT_EXPORT int pmutrace_metrics_evaluate_inputs(const struct pmutrace_metrics *metrics,
					       const struct pmutrace_metric_input *inputs,
					       size_t input_size, size_t count,
					       struct pmutrace_metric_value *values,
					       size_t value_size, size_t capacity,
					       struct pmutrace_error **error)
{
	PT_REQUIRE(error, metrics && (inputs || !count));
	PT_TRY(pt_row_check(input_size, error));
	PT_TRY(pt_metrics_check_output(metrics, values, value_size, capacity, error));

	PT_AUTOFREE struct pt_reading *readings =
		calloc(metrics->keys.all.count + 1, sizeof(*readings));
	PT_AUTO_TEXT struct pt_text key = { 0 };

	if (!readings)
		return pt_no_memory(error);
	for (size_t i = 0; i < count; i++) {
		struct pmutrace_metric_input row;

		PT_TRY(pt_row_load(&row, inputs, input_size, i, error));
		if (!row.name || row.status > PMUTRACE_COUNT_UNSUPPORTED)
			return pt_fail(error, PMUTRACE_E_INVALID,
				       "input %zu has no name, or no valid status", i);
		if (!isfinite(row.count))
			row.status = PT_MAX(row.status, (uint32_t)PMUTRACE_COUNT_NOT_COUNTED);
		pt_input_key(&key, row.pmu ?: "", row.name);
		if (key.failed)
			return pt_no_memory(error);

		uint32_t number = pt_intern_find(&metrics->keys, key.data, key.size);

		if (number != PT_NONE && (!readings[number].status ||
					  readings[number].status > PMUTRACE_COUNT_ESTIMATED))
			readings[number] =
				(struct pt_reading){ row.count, row.status ?: PMUTRACE_COUNT_EXACT,
						     row.sources };
	}
	return pt_metrics_run(metrics, readings, true, values, value_size, error);
}
