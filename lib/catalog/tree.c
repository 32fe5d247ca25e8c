// SPDX-License-Identifier: MIT
/* From a vendor's tree to a table for each key of its map files. */
#include <sys/stat.h>

#include "base/ascii.h"
#include "base/file.h"
#include "base/job.h"
#include "catalog/build.h"
#include "catalog/dir.h"
#include "catalog/mapfile.h"
#include "catalog/match.h"

#define MAX_DEPTH 4
#define ANY_MIDR "0x[[:xdigit:]]{16}"

/* A table that is already in the catalog. Other keys with the same paths share it. */
struct written {
	const char *paths;
	uint32_t offset;
};

/* A directory with a map file: one architecture of the kernel's tree, or all of perfmon. */
struct map {
	struct pt_builder *builder;
	const char *root; /* of the source */
	const char *dir; /* within the source: empty, or ending in a slash */
	bool *chosen; /* when only one CPU is wanted: a row of this source has matched it */
	struct pt_mapfile file;
	PT_VEC(struct written) tables;
	PT_VEC(struct pt_json_list) standard_files;
	PT_VEC(struct pt_json_entry) standard;
	bool have_standard;
	struct pt_arena arena;
};

static void free_map(struct map *map)
{
	pt_vec_for_each (list, &map->standard_files)
		pt_json_list_free(list);
	pt_mapfile_free(&map->file);
	pt_vec_free(&map->tables);
	pt_vec_free(&map->standard_files);
	pt_vec_free(&map->standard);
	pt_arena_free(&map->arena);
}

/* Returns 1 if the path exists, and 0 if it does not. */
static int exists(const char *root, const char *dir, const char *name, struct pmutrace_error **err)
{
	PT_AUTOFREE char *path = pt_format("%s/%s%s", root, dir, name);

	if (!path)
		return pt_no_memory(err);
	if (!access(path, F_OK))
		return 1;
	if (errno == ENOENT || errno == ENOTDIR)
		return 0;
	return pt_fail_errno(err, errno, "cannot read %s", path);
}

static int parse_file(struct map *map, const char *name, struct pt_json_list *list,
		      struct pmutrace_error **err)
{
	PT_AUTOFREE char *path = pt_format("%s/%s", map->root, name);
	PT_AUTO_TEXT struct pt_text text = { 0 };

	if (!path)
		return pt_no_memory(err);
	PT_TRY(pt_job_step(map->builder->job, map->builder->summary.entries, 0, err));
	PT_TRY(pt_file_read(AT_FDCWD, path, PT_CATALOG_MAX_JSON, &text, err));
	return pt_json_list_parse(&text, path, list, err);
}

/* The files beside the map file, which are what ArchStdEvent refers to. */
static int read_standard(struct map *map, struct pmutrace_error **err)
{
	PT_CLEANUP(pt_tree_dir_free) struct pt_tree_dir listing = { 0 };

	if (map->have_standard)
		return 0;
	map->have_standard = true;
	PT_TRY(pt_tree_dir_read(map->root, map->dir, &listing, err));
	pt_vec_for_each (file, &listing.files) {
		PT_AUTOFREE char *name = pt_format("%s%s", map->dir, *file);
		struct pt_json_list *list = pt_vec_add(&map->standard_files);

		if (!name || !list)
			return pt_no_memory(err);
		PT_TRY(parse_file(map, name, list, err));
		if (!pt_vec_reserve(&map->standard, list->count))
			return pt_no_memory(err);
		for (size_t i = 0; i < list->count; i++)
			pt_json_list_get(list, i, &map->standard.items[map->standard.count++]);
	}
	return 0;
}

static int gather_file(struct map *map, const char *dir, const char *file, const char *core_pmu,
		       struct pmutrace_error **err)
{
	PT_AUTOFREE char *name = pt_format("%s%s", dir, file);
	PT_AUTO_JSON_LIST struct pt_json_list list = { 0 };

	if (!name)
		return pt_no_memory(err);
	PT_TRY(parse_file(map, name, &list, err));
	pt_builder_vendor_list(map->builder, &list,
			       &(struct pt_vendor_file){ name, core_pmu, map->standard.items,
							 map->standard.count });
	return 0;
}

