// SPDX-License-Identifier: MIT
#include "sys/pmu.h"

#include <limits.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/file.h"
#include "sys/directory.h"

#define DEVICES "/bus/event_source/devices"
/* Leaves room in a path for a PMU, a directory, a file and a suffix. */
#define MAX_ROOT (PATH_MAX - 1024)

enum {
	KNOWN_CPUS = 1 << 0,
	KNOWN_BASICS = 1 << 1,
	KNOWN_ALIAS = 1 << 2,
	KNOWN_IDENTIFIER = 1 << 3,
	KNOWN_FORMATS = 1 << 4,
	KNOWN_ALIASES = 1 << 5,
};

enum {
	SIDE_SCALE,
	SIDE_UNIT,
	SIDE_PER_PKG,
	SIDE_SNAPSHOT,
	SIDE_COUNT
};
static const char *const side_suffixes[SIDE_COUNT] = { ".scale", ".unit", ".per-pkg", ".snapshot" };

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

static int read_value(struct pt_pmu *pmu, const char *below, const char *file, const char *suffix,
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
	return read_value(pmu, "", file, "", value, err);
}

static int bad_file(const struct pt_pmu *pmu, const char *below, const char *file,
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
		return bad_file(pmu, "", file, "", list, err);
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
	if (pmu->known & KNOWN_CPUS)
		return 0;
	if (!is_only_core(pmu->name) && may_be_core(pmu->name))
		PT_TRY(read_cpus(pmu, "cpus", err));
	pmu->is_core = pmu->cpus || is_only_core(pmu->name);
	pmu->known |= KNOWN_CPUS;
	return 0;
}

int pt_pmu_load(struct pt_pmu *pmu, struct pmutrace_error **err)
{
	const char *text;
	uint64_t type;

	if (pmu->known & KNOWN_BASICS)
		return 0;
	PT_TRY(classify(pmu, err));
	PT_TRY(pt_pmu_value(pmu, "type", &text, err));
	if (!text || !pt_parse_u64(text, 10, &type) || type > UINT32_MAX)
		return bad_file(pmu, "", "type", "", text, err);
	pmu->type = type;
	if (!pmu->is_core)
		PT_TRY(read_cpus(pmu, "cpumask", err));
	pmu->known |= KNOWN_BASICS;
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
	return load_once(pmu, KNOWN_ALIAS, "alias", &pmu->other_name, err);
}

int pt_pmu_load_identifier(struct pt_pmu *pmu, struct pmutrace_error **err)
{
	return load_once(pmu, KNOWN_IDENTIFIER, "identifier", &pmu->identifier, err);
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

static int list_below(struct pt_pmu *pmu, const char *below, struct pt_directory *directory,
		      struct pmutrace_error **err)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s", pmu->all->directory, pmu->name, below);
	return pt_directory_read(path, &pmu->all->arena, directory, err);
}

int pt_pmu_list_formats(struct pt_pmu *pmu, struct pmutrace_error **err)
{
	if (pmu->known & KNOWN_FORMATS)
		return 0;

	PT_AUTO_DIRECTORY struct pt_directory files = { 0 };

	PT_TRY(list_below(pmu, "format", &files, err));
	pmu->formats = pt_arena_alloc(&pmu->all->arena, files.names.count * sizeof(*pmu->formats));
	if (!pmu->formats)
		return pt_no_memory(err);
	pt_vec_for_each (name, &files.names)
		pmu->formats[pmu->format_count++].name = *name;
	pmu->known |= KNOWN_FORMATS;
	return 0;
}

/* Such as "config:0-7,32-35" or "config1:18". */
static bool parse_format(const char *text, struct pt_pmu_format *format)
{
	const char *at = pt_skip_prefix(text, "config");
	uint64_t mask = 0, first, last;

	if (!at)
		return false;
	format->field = *at >= '1' && *at < '0' + PT_CONFIG_FIELDS ? *at++ - '0' : 0;
	for (char before = ':'; *at; before = ',') {
		if (*at != before || !(at = pt_scan_u64(at + 1, 10, &first)))
			return false;
		last = first;
		if (*at == '-' && !(at = pt_scan_u64(at + 1, 10, &last)))
			return false;
		if (last < first || last > 63)
			return false;
		mask |= UINT64_MAX >> (63 - (last - first)) << first;
	}
	format->mask = mask;
	return mask;
}

/* Most events need only these two terms, which cost less to read than the directory does to list.
 */
