// SPDX-License-Identifier: MIT
#include "common.h"

struct pmutrace_context *context;
struct pmutrace_events *events;
struct perf_event_attr attr;
struct pmutrace_attr_info info;

static const char vendor[] =
	"[{\"EventName\":\"LOADS.MISS\",\"EventCode\":\"0xd1\",\"UMask\":\"0x20\",\"Invert\":\"1\","
	"\"SampleAfterValue\":\"7\",\"BriefDescription\":\"Loads that missed\"},"
	"{\"EventName\":\"LOADS.OLD\",\"EventCode\":\"0xd2\",\"Deprecated\":\"1\"},"
	"{\"EventName\":\"LOADS.BAD\",\"EventCode\":\"0xzz\"},"
	"{\"EventName\":\"UNC_CHA.TICKS\",\"EventCode\":\"0x1\",\"Unit\":\"CHA\"},"
	"{\"EventName\":\"UNC_UPI.FLITS\",\"EventCode\":\"0x2\",\"Unit\":\"UPI\"}]";

void use_machine(const char *name)
{
	const char *root = test_machine(name);

	test_write_text(test_format("%s/kernel/tracing/events/sched/sched_switch/id", root),
			"300\n");
	test_write_text(test_format("%s/kernel/tracing/events/sched/sched_wakeup/id", root),
			"301\n");
	test_write_text(test_format("%s/kernel/tracing/events/sched/enable", root), "0\n");
	test_write_text(test_format("%s/kernel/tracing/events/9p/9p_req/id", root), "400\n");
	test_write_text(test_format("%s/kernel/tracing/events/header_page", root), "\n");
	test_write_text(test_format("%s/kernel/tracing/trace", root), "\n");
	context = test_machine_context(root, UNLISTED_CPU);
	ck_ok(pmutrace_context_add_catalog_buffer(context, "mine", vendor, strlen(vendor),
						  &test_error));
}

void look_at(size_t index)
{
	ck_ok(pmutrace_events_attr(events, index, &attr, sizeof(attr), &test_error));
	ck_ok(pmutrace_events_attr_info(events, index, &info, sizeof(info), &test_error));
}

int resolve(const char *text)
{
	pmutrace_events_free(events);
	pmutrace_error_free(test_error);
	events = NULL;
	test_error = NULL;

	int rc = pmutrace_events_resolve(context, text, NULL, &events, &test_error);

	if (!rc)
		look_at(0);
	return rc;
}
