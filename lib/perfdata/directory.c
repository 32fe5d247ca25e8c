// SPDX-License-Identifier: MIT
#include "perfdata/directory.h"

#include <dirent.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/ascii.h"
#include "base/file.h"

#define MOST_FILES 8192

static int refuse(const char *path, struct pmutrace_error **err)
{
	pt_fail(err, PMUTRACE_E_NOT_FOUND,
		"%s is only the header of a recording, whose samples are in files data.0, data.1 and "
		"so on beside it",
		path);
	pt_error_hint(err, "name the directory that 'perf record --threads' made");
	return PMUTRACE_E_NOT_FOUND;
}

static void close_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

/* The files are numbered from 0. Returns how many there should be, by the highest number. */
static size_t count_files(DIR *directory)
{
	size_t count = 0;

	for (const struct dirent *entry; (entry = readdir(directory));) {
		const char *digits = pt_skip_prefix(entry->d_name, "data.");
		uint64_t number;
		const char *end = digits ? pt_scan_u64(digits, 10, &number) : NULL;

		if (end && !*end && number < MOST_FILES)
			count = PT_MAX(count, number + 1);
	}
	return count;
}

static int add_file(struct pt_scan *scan, int directory, size_t number, struct pmutrace_error **err)
{
	struct stat status;
	char name[32];

	snprintf(name, sizeof(name), "data.%zu", number);

	PT_AUTOCLOSE int fd =
		PT_RETRY(openat(directory, name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));

	if (fd < 0 && errno == ENOENT) {
		PT_AUTO_ERROR struct pmutrace_error *fault = NULL;

		pt_fail_at(&fault, PMUTRACE_E_CORRUPT, 0,
			   "the recording lacks its file %s, from offset 0", name);
		return pt_reader_damaged(scan->input.reader, &fault, err);
	}
	if (fd < 0 || fstat(fd, &status))
		return pt_fail_errno(err, errno, "cannot open the recording's file %s", name);
	if (!status.st_size)
		return 0;

	struct pt_perf_file file = { .name = pt_arena_strdup(&scan->header.arena, name),
				     .fd = fd,
				     .end = status.st_size };

	if (!file.name)
		return pt_no_memory(err);
	PT_TRY(pt_scan_add_file(scan, &file, err));
	fd = -1;
	return 0;
}

int pt_perf_add_directory(struct pt_scan *scan, const char *path, struct pmutrace_error **err)
{
	PT_AUTOFREE char *copy = strdup(path);
	struct stat opened, named;

	if (!copy)
		return pt_no_memory(err);
	/* The path of a descriptor or of memory is only a name. */
	if (fstat(scan->input.fd, &opened) || stat(path, &named) || opened.st_dev != named.st_dev ||
	    opened.st_ino != named.st_ino)
		return refuse(path, err);

	PT_CLEANUP(close_directory) DIR *directory = opendir(dirname(copy));

	if (!directory)
		return pt_fail_errno(err, errno, "cannot list the directory of %s", path);

	size_t count = count_files(directory);

	for (size_t i = 0; i < count; i++)
		PT_TRY(add_file(scan, dirfd(directory), i, err));
	return count ? 0 : refuse(path, err);
}