static int read_usual_format(struct pt_pmu *pmu, const char *name, size_t length,
			     const struct pt_pmu_format **format, struct pmutrace_error **err)
{
	static const char *const usual[PT_COUNT(pmu->usual_formats)] = { "event", "umask" };

	for (size_t i = 0; i < PT_COUNT(usual); i++) {
		struct pt_pmu_format *each = &pmu->usual_formats[i];
		const char *text = NULL;

		if (length != strlen(usual[i]) || memcmp(name, usual[i], length) != 0)
			continue;
		each->name = usual[i];
		if (!each->mask && !(pmu->known & KNOWN_FORMATS))
			PT_TRY(read_value(pmu, "format/", usual[i], "", &text, err));
		if (each->mask || (text && parse_format(text, each)))
			*format = each;
	}
	return 0;
}

int pt_pmu_format(struct pt_pmu *pmu, const char *name, size_t length,
		  const struct pt_pmu_format **format, struct pmutrace_error **err)
{
	*format = NULL;
	PT_TRY(read_usual_format(pmu, name, length, format, err));
	if (!*format)
		PT_TRY(pt_pmu_list_formats(pmu, err));
	for (size_t i = 0; i < pmu->format_count && !*format; i++) {
		struct pt_pmu_format *each = &pmu->formats[i];
		const char *text;

		if (each->name[0] != name[0] || strncmp(each->name, name, length) != 0 ||
		    each->name[length])
			continue;
		if (!each->mask) {
			PT_TRY(read_value(pmu, "format/", each->name, "", &text, err));
			if (!text || !parse_format(text, each))
				return bad_file(pmu, "format/", each->name, "", text, err);
		}
		*format = each;
	}
	return 0;
}

/* Which side file this is, or -1 if it is an alias itself. */
static int side_of(const char *file)
{
	const char *dot = strrchr(file, '.');

	for (int side = 0; dot && side < SIDE_COUNT; side++)
		if (!strcmp(dot, side_suffixes[side]))
			return side;
	return -1;
}

int pt_pmu_list_aliases(struct pt_pmu *pmu, struct pmutrace_error **err)
{
	if (pmu->known & KNOWN_ALIASES)
		return 0;

	PT_AUTO_DIRECTORY struct pt_directory files = { 0 };

	PT_TRY(list_below(pmu, "events", &files, err));
	pmu->aliases = pt_arena_alloc(&pmu->all->arena, files.names.count * sizeof(*pmu->aliases));
	if (!pmu->aliases)
		return pt_no_memory(err);
	pt_vec_for_each (file, &files.names)
		if (side_of(*file) < 0)
			pmu->aliases[pmu->alias_count++].name = *file;
	pt_vec_for_each (file, &files.names) {
		int side = side_of(*file);

		for (size_t i = 0; side >= 0 && i < pmu->alias_count; i++) {
			const char *rest = pt_skip_prefix(*file, pmu->aliases[i].name);

			if (rest && !strcmp(rest, side_suffixes[side]))
				pmu->aliases[i].side_files |= 1 << side;
		}
	}
	pmu->known |= KNOWN_ALIASES;
	return 0;
}

static int read_alias(struct pt_pmu *pmu, struct pt_pmu_alias *alias, struct pmutrace_error **err)
{
	const char *sides[SIDE_COUNT] = { 0 }, *terms;

	for (int side = 0; side < SIDE_COUNT; side++)
		if (alias->side_files >> side & 1)
			PT_TRY(read_value(pmu, "events/", alias->name, side_suffixes[side],
					  &sides[side], err));
	alias->scale = 1;
	if (sides[SIDE_SCALE]) {
		const char *end = pt_scan_double(sides[SIDE_SCALE], &alias->scale);

		if (!end || *end)
			return bad_file(pmu, "events/", alias->name, ".scale", sides[SIDE_SCALE],
					err);
	}
	alias->unit = sides[SIDE_UNIT] ?: "";
	alias->per_pkg = sides[SIDE_PER_PKG] && strcmp(sides[SIDE_PER_PKG], "0") != 0;
	alias->snapshot = sides[SIDE_SNAPSHOT] && strcmp(sides[SIDE_SNAPSHOT], "0") != 0;
	PT_TRY(read_value(pmu, "events/", alias->name, "", &terms, err));
	if (!terms || !*terms)
		return bad_file(pmu, "events/", alias->name, "", terms ? "nothing" : NULL, err);
	alias->terms = terms;
	return 0;
}

int pt_pmu_alias(struct pt_pmu *pmu, const char *name, const struct pt_pmu_alias **alias,
		 struct pmutrace_error **err)
{
	PT_TRY(pt_pmu_list_aliases(pmu, err));
	*alias = NULL;
	for (size_t i = 0; i < pmu->alias_count && !*alias; i++) {
		struct pt_pmu_alias *each = &pmu->aliases[i];

		if (pt_lower(each->name[0]) != pt_lower(name[0]) || pt_casecmp(each->name, name))
			continue;
		if (!each->terms)
			PT_TRY(read_alias(pmu, each, err));
		*alias = each;
	}
	return 0;
}
