// SPDX-License-Identifier: MIT
#include "metric/literals.h"

#include <math.h>
#include <stdio.h>
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "base/ascii.h"
#include "base/file.h"
#include "base/map.h"
#include "event/nearest.h"
#include "metric/definitions.h"
#include "sys/pmu.h"
#include "sys/topology.h"

#define CPU_DIRECTORY "devices/system/cpu/"
#define MAX_LIST 65536

/* The functions that find a value leave it as NaN if the machine does not tell. */

/* Read the first line of a file of sysfs. Returns 1, or 0 if there is no such file. */
static int read_file(const struct pmutrace_context *ctx, const char *file, struct pt_text *text,
		     struct pmutrace_error **err)
{
	PT_AUTOFREE char *path = pt_format("%s/%s", ctx->sysfs_root, file);
	PT_AUTO_ERROR struct pmutrace_error *failure = NULL;

	if (!path)
		return pt_no_memory(err);
	pt_text_clear(text);

	int rc = pt_file_read(AT_FDCWD, path, MAX_LIST, text, &failure);

	if (rc)
		return rc == PMUTRACE_E_NOT_FOUND ? 0 : pt_error_move(err, &failure);
	text->data[strcspn(text->data, "\r\n")] = '\0';
	return 1;
}

static int read_number(const struct pmutrace_context *ctx, const char *file, double *value,
		       struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	int found = read_file(ctx, file, &text, err);

	*value = NAN;
	if (found > 0)
		pt_scan_double(text.data, value);
	return PT_MIN(found, 0);
}

/* The online threads of a CPU's core; none if the machine does not tell. */
static int read_siblings(const struct pmutrace_context *ctx, int cpu,
			 const struct pt_cpuset *online, struct pt_cpuset *siblings,
			 struct pmutrace_error **err)
{
	PT_TRY(pt_cpu_siblings(ctx, cpu, siblings, err));
	pt_cpuset_intersect(siblings, online);
	return 0;
}

static int count_cpus(struct pt_literals *literals, const char *which, double *value,
		      struct pmutrace_error **err)
{
	struct pt_cpuset set;

	PT_TRY(pt_cpuset_read(literals->ctx, which, &set, err));
	*value = pt_cpuset_count(&set);
	return 0;
}

static int num_cpus(struct pt_literals *literals, double *value, struct pmutrace_error **err)
{
	return count_cpus(literals, "present", value, err);
}

static int num_cpus_online(struct pt_literals *literals, double *value, struct pmutrace_error **err)
{
	return count_cpus(literals, "online", value, err);
}

static int num_cores(struct pt_literals *literals, double *value, struct pmutrace_error **err)
{
	struct pt_cpuset online, siblings;
	unsigned int cores = 0;

	PT_TRY(pt_cpuset_read(literals->ctx, "online", &online, err));
	pt_cpuset_for_each (cpu, &online) {
		PT_TRY(read_siblings(literals->ctx, cpu, &online, &siblings, err));
		if (!pt_cpuset_has(&siblings, cpu))
			return 0;
		cores += pt_cpuset_next(&siblings, -1) == cpu;
	}
	*value = cores;
	return 0;
}

/* Where the kernel knows of no dies, each package is one. */
static int count_packages(struct pt_literals *literals, bool by_die, double *value,
			  struct pmutrace_error **err)
{
	PT_AUTO_MAP struct pt_map seen = { 0 };
	struct pt_cpuset online;

	PT_TRY(pt_cpuset_read(literals->ctx, "online", &online, err));
	pt_cpuset_for_each (cpu, &online) {
		struct pt_cpu_position at = pt_cpu_locate(literals->ctx, cpu);

		if (at.socket < 0)
			return 0;
		if (!pt_map_set(&seen, (uint64_t)at.socket << 32 | (by_die ? at.die : 0), 0))
			return pt_no_memory(err);
	}
	*value = (double)seen.count;
	return 0;
}

