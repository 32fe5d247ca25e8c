// SPDX-License-Identifier: MIT
#include "base/file.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/ascii.h"
#include "base/clock.h"

#define POUR_SIZE (256 << 10)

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

static bool wait_for(int fd, short event)
{
	return PT_RETRY(poll(&(struct pollfd){ fd, event }, 1, -1)) > 0;
}

ssize_t pt_read(int fd, void *buffer, size_t size)
{
	ssize_t got;

	do
		got = PT_RETRY(read(fd, buffer, size));
	while (got < 0 && errno == EAGAIN && wait_for(fd, POLLIN));
	return got;
}

/*
 * A closed pipe and a file size limit each raise a signal that would end the host. Hold them back
 * for the length of the write, and take the one that it raised.
 */
static ssize_t write_quietly(int fd, const void *bytes, size_t size, int64_t offset)
{
	sigset_t held, before;

	sigemptyset(&held);
	sigaddset(&held, SIGPIPE);
	sigaddset(&held, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &held, &before);

	ssize_t done =
		PT_RETRY(offset < 0 ? write(fd, bytes, size) : pwrite(fd, bytes, size, offset));
	int errnum = errno;

	/* A pipe that closes midway gives a short count, and the signal as well. */
	if (done != (ssize_t)size) {
		if (sigismember(&before, SIGPIPE))
			sigdelset(&held, SIGPIPE);
		if (sigismember(&before, SIGXFSZ))
			sigdelset(&held, SIGXFSZ);
		PT_RETRY(sigtimedwait(&held, NULL, &(struct timespec){ 0 }));
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = errnum;
	return done;
}

int pt_write(int fd, const void *bytes, size_t size, int64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t more = write_quietly(fd, (const char *)bytes + done, size - done,
					     offset < 0 ? offset : offset + (int64_t)done);

		if (more > 0)
			done += more;
		else if (!more)
			return ENOSPC;
		else if (errno != EAGAIN || !wait_for(fd, POLLOUT))
			return errno;
	}
	return 0;
}

int pt_pour(int from, int to)
{
	PT_AUTOFREE char *bytes = malloc(POUR_SIZE);
	int errnum = bytes ? 0 : ENOMEM;

	for (ssize_t got; !errnum && (got = pt_read(from, bytes, POUR_SIZE));)
		errnum = got < 0 ? errno : pt_write(to, bytes, got, -1);
	return errnum;
}

int pt_file_scratch(int dir)
{
	const char *place = dir >= 0 ? "." : secure_getenv("TMPDIR");
	PT_AUTOCLOSE int in =
		PT_RETRY(openat(dir >= 0 ? dir : AT_FDCWD, place && *place ? place : "/tmp",
				O_PATH | O_DIRECTORY | O_CLOEXEC));
	char name[64];

	if (in < 0)
		return -1;

	int fd = PT_RETRY(openat(in, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));

	if (fd >= 0)
		return fd;
	snprintf(name, sizeof(name), ".pmutrace-%d-%llx", gettid(),
		 (unsigned long long)pt_monotonic_ns());
	fd = PT_RETRY(openat(in, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
	if (fd >= 0)
		unlinkat(in, name, 0);
	return fd;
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
