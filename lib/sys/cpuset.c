// SPDX-License-Identifier: MIT
#include "sys/cpuset.h"

#include <limits.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/file.h"

void pt_cpuset_add(struct pt_cpuset *set, unsigned int cpu)
{
	set->bits[cpu / 64] |= 1ULL << cpu % 64;
	set->words = PT_MAX(set->words, cpu / 64 + 1);
}

void pt_cpuset_intersect(struct pt_cpuset *set, const struct pt_cpuset *other)
{
	for (uint32_t i = 0; i < set->words; i++)
		set->bits[i] &= other->bits[i];
}

unsigned int pt_cpuset_count(const struct pt_cpuset *set)
{
	unsigned int count = 0;

	for (uint32_t i = 0; i < set->words; i++)
		count += __builtin_popcountll(set->bits[i]);
	return count;
}

int pt_cpuset_next(const struct pt_cpuset *set, int after)
{
	for (uint32_t cpu = after + 1; cpu / 64 < set->words; cpu = (cpu | 63) + 1) {
		uint64_t rest = set->bits[cpu / 64] >> cpu % 64;

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return -1;
}

int pt_cpuset_parse(const char *list, struct pt_cpuset *set, struct pmutrace_error **err)
{
	struct pt_cpuset parsed = { 0 };

	for (const char *at = pt_skip_space(list); *at;) {
		uint64_t first = 0;
		const char *end = pt_scan_u64(at, 10, &first);
		uint64_t last = first;

		if (end && *end == '-')
			end = pt_scan_u64(end + 1, 10, &last);
		if (end)
			end = pt_skip_space(end);
		if (!end || last < first || (*end && (*end != ',' || !*pt_skip_space(end + 1))))
			return pt_fail_at(err, PMUTRACE_E_SYNTAX, at - list,
					  "bad CPU list '%.200s' at column %td: write it as 0-3,8",
					  list, at - list + 1);
		if (last >= PT_MAX_CPUS)
			return pt_fail_at(err, PMUTRACE_E_LIMIT, at - list,
					  "CPU list '%.200s' goes past the highest CPU number, %d",
					  list, PT_MAX_CPUS - 1);
		while (first <= last)
			pt_cpuset_add(&parsed, first++);
		at = pt_skip_space(end + (*end == ','));
	}
	*set = parsed;
	return 0;
}

void pt_cpuset_format(const struct pt_cpuset *set, struct pt_text *text)
{
	const char *comma = "";

	pt_text_puts(text, "");
	pt_cpuset_for_each (cpu, set) {
		int first = cpu;

		while (pt_cpuset_has(set, cpu + 1))
			cpu++;
		pt_text_printf(text, "%s%d", comma, first);
		if (cpu > first)
			pt_text_printf(text, "-%d", cpu);
		comma = ",";
	}
}

int pt_cpuset_read(const struct pmutrace_context *ctx, const char *which, struct pt_cpuset *set,
		   struct pmutrace_error **err)
{
	char path[PATH_MAX], list[4097];

	snprintf(path, sizeof(path), "%s/devices/system/cpu/%s", ctx->sysfs_root, which);

	ssize_t length = pt_file_value(AT_FDCWD, path, list, sizeof(list));

	if (length < 0)
		return pt_fail_errno(err, -length, "cannot read %s", path);
	return pt_cpuset_parse(list, set, err);
}
