// SPDX-License-Identifier: MIT
#include "base/output.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/ascii.h"
#include "base/file.h"

#define BUFFER_SIZE (64 * 1024)
#define MAX_LINKS 40

struct pt_output {
	int fd;
	int dir; /* -1 if the path is written directly */
	int errnum; /* of the first write that failed */
	pid_t owner;
	char *path;
	char name[NAME_MAX + 1];
	char temporary[64]; /* empty while the file has no name of ours */
	int64_t start; /* where in the file the output began, or -1 if it can only grow */
	uint64_t flushed;
	size_t buffered;
	char buffer[BUFFER_SIZE];
};

/* Find the directory and name to replace: those of the file that the links lead to. */
static int locate(struct pt_output *output)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s", output->path) >= (int)sizeof(path))
		return ENAMETOOLONG;
	for (int links = 0; links < MAX_LINKS; links++) {
		char *slash = strrchr(path, '/');
		const char *name = slash ? slash + 1 : path;
		size_t length = strlen(name);

		if (!length || length > NAME_MAX)
			return length ? ENAMETOOLONG : ENOENT;
		memcpy(output->name, name, length + 1);
		if (slash)
			slash[1] = '\0';

		PT_AUTOCLOSE int from = pt_take_fd(&output->dir);

		output->dir = PT_RETRY(openat(from < 0 ? AT_FDCWD : from, slash ? path : ".",
					      O_PATH | O_DIRECTORY | O_CLOEXEC));
		if (output->dir < 0)
			return errno;

		ssize_t size = readlinkat(output->dir, output->name, path, sizeof(path) - 1);

		if (size < 0)
			return errno == EINVAL || errno == ENOENT ? 0 : errno;
		path[size] = '\0';
	}
	return ELOOP;
}

