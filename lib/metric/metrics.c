// SPDX-License-Identifier: MIT
#include "metric/metrics.h"

#include "base/ascii.h"
#include "base/sized.h"

void pt_input_key(struct pt_text *key, const char *core, const char *name)
{
	pt_text_clear(key);
	pt_text_printf(key, "%s ", core);
	for (; *name; name++)
		if (*name != '\\')
			pt_text_putc(key, *name == '@' ? '/' : *name);
	for (size_t i = 0; i < key->size; i++)
		key->data[i] = pt_lower(key->data[i]);
}

bool pt_is_time(const char *name)
{
	static const char *const times[] = { "duration_time", "user_time", "system_time" };

	name = pt_skip_prefix(name, "tool/") ?: name;

	size_t length = strcspn(name, ":/,");

	for (size_t i = 0; i < PT_COUNT(times); i++)
		if (length == strlen(times[i]) && !pt_ncasecmp(name, times[i], length))
			return true;
	return false;
}

PT_EXPORT void pmutrace_metrics_free(struct pmutrace_metrics *metrics)
{
	if (!metrics || !pt_refs_put(&metrics->refs))
		return;
	pt_vec_for_each (metric, &metrics->metrics)
		pmutrace_error_free(metric->reason);
	pt_vec_free(&metrics->metrics);
	pt_intern_free(&metrics->keys);
	pt_arena_free(&metrics->arena);
	pmutrace_events_free(metrics->events);
	pmutrace_context_free(metrics->ctx);
	free(metrics);
}

PT_EXPORT size_t pmutrace_metrics_count(const struct pmutrace_metrics *metrics)
{
	return metrics ? metrics->metrics.count : 0;
}

PT_EXPORT int pmutrace_metrics_info(const struct pmutrace_metrics *metrics, size_t index,
				    struct pmutrace_metric_info *info, size_t info_size,
				    struct pmutrace_error **error)
{
	PT_REQUIRE(error, metrics && info && index < pmutrace_metrics_count(metrics));
	PT_TRY(pt_row_check(info_size, error));
	pt_row_store(info, info_size, 0, &metrics->metrics.items[index].info);
	return 0;
}

PT_EXPORT const struct pmutrace_error *pmutrace_metrics_reason(
	const struct pmutrace_metrics *metrics, size_t index)
{
	return index < pmutrace_metrics_count(metrics) ? metrics->metrics.items[index].reason :
							 NULL;
}

PT_EXPORT const struct pmutrace_events *pmutrace_metrics_events(
	const struct pmutrace_metrics *metrics)
{
	return metrics ? metrics->events : NULL;
}

PT_EXPORT int pmutrace_metrics_inputs(const struct pmutrace_metrics *metrics, size_t index,
				      struct pmutrace_metric_input *inputs, size_t input_size,
				      size_t capacity, size_t *count, struct pmutrace_error **error)
{
	PT_REQUIRE(error, metrics && index < pmutrace_metrics_count(metrics));
	PT_REQUIRE(error, count && (inputs || !capacity));
	PT_TRY(pt_row_check(input_size, error));

	const struct pt_metric *metric = &metrics->metrics.items[index];
	size_t needed = 0, at = 0;

	for (uint32_t i = 0; i < metric->input_count; i++)
		needed += metric->inputs[i].for_value;
	PT_TRY(pt_rows_fit(needed, capacity, count, error));
	for (uint32_t i = 0; at < needed; i++) {
		struct pmutrace_metric_input row = { .name = metric->inputs[i].name,
						     .pmu = metric->inputs[i].core };

		if (metric->inputs[i].for_value)
			pt_row_store(inputs, input_size, at++, &row);
	}
	return 0;
}
