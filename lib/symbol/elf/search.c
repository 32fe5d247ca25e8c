// SPDX-License-Identifier: MIT
/* Finding the file that was mapped. */
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/file.h"
#include "symbol/elf/hunt.h"

#define DELETED " (deleted)"

/* How a path leads to a file, which decides what can be checked of one with no build id. */
enum route {
	BY_NAME,
	BY_PROCESS, /* it is what the process has open now, even if it was deleted or replaced */
	BY_COPY, /* the user put it under the symfs, where it has an inode and dates of its own */
};

struct look {
	struct pt_hunt hunt;
	const struct pt_wanted *wanted;
	struct pt_stamp trusted;
	bool open; /* otherwise only the stamp is wanted */
	bool done;
	struct pt_stamp stamp;
};

static void free_look(struct look *look)
{
	pt_hunt_free(&look->hunt);
}

static bool is_same_inode(const struct pt_wanted *wanted, const char *path,
			  const struct stat *status)
{
	struct statfs system;

	/* An overlay file system may put its layer's number in the high bits. */
	if (wanted->inode && (uint32_t)wanted->inode != (uint32_t)status->st_ino)
		return false;
	if (!wanted->inode || !wanted->device || wanted->device == status->st_dev)
		return true;
	/* Overlays and subvolumes show stat() a made-up device, and mappings another. */
	return !major(status->st_dev) && !statfs(path, &system) && system.f_type != TMPFS_MAGIC &&
	       system.f_type != RAMFS_MAGIC;
}

/*
 * A copy can keep its source's date of modification, so that of the last change counts. That one
 * also moves when a file is deleted or linked, which is harmless if the process still has it.
 */
static bool was_written(const struct pt_wanted *wanted, const struct stat *status, enum route route)
{
	uint64_t changed = pt_timespec_ns(status->st_ctim);

	/* A date in the future comes from a file server's clock, and tells nothing. */
	if (!wanted->mapped_ns || changed <= wanted->mapped_ns ||
	    changed > pt_clock_ns(CLOCK_REALTIME))
		return false;
	return route != BY_PROCESS || pt_timespec_ns(status->st_mtim) > wanted->mapped_ns;
}

static int try_without_id(struct look *look, enum route route, const char *path,
			  struct pmutrace_error **err)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return 0;

	bool trusted = pt_stamp_equal(pt_stamp_of(&status), look->trusted);

	if ((route != BY_COPY && !is_same_inode(look->wanted, path, &status)) ||
	    (!trusted && look->open) ||
	    (!trusted && route != BY_COPY && was_written(look->wanted, &status, route))) {
		look->hunt.mismatch = true;
		return 0;
	}
	look->stamp = pt_stamp_of(&status);
	if (look->open)
		PT_TRY(pt_binary_open_any(path, &look->hunt.found, err));

	const struct pt_binary *found = look->hunt.found;

	if (found &&
	    !pt_stamp_equal((struct pt_stamp){ found->modified_ns, found->size }, look->stamp))
		pt_binary_free(pt_take(look->hunt.found));
	look->done = look->hunt.found || !look->open;
	return 0;
}

static PT_PRINTF(4, 5) int try_path(struct look *look, enum route route,
				    struct pmutrace_error **err, const char *fmt, ...)
{
	bool mismatch = look->hunt.mismatch;
	char path[PATH_MAX];
	va_list args;

	va_start(args, fmt);
	size_t length = vsnprintf(path, sizeof(path), fmt, args);
	va_end(args);
	if (look->done || length >= sizeof(path))
		return 0;
	if (look->wanted->build_id.size) {
		PT_TRY(pt_hunt_try(&look->hunt, err, "%s", path));
		look->done = look->hunt.found;
	} else {
		PT_TRY(try_without_id(look, route, path, err));
	}
	/* The process may be another program by now. */
	if (route == BY_PROCESS)
		look->hunt.mismatch = mismatch;
	return 0;
}

/* Only root may follow map_files, but whoever loads a library from a memfd often leaves it open. */
static int try_descriptors(struct look *look, struct pmutrace_error **err)
{
	char path[32], target[NAME_MAX + 32];
	const struct dirent *entry;
	int rc = 0;

	snprintf(path, sizeof(path), "/proc/%d/fd", look->wanted->pid);

	DIR *directory = look->done ? NULL : opendir(path);

	if (!directory)
		return 0;
	while (!rc && !look->done && (entry = readdir(directory))) {
		ssize_t size = readlinkat(dirfd(directory), entry->d_name, target, sizeof(target));

		if (size > 0 && !strncmp(target, look->wanted->path, size))
			rc = try_path(look, BY_PROCESS, err, "%s/%s", path, entry->d_name);
	}
	closedir(directory);
	return rc;
}

/* The length of the path without the kernel's remark, if another file there could be told apart. */
static int bare_length(const struct pt_wanted *wanted)
{
	int length = strlen(wanted->path), suffix = strlen(DELETED);
	bool deleted = length > suffix && !strcmp(wanted->path + length - suffix, DELETED);

	return deleted && (wanted->build_id.size || wanted->inode) ? length - suffix : length;
}