static int gather_dir(struct map *map, const char *dir, struct pmutrace_error **err)
{
	PT_CLEANUP(pt_tree_dir_free) struct pt_tree_dir listing = { 0 };

	PT_TRY(read_standard(map, err));
	PT_TRY(pt_tree_dir_read(map->root, dir, &listing, err));
	pt_vec_for_each (file, &listing.files)
		PT_TRY(gather_file(map, dir, *file, NULL, err));
	return 0;
}

/* perfmon also maps metrics in a language of its own, and tables that are not lists of events. */
static bool lists_events(const struct pt_map_row *row)
{
	static const char *const types[] = { "", "core", "hybridcore", "uncore",
					     "uncore experimental" };

	for (size_t i = 0; i < PT_COUNT(types); i++)
		if (!pt_casecmp(row->cells[PT_MAP_TYPE], types[i]))
			return true;
	return !pt_is_json_name(row->cells[PT_MAP_PATH]);
}

static const char *core_pmu(const struct pt_map_row *row)
{
	static const char *const roles[][2] = { { "Core", "cpu_core" },
						{ "Atom", "cpu_atom" },
						{ "LowPower_Atom", "cpu_lowpower" } };

	for (size_t i = 0; i < PT_COUNT(roles); i++)
		if (!pt_casecmp(row->cells[PT_MAP_ROLE], roles[i][0]))
			return roles[i][1];
	/* Events of a core type that is unknown here must not land on another. */
	return pt_casecmp(row->cells[PT_MAP_TYPE], "hybridcore") ? NULL : "cpu_unknown";
}

static int gather_row(struct map *map, const struct pt_map_row *row, struct pmutrace_error **err)
{
	if (pt_is_json_name(row->cells[PT_MAP_PATH]))
		return gather_file(map, map->dir, row->cells[PT_MAP_PATH], core_pmu(row), err);

	PT_AUTOFREE char *dir = pt_format("%s%s/", map->dir, row->cells[PT_MAP_PATH]);

	return dir ? gather_dir(map, dir, err) : pt_no_memory(err);
}

/*
 * Find the offset of the table that these rows make, and write it if no earlier key had the same
 * rows.
 */
static int table_of(struct map *map, struct pt_map_row *const *rows, size_t count, uint32_t *offset,
		    struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text paths = { 0 };

	for (size_t i = 0; i < count; i++)
		pt_text_printf(&paths, "%s\n%s\n", rows[i]->cells[PT_MAP_PATH],
			       rows[i]->cells[PT_MAP_ROLE]);
	if (paths.failed || !paths.data)
		return pt_no_memory(err);
	pt_vec_for_each (table, &map->tables)
		if (!strcmp(table->paths, paths.data)) {
			*offset = table->offset;
			return 0;
		}
	for (size_t i = 0; i < count; i++)
		PT_TRY(gather_row(map, rows[i], err));
	PT_TRY(pt_builder_table(map->builder, offset, err));

	struct written table = { pt_arena_strdup(&map->arena, paths.data), *offset };

	return table.paths && pt_vec_push(&map->tables, table) ? 0 : pt_no_memory(err);
}

static bool take_spelling(char *part, size_t length, const char *name)
{
	if (strlen(name) != length || pt_ncasecmp(name, part, length))
		return false;
	memcpy(part, name, length);
	return true;
}

/*
 * Change a path that does not exist into one that does and that differs only in letter case.
 * Returns 1 if there is one.
 */
static int find_other_case(const struct map *map, char *path, struct pmutrace_error **err)
{
	for (char *part = path; *part; part += strspn(part, "/")) {
		PT_AUTOFREE char *above = pt_format("%s%.*s", map->dir, (int)(part - path), path);
		PT_CLEANUP(pt_tree_dir_free) struct pt_tree_dir listing = { 0 };
		size_t length = strcspn(part, "/");
		bool found = false;

		PT_TRY(above ? pt_tree_dir_read(map->root, above, &listing, err) :
			       pt_no_memory(err));
		pt_vec_for_each (name, &listing.dirs)
			found = found || take_spelling(part, length, *name);
		pt_vec_for_each (name, &listing.files)
			found = found || (!part[length] && take_spelling(part, length, *name));
		if (!found)
			return 0;
		part += length;
	}
	return 1;
}

