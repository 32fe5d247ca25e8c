// SPDX-License-Identifier: MIT
/* The build ids that perf lists by path, apart from the mappings that they belong to. */
#include "base/ascii.h"
#include "perfdata/header.h"

#define MISC_HAS_SIZE (1U << 15)
#define KERNEL_PATH "[kernel.kallsyms]"

static struct pt_perf_build_id build_id_of(const uint8_t bytes[24], uint16_t misc)
{
	struct pt_perf_build_id id = { .size = sizeof(id.bytes) };

	memcpy(id.bytes, bytes, sizeof(id.bytes));
	if (misc & MISC_HAS_SIZE)
		id.size = PT_MIN(id.size, bytes[sizeof(id.bytes)]);
	else /* perf used to pad a shorter id with zeros */
		while (id.size && !pt_load32(id.bytes + id.size - 4, false))
			id.size -= 4;
	return id;
}

static int keep(struct pt_perf_header *header, const char *path, struct pt_perf_build_id id,
		struct pmutrace_error **err)
{
	if (!pt_vec_reserve(&header->build_ids, 1))
		return pt_no_memory(err);

	uint32_t index = pt_intern_add(&header->paths, path, strlen(path));

	if (index == PT_NONE)
		return pt_no_memory(err);
	if (index == header->build_ids.count)
		header->build_ids.items[header->build_ids.count++] = id;
	/* Two files had the path, and nothing tells which mapping is of which. */
	else if (memcmp(&header->build_ids.items[index], &id, sizeof(id)) != 0)
		header->build_ids.items[index].size = 0;
	return 0;
}

struct listed {
	uint16_t misc;
	const uint8_t *bytes;
	const char *path;
};

static bool take_listed(struct pt_cursor *in, struct listed *listed)
{
	pt_cursor_u32(in);
	listed->misc = pt_cursor_u16(in);

	struct pt_cursor body =
		pt_cursor_part(in, (uint64_t)pt_cursor_u16(in) - PT_PERF_HEADER_SIZE);

	pt_cursor_u32(&body);
	listed->bytes = pt_cursor_bytes(&body, 24);
	listed->path = pt_cursor_string(&body);
	return listed->bytes && !body.failed;
}

bool pt_perf_build_ids_whole(struct pt_cursor section)
{
	struct listed listed;

	while (pt_cursor_left(&section))
		if (!take_listed(&section, &listed))
			return false;
	return true;
}

int pt_perf_build_id_read(struct pt_perf_header *header, struct pt_cursor *in,
			  struct pmutrace_error **err)
{
	struct listed listed;

	if (!take_listed(in, &listed))
		return pt_fail(err, PMUTRACE_E_CORRUPT, "a build id record is cut short");

	uint16_t flags = pt_mode_flags(listed.misc);
	const char *path = listed.path;

	if (flags & PMUTRACE_RECORD_GUEST)
		return 0;
	/* The kernel is listed under the name of its image if perf found one. */
	if (flags & PMUTRACE_RECORD_KERNEL && strstr(path, "vmlinu") && !strstr(path, ".ko"))
		path = KERNEL_PATH;
	return keep(header, path, build_id_of(listed.bytes, listed.misc), err);
}

void pt_perf_build_id_fill(const struct pt_perf_header *header, struct pmutrace_record *record)
{
	struct pmutrace_record_map *map = (struct pmutrace_record_map *)record->detail;
	const char *path = pt_skip_prefix(map->path, KERNEL_PATH) ? KERNEL_PATH : map->path;
	uint32_t index = pt_intern_find(&header->paths, path, strlen(path));

	if (map->build_id_size || index == PT_NONE || record->flags & PMUTRACE_RECORD_GUEST)
		return;
	map->build_id_size = header->build_ids.items[index].size;
	memcpy(map->build_id, header->build_ids.items[index].bytes, map->build_id_size);
}