static int try_paths(struct look *look, struct pmutrace_error **err)
{
	const struct pt_search *search = look->hunt.search;
	const struct pt_wanted *wanted = look->wanted;
	bool identified = wanted->build_id.size || wanted->inode;
	int length = bare_length(wanted);

	if (wanted->path[0] != '/')
		return 0;
	if (search->symfs) {
		PT_TRY(try_path(look, BY_COPY, err, "%s/%.*s", search->symfs, length,
				wanted->path));
		/* The recording may be another machine's, and then its inodes mean nothing here. */
		if (!wanted->build_id.size && !search->live)
			return 0;
	}
	if (search->live)
		PT_TRY(try_path(look, BY_NAME, err, "/proc/%d/root%.*s", wanted->pid, length,
				wanted->path));
	PT_TRY(try_path(look, BY_NAME, err, "%.*s", length, wanted->path));
	if (!identified)
		return 0;
	/* A recorded process may still run, perhaps in a container. */
	if (!search->live)
		PT_TRY(try_path(look, BY_NAME, err, "/proc/%d/root%.*s", wanted->pid, length,
				wanted->path));
	PT_TRY(try_path(look, BY_PROCESS, err, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
			wanted->pid, wanted->start, wanted->end));
	PT_TRY(try_path(look, BY_PROCESS, err, "/proc/%d/exe", wanted->pid));
	return pt_skip_prefix(wanted->path, "/memfd:") ? try_descriptors(look, err) : 0;
}

static int try_vdso(struct pt_hunt *hunt, const struct pt_wanted *wanted,
		    struct pmutrace_error **err)
{
	struct pt_binary *ours;
	char path[PATH_MAX];

	/* A 32-bit process has another vdso than ours. */
	if (hunt->build_id.size || (hunt->search->live && wanted->start > UINT32_MAX)) {
		PT_TRY(pt_binary_open_vdso(&ours, err));
		pt_hunt_judge(hunt, ours);
	}
	if (hunt->search->symfs)
		PT_TRY(pt_hunt_try(hunt, err, "%s/%s", hunt->search->symfs, wanted->path));
	if (pt_search_cache_path(&hunt->build_id, "vdso", path, sizeof(path)))
		PT_TRY(pt_hunt_try(hunt, err, "%s", path));
	return 0;
}

static enum pmutrace_unnamed cause_of(const struct look *look)
{
	if (look->hunt.mismatch)
		return PMUTRACE_UNNAMED_FILE_CHANGED;
	return faccessat(AT_FDCWD, look->wanted->path, R_OK, AT_EACCESS) && errno == EACCES ?
		       PMUTRACE_UNNAMED_FILE_DENIED :
		       PMUTRACE_UNNAMED_FILE_MISSING;
}

int pt_search_stamp(struct pt_search *search, struct pt_wanted *wanted, struct pt_stamp trusted,
		    enum pmutrace_unnamed *cause, struct pmutrace_error **err)
{
	struct look look = { .hunt.search = search, .wanted = wanted, .trusted = trusted };

	PT_TRY(try_paths(&look, err));
	wanted->stamp = look.stamp;
	*cause = look.done ? PMUTRACE_UNNAMED_NOT : cause_of(&look);
	return 0;
}

/*
 * A debug file keeps the addresses of its program's segments, but not their offsets. If the mapping
 * spans just the pages of the only segment of code, it gives the missing offset.
 */
static bool stand_in(struct pt_binary *debug, const struct pt_wanted *wanted)
{
	GElf_Phdr segment, code = { 0 };
	int count = 0;

	for (int i = 0; i < debug->header.e_phnum && gelf_getphdr(debug->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
			code = segment;
			count++;
		}
	}
	for (uint64_t page = 4096; count == 1 && page <= 65536; page *= 4) {
		uint64_t start = code.p_vaddr / page * page;
		uint64_t size = PT_ROUND_UP(code.p_vaddr + code.p_memsz, page) - start;

		if (size == wanted->end - wanted->start) {
			debug->segments.items[0] =
				(struct pt_segment){ wanted->offset, start, size, true };
			debug->segments.count = 1;
			return true;
		}
	}
	return false;
}

static bool has_code(const struct pt_binary *binary)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			return header.sh_type != SHT_NOBITS;
	return true;
}

int pt_search_binary(struct pt_search *search, const struct pt_wanted *wanted,
		     struct pt_binary **binary, enum pmutrace_unnamed *cause,
		     struct pmutrace_error **err)
{
	PT_CLEANUP(free_look)
	struct look look = { .hunt = { search, wanted->build_id, .section = ".text" },
			     .wanted = wanted,
			     .trusted = wanted->stamp,
			     .open = true };

	if (!strcmp(wanted->path, "[vdso]"))
		PT_TRY(try_vdso(&look.hunt, wanted, err));
	else
		PT_TRY(try_paths(&look, err));
	PT_TRY(pt_hunt_try_stores(&look.hunt, false, err));
	*binary = pt_hunt_take(&look.hunt);
	if (!*binary && wanted->build_id.size)
		PT_TRY(pt_search_debug_file(search, wanted, NULL, binary, err));
	if (*binary && (*binary)->elf && !has_code(*binary) && !stand_in(*binary, wanted))
		pt_binary_free(pt_take(*binary));
	*cause = *binary ? PMUTRACE_UNNAMED_NOT : cause_of(&look);
	return 0;
}
