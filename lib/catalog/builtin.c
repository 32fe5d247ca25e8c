// SPDX-License-Identifier: MIT
#include "catalog/builtin.h"

#include <stdio.h>
#include <string.h>

#include "base/ascii.h"

#define HARDWARE(name, other, config, text)                                                 \
	{                                                                                   \
		name, other, PERF_TYPE_HARDWARE, PT_TOOL_NONE, PERF_COUNT_HW_##config, text \
	}
#define SOFTWARE(name, other, config, text)                                 \
	{                                                                   \
		name, other, PERF_TYPE_SOFTWARE, PT_TOOL_NONE, config, text \
	}
#define TOOL(name, tool, text)                                                  \
	{                                                                       \
		name, NULL, PERF_TYPE_SOFTWARE, tool, PERF_COUNT_SW_DUMMY, text \
	}

static const struct pt_builtin builtins[] = {
	HARDWARE("cpu-cycles", "cycles", CPU_CYCLES, "Core cycles while not halted"),
	HARDWARE("instructions", NULL, INSTRUCTIONS, "Instructions retired"),
	HARDWARE("cache-references", NULL, CACHE_REFERENCES, "Accesses, usually to the last cache"),
	HARDWARE("cache-misses", NULL, CACHE_MISSES, "Misses, usually in the last cache"),
	HARDWARE("branch-instructions", "branches", BRANCH_INSTRUCTIONS, "Branches retired"),
	HARDWARE("branch-misses", NULL, BRANCH_MISSES, "Branches mispredicted"),
	HARDWARE("bus-cycles", NULL, BUS_CYCLES, "Bus cycles"),
	HARDWARE("stalled-cycles-frontend", "idle-cycles-frontend", STALLED_CYCLES_FRONTEND,
		 "Cycles stalled in issuing instructions"),
	HARDWARE("stalled-cycles-backend", "idle-cycles-backend", STALLED_CYCLES_BACKEND,
		 "Cycles stalled in retiring instructions"),
	HARDWARE("ref-cycles", NULL, REF_CPU_CYCLES, "Cycles at a constant rate while not halted"),
	SOFTWARE("cpu-clock", NULL, PERF_COUNT_SW_CPU_CLOCK, "Time on a CPU's clock"),
	SOFTWARE("task-clock", NULL, PERF_COUNT_SW_TASK_CLOCK, "Time that the tasks ran"),
	SOFTWARE("page-faults", "faults", PERF_COUNT_SW_PAGE_FAULTS, "Page faults of any kind"),
	SOFTWARE("context-switches", "cs", PERF_COUNT_SW_CONTEXT_SWITCHES, "Context switches"),
	SOFTWARE("cpu-migrations", "migrations", PERF_COUNT_SW_CPU_MIGRATIONS,
		 "Moves of a task to another CPU"),
	SOFTWARE("minor-faults", NULL, PERF_COUNT_SW_PAGE_FAULTS_MIN, "Page faults with no I/O"),
	SOFTWARE("major-faults", NULL, PERF_COUNT_SW_PAGE_FAULTS_MAJ,
		 "Page faults that needed I/O"),
	SOFTWARE("alignment-faults", NULL, PERF_COUNT_SW_ALIGNMENT_FAULTS,
		 "Unaligned accesses that the kernel fixed"),
	SOFTWARE("emulation-faults", NULL, PERF_COUNT_SW_EMULATION_FAULTS,
		 "Instructions that the kernel emulated"),
	SOFTWARE("dummy", NULL, PERF_COUNT_SW_DUMMY, "Counts nothing; carries side-band records"),
	SOFTWARE("bpf-output", NULL, PERF_COUNT_SW_BPF_OUTPUT, "Records that BPF programs write"),
	SOFTWARE("cgroup-switches", NULL, PT_COUNT_SW_CGROUP_SWITCHES,
		 "Context switches to a task of another cgroup"),
	TOOL("duration_time", PT_TOOL_DURATION, "Time on the wall clock"),
	TOOL("user_time", PT_TOOL_USER_TIME, "CPU time in user space"),
	TOOL("system_time", PT_TOOL_SYSTEM_TIME, "CPU time in the kernel"),
};

#define SPELLINGS 4
#define READS (1 << PERF_COUNT_HW_CACHE_OP_READ)
#define WRITES (1 << PERF_COUNT_HW_CACHE_OP_WRITE)
#define PREFETCHES (1 << PERF_COUNT_HW_CACHE_OP_PREFETCH)

