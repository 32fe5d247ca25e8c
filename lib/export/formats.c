// SPDX-License-Identifier: MIT
/* The names of the formats, and the endings of the files that hold them. */
#include <pmutrace/profile.h>

#include "base/ascii.h"
#include "base/error.h"

static const char *const names[] = {
	[PMUTRACE_EXPORT_FIREFOX] = "firefox",	 [PMUTRACE_EXPORT_GECKO] = "gecko",
	[PMUTRACE_EXPORT_PPROF] = "pprof",	 [PMUTRACE_EXPORT_FOLDED] = "folded",
	[PMUTRACE_EXPORT_SVG] = "svg",		 [PMUTRACE_EXPORT_PERF] = "perf",
	[PMUTRACE_EXPORT_PERFETTO] = "perfetto",
};

static const struct {
	const char *plain, *packed;
	enum pmutrace_export_format format;
} endings[] = {
	{ "*.json", "*.json.gz", PMUTRACE_EXPORT_FIREFOX },
	{ "*.pb", "*.pb.gz", PMUTRACE_EXPORT_PPROF },
	{ "*.pprof", "*.pprof.gz", PMUTRACE_EXPORT_PPROF },
	{ "*.folded", "*.folded.gz", PMUTRACE_EXPORT_FOLDED },
	{ "*.svg", "*.svg.gz", PMUTRACE_EXPORT_SVG },
	{ "*.data", "*.data.gz", PMUTRACE_EXPORT_PERF },
	{ "*.pftrace", "*.pftrace.gz", PMUTRACE_EXPORT_PERFETTO },
};

PT_EXPORT int pmutrace_export_format_for(const char *name, const char *path, uint32_t *format,
					 struct pmutrace_error **err)
{
	PT_REQUIRE(err, (name || path) && format);
	for (size_t i = 0; !name && i < PT_COUNT(endings); i++)
		if (pt_glob(endings[i].plain, path, true) || pt_glob(endings[i].packed, path, true))
			*format = endings[i].format;
	if (!name)
		return 0;
	for (uint32_t i = 0; i < PT_COUNT(names); i++) {
		if (!pt_casecmp(name, names[i])) {
			*format = i;
			return 0;
		}
	}

	int rc = pt_fail(err, PMUTRACE_E_NOT_FOUND, "'%s' is not a format", name);

	pt_error_hint(err, "choose firefox, gecko, pprof, folded, svg, perf or perfetto");
	return rc;
}
