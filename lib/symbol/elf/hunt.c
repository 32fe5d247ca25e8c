// SPDX-License-Identifier: MIT
#include "symbol/elf/hunt.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"

#define MAX_LOOSE_FILES 65536

void pt_build_id_text(const struct pt_build_id *id, char text[PT_BUILD_ID_TEXT])
{
	memset(text, 0, PT_BUILD_ID_TEXT);
	for (uint32_t i = 0; i < id->size; i++)
		text += sprintf(text, "%02x", id->bytes[i]);
}

bool pt_search_cache_path(const struct pt_build_id *id, const char *file, char *path, size_t size)
{
	const char *home = secure_getenv("HOME");
	char hex[PT_BUILD_ID_TEXT];

	if (!home || !id->size)
		return false;
	pt_build_id_text(id, hex);
	return (size_t)snprintf(path, size, "%s/.debug/.build-id/%.2s/%s/%s", home, hex, hex + 2,
				file) < size;
}

/* The CRC-32 that .gnu_debuglink holds. zlib has it too, but is optional. */
static uint32_t checksum(const struct pt_binary *binary)
{
	uint32_t table[256], sum = UINT32_MAX;
	uint8_t block[8192];
	ssize_t got;

	for (uint32_t i = 0; i < 256; i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	for (uint64_t at = 0; (got = pt_binary_read(binary, block, sizeof(block), at)) > 0;
	     at += got)
		for (ssize_t i = 0; i < got; i++)
			sum = table[(sum ^ block[i]) & 0xff] ^ sum >> 8;
	return ~sum;
}

static bool matches(const struct pt_hunt *hunt, const struct pt_binary *binary)
{
	if (hunt->build_id.size)
		return pt_build_id_equal(&hunt->build_id, &binary->build_id);
	return !hunt->has_checksum || checksum(binary) == hunt->checksum;
}

void pt_hunt_judge(struct pt_hunt *hunt, struct pt_binary *binary)
{
	if (!binary)
		return;
	if (!matches(hunt, binary))
		hunt->mismatch = true;
	/* A program may have no sections at all. */
	else if (!hunt->section || pt_binary_has(binary, hunt->section) || !binary->header.e_shnum)
		hunt->found = pt_take(binary);
	else if (!hunt->second_best)
		hunt->second_best = pt_take(binary);
	else if (!pt_binary_has(hunt->second_best, ".symtab") && pt_binary_has(binary, ".symtab")) {
		pt_binary_free(hunt->second_best);
		hunt->second_best = pt_take(binary);
	}
	pt_binary_free(binary);
}

int pt_hunt_try(struct pt_hunt *hunt, struct pmutrace_error **err, const char *fmt, ...)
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
	pt_hunt_judge(hunt, binary);
	return 0;
}

static void close_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

/* Learn the build id of each file that lies directly in the symfs. */
static int list_loose_files(struct pt_search *search, struct pmutrace_error **err)
{
	PT_CLEANUP(close_directory) DIR *directory = opendir(search->symfs);
	const struct dirent *entry;

	search->loose_files.count = 0;
	for (int i = 0; directory && i < MAX_LOOSE_FILES && (entry = readdir(directory)); i++) {
		PT_AUTOFREE char *path = pt_format("%s/%s", search->symfs, entry->d_name);
		PT_AUTO_BINARY struct pt_binary *binary = NULL;

		if (!path)
			return pt_no_memory(err);
		PT_TRY(pt_binary_open(path, &binary, err));
		if (!binary || !binary->build_id.size)
			continue;

		struct pt_loose_file file = { binary->build_id,
					      pt_arena_strdup(&search->arena, entry->d_name) };

		if (!file.name || !pt_vec_push(&search->loose_files, file))
			return pt_no_memory(err);
	}
	search->listed = true;
	return 0;
}

static int try_symfs(struct pt_hunt *hunt, const char *hex, bool debug, struct pmutrace_error **err)
{
	struct pt_search *search = hunt->search;

	PT_TRY(pt_hunt_try(hunt, err, "%s/.build-id/%.2s/%s%s", search->symfs, hex, hex + 2,
			   debug ? ".debug" : ""));
	PT_TRY(pt_hunt_try(hunt, err, "%s/%s/%s", search->symfs, hex,
			   debug ? "debuginfo" : "executable"));
	if (!hunt->found && !search->listed)
		PT_TRY(list_loose_files(search, err));
	pt_vec_for_each (file, &search->loose_files)
		if (pt_build_id_equal(&file->build_id, &hunt->build_id))
			PT_TRY(pt_hunt_try(hunt, err, "%s/%s", search->symfs, file->name));
	return 0;
}

/* What gdb and other clients of debuginfod have downloaded. */
static int try_debuginfod_cache(struct pt_hunt *hunt, const char *hex, const char *file,
				struct pmutrace_error **err)
{
	static const struct {
		const char *variable, *below;
	} places[] = {
		{ "DEBUGINFOD_CACHE_PATH", "" },
		{ "HOME", "/.debuginfod_client_cache" },
		{ "XDG_CACHE_HOME", "/debuginfod_client" },
		{ "HOME", "/.cache/debuginfod_client" },
	};

	for (size_t i = 0; i < PT_COUNT(places); i++) {
		const char *top = secure_getenv(places[i].variable);

		if (top && *top)
			PT_TRY(pt_hunt_try(hunt, err, "%s%s/%s/%s", top, places[i].below, hex,
					   file));
	}
	return 0;
}

int pt_hunt_try_stores(struct pt_hunt *hunt, bool debug, struct pmutrace_error **err)
{
	char hex[PT_BUILD_ID_TEXT], path[PATH_MAX];

	if (hunt->found || !hunt->build_id.size)
		return 0;
	pt_build_id_text(&hunt->build_id, hex);
	if (hunt->search->symfs)
		PT_TRY(try_symfs(hunt, hex, debug, err));
	if (pt_search_cache_path(&hunt->build_id, debug ? "debug" : "elf", path, sizeof(path)))
		PT_TRY(pt_hunt_try(hunt, err, "%s", path));
	return try_debuginfod_cache(hunt, hex, debug ? "debuginfo" : "executable", err);
}

struct pt_binary *pt_hunt_take(struct pt_hunt *hunt)
{
	return hunt->found ? pt_take(hunt->found) : pt_take(hunt->second_best);
}

void pt_search_free(struct pt_search *search)
{
	free(search->symfs);
	pt_vec_free(&search->loose_files);
	pt_arena_free(&search->arena);
}
