// SPDX-License-Identifier: MIT
#include "symbol/maps.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/ascii.h"
#include "base/file.h"
#include "symbol/elf/binary.h"

#define MAX_TEXT ((size_t)1 << 30)

bool pt_is_anonymous(const char *path)
{
	static const char *const kinds[] = { "//anon", "/anon_hugepage", "/dev/zero", "/SYSV",
					     "[anon",  "[heap]",	 "[stack" };

	for (size_t i = 0; i < PT_COUNT(kinds); i++)
		if (pt_skip_prefix(path, kinds[i]))
			return true;
	return !*path || strstr(path, "/libhugetlbfs.tmp.");
}

/* A number and the one character after it. NULL stays NULL. */
static const char *scan(const char *at, unsigned int base, uint64_t *value)
{
	at = at ? pt_scan_u64(at, base, value) : NULL;
	return at && *at ? at + 1 : at;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static bool parse_line(const char *line, struct pmutrace_record_map *map)
{
	uint64_t end = 0, major = 0, minor = 0;
	const char *rights = scan(scan(line, 16, &map->start), 16, &end), *at;

	if (!rights || strnlen(rights, 5) < 5)
		return false;
	at = scan(scan(scan(rights + 5, 16, &map->offset), 16, &major), 16, &minor);
	if (!(at = scan(at, 10, &map->inode)))
		return false;
	at += strspn(at, " ");
	map->protection = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
			  (rights[2] == 'x' ? PROT_EXEC : 0);
	map->length = end - map->start;
	map->device = makedev(major, minor);
	map->path = *at ? at : "//anon";
	return true;
}

/*
 * Anonymous code is a file's if it lies where that file's code was loaded. head is the mapping of
 * the file's first byte, from which the place of each segment follows.
 */
static int adopt_moved_code(int32_t task, const struct pmutrace_record_map *head,
			    struct pmutrace_record_map *map, struct pmutrace_error **err)
{
	PT_AUTOFREE char *path = pt_format("/proc/%d/root%s", task, head->path);
	PT_AUTO_BINARY struct pt_binary *binary = NULL;

	if (!path)
		return pt_no_memory(err);
	PT_TRY(pt_binary_open(path, &binary, err));
	if (!binary || binary->inode != head->inode || !binary->segments.count)
		return 0;

	const struct pt_segment *first = binary->segments.items;
	uint64_t address = first->address - first->offset + (map->start - head->start);

	pt_vec_for_each (segment, &binary->segments) {
		if (!segment->code || address >= segment->address + segment->size ||
		    address + map->length <= segment->address)
			continue;
		map->offset = segment->offset + (address - segment->address);
		map->path = head->path;
		map->inode = head->inode;
		map->device = head->device;
	}
	return 0;
}

int pt_maps_read(struct pt_maps *maps, int32_t task, struct pmutrace_error **err)
{
	struct pmutrace_record_map head = { 0 }, map = { .size = sizeof(map) };
	uint64_t reach = 0; /* where the run of mappings that began with head ends */
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", task);
	maps->code.count = 0;
	pt_text_clear(&maps->text);
	PT_TRY(pt_file_read(AT_FDCWD, path, MAX_TEXT, &maps->text, err));
	for (char *rest = maps->text.data; rest;) {
		if (!parse_line(strsep(&rest, "\n"), &map))
			continue;

		bool code = map.protection & PROT_EXEC, follows = reach && map.start == reach;

		if (code && follows && pt_is_anonymous(map.path))
			PT_TRY(adopt_moved_code(task, &head, &map, err));

		bool file = map.inode && !pt_is_anonymous(map.path);

		if (file && !map.offset && !(follows && map.inode == head.inode))
			head = map;
		else if (!file || !follows || map.inode != head.inode)
			head.inode = 0;
		reach = head.inode ? map.start + map.length : 0;
		if (code && !pt_vec_push(&maps->code, map))
			return pt_no_memory(err);
	}
	return 0;
}

void pt_maps_free(struct pt_maps *maps)
{
	pt_vec_free(&maps->code);
	pt_text_free(&maps->text);
}