/* Each is in the order of the kernel's enum. */
static const struct {
	const char *names[SPELLINGS];
	unsigned int operations;
	const char *description;
} caches[] = {
	{ { "L1-dcache", "l1-d", "l1d", "L1-data" },
	  READS | WRITES | PREFETCHES,
	  "level 1 data cache" },
	{ { "L1-icache", "l1-i", "l1i", "L1-instruction" },
	  READS | PREFETCHES,
	  "level 1 code cache" },
	{ { "LLC", "L2" }, READS | WRITES | PREFETCHES, "last-level cache" },
	{ { "dTLB", "d-tlb", "Data-TLB" }, READS | WRITES | PREFETCHES, "data TLB" },
	{ { "iTLB", "i-tlb", "Instruction-TLB" }, READS, "instruction TLB" },
	{ { "branch", "bpu", "btb", "bpc" }, READS, "branch predictor" },
	{ { "node" }, READS | WRITES | PREFETCHES, "local memory node" },
};
static const char *const operations[][SPELLINGS] = {
	{ "loads", "load", "read" },
	{ "stores", "store", "write" },
	{ "prefetches", "prefetch", "speculative-read", "speculative-load" },
};
static const char *const results[][SPELLINGS] = {
	{ "refs", "Reference", "ops", "access" },
	{ "misses", "miss" },
};

/*
 * If the text starts with one of the spellings, and then a dash or its end, return the rest;
 * otherwise NULL.
 */
static const char *skip_part(const char *text, const char *const spellings[SPELLINGS])
{
	for (int i = 0; i < SPELLINGS && spellings[i]; i++) {
		if (pt_lower(text[0]) != pt_lower(spellings[i][0]))
			continue;

		size_t length = strlen(spellings[i]);

		if (!pt_ncasecmp(text, spellings[i], length) &&
		    (!text[length] || text[length] == '-'))
			return text + length;
	}
	return NULL;
}

static bool take_part(const char **text, const char *const (*table)[SPELLINGS], int count,
		      int *index)
{
	for (int i = 0; *index < 0 && i < count; i++) {
		const char *rest = skip_part(*text + 1, table[i]);

		if (rest) {
			*text = rest;
			*index = i;
			return true;
		}
	}
	return false;
}

static bool find_cache(const char *name, uint64_t *config)
{
	const char *rest = NULL;
	size_t cache = 0;
	int operation = -1, result = -1;

	while (cache < PT_COUNT(caches) && !(rest = skip_part(name, caches[cache].names)))
		cache++;
	if (!rest)
		return false;
	while (*rest)
		if (!take_part(&rest, operations, PT_COUNT(operations), &operation) &&
		    !take_part(&rest, results, PT_COUNT(results), &result))
			return false;
	operation = PT_MAX(operation, 0);
	*config = cache | operation << 8 | PT_MAX(result, 0) << 16;
	return caches[cache].operations >> operation & 1;
}

static bool same(const char *name, const char *known)
{
	return known && pt_lower(name[0]) == known[0] && !pt_casecmp(name, known);
}

bool pt_builtin_find(const char *name, struct pt_builtin *builtin)
{
	/* Most vendor names have a dot, and none of these does. */
	if (strchr(name, '.'))
		return false;
	for (size_t i = 0; i < PT_COUNT(builtins); i++) {
		if (same(name, builtins[i].name) || same(name, builtins[i].other_name)) {
			*builtin = builtins[i];
			return true;
		}
	}
	*builtin = (struct pt_builtin){ .type = PERF_TYPE_HW_CACHE };
	return find_cache(name, &builtin->config);
}

bool pt_builtin_raw(const char *name, uint64_t *config)
{
	return name[0] == 'r' && pt_parse_u64(name + 1, 16, config);
}

static int visit_cache(unsigned int cache, unsigned int operation, bool misses,
		       int (*visit)(void *data, const struct pt_builtin *builtin), void *data)
{
	char name[64], description[64];
	struct pt_builtin builtin = { .name = name,
				      .type = PERF_TYPE_HW_CACHE,
				      .config = cache | operation << 8 | misses << 16,
				      .description = description };

	snprintf(name, sizeof(name), "%s-%s%s", caches[cache].names[0],
		 operations[operation][misses], misses ? "-misses" : "");
	snprintf(description, sizeof(description), "%s %s %s the %s", misses ? "Missed" : "All",
		 operations[operation][0], misses ? "in" : "at", caches[cache].description);
	return visit(data, &builtin);
}

int pt_builtin_each(int (*visit)(void *data, const struct pt_builtin *builtin), void *data)
{
	int rc = 0;

	for (size_t i = 0; !rc && i < PT_COUNT(builtins); i++)
		rc = visit(data, &builtins[i]);
	for (unsigned int cache = 0; cache < PT_COUNT(caches); cache++)
		for (unsigned int i = 0; !rc && i < 2 * PT_COUNT(operations); i++)
			if (caches[cache].operations >> i / 2 & 1)
				rc = visit_cache(cache, i / 2, i % 2, visit, data);
	return rc;
}
