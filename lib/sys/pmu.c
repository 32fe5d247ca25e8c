// SPDX-License-Identifier: MIT
/* Finding the PMUs, and what kind each is. */
#include "sys/pmu.h"

#include <limits.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/file.h"
#include "sys/directory.h"
#include "sys/pmu_files.h"

#define DEVICES "/bus/event_source/devices"
/* Leaves room in a path for a PMU, a directory, a file and a suffix. */
#define MAX_ROOT (PATH_MAX - 1024)

static void free_pmus(void *data)
{
	struct pt_pmus *pmus = data;

	pt_pmu_set_free(&pmus->cores);
	pt_arena_free(&pmus->arena);
	free(pmus);
}

static int list_pmus(struct pt_pmus *pmus, const char *root, struct pmutrace_error **err)
{
	PT_AUTO_DIRECTORY struct pt_directory directory = { 0 };
	char path[PATH_MAX];

	if (strlen(root) > MAX_ROOT)
		return pt_fail(err, PMUTRACE_E_LIMIT, "the path of sysfs is over %d bytes",
			       MAX_ROOT);
	stpcpy(stpcpy(path, root), DEVICES);
	PT_TRY(pt_directory_read(path, &pmus->arena, &directory, err));
	/* A sandbox may lack /sys, and generic events work there; a mistyped root must not. */
	if (!directory.names.count && strcmp(root, "/sys") != 0 && access(root, F_OK))
		return pt_fail_errno(err, errno, "cannot use %s as sysfs", root);
	pmus->directory = pt_arena_strdup(&pmus->arena, path);
	pmus->count = directory.names.count;
	pmus->items = pt_arena_alloc(&pmus->arena, pmus->count * sizeof(*pmus->items));
	if (!pmus->directory || !pmus->items)
		return pt_no_memory(err);
	for (size_t i = 0; i < pmus->count; i++)
		pmus->items[i] = (struct pt_pmu){ pmus, directory.names.items[i], .cpu_list = "" };
	return 0;
}

int pt_pmus_get(struct pmutrace_context *ctx, struct pt_pmus **pmus, struct pmutrace_error **err)
{
	struct pt_slot *slot = &ctx->slots[PT_SLOT_PMUS];

	if (!slot->data) {
		struct pt_pmus *made = calloc(1, sizeof(*made));

		if (!made)
			return pt_no_memory(err);

		int rc = list_pmus(made, ctx->sysfs_root, err);

		if (rc < 0) {
			free_pmus(made);
			return rc;
		}
		*slot = (struct pt_slot){ made, free_pmus };
	}
	*pmus = slot->data;
	return 0;
}

int pt_pmu_read_value(struct pt_pmu *pmu, const char *below, const char *file, const char *suffix,
		      const char **value, struct pmutrace_error **err)
{
	char path[PATH_MAX], text[4097];
	const char *const parts[] = {
		pmu->all->directory, "/", pmu->name, "/", below, file, suffix
	};
	char *end = path;

	/* A process's first printf() costs as much as reading several of these files. */
	for (size_t i = 0; i < PT_COUNT(parts); i++)
		end = mempcpy(end, parts[i], strnlen(parts[i], path + sizeof(path) - 1 - end));
	*end = '\0';

	ssize_t length = pt_file_value(AT_FDCWD, path, text, sizeof(text));

	*value = NULL;
	if (length == -ENOENT || length == -ENOTDIR)
		return 0;
	if (length < 0)
		return pt_fail_errno(err, -length, "cannot read %s", path);
	*value = pt_arena_strdup(&pmu->all->arena, pt_skip_prefix(text, "\xef\xbb\xbf") ?: text);
	return *value ? 0 : pt_no_memory(err);
}

int pt_pmu_value(struct pt_pmu *pmu, const char *file, const char **value,
		 struct pmutrace_error **err)
{
	return pt_pmu_read_value(pmu, "", file, "", value, err);
}

int pt_pmu_bad_file(const struct pt_pmu *pmu, const char *below, const char *file,
		    const char *suffix, const char *value, struct pmutrace_error **err)
{
	return pt_fail(err, PMUTRACE_E_CORRUPT, "cannot understand %s/%s/%s%s%s: %s%.100s",
		       pmu->all->directory, pmu->name, below, file, suffix,
		       value ? "it holds " : "it is missing", value ?: "");
}

static int read_cpus(struct pt_pmu *pmu, const char *file, struct pmutrace_error **err)
{
	const char *list;

	PT_TRY(pt_pmu_value(pmu, file, &list, err));
	if (!list)
		return 0;

	struct pt_cpuset *cpus = pt_arena_alloc(&pmu->all->arena, sizeof(*cpus));

	if (!cpus)
		return pt_no_memory(err);
	if (pt_cpuset_parse(list, cpus, NULL) < 0)
		return pt_pmu_bad_file(pmu, "", file, "", list, err);
	pmu->cpus = cpus;
	pmu->cpu_list = list;
	return 0;
}

static bool is_only_core(const char *name)
{
	return !strcmp(name, "cpu") || !strcmp(name, "cpum_cf");
}

/* Any other core PMU shows by having a file of its CPUs. These are known not to. */
static bool may_be_core(const char *name)
{
	static const char *const others[] = { "uncore_",    "cstate_", "software",
					      "tracepoint", "kprobe",  "uprobe",
					      "breakpoint", "power",   "msr" };

	for (size_t i = 0; i < PT_COUNT(others); i++)
		if (pt_skip_prefix(name, others[i]))
			return false;
	return true;
}

