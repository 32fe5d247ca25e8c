// SPDX-License-Identifier: MIT
/* The terms and the named events that a PMU has in sysfs. */
#include <limits.h>
#include <stdio.h>

#include "base/ascii.h"
#include "sys/directory.h"
#include "sys/pmu_files.h"

enum {
	SIDE_SCALE,
	SIDE_UNIT,
	SIDE_PER_PKG,
	SIDE_SNAPSHOT,
	SIDE_COUNT
};
static const char *const side_suffixes[SIDE_COUNT] = { ".scale", ".unit", ".per-pkg", ".snapshot" };

static int list_below(struct pt_pmu *pmu, const char *below, struct pt_directory *directory,
		      struct pmutrace_error **err)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s", pmu->all->directory, pmu->name, below);
	return pt_directory_read(path, &pmu->all->arena, directory, err);
}

int pt_pmu_list_formats(struct pt_pmu *pmu, struct pmutrace_error **err)
{
	if (pmu->known & PT_PMU_KNOWN_FORMATS)
		return 0;

	PT_AUTO_DIRECTORY struct pt_directory files = { 0 };

	PT_TRY(list_below(pmu, "format", &files, err));
	pmu->formats = pt_arena_alloc(&pmu->all->arena, files.names.count * sizeof(*pmu->formats));
	if (!pmu->formats)
		return pt_no_memory(err);
	pt_vec_for_each (name, &files.names)
		pmu->formats[pmu->format_count++].name = *name;
	pmu->known |= PT_PMU_KNOWN_FORMATS;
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
		if (!each->mask && !(pmu->known & PT_PMU_KNOWN_FORMATS))
			PT_TRY(pt_pmu_read_value(pmu, "format/", usual[i], "", &text, err));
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
			PT_TRY(pt_pmu_read_value(pmu, "format/", each->name, "", &text, err));
			if (!text || !parse_format(text, each))
				return pt_pmu_bad_file(pmu, "format/", each->name, "", text, err);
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
	if (pmu->known & PT_PMU_KNOWN_ALIASES)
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
	pmu->known |= PT_PMU_KNOWN_ALIASES;
	return 0;
}

static int read_alias(struct pt_pmu *pmu, struct pt_pmu_alias *alias, struct pmutrace_error **err)
{
	const char *sides[SIDE_COUNT] = { 0 }, *terms;

	for (int side = 0; side < SIDE_COUNT; side++)
		if (alias->side_files >> side & 1)
			PT_TRY(pt_pmu_read_value(pmu, "events/", alias->name, side_suffixes[side],
						 &sides[side], err));
	alias->scale = 1;
	if (sides[SIDE_SCALE]) {
		const char *end = pt_scan_double(sides[SIDE_SCALE], &alias->scale);

		if (!end || *end)
			return pt_pmu_bad_file(pmu, "events/", alias->name, ".scale",
					       sides[SIDE_SCALE], err);
	}
	alias->unit = sides[SIDE_UNIT] ?: "";
	alias->per_pkg = sides[SIDE_PER_PKG] && strcmp(sides[SIDE_PER_PKG], "0") != 0;
	alias->snapshot = sides[SIDE_SNAPSHOT] && strcmp(sides[SIDE_SNAPSHOT], "0") != 0;
	PT_TRY(pt_pmu_read_value(pmu, "events/", alias->name, "", &terms, err));
	if (!terms || !*terms)
		return pt_pmu_bad_file(pmu, "events/", alias->name, "", terms ? "nothing" : NULL,
				       err);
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