/* Give the file a temporary name: by creating it, or by linking the nameless one that is open. */
static int name_file(struct pt_output *output)
{
	char name[sizeof(output->temporary)], self[32];
	int rc;

	snprintf(self, sizeof(self), "/proc/self/fd/%d", output->fd);
	do {
		snprintf(name, sizeof(name), ".pmutrace-%d-%lx", output->owner,
			 (long)(pt_monotonic_ns() % PT_NS_PER_S));
		if (output->fd >= 0)
			rc = linkat(AT_FDCWD, self, output->dir, name, AT_SYMLINK_FOLLOW);
		else
			rc = output->fd = openat(output->dir, name,
						 O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	} while (rc < 0 && (errno == EEXIST || errno == EINTR));
	if (rc < 0)
		return errno;
	memcpy(output->temporary, name, sizeof(name));
	return 0;
}

/* The descriptor that the path names, or -1. */
static int descriptor_of(const char *path)
{
	const char *digits =
		pt_skip_prefix(path, "/dev/fd/") ?: pt_skip_prefix(path, "/proc/self/fd/");
	uint64_t number;

	if (digits)
		return pt_parse_u64(digits, 10, &number) && number <= INT_MAX ? (int)number : -1;
	return !strcmp(path, "/dev/stdout") ? STDOUT_FILENO :
	       !strcmp(path, "/dev/stderr") ? STDERR_FILENO :
					      -1;
}

/* Opening its path again would lose what the file holds, and what others write to it later. */
static int share(struct pt_output *output, int fd)
{
	output->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (output->fd < 0)
		return errno;
	output->start = fcntl(fd, F_GETFL) & O_APPEND ? -1 : lseek(fd, 0, SEEK_CUR);
	return 0;
}

/* As far as we may: only root can give a file away, and others only to a group of their own. */
static bool keep_owner(int fd, const struct stat *old)
{
	return !fchown(fd, old->st_uid, old->st_gid) || !fchown(fd, -1, old->st_gid);
}

static int create(struct pt_output *output)
{
	struct stat old;
	bool exists = !stat(output->path, &old);
	int errnum;

	if (!exists && errno != ENOENT)
		return errno;
	if (exists && (S_ISREG(old.st_mode) || S_ISSOCK(old.st_mode)) &&
	    descriptor_of(output->path) >= 0)
		return share(output, descriptor_of(output->path));
	if (exists && !S_ISREG(old.st_mode)) {
		output->fd =
			PT_RETRY(open(output->path, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC));
		return output->fd < 0 ? errno : 0;
	}
	/* Renaming would get round the protection of a read-only file. */
	if (exists && faccessat(AT_FDCWD, output->path, W_OK, AT_EACCESS) && errno == EACCES)
		return errno;
	if ((errnum = locate(output)))
		return errnum;
	/* A nameless file leaves nothing behind after a kill, but linking it needs /proc. */
	if (!access("/proc/self/fd", F_OK))
		output->fd =
			PT_RETRY(openat(output->dir, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
	if (output->fd < 0 && (errnum = name_file(output)))
		return errnum;
	if (exists)
		keep_owner(output->fd, &old);
	/* A private file must not be replaced by a public one. Some file systems have no modes. */
	if (exists && fchmod(output->fd, old.st_mode & 0777) && errno != EPERM && errno != ENOTSUP)
		return errno;
	return 0;
}

static struct pt_output *new_output(const char *path)
{
	PT_AUTOFREE struct pt_output *made = calloc(1, sizeof(*made));

	if (!made || !(made->path = strdup(path)))
		return NULL;
	made->fd = made->dir = -1;
	made->owner = getpid();
	return pt_take(made);
}

int pt_output_open(const char *path, struct pt_output **output, struct pmutrace_error **err)
{
	PT_AUTO_OUTPUT struct pt_output *made = new_output(path);

	if (!made)
		return pt_no_memory(err);

	int errnum = create(made);

	if (errnum)
		return pt_fail_errno(err, errnum, "cannot create %s", path);
	*output = pt_take(made);
	return 0;
}

static int create_scratch(struct pt_output *output, int dir)
{
	const char *place = dir >= 0 ? "." : secure_getenv("TMPDIR");
	int errnum;

	output->dir = PT_RETRY(openat(dir >= 0 ? dir : AT_FDCWD, place && *place ? place : "/tmp",
				      O_PATH | O_DIRECTORY | O_CLOEXEC));
	if (output->dir < 0)
		return errno;
	output->fd = PT_RETRY(openat(output->dir, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
	if (output->fd < 0) {
		if ((errnum = name_file(output)))
			return errnum;
		if (unlinkat(output->dir, output->temporary, 0))
			return errno;
		output->temporary[0] = '\0';
	}
	close(pt_take_fd(&output->dir));
	return 0;
}

int pt_output_open_scratch(const struct pt_output *beside, struct pt_output **scratch,
			   struct pmutrace_error **err)
{
	PT_AUTO_OUTPUT struct pt_output *made = new_output(beside->path);

	if (!made)
		return pt_no_memory(err);

	int errnum = create_scratch(made, beside->dir);

	if (errnum)
		return pt_fail_errno(err, errnum, "cannot create a scratch file for %s",
				     made->path);
	*scratch = pt_take(made);
	return 0;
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

/* A negative offset appends. */
static int put(struct pt_output *output, const char *bytes, size_t size, int64_t offset,
	       struct pmutrace_error **err)
{
	if (offset >= 0 && output->start < 0 && !output->errnum)
		output->errnum = ESPIPE;
	for (size_t done = 0; done < size && !output->errnum;) {
		ssize_t more =
			write_quietly(output->fd, bytes + done, size - done,
				      offset < 0 ? offset : output->start + offset + (int64_t)done);

		if (more > 0)
			done += more;
		else
			output->errnum = more ? errno : ENOSPC;
	}
	if (output->errnum)
		return pt_fail_errno(err, output->errnum, "cannot write %s", output->path);
	if (offset < 0)
		output->flushed += size;
	return 0;
}

static int flush(struct pt_output *output, struct pmutrace_error **err)
{
	PT_TRY(put(output, output->buffer, output->buffered, -1, err));
	output->buffered = 0;
	return 0;
}

int pt_output_write(struct pt_output *output, const void *bytes, size_t size,
		    struct pmutrace_error **err)
{
	if (output->errnum || size > BUFFER_SIZE - output->buffered)
		PT_TRY(flush(output, err));
	if (size >= BUFFER_SIZE)
		return put(output, bytes, size, -1, err);
	if (size)
		memcpy(output->buffer + output->buffered, bytes, size);
	output->buffered += size;
	return 0;
}

int pt_output_patch(struct pt_output *output, uint64_t offset, const void *bytes, size_t size,
		    struct pmutrace_error **err)
{
	PT_TRY(flush(output, err));
	return put(output, bytes, size, offset, err);
}

int pt_output_take(struct pt_output *scratch, uint64_t offset, void *bytes, size_t size,
		   struct pmutrace_error **err)
{
	PT_TRY(flush(scratch, err));

	ssize_t got = pt_pread(scratch->fd, bytes, size, offset);

	if (got != (ssize_t)size)
		return pt_fail_errno(err, got < 0 ? errno : EIO,
				     "cannot read the scratch file for %s", scratch->path);
	/* A file system that cannot do this only keeps the space until the end. */
	if (size >= BUFFER_SIZE / 2)
		fallocate(scratch->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
	return 0;
}

bool pt_output_seekable(const struct pt_output *output)
{
	return output->dir >= 0 || (output->start >= 0 && lseek(output->fd, 0, SEEK_CUR) >= 0);
}

bool pt_output_overwrites(const struct pt_output *output, int fd)
{
	struct stat ours, theirs;

	return output->dir < 0 && !fstat(output->fd, &ours) && !fstat(fd, &theirs) &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

uint64_t pt_output_size(const struct pt_output *output)
{
	return output->flushed + output->buffered;
}

static int publish(struct pt_output *output)
{
	int errnum = output->dir >= 0 && !output->temporary[0] ? name_file(output) : 0;

	if (errnum)
		return errnum;
	/* A network file system may report a failed write only now. */
	if (close(pt_take_fd(&output->fd)) && errno != EINTR)
		return errno;
	if (output->dir >= 0 && renameat(output->dir, output->temporary, output->dir, output->name))
		return errno;
	output->temporary[0] = '\0';
	return 0;
}

int pt_output_finish(struct pt_output *output, struct pmutrace_error **err)
{
	PT_TRY(flush(output, err));

	int errnum = publish(output);

	output->errnum = errnum ? errnum : EBADF;
	return errnum ? pt_fail_errno(err, errnum, "cannot write %s", output->path) : 0;
}

void pt_output_free(struct pt_output *output)
{
	if (!output)
		return;
	if (output->temporary[0] && output->owner == getpid())
		unlinkat(output->dir, output->temporary, 0);
	pt_close_at(&output->fd);
	pt_close_at(&output->dir);
	free(output->path);
	free(output);
}