/* All the rows with one key make one table. */
static int add_key(struct map *map, struct pt_map_row *first, struct pmutrace_error **err)
{
	struct pt_builder *builder = map->builder;
	PT_AUTO_VEC(struct pt_map_row *) rows = { 0 };
	const char *path = first->cells[PT_MAP_PATH];
	uint32_t offset = 0;

	for (struct pt_map_row *row = first; row < map->file.rows.items + map->file.rows.count;
	     row++) {
		if (strcmp(row->cells[PT_MAP_KEY], first->cells[PT_MAP_KEY]) != 0)
			continue;
		row->done = true;
		/* Of two directories for one key, the first wins. */
		if (!lists_events(row) ||
		    (row != first && !pt_is_json_name(row->cells[PT_MAP_PATH])))
			continue;

		int found = exists(map->root, map->dir, row->cells[PT_MAP_PATH], err) ?:
				    find_other_case(map, (char *)row->cells[PT_MAP_PATH], err);

		PT_TRY(found);
		if (found && !pt_vec_push(&rows, row))
			return pt_no_memory(err);
		builder->summary.missing += !found;
		if (!found)
			pt_log(builder->ctx, PMUTRACE_LOG_WARNING,
			       "%s/%s" PT_MAP_FILE ": %s, which %s needs, does not exist",
			       map->root, map->dir, row->cells[PT_MAP_PATH],
			       row->cells[PT_MAP_KEY]);
	}
	if (rows.count)
		PT_TRY(table_of(map, rows.items, rows.count, &offset, err));

	/* perfmon's "SKX/events/skylakex_core.json" is part of the table SKX. */
	int length = (int)strcspn(path, pt_is_json_name(path) ? "/" : "");
	PT_AUTOFREE char *name = pt_format("%s%.*s", map->dir, length, path);

	if (!name)
		return pt_no_memory(err);
	pt_builder_row(builder, PT_IMAGE_ROW_CPU, first->cells[PT_MAP_KEY], name, offset);
	return 0;
}

static bool is_mapped(const struct map *map, const char *dir)
{
	dir += strlen(map->dir);
	pt_vec_for_each (row, &map->file.rows) {
		const char *path = row->cells[PT_MAP_PATH], *rest = pt_skip_prefix(dir, path);

		if ((rest && (!*rest || !strcmp(rest, "/"))) || pt_skip_prefix(path, dir))
			return true;
	}
	return false;
}

static void note_unmapped(struct pt_builder *builder, const char *dir)
{
	builder->summary.unmapped++;
	pt_log(builder->ctx, builder->cpuid ? PMUTRACE_LOG_DEBUG : PMUTRACE_LOG_INFO,
	       "%s: left out, as no map file names it", dir);
}

/* Gather the directories named "sys", whose entries go by Compat and not by the CPU. */
static int gather_system(struct map *map, const char *dir, unsigned int depth,
			 struct pmutrace_error **err)
{
	PT_CLEANUP(pt_tree_dir_free) struct pt_tree_dir listing = { 0 };

	PT_TRY(pt_tree_dir_read(map->root, dir, &listing, err));
	if (depth && listing.files.count && !is_mapped(map, dir))
		note_unmapped(map->builder, dir);
	pt_vec_for_each (name, &listing.dirs) {
		PT_AUTOFREE char *below = pt_format("%s%s/", dir, *name);

		if (!below)
			return pt_no_memory(err);
		if (!strcmp(*name, "sys"))
			PT_TRY(gather_dir(map, below, err));
		else if (depth < MAX_DEPTH)
			PT_TRY(gather_system(map, below, depth + 1, err));
	}
	return 0;
}

static int add_system_table(struct map *map, struct pmutrace_error **err)
{
	struct pt_builder *builder = map->builder;
	const char *first = map->file.rows.count ? map->file.rows.items->cells[PT_MAP_KEY] : "";
	/* An arm64 system has these PMUs even when its cores are unknown. */
	const char *key = pt_catalog_cpu_matches(ANY_MIDR, first) ? ANY_MIDR : "";
	uint32_t offset;

	if (builder->cpuid && *key && !pt_catalog_cpu_matches(key, builder->cpuid))
		return 0;
	PT_TRY(gather_system(map, map->dir, 0, err));
	if (!builder->events.count && !builder->metrics.count && !builder->no_memory)
		return 0;
	PT_TRY(pt_builder_table(builder, &offset, err));
	pt_builder_row(builder, PT_IMAGE_ROW_SYSTEM, key, "sys", offset);
	return 0;
}