static int num_dies(struct pt_literals *literals, double *value, struct pmutrace_error **err)
{
	return count_packages(literals, true, value, err);
}

static int num_packages(struct pt_literals *literals, double *value, struct pmutrace_error **err)
{
	return count_packages(literals, false, value, err);
}

static int smt_on(struct pt_literals *literals, double *value, struct pmutrace_error **err)
{
	double cores, threads;

	PT_TRY(read_number(literals->ctx, CPU_DIRECTORY "smt/active", value, err));
	if (!isnan(*value))
		return 0;
	PT_TRY(pt_literal(literals, "num_cores", &cores, err));
	PT_TRY(pt_literal(literals, "num_cpus_online", &threads, err));
	if (!isnan(cores))
		*value = threads > cores;
	return 0;
}

/* Whether the counts cover every thread of each core that they touch. */
static int core_wide(struct pt_literals *literals, double *value, struct pmutrace_error **err)
{
	struct pt_cpuset online, siblings;

	*value = literals->every_task;
	if (!literals->every_task || !literals->cpus)
		return 0;
	PT_TRY(pt_cpuset_read(literals->ctx, "online", &online, err));
	pt_cpuset_for_each (cpu, literals->cpus) {
		PT_TRY(read_siblings(literals->ctx, cpu, &online, &siblings, err));
		pt_cpuset_for_each (sibling, &siblings)
			if (!pt_cpuset_has(literals->cpus, sibling))
				*value = 0;
	}
	return 0;
}

static int target_cpu(struct pt_literals *literals, double *value, struct pmutrace_error **err)
{
	*value = literals->on_cpus;
	return 0;
}

static int has_pmem(struct pt_literals *literals, double *value, struct pmutrace_error **err)
{
	PT_AUTOFREE char *path =
		pt_format("%s/firmware/acpi/tables/NFIT", literals->ctx->sysfs_root);

	if (!path)
		return pt_no_memory(err);
	*value = !access(path, F_OK);
	return 0;
}

/* Arm's issue width. A core that does not report it has 0, and core types may disagree. */
static int slots(struct pt_literals *literals, double *value, struct pmutrace_error **err)
{
	struct pt_pmus *pmus;
	uint64_t agreed = 0;

	PT_TRY(pt_pmus_get(literals->ctx, &pmus, err));
	PT_TRY(pt_pmus_cores(pmus, err));
	pt_vec_for_each (core, &pmus->cores.pmus) {
		const char *text;
		uint64_t width;

		PT_TRY(pt_pmu_value(*core, "caps/slots", &text, err));
		if (!text || !pt_parse_u64(text, 0, &width) || !width ||
		    (agreed && width != agreed))
			return 0;
		agreed = width;
	}
	if (agreed)
		*value = (double)agreed;
	return 0;
}

#if defined(__x86_64__) || defined(__i386__)

static double ask_tsc_frequency(void)
{
	unsigned int a, b, c, d, brand[13] = { 0 };

	/* The crystal's frequency, and the ratio of the TSC to it. */
	if (__get_cpuid(0x15, &a, &b, &c, &d) && a && b && c)
		return (double)c * b / a;
	/* Some hypervisors give it in kHz. */
	if (__get_cpuid(1, &a, &b, &c, &d) && c >> 31) {
		__cpuid(0x40000000, a, b, c, d);
		if (a >= 0x40000010 && a < 0x40010000) {
			__cpuid(0x40000010, a, b, c, d);
			if (a)
				return a * 1e3;
		}
	}
	/* On older Intel parts the TSC runs at the frequency in the brand string. */
	for (size_t i = 0; i < 3; i++)
		__get_cpuid(0x80000002 + i, &brand[4 * i], &brand[4 * i + 1], &brand[4 * i + 2],
			    &brand[4 * i + 3]);

	const char *at = strstr((const char *)brand, "@ ");
	double gigahertz;

	if (at && (at = pt_scan_double(at + 2, &gigahertz)) && pt_skip_prefix(at, "GHz"))
		return gigahertz * 1e9;
	return __get_cpuid(0x16, &a, &b, &c, &d) && (a & 0xffff) ? (a & 0xffff) * 1e6 : NAN;
}

