// SPDX-License-Identifier: MIT
#include "sys/topology.h"

#include <limits.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/file.h"

/* The longest list of CPUs that is read, in bytes. */
#define MOST_LIST 65536

static const char *cpu_file(char path[PATH_MAX], const struct pmutrace_context *ctx, int cpu,
			    const char *file)
{
	snprintf(path, PATH_MAX, "%s/devices/system/cpu/cpu%d/%s", ctx->sysfs_root, cpu, file);
	return path;
}

static int32_t read_id(const struct pmutrace_context *ctx, int cpu, const char *file)
{
	char path[PATH_MAX], text[32];
	uint64_t id;

	if (pt_file_value(AT_FDCWD, cpu_file(path, ctx, cpu, file), text, sizeof(text)) < 0)
		return -1;
	/* The kernel writes -1 where the machine has no such level. */
	return pt_parse_u64(text, 10, &id) && id <= INT32_MAX ? (int32_t)id : 0;
}

struct pt_cpu_position pt_cpu_locate(const struct pmutrace_context *ctx, int cpu)
{
	struct pt_cpu_position position = {
		.socket = read_id(ctx, cpu, "topology/physical_package_id"),
		.die = read_id(ctx, cpu, "topology/die_id"),
		.core = read_id(ctx, cpu, "topology/core_id"),
	};

	if (position.die < 0 && position.socket >= 0)
		position.die = 0;
	return position;
}

/* A file that is missing gives an empty set. */
static int read_list(const struct pmutrace_context *ctx, int cpu, const char *file,
		     struct pt_cpuset *set, struct pmutrace_error **err)
{
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;
	PT_AUTO_TEXT struct pt_text text = { 0 };
	char path[PATH_MAX];
	int rc = pt_file_read(AT_FDCWD, cpu_file(path, ctx, cpu, file), MOST_LIST, &text, &fault);

	if (rc)
		return rc == PMUTRACE_E_NOT_FOUND ? pt_cpuset_parse("", set, err) :
						    pt_error_move(err, &fault);
	text.data[strcspn(text.data, "\r\n")] = '\0';
	return pt_cpuset_parse(text.data, set, err);
}

int pt_cpu_siblings(const struct pmutrace_context *ctx, int cpu, struct pt_cpuset *siblings,
		    struct pmutrace_error **err)
{
	return read_list(ctx, cpu, "topology/thread_siblings_list", siblings, err);
}

static void find_in_socket(const struct pmutrace_context *ctx, int cpu, bool same_die,
			   const struct pt_cpuset *candidates, struct pt_cpuset *found)
{
	struct pt_cpu_position own = pt_cpu_locate(ctx, cpu);

	pt_cpuset_for_each (other, candidates) {
		struct pt_cpu_position its = pt_cpu_locate(ctx, other);

		if (its.socket == own.socket && (!same_die || its.die == own.die))
			pt_cpuset_add(found, other);
	}
}

int pt_cpu_nearest(const struct pmutrace_context *ctx, int cpu, const struct pt_cpuset *candidates,
		   struct pt_cpuset *nearest, struct pmutrace_error **err)
{
	static const char *const sharers[] = { "topology/thread_siblings_list",
					       "cache/index2/shared_cpu_list",
					       "cache/index3/shared_cpu_list" };
	struct pt_cpuset found = { 0 };

	if (pt_cpuset_has(candidates, cpu))
		pt_cpuset_add(&found, cpu);
	for (size_t i = 0; i < PT_COUNT(sharers) && !pt_cpuset_count(&found); i++) {
		PT_TRY(read_list(ctx, cpu, sharers[i], &found, err));
		pt_cpuset_intersect(&found, candidates);
	}
	if (!pt_cpuset_count(&found))
		find_in_socket(ctx, cpu, true, candidates, &found);
	if (!pt_cpuset_count(&found))
		find_in_socket(ctx, cpu, false, candidates, &found);
	pt_cpuset_for_each (each, &found)
		pt_cpuset_add(nearest, each);
	return 0;
}
