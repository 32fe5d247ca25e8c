// SPDX-License-Identifier: MIT
#include "base/destination.h"

#include <stdio.h>
#include <sys/file.h>

#include "base/clock.h"
#include "base/file.h"

#define MAX_LINKS 40
#define PARTIAL ".partial"

static char *last_part(char *path)
{
	char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static int follow_links(char path[PATH_MAX])
{
	char target[PATH_MAX];

	for (int links = 0; links < MAX_LINKS; links++) {
		ssize_t size = readlink(path, target, sizeof(target));

		if (size < 0)
			return errno == EINVAL || errno == ENOENT ? 0 : errno;

		char *at = *target == '/' ? path : last_part(path);

		if (at - path + size >= PATH_MAX)
			return ENAMETOOLONG;
		*(char *)mempcpy(at, target, size) = '\0';
	}
	return ELOOP;
}

int pt_destination_find(struct pt_destination *to, const char *path)
{
	char directory[PATH_MAX];

	if (snprintf(to->path, sizeof(to->path), "%s", path) >= (int)sizeof(to->path))
		return ENAMETOOLONG;

	int errnum = follow_links(to->path);
	const char *name = last_part(to->path);
	size_t length = strlen(name);

	if (errnum)
		return errnum;
	if (!length || length > NAME_MAX)
		return length ? ENAMETOOLONG : ENOENT;
	memcpy(to->name, name, length + 1);
	*(char *)mempcpy(directory, to->path, name - to->path) = '\0';
	to->owner = getpid();
	to->dir = PT_RETRY(open(*directory ? directory : ".", O_PATH | O_DIRECTORY | O_CLOEXEC));
	return to->dir < 0 ? errno : 0;
}

/* Take a temporary name: by linking the nameless file that is open, or else by creating one. */
static int take_name(struct pt_destination *to, mode_t mode, int *fd)
{
	char name[64], self[32];
	int rc;

	snprintf(self, sizeof(self), "/proc/self/fd/%d", *fd);
	do {
		snprintf(name, sizeof(name), ".pmutrace-%d-%lx", to->owner,
			 (long)(pt_monotonic_ns() % PT_NS_PER_S));
		if (*fd >= 0)
			rc = linkat(AT_FDCWD, self, to->dir, name, AT_SYMLINK_FOLLOW);
		else
			rc = *fd =
				openat(to->dir, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	} while (rc < 0 && (errno == EEXIST || errno == EINTR));
	if (rc < 0)
		return errno;
	memcpy(to->interim, name, sizeof(name));
	return 0;
}

int pt_destination_create(struct pt_destination *to, mode_t mode, int *fd)
{
	*fd = -1;
	/* A nameless file leaves nothing behind after a kill, but linking it needs /proc. */
	if (!access("/proc/self/fd", F_OK))
		*fd = PT_RETRY(openat(to->dir, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
	return *fd < 0 ? take_name(to, mode, fd) : 0;
}

int pt_destination_link(struct pt_destination *to, int fd)
{
	return *to->interim ? 0 : take_name(to, 0, &fd);
}

static void forget_interim(struct pt_destination *to)
{
	*to->interim = '\0';
	free(pt_take(to->partial_path));
}

int pt_destination_rename(struct pt_destination *to)
{
	if (renameat(to->dir, to->interim, to->dir, to->name))
		return errno;
	forget_interim(to);
	return 0;
}

static bool is_being_written(int dir, const char *name)
{
	PT_AUTOCLOSE int fd = PT_RETRY(
		openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
}

static int refuse_partial(const char *path, struct pmutrace_error **err)
{
	pt_error_set(err, PMUTRACE_E_BUSY, EEXIST, -1, "%s holds a recording that was not finished",
		     path);
	pt_error_hint(err, "read or convert it as it is, then remove it; or choose another name");
	return PMUTRACE_E_BUSY;
}

int pt_destination_create_partial(struct pt_destination *to, bool overwrite, int *fd,
				  struct pmutrace_error **err)
{
	int kept = (int)PT_MIN(strlen(to->name), NAME_MAX - strlen(PARTIAL));
	PT_AUTOFREE char *path =
		pt_format("%.*s" PARTIAL, (int)(last_part(to->path) - to->path) + kept, to->path);

	if (!path)
		return pt_no_memory(err);

	const char *name = last_part(path);

	if (is_being_written(to->dir, name))
		return pt_fail(err, PMUTRACE_E_BUSY, "another recorder is writing %s", path);
	if (overwrite && unlinkat(to->dir, name, 0) && errno != ENOENT)
		return pt_fail_errno(err, errno, "cannot replace %s", path);
	*fd = PT_RETRY(openat(to->dir, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
	if (*fd < 0)
		return errno == EEXIST ? refuse_partial(path, err) :
					 pt_fail_errno(err, errno, "cannot create %s", path);
	/* Without locks, a second recorder only gets the less exact refusal. */
	flock(*fd, LOCK_EX | LOCK_NB);
	memcpy(to->interim, name, strlen(name) + 1);
	to->partial_path = pt_take(path);
	return 0;
}

void pt_destination_discard(struct pt_destination *to)
{
	if (*to->interim && to->owner == getpid())
		unlinkat(to->dir, to->interim, 0);
	forget_interim(to);
}
