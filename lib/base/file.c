// SPDX-License-Identifier: MIT
#include "base/file.h"

#include <sys/stat.h>

#include "base/ascii.h"

int pt_file_open(int dir, const char *path, int *fd, struct pmutrace_error **err)
{
	int opened = PT_RETRY(openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY));

	if (opened < 0)
		return pt_fail_errno(err, errno, "cannot open %s", path);
	*fd = opened;
	return 0;
}

ssize_t pt_pread(int fd, void *buffer, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got =
			PT_RETRY(pread(fd, (char *)buffer + done, size - done, offset + done));

		if (got < 0)
			return -1;
		if (!got)
			break;
		done += got;
	}
	return done;
}

static int too_large(const char *name, size_t limit, struct pmutrace_error **err)
{
	return pt_fail(err, PMUTRACE_E_LIMIT, "%s is larger than the limit of %zu bytes", name,
		       limit);
}

int pt_file_slurp(int fd, const char *name, size_t limit, struct pt_text *text,
		  struct pmutrace_error **err)
{
	size_t start = text->size, step = 4096;
	struct stat status;

	/* Files of sysfs claim one page, whatever they hold. */
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size > 65536) {
		if ((uint64_t)status.st_size > limit)
			return too_large(name, limit, err);
		step += status.st_size;
	}
	for (;; step = 4096) {
		if (!pt_text_reserve(text, step))
			return pt_no_memory(err);

		size_t room = text->capacity - text->size - 1;
		ssize_t got = PT_RETRY(read(fd, text->data + text->size, room));

		if (got < 0)
			return pt_fail_errno(err, errno, "cannot read %s", name);
		text->size += got;
		text->data[text->size] = '\0';
		if (text->size - start > limit)
			return too_large(name, limit, err);
		if (!got)
			return 0;
	}
}

int pt_file_read(int dir, const char *path, size_t limit, struct pt_text *text,
		 struct pmutrace_error **err)
{
	PT_AUTOCLOSE int fd = -1;

	PT_TRY(pt_file_open(dir, path, &fd, err));
	return pt_file_slurp(fd, path, limit, text, err);
}

ssize_t pt_file_value(int dir, const char *path, char *buffer, size_t size)
{
	PT_AUTOCLOSE int fd = PT_RETRY(openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY));
	ssize_t length = fd < 0 ? -1 : PT_RETRY(read(fd, buffer, size));

	if (length < 0)
		return -errno;
	if ((size_t)length == size)
		return -EOVERFLOW;
	while (length && pt_is_space(buffer[length - 1]))
		length--;
	buffer[length] = '\0';
	return length;
}
