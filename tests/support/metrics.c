// SPDX-License-Identifier: MIT
#include "metrics.h"

#include <pmutrace/events.h>

struct pmutrace_metrics *test_metrics(struct pmutrace_context *context, const char *names,
				      uint32_t flags)
{
	struct pmutrace_metrics_options options = { .size = sizeof(options), .flags = flags };
	struct pmutrace_metrics *metrics = NULL;

	ck_ok(pmutrace_metrics_resolve(context, names, &options, &metrics, &test_error));
	return metrics;
}

const char *test_plan(const struct pmutrace_metrics *metrics)
{
	const struct pmutrace_events *events = pmutrace_metrics_events(metrics);
	const char *text = "";

	for (size_t i = 0; i < pmutrace_events_attr_count(events); i++) {
		struct pmutrace_event_info event = { .name = "(slots)" };
		struct pmutrace_attr_info attr, next;

		ck_ok(pmutrace_events_attr_info(events, i, &attr, sizeof(attr), &test_error));
		if (!(attr.flags & PMUTRACE_ATTR_IMPLIED))
			ck_ok(pmutrace_events_info(events, attr.event, &event, sizeof(event),
						   &test_error));

		bool followed =
			!pmutrace_events_attr_info(events, i + 1, &next, sizeof(next), NULL) &&
			next.leader == attr.leader;

		text = test_format("%s%s%s%s%s", text, i ? " " : "",
				   attr.leader == i && followed ? "{" : "", event.name,
				   attr.leader != i && !followed ? "}" : "");
	}
	return text;
}

struct pmutrace_metric_value test_uniform_value(const struct pmutrace_metrics *metrics,
						uint64_t count)
{
	size_t events = pmutrace_events_count(pmutrace_metrics_events(metrics));
	struct pmutrace_metric_value values[16];
	struct pmutrace_count rows[32];

	ck_assert_uint_le(events, 32);
	for (size_t i = 0; i < events; i++)
		rows[i] = (struct pmutrace_count){ .estimate = count,
						   .status = PMUTRACE_COUNT_EXACT };
	ck_ok(pmutrace_metrics_evaluate(metrics, rows, sizeof(*rows), events, values,
					sizeof(*values), 16, &test_error));
	return values[0];
}
