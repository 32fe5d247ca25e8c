// SPDX-License-Identifier: MIT
#include "symbol/elf/search.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/file.h"

#define DEBUG_DIR "/usr/lib/debug"
#define DELETED " (deleted)"

/* "ab/cdef…", as the build-id directories have it. */
static void id_path(const struct pt_build_id *id, char text[42])
{
	for (uint32_t i = 0; i < id->size; i++)
		text += sprintf(text, i ? "%02x" : "%02x/", id->bytes[i]);
}

bool pt_search_cache_path(const struct pt_build_id *id, const char *file, char *path, size_t size)
{
	const char *home = secure_getenv("HOME");
	char name[42];

	if (!home || !id->size)
		return false;
	id_path(id, name);
	return (size_t)snprintf(path, size, "%s/.debug/.build-id/%s/%s", home, name, file) < size;
}

/* One look for a file, which keeps the first candidate that has the right identity. */
struct hunt {
	struct pt_build_id build_id;
	uint64_t inode;
	bool has_checksum;
	uint32_t checksum;
	struct pt_binary *found;
	bool mismatch;
};

/* The CRC-32 that .gnu_debuglink holds. zlib has it too, but is optional. */
static uint32_t checksum(int fd)
{
	uint32_t table[256], sum = UINT32_MAX;
	uint8_t block[8192];
	ssize_t got;

	for (uint32_t i = 0; i < 256; i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	for (uint64_t at = 0; (got = pt_pread(fd, block, sizeof(block), at)) > 0; at += got)
		for (ssize_t i = 0; i < got; i++)
			sum = table[(sum ^ block[i]) & 0xff] ^ sum >> 8;
	return ~sum;
}

static bool matches(const struct hunt *hunt, const struct pt_binary *binary)
{
	if (hunt->build_id.size)
		return pt_build_id_equal(&hunt->build_id, &binary->build_id);
	if (hunt->has_checksum)
		return checksum(binary->fd) == hunt->checksum;
	/* An overlay file system may put its layer's number in the high bits. */
	return !hunt->inode || (uint32_t)hunt->inode == (uint32_t)binary->inode;
}

static void judge(struct hunt *hunt, struct pt_binary *binary)
{
	if (binary && matches(hunt, binary)) {
		hunt->found = binary;
	} else if (binary) {
		hunt->mismatch = true;
		pt_binary_free(binary);
	}
}

static PT_PRINTF(3, 4) int try_path(struct hunt *hunt, struct pmutrace_error **err, const char *fmt,
				    ...)
{
	struct pt_binary *binary;
	char path[PATH_MAX];
	va_list args;

	if (hunt->found)
		return 0;
	va_start(args, fmt);
	size_t length = vsnprintf(path, sizeof(path), fmt, args);
	va_end(args);
	if (length >= sizeof(path))
		return 0;
	PT_TRY(pt_binary_open(path, &binary, err));
	judge(hunt, binary);
	return 0;
}

static int try_cache(struct hunt *hunt, const char *file, struct pmutrace_error **err)
{
	char path[PATH_MAX];

	if (!pt_search_cache_path(&hunt->build_id, file, path, sizeof(path)))
		return 0;
	return try_path(hunt, err, "%s", path);
}

static int hunt_vdso(const struct pt_search *search, const struct pt_wanted *wanted,
		     struct hunt *hunt, struct pmutrace_error **err)
{
	struct pt_binary *ours;

	/* A 32-bit process has another vdso than ours. */
	if (hunt->build_id.size || (search->live && wanted->start > UINT32_MAX)) {
		PT_TRY(pt_binary_open_vdso(&ours, err));
		judge(hunt, ours);
	}
	if (search->symfs)
		PT_TRY(try_path(hunt, err, "%s/%s", search->symfs, wanted->path));
	return try_cache(hunt, "vdso", err);
}

static int hunt_file(const struct pt_search *search, const struct pt_wanted *wanted,
		     struct hunt *hunt, struct pmutrace_error **err)
{
	const char *path = wanted->path;
	int length = strlen(path), suffix = strlen(DELETED);
	bool identified = wanted->build_id.size || wanted->inode;

	if (identified && length > suffix && !strcmp(path + length - suffix, DELETED))
		length -= suffix;
	/* A copy has its own inode number, so there only a build id can be checked. */
	if (search->symfs) {
		PT_TRY(try_path(hunt, err, "%s/%.*s", search->symfs, length, path));
		if (!wanted->build_id.size && !search->live)
			return 0;
	}
	hunt->inode = wanted->inode;
	if (search->live)
		PT_TRY(try_path(hunt, err, "/proc/%d/root%.*s", wanted->pid, length, path));
	PT_TRY(try_path(hunt, err, "%.*s", length, path));
	/* These reach a file that was deleted or replaced, but may be another after an exec. */
	if (search->live && identified) {
		bool mismatch = hunt->mismatch;

		PT_TRY(try_path(hunt, err, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, wanted->pid,
				wanted->start, wanted->end));
		PT_TRY(try_path(hunt, err, "/proc/%d/exe", wanted->pid));
		hunt->mismatch = mismatch;
	}
	return try_cache(hunt, "elf", err);
}

int pt_search_binary(const struct pt_search *search, const struct pt_wanted *wanted,
		     struct pt_binary **binary, bool *mismatch, struct pmutrace_error **err)
{
	struct hunt hunt = { .build_id = wanted->build_id };

	if (!strcmp(wanted->path, "[vdso]"))
		PT_TRY(hunt_vdso(search, wanted, &hunt, err));
	else if (wanted->path[0] == '/')
		PT_TRY(hunt_file(search, wanted, &hunt, err));
	*binary = hunt.found;
	*mismatch = hunt.mismatch;
	return 0;
}

/* The file name in .gnu_debuglink, or NULL. */
static const char *debug_link(const struct pt_binary *binary, struct hunt *hunt)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(pt_binary_section(binary, ".gnu_debuglink", &header), NULL);

	if (!data)
		return NULL;

	struct pt_cursor cursor = pt_cursor(data->d_buf, data->d_size, binary->swap);
	const char *name = pt_cursor_string(&cursor);

	pt_cursor_bytes(&cursor, -cursor.at % 4);
	hunt->checksum = pt_cursor_u32(&cursor);
	hunt->has_checksum = !cursor.failed;
	return cursor.failed || strchr(name, '/') ? NULL : name;
}