#else

static double ask_tsc_frequency(void)
{
	return NAN;
}

#endif

static int system_tsc_freq(struct pt_literals *literals, double *value, struct pmutrace_error **err)
{
	const struct pmutrace_context *ctx = literals->ctx;

	PT_TRY(read_number(ctx, CPU_DIRECTORY "cpu0/tsc_freq_khz", value, err));
	*value *= 1e3;
	/* CPUID describes this processor, so it is not asked for another machine's sysfs. */
	if (isnan(*value) && !strcmp(ctx->sysfs_root, "/sys"))
		*value = ask_tsc_frequency();
	return 0;
}

static const struct {
	const char *name;
	int (*find)(struct pt_literals *literals, double *value, struct pmutrace_error **err);
} table[PT_LITERALS] = {
	{ "core_wide", core_wide },
	{ "has_pmem", has_pmem },
	{ "num_cores", num_cores },
	{ "num_cpus", num_cpus },
	{ "num_cpus_online", num_cpus_online },
	{ "num_dies", num_dies },
	{ "num_packages", num_packages },
	{ "slots", slots },
	{ "smt_on", smt_on },
	{ "system_tsc_freq", system_tsc_freq },
	{ "target_cpu", target_cpu },
};

static int unknown_literal(const char *name, struct pmutrace_error **err)
{
	struct pt_nearest nearest = { .wanted = { name, strnlen(name, PT_MAX_NAME) } };

	for (size_t i = 0; i < PT_LITERALS; i++)
		pt_nearest_offer(&nearest, table[i].name);
	pt_fail(err, PMUTRACE_E_NOT_FOUND, "unknown literal '#%.*s'", PT_SPAN(nearest.wanted));
	pt_nearest_hint(&nearest, NULL, err);
	return PMUTRACE_E_NOT_FOUND;
}

void pt_literal_check_name(struct pmutrace_context *ctx, const char *name)
{
	struct pt_nearest nearest = { .wanted = { name, strnlen(name, PT_MAX_NAME) } };

	for (size_t i = 0; i < PT_LITERALS; i++)
		pt_nearest_offer(&nearest, table[i].name);
	if (nearest.count && nearest.best->distance)
		pt_log(ctx, PMUTRACE_LOG_WARNING, "#%s is a new literal, and does not set #%s",
		       name, nearest.best->name);
}

int pt_literal(struct pt_literals *literals, const char *name, double *value,
	       struct pmutrace_error **err)
{
	size_t i = 0;

	if (pt_literal_is_set(literals->ctx, name, value))
		return 0;
	while (i < PT_LITERALS && pt_casecmp(name, table[i].name))
		i++;
	if (i == PT_LITERALS)
		return unknown_literal(name, err);
	if (!literals->known[i]) {
		literals->values[i] = NAN;
		PT_TRY(table[i].find(literals, &literals->values[i], err));
		literals->known[i] = true;
	}
	*value = literals->values[i];
	return 0;
}

int pt_parameter_range(struct pmutrace_context *ctx, const char *event, uint64_t *range,
		       struct pmutrace_error **err)
{
#define INTERFACE "bus/event_source/devices/hv_24x7/interface/"
	static const char *const files[] = { INTERFACE "sockets", INTERFACE "chipspersocket",
					     INTERFACE "coresperchip" };
	double product = 1, factor;

	for (size_t i = 0; i < (strstr(event, "core=?") ? 3 : 2); i++) {
		PT_TRY(read_number(ctx, files[i], &factor, err));
		product *= factor;
	}
	*range = product >= 1 && product <= PT_MAX_CPUS ? (uint64_t)product : 0;
	return 0;
}
