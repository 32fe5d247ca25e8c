// SPDX-License-Identifier: MIT
#include "base/access.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#define ACL "system.posix_acl_access"

static bool means_no_acl(int errnum)
{
	return errnum == ENODATA || errnum == ENOTSUP;
}

static uint64_t birth_of(int fd, const char *name)
{
	struct statx file;

	if (statx(fd, name, AT_EMPTY_PATH, STATX_BTIME, &file) || !(file.stx_mask & STATX_BTIME))
		return 0;
	return (uint64_t)file.stx_btime.tv_sec * PT_NS_PER_S + file.stx_btime.tv_nsec;
}

struct pt_provenance pt_provenance_of(int fd, const char *name)
{
	const mode_t everyone = S_IRGRP | S_IROTH;
	struct stat file;

	if (fstatat(fd, name ?: "", &file, AT_EMPTY_PATH) || !S_ISREG(file.st_mode))
		return (struct pt_provenance){ 0 };
	return (struct pt_provenance){
		.is_file = true,
		/* No name leads others to a memfd or a deleted file, and an ACL may bar some. */
		.is_public = !name && (file.st_mode & everyone) == everyone && file.st_nlink &&
			     fgetxattr(fd, ACL, NULL, 0) < 0 && means_no_acl(errno),
		.device = file.st_dev,
		.inode = file.st_ino,
		.birth_ns = birth_of(fd, name ?: ""),
	};
}

int pt_access_inherit(int fd, const char *path, const struct stat *old)
{
	PT_AUTOFREE char *acl = malloc(XATTR_SIZE_MAX);
	mode_t mode = old->st_mode & 0777;

	if (!acl)
		return ENOMEM;

	/* Only root can give a file away, and others only to a group of their own. */
	bool same_group = !fchown(fd, old->st_uid, old->st_gid) || !fchown(fd, -1, old->st_gid);
	ssize_t size = getxattr(path, ACL, acl, XATTR_SIZE_MAX);
	bool same_acl;

	/* Without one to copy, the new file may still have the directory's default ACL. */
	if (size >= 0)
		same_acl = same_group && !fsetxattr(fd, ACL, acl, size, 0);
	else
		same_acl = means_no_acl(errno) && (!fremovexattr(fd, ACL) || means_no_acl(errno));
	if (!same_acl) {
		mode &= S_IRWXU;
	} else if (!same_group) {
		/* Members of the old group become others, and others may be in the new group. */
		mode_t both = mode & mode >> 3 & S_IRWXO;

		mode = (mode & S_IRWXU) | both << 3 | both;
	}
	/* Some file systems have no modes. */
	return fchmod(fd, mode) && errno != EPERM && errno != ENOTSUP ? errno : 0;
}