int pt_search_debug_file(const struct pt_search *search, const struct pt_wanted *wanted,
			 const struct pt_binary *binary, struct pt_binary **debug,
			 struct pmutrace_error **err)
{
	struct hunt hunt = { .build_id = binary->build_id };
	const char *link = debug_link(binary, &hunt), *path = wanted->path;
	const char *slash = strrchr(path, '/');
	int dir = slash ? slash - path : 0;
	char process_root[32], id[42];
	const char *roots[] = { search->symfs, "", search->live ? process_root : NULL };

	snprintf(process_root, sizeof(process_root), "/proc/%d/root", wanted->pid);
	id_path(&binary->build_id, id);
	for (size_t i = 0; i < PT_COUNT(roots); i++) {
		const char *root = roots[i];

		if (root && binary->build_id.size)
			PT_TRY(try_path(&hunt, err, "%s" DEBUG_DIR "/.build-id/%s.debug", root,
					id));
		if (!root || !link)
			continue;
		PT_TRY(try_path(&hunt, err, "%s%.*s/.debug/%s", root, dir, path, link));
		PT_TRY(try_path(&hunt, err, "%s" DEBUG_DIR "%.*s/%s", root, dir, path, link));
		if (!slash || strcmp(slash + 1, link) != 0)
			PT_TRY(try_path(&hunt, err, "%s%.*s/%s", root, dir, path, link));
	}
	PT_TRY(try_cache(&hunt, "debug", err));
	*debug = hunt.found;
	return 0;
}

int pt_search_shared_debug(const struct pt_search *search, const struct pt_wanted *wanted,
			   const struct pt_binary *debug, struct pt_binary **shared,
			   struct pmutrace_error **err)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(pt_binary_section(debug, ".gnu_debugaltlink", &header), NULL);
	struct pt_cursor in = pt_cursor(data ? data->d_buf : NULL, data ? data->d_size : 0, false);
	const char *link = pt_cursor_string(&in), *slash = strrchr(debug->path, '/');
	struct hunt hunt = { .build_id.size =
				     PT_MIN(pt_cursor_left(&in), sizeof(hunt.build_id.bytes)) };
	char process_root[32], id[42];
	const char *roots[] = { search->symfs, "", search->live ? process_root : NULL };

	if (!hunt.build_id.size)
		return 0;
	memcpy(hunt.build_id.bytes, in.data + in.at, hunt.build_id.size);
	snprintf(process_root, sizeof(process_root), "/proc/%d/root", wanted->pid);
	id_path(&hunt.build_id, id);
	if (*link != '/' && slash)
		PT_TRY(try_path(&hunt, err, "%.*s/%s", (int)(slash - debug->path), debug->path,
				link));
	for (size_t i = 0; i < PT_COUNT(roots); i++) {
		if (!roots[i])
			continue;
		PT_TRY(try_path(&hunt, err, "%s/%s", roots[i], link));
		PT_TRY(try_path(&hunt, err, "%s" DEBUG_DIR "/.build-id/%s.debug", roots[i], id));
	}
	*shared = hunt.found;
	return 0;
}