static int add_map(const struct map *place, uint32_t *kind, struct pmutrace_error **err)
{
	PT_CLEANUP(free_map) struct map map = *place;
	const char *cpuid = map.builder->cpuid;

	PT_TRY(pt_mapfile_read(map.root, map.dir, &map.file, err));
	pt_vec_for_each (row, &map.file.rows) {
		if (pt_is_json_name(row->cells[PT_MAP_PATH]))
			*kind = PMUTRACE_CATALOG_PERFMON_TREE;
		if (row->done || (cpuid && (*map.chosen || !pt_catalog_cpu_matches(
								   row->cells[PT_MAP_KEY], cpuid))))
			continue;
		*map.chosen = true;
		PT_TRY(add_key(&map, row, err));
	}
	return *kind == PMUTRACE_CATALOG_PERFMON_TREE ? 0 : add_system_table(&map, err);
}

/*
 * Keep only the metrics of the common folder. Its events are perf's own description of the generic,
 * software and tool events, which are built in here. It comes last, so a CPU's own metric wins.
 */
static int add_common_table(const struct map *place, struct pmutrace_error **err)
{
	struct pt_builder *builder = place->builder;
	struct map map = *place;
	uint32_t offset;
	int found = exists(map.root, PT_CATALOG_COMMON, PT_CATALOG_COMMON, err);

	if (found <= 0)
		return found;
	map.have_standard = true;
	PT_TRY(gather_dir(&map, PT_CATALOG_COMMON PT_CATALOG_COMMON, err));
	builder->summary.repeated += builder->events.count;
	builder->events.count = 0;
	PT_TRY(pt_builder_table(builder, &offset, err));
	pt_builder_row(builder, PT_IMAGE_ROW_SYSTEM, "", "common", offset);
	return 0;
}

/* Returns how many of the subdirectories have a map file. */
static int add_architectures(struct map *place, const struct pt_tree_dir *listing, uint32_t *kind,
			     struct pmutrace_error **err)
{
	int count = 0;

	pt_vec_for_each (name, &listing->dirs) {
		PT_AUTOFREE char *dir = pt_format("%s/", *name);
		int found = dir ? exists(place->root, dir, PT_MAP_FILE, err) : pt_no_memory(err);

		PT_TRY(found);
		place->dir = dir;
		if (found)
			PT_TRY(add_map(place, kind, err));
		else if (strcmp(dir, PT_CATALOG_COMMON) != 0)
			note_unmapped(place->builder, dir);
		place->dir = "";
		count += found;
	}
	return count;
}

/* The directory of one model, with no map file, is taken to fit any CPU. */
static int add_model(const struct map *place, struct pmutrace_error **err)
{
	struct map map = *place;
	uint32_t offset;

	map.have_standard = true;
	PT_TRY(gather_dir(&map, "", err));
	PT_TRY(pt_builder_table(map.builder, &offset, err));
	pt_builder_row(map.builder, PT_IMAGE_ROW_CPU, "", ".", offset);
	return 0;
}

static int find_root(const char *path, char **root, struct pmutrace_error **err)
{
	static const char *const ways[] = { "/tools/perf/pmu-events/arch", "/pmu-events/arch",
					    "/arch", "" };
	size_t way = 0;

	for (; *ways[way]; way++) {
		int found = exists(path, ways[way], "", err);

		PT_TRY(found);
		if (found)
			break;
	}
	*root = pt_format("%s%s", path, ways[way]);
	return *root ? 0 : pt_no_memory(err);
}

int pt_builder_add_tree(struct pt_builder *builder, const char *path, uint32_t *kind,
			struct pmutrace_error **err)
{
	PT_CLEANUP(pt_tree_dir_free) struct pt_tree_dir listing = { 0 };
	PT_AUTOFREE char *root = NULL;
	bool chosen = false;

	PT_TRY(find_root(path, &root, err));
	PT_TRY(pt_tree_dir_read(root, "", &listing, err));

	struct map place = { .builder = builder, .root = root, .dir = "", .chosen = &chosen };

	*kind = PMUTRACE_CATALOG_KERNEL_TREE;
	pt_builder_row(builder, PT_IMAGE_ROW_SOURCE, "", "", 0);
	if (listing.has_map)
		return add_map(&place, kind, err);

	int count = add_architectures(&place, &listing, kind, err);

	if (count)
		return count < 0 ? count : add_common_table(&place, err);
	if (listing.files.count)
		return add_model(&place, err);
	return pt_fail(err, PMUTRACE_E_NOT_FOUND,
		       "%s is not a catalog: it has no " PT_MAP_FILE " and no JSON files", path);
}
