// SPDX-License-Identifier: MIT
#include "sys/directory.h"

#include <dirent.h>
#include <string.h>

#include "base/file.h"

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

int pt_directory_read(const char *path, struct pt_arena *arena, struct pt_directory *directory,
		      struct pmutrace_error **err)
{
	PT_AUTOCLOSE int fd = PT_RETRY(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	/* readdir() would allocate 32 KiB and make another system call, for each of many lists. */
	_Alignas(struct dirent64) char buffer[4096];
	ssize_t size;

	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		return 0;
	if (fd < 0)
		return pt_fail_errno(err, errno, "cannot list %s", path);
	while ((size = PT_RETRY(getdents64(fd, buffer, sizeof(buffer)))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const char *name = buffer + at + offsetof(struct dirent64, d_name);
			unsigned short length;

			memcpy(&length, buffer + at + offsetof(struct dirent64, d_reclen),
			       sizeof(length));
			at += length;
			if (name[0] == '.')
				continue;
			name = pt_arena_strdup(arena, name);
			if (!name || !pt_vec_push(&directory->names, name))
				return pt_no_memory(err);
		}
	}
	if (size < 0)
		return pt_fail_errno(err, errno, "cannot list %s", path);
	pt_vec_sort(&directory->names, compare_names);
	return 0;
}