static int classify(struct pt_pmu *pmu, struct pmutrace_error **err)
{
	if (pmu->known & PT_PMU_KNOWN_CPUS)
		return 0;
	if (!is_only_core(pmu->name) && may_be_core(pmu->name))
		PT_TRY(read_cpus(pmu, "cpus", err));
	pmu->is_core = pmu->cpus || is_only_core(pmu->name);
	pmu->known |= PT_PMU_KNOWN_CPUS;
	return 0;
}

int pt_pmu_load(struct pt_pmu *pmu, struct pmutrace_error **err)
{
	const char *text;
	uint64_t type;

	if (pmu->known & PT_PMU_KNOWN_BASICS)
		return 0;
	PT_TRY(classify(pmu, err));
	PT_TRY(pt_pmu_value(pmu, "type", &text, err));
	if (!text || !pt_parse_u64(text, 10, &type) || type > UINT32_MAX)
		return pt_pmu_bad_file(pmu, "", "type", "", text, err);
	pmu->type = type;
	if (!pmu->is_core)
		PT_TRY(read_cpus(pmu, "cpumask", err));
	pmu->known |= PT_PMU_KNOWN_BASICS;
	return 0;
}

static int load_once(struct pt_pmu *pmu, uint32_t part, const char *file, const char **value,
		     struct pmutrace_error **err)
{
	if (!(pmu->known & part))
		PT_TRY(pt_pmu_value(pmu, file, value, err));
	pmu->known |= part;
	return 0;
}

int pt_pmu_load_alias(struct pt_pmu *pmu, struct pmutrace_error **err)
{
	return load_once(pmu, PT_PMU_KNOWN_ALIAS, "alias", &pmu->other_name, err);
}

int pt_pmu_load_identifier(struct pt_pmu *pmu, struct pmutrace_error **err)
{
	return load_once(pmu, PT_PMU_KNOWN_IDENTIFIER, "identifier", &pmu->identifier, err);
}

int pt_pmus_cores(struct pt_pmus *pmus, struct pmutrace_error **err)
{
	struct pt_pmu *first = pmus->items, *end = first + pmus->count;

	if (pmus->cores_known)
		return 0;
	for (struct pt_pmu *pmu = first; pmu < end; pmu++) {
		if (is_only_core(pmu->name)) {
			first = pmu;
			end = pmu + 1;
		}
	}
	pmus->cores.pmus.count = 0;
	for (struct pt_pmu *pmu = first; pmu < end; pmu++) {
		PT_TRY(classify(pmu, err));
		if (!pmu->is_core)
			continue;
		PT_TRY(pt_pmu_load(pmu, err));
		if (!pt_vec_push(&pmus->cores.pmus, pmu))
			return pt_no_memory(err);
	}
	pmus->cores_known = true;
	return 0;
}

int pt_pmus_by_type(struct pt_pmus *pmus, uint32_t type, struct pt_pmu **pmu,
		    struct pmutrace_error **err)
{
	*pmu = NULL;
	for (size_t i = 0; i < pmus->count && !*pmu; i++) {
		PT_TRY(pt_pmu_load(&pmus->items[i], err));
		if (pmus->items[i].type == type)
			*pmu = &pmus->items[i];
	}
	return 0;
}

size_t pt_pmu_kind_length(const char *name)
{
	size_t length = strlen(name), end = length;
	bool has_digit = false;

	/* Some boxes are named by their address. */
	while (end && pt_hex_digit(name[end - 1]) >= 0)
		has_digit |= pt_is_digit(name[--end]);
	if (has_digit && end > 1 && name[end - 1] == '_' && length - end > 2)
		return end - 1;
	for (end = length; end && pt_is_digit(name[end - 1]);)
		end--;
	return end - (end < length && end > 1 && name[end - 1] == '_');
}

static bool name_matches(const char *name, const char *pattern)
{
	char kind[NAME_MAX + 1];

	if (!name)
		return false;
	snprintf(kind, sizeof(kind), "%.*s", (int)pt_pmu_kind_length(name), name);
	if (pt_glob(pattern, name, false) || pt_glob(pattern, kind, false))
		return true;
	name = pt_skip_prefix(name, "uncore_");
	return name && (pt_glob(pattern, name, false) ||
			pt_glob(pattern, pt_skip_prefix(kind, "uncore_") ?: name, false));
}

int pt_pmus_match(struct pt_pmus *pmus, const char *pattern, struct pt_pmu_set *set,
		  struct pmutrace_error **err)
{
	enum {
		EXACT,
		KIND,
		OTHER_NAME
	};

	for (int pass = EXACT; pass <= OTHER_NAME && !set->pmus.count; pass++) {
		for (struct pt_pmu *pmu = pmus->items; pmu < pmus->items + pmus->count; pmu++) {
			if (pass == OTHER_NAME)
				PT_TRY(pt_pmu_load_alias(pmu, err));

			const char *name = pass == OTHER_NAME ? pmu->other_name : pmu->name;
			bool match = pass == EXACT ? !strcmp(name, pattern) :
						     name_matches(name, pattern);

			if (match && !pt_vec_push(&set->pmus, pmu))
				return pt_no_memory(err);
		}
	}
	return 0;
}
