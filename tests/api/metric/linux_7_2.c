// SPDX-License-Identifier: MIT
/* Every metric of Linux 7.2's tables can be planned, unless its table makes that impossible. */
#include <pmutrace/catalog.h>

#include "metrics.h"

#define NO_MEAN "its table has no mean"
#define ANY_MEAN "grep RetirementLatencyMean *.json"
/* Lunar and Arrow Lake are Alder Lake's machine with a wider umask and another clock box. */
#define NEWER_CLIENT                                        \
	"echo config:8-15,40-47 >cpu_core/format/umask && " \
	"cp -r uncore_clock uncore_cncu && mv uncore_clock uncore_santa"

static const struct {
	const char *table;
	const char *machine;
	const char *cpuid; /* NULL for the machine's own */
	const char *change; /* a command to run among the machine's PMUs */
	struct {
		const char *words; /* part of the reason that the library gives */
		size_t metrics; /* how many fail for it */
		const char *search; /* a command that would find, in the table, what they lack */
	} faults[2];
} cases[] = {
	{ "x86/skylakex", "skx" },
	{ "x86/sapphirerapids", "spr" },
	{ "x86/alderlake", "adl" },
	{ "x86/amdzen3", "zen3" },
	{ "x86/amdzen4", "zen4" },
	{ "arm64/arm/neoverse-v1", "neoverse-v1" },
	{ "x86/emeraldrapids", "spr", "GenuineIntel-6-CF-2" },
	{ "x86/amdzen6", "zen4", "AuthenticAMD-26-50-0" },
	{ "x86/lunarlake",
	  "adl",
	  "GenuineIntel-6-BD-1",
	  NEWER_CLIENT,
	  { { NO_MEAN, 32, ANY_MEAN } } },
	{ "x86/arrowlake",
	  "adl",
	  "GenuineIntel-6-C6-2",
	  NEWER_CLIENT,
	  { { NO_MEAN, 32, ANY_MEAN } } },
	{ "x86/graniterapids",
	  "spr",
	  "GenuineIntel-6-AD-1",
	  "mv uncore_pcu uncore_pcu_0",
	  { { NO_MEAN, 2,
	      "sed -n '/EventName.*MEM_INST_RETIRED.STLB_MISS_/,/}/p' *.json | grep LatencyMean" },
	    { "unknown event 'PEBS'", 4, "grep -i 'Name\": \"PEBS\"' *.json" } } },
};

static void check_none_is_left_out(const struct pmutrace_metrics *metrics, const char *table)
{
	struct test_output listed = test_shell(
		"cd pmu-events/arch && sed -n 's/.*\"MetricName\": \"\\(.*\\)\".*/\\1/p' "
		"%s/*.json common/common/*.json",
		table);
	char *rest = (char *)listed.out;

	ck_contains(rest, "CPUs_utilized");
	for (const char *name; *(name = strsep(&rest, "\n"));) {
		struct pmutrace_metric_info info = { .name = "" };

		for (size_t i = 0; strcasecmp(info.name, name) != 0; i++)
			if (pmutrace_metrics_info(metrics, i, &info, sizeof(info), NULL))
				ck_abort_msg("%s of %s is left out", name, table);
	}
}

TEST_EACH(every_metric_resolves_or_has_its_reason_in_the_table, cases)
{
	const char *archive = test_shared("perf-7.2/pmu-events.tar.zst");
	const char *sysfs = test_reference_machine(cases[_i].machine);
	size_t failures[2] = { 0 };

	test_need_program("zstd");
	ck_assert_int_eq(test_shell("tar -xf '%s' && cd %s/bus/event_source/devices && %s", archive,
				    sysfs, cases[_i].change ?: "true")
				 .status,
			 0);

	struct pmutrace_context *context = test_machine_context(
		sysfs, cases[_i].cpuid ?: test_reference_cpuid(cases[_i].machine));

	ck_ok(pmutrace_context_add_catalog(context, "pmu-events", &test_error));
	ck_ok(pmutrace_context_set_literal(context, "#system_tsc_freq", 2.1e9, &test_error));

	struct pmutrace_metrics *metrics = test_metrics(context, "*", PMUTRACE_METRICS_THRESHOLDS);

	check_none_is_left_out(metrics, cases[_i].table);
	for (size_t i = 0; i < pmutrace_metrics_count(metrics); i++) {
		const struct pmutrace_error *reason = pmutrace_metrics_reason(metrics, i);

		if (!reason)
			continue;

		const char *message = pmutrace_error_message(reason);
		size_t fault = !strstr(message, NO_MEAN);

		ck_assert_msg(cases[_i].faults[fault].words, "%s", message);
		ck_contains(message, cases[_i].faults[fault].words);
		failures[fault]++;
	}
	for (size_t i = 0; i < 2 && cases[_i].faults[i].words; i++) {
		struct test_output found = test_shell("cd pmu-events/arch/%s || exit 2; %s",
						      cases[_i].table, cases[_i].faults[i].search);

		ck_assert_uint_eq(failures[i], cases[_i].faults[i].metrics);
		ck_assert_msg(found.status == 1, "the table has it: %s", found.out);
	}
	pmutrace_metrics_free(metrics);
	pmutrace_context_free(context);
}
