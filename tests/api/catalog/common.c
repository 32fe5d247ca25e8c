// SPDX-License-Identifier: MIT
#include "common.h"

struct pmutrace_context *context;
struct perf_event_attr attr;
struct pmutrace_attr_info info;
size_t attr_count;
static struct pmutrace_events *events;

void write_pmu_file(const char *pmu, const char *file, const char *text)
{
	test_write_text(test_format("sys/bus/event_source/devices/%s/%s", pmu, file), text);
}

static void write_machine(void)
{
	test_write_text("sys/devices/system/cpu/online", "0-1\n");
	write_pmu_file("cpu", "type", "4\n");
	write_pmu_file("cpu", "format/event", "config:0-7\n");
	write_pmu_file("cpu", "format/umask", "config:8-15\n");
	write_pmu_file("cpu", "format/offcore_rsp", "config1:0-63\n");
	for (int box = 0; box < 2; box++) {
		const char *pmu = box ? "uncore_cha_10" : "uncore_cha_1";

		write_pmu_file(pmu, "type", box ? "21\n" : "20\n");
		write_pmu_file(pmu, "cpumask", "0\n");
		write_pmu_file(pmu, "format/event", "config:0-7\n");
		write_pmu_file(pmu, "format/umask", "config:8-15,32-63\n");
	}
}

void new_context(const char *cpuid, uint32_t flags)
{
	struct pmutrace_context_options options = {
		sizeof(options), flags, "sys", cpuid, NULL, NULL
	};

	if (!context)
		write_machine();
	pmutrace_events_free(events);
	events = NULL;
	pmutrace_context_free(context);
	ck_ok(pmutrace_context_new(&options, &context, &test_error));
}

int add_text(const char *json)
{
	return pmutrace_context_add_catalog_buffer(context, "mine", json, strlen(json),
						   &test_error);
}

int resolve(const char *name)
{
	pmutrace_events_free(events);
	events = NULL;

	int rc = pmutrace_events_resolve(context, name, NULL, &events, &test_error);

	if (rc)
		return rc;
	attr_count = pmutrace_events_attr_count(events);
	ck_ok(pmutrace_events_attr(events, 0, &attr, sizeof(attr), &test_error));
	return pmutrace_events_attr_info(events, 0, &info, sizeof(info), &test_error);
}

uint64_t config_of(const char *name)
{
	ck_ok(resolve(name));
	return attr.config;
}
