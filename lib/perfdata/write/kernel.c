// SPDX-License-Identifier: MIT
#include "perfdata/write/kernel.h"

#include <sys/mman.h>

#include "base/ascii.h"
#include "base/file.h"
#include "symbol/elf/binary.h"

/* The start of the code comes early in /proc/kallsyms, which is slow to read whole. */
#define MOST_BEFORE_TEXT ((size_t)256 << 10)
#define MOST_MODULES_TEXT ((size_t)1 << 20)
#define STEP 4096

static void put_map(struct pt_text *out, const struct pt_declared *declared,
		    struct pmutrace_record_map *map)
{
	struct pmutrace_record record = { .type = PMUTRACE_RECORD_MAP,
					  .flags = PMUTRACE_RECORD_KERNEL,
					  .cpu = -1,
					  .pid = -1,
					  .detail = map };

	map->protection = PROT_READ | PROT_EXEC;
	pt_perf_put_side_band(out, declared, 0, &record);
}

/* The kernel's mapping is named after a symbol, and has that symbol's address as its offset. */
static int find_start(struct pmutrace_record_map *map, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	PT_AUTOCLOSE int fd = -1;

	if (pt_file_open(AT_FDCWD, "/proc/kallsyms", &fd, NULL))
		return 0;
	while (text.size < MOST_BEFORE_TEXT) {
		if (!pt_text_reserve(&text, STEP))
			return pt_no_memory(err);

		ssize_t got = PT_RETRY(read(fd, text.data + text.size, STEP));

		if (got <= 0)
			break;
		text.data[text.size += got] = '\0';

		const char *plain = strstr(text.data, " _text\n");
		const char *name = plain ?: strstr(text.data, " _stext\n");

		if (!name)
			continue;

		const char *line = memrchr(text.data, '\n', name - text.data);

		pt_scan_u64(line ? line + 1 : text.data, 16, &map->start);
		map->offset = map->start;
		map->path = plain ? "[kernel.kallsyms]_text" : "[kernel.kallsyms]_stext";
		break;
	}
	return 0;
}

/* A file that this user cannot read, or that this kernel lacks, is as good as empty. */
static int read_optional(const char *path, size_t limit, struct pt_text *text,
			 struct pmutrace_error **err)
{
	int rc = pt_file_read(AT_FDCWD, path, limit, text, NULL);

	if (rc)
		pt_text_free(text);
	return rc == PMUTRACE_E_NO_MEMORY ? pt_no_memory(err) : 0;
}

/* NAME SIZE USERS USED_BY STATE 0xADDRESS. Returns the module's address, or 0. */
static uint64_t put_module(struct pt_text *out, const struct pt_declared *declared, char *line)
{
	struct pmutrace_record_map map = { 0 };
	const char *name = strsep(&line, " "), *address = line ? strstr(line, " 0x") : NULL;

	if (!address || !pt_scan_u64(line, 10, &map.length) ||
	    !pt_scan_u64(address + 3, 16, &map.start) || !map.start)
		return 0;

	PT_AUTOFREE char *path = pt_format("[%s]", name);

	out->failed |= !path;
	map.path = path;
	put_map(out, declared, &map);
	return map.start;
}

int pt_perf_put_kernel_maps(struct pt_text *out, const struct pt_declared *declared,
			    struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text modules = { 0 };
	PT_AUTO_TEXT struct pt_text module_maps = { 0 };
	PT_AUTO_TEXT struct pt_text notes = { 0 };
	struct pmutrace_record_map kernel = { 0 };
	struct pt_build_id id = { 0 };
	uint64_t end = UINT64_MAX;

	PT_TRY(find_start(&kernel, err));
	if (!kernel.start)
		return 0;
	PT_TRY(read_optional("/proc/modules", MOST_MODULES_TEXT, &modules, err));
	PT_TRY(read_optional("/sys/kernel/notes", MOST_MODULES_TEXT, &notes, err));
	for (char *rest = modules.data; rest;) {
		uint64_t start = put_module(&module_maps, declared, strsep(&rest, "\n"));

		if (start > kernel.start)
			end = PT_MIN(end, start);
	}
	if (notes.size)
		pt_build_id_from_notes(notes.data, notes.size, false, &id);
	kernel.length = end - kernel.start;
	kernel.build_id_size = id.size;
	memcpy(kernel.build_id, id.bytes, sizeof(kernel.build_id));
	put_map(out, declared, &kernel);
	pt_text_add(out, module_maps.data, module_maps.size);
	return out->failed || module_maps.failed ? pt_no_memory(err) : 0;
}
