// SPDX-License-Identifier: MIT
/* Saved counts. */
#include <pmutrace/metrics.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/context.h"

static struct pmutrace_metrics *make_metrics(void)
{
	struct pmutrace_context_options plain = { .size = sizeof(plain),
						  .flags = PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG };
	struct pmutrace_metrics_options options = { .size = sizeof(options),
						    .flags = PMUTRACE_METRICS_SUPPLIED };
	struct pmutrace_metric_info info = {
		"m", "cpu_core",
		.expression =
			"a / source_count(b) / duration_time if #target_cpu else a:R / aggr_nr(cs)"
	};
	PT_AUTO_CONTEXT struct pmutrace_context *ctx = NULL;
	struct pmutrace_metrics *metrics;

	if (pmutrace_context_new(&plain, &ctx, NULL) ||
	    pmutrace_context_define_metric(ctx, &info, sizeof(info), NULL) ||
	    pmutrace_metrics_resolve(ctx, "m", &options, &metrics, NULL))
		abort();
	return metrics;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct pmutrace_metrics *metrics;
	PT_AUTO_ERROR struct pmutrace_error *error = NULL;
	PT_AUTOCLOSE int fd = memfd_create("counts", MFD_CLOEXEC);
	struct pmutrace_metric_value value;
	char path[32];

	metrics = metrics ?: make_metrics();
	if (write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	pmutrace_metrics_evaluate_file(metrics, path, &value, sizeof(value), 1, &error);
	return 0;
}
