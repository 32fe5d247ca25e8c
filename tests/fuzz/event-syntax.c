// SPDX-License-Identifier: MIT
/* Any string gives well-formed groups, or an error that points into it. */
#include <pmutrace/catalog.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "event/events.h"

#define PMUS "bus/event_source/devices/"

/* A hybrid machine with two boxes and a tracepoint. */
static const char *const files[][2] = {
	{ PMUS "cpu_core/type", "4" },
	{ PMUS "cpu_core/cpus", "0" },
	{ PMUS "cpu_core/format/event", "config:0-7,32-35" },
	{ PMUS "cpu_core/format/umask", "config:8-15" },
	{ PMUS "cpu_core/format/acr_mask", "config2:0-63" },
	{ PMUS "cpu_core/events/slots", "umask=4" },
	{ PMUS "cpu_core/events/td", "umask=0x80" },
	{ PMUS "cpu_atom/type", "8" },
	{ PMUS "cpu_atom/cpus", "1" },
	{ PMUS "cpu_atom/format/event", "config1:0-63" },
	{ PMUS "uncore_m_0/type", "9" },
	{ PMUS "uncore_m_0/cpumask", "0" },
	{ PMUS "uncore_m_0/events/rd", "config=1,config1=?" },
	{ PMUS "uncore_m_1/type", "10" },
	{ PMUS "uncore_m_1/cpumask", "0" },
	{ "devices/system/cpu/present", "0-1" },
	{ "devices/system/cpu/online", "0-1" },
	{ "kernel/tracing/trace", "" },
	{ "kernel/tracing/events/s/t/id", "7" },
};
static char root[] = "/tmp/pmutrace-fuzz.XXXXXX";
static struct pmutrace_context *context;

static void remove_machine(void)
{
	for (size_t i = 0; i < PT_COUNT(files); i++) {
		PT_AUTOFREE char *path = pt_format("%s/%s", root, files[i][0]);

		while (strlen(path) >= strlen(root) && !remove(path))
			*strrchr(path, '/') = '\0';
	}
}

static void make_machine(void)
{
	static const char vendor[] = "[{\"EventName\":\"a.b\",\"EventCode\":1}]";
	struct pmutrace_context_options options = { .size = sizeof(options),
						    .flags = PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG,
						    .sysfs_root = mkdtemp(root) };

	if (!options.sysfs_root)
		abort();
	for (size_t i = 0; i < PT_COUNT(files); i++) {
		PT_AUTOFREE char *path = pt_format("%s/%s", root, files[i][0]);

		for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));
		     *slash = '/') {
			*slash = '\0';
			mkdir(path, 0700);
		}

		FILE *file = fopen(path, "we");

		if (!file || fputs(files[i][1], file) < 0 || fclose(file))
			abort();
	}
	atexit(remove_machine);
	if (pmutrace_context_new(&options, &context, NULL) ||
	    pmutrace_context_add_catalog_buffer(context, "vendor", vendor, strlen(vendor), NULL))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PT_AUTOFREE char *text = strndup((const char *)data, size);
	PT_AUTO_EVENTS struct pmutrace_events *events = NULL;
	PT_AUTO_ERROR struct pmutrace_error *error = NULL;

	if (!context)
		make_machine();
	if (pmutrace_events_resolve(context, text, NULL, &events, &error)) {
		if (!error || pmutrace_error_position(error) > (int64_t)strlen(text))
			abort();
		return 0;
	}

	PT_AUTOFREE bool *served = calloc(events->events.count, sizeof(*served));

	for (size_t i = 0; i < events->attrs.count; i++) {
		const struct pt_event_attr *attr = &events->attrs.items[i];

		if (!attr->pmu || (attr->leader != i && (!i || attr->leader != attr[-1].leader)))
			abort();
		if (!(attr->marks & PT_MARK_IMPLIED))
			served[attr->event] = true;
	}
	if (memchr(served, false, events->events.count))
		abort();
	return 0;
}
