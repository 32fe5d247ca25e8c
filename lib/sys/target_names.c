// SPDX-License-Identifier: MIT
/* Finding cgroups and users by name. */
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/ascii.h"
#include "base/file.h"
#include "sys/target.h"

int pt_cgroup_mount(char **path, struct pmutrace_error **err)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char line[8192], found[4096] = "";
	struct mntent entry;

	if (!mounts)
		return pt_fail_errno(err, errno, "cannot read /proc/self/mounts");
	/* The perf_event controller is in version 2 unless a version 1 mount has taken it. */
	while (getmntent_r(mounts, &entry, line, sizeof(line)))
		if (!strcmp(entry.mnt_type, "cgroup") ?
			    !!hasmntopt(&entry, "perf_event") :
			    !strcmp(entry.mnt_type, "cgroup2") && !*found)
			snprintf(found, sizeof(found), "%s", entry.mnt_dir);
	endmntent(mounts);
	if (!*found) {
		int rc = pt_fail(err, PMUTRACE_E_NOT_FOUND, "no cgroup file system is mounted");

		pt_error_hint(err, "mount -t cgroup2 none /sys/fs/cgroup");
		return rc;
	}
	*path = strdup(found);
	return *path ? 0 : pt_no_memory(err);
}

static bool in_cgroup_mount(const char *path)
{
	struct statfs system;

	return !statfs(path, &system) &&
	       (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC);
}

int pt_target_find_cgroup(struct pmutrace_target *target, const char *name,
			  struct pmutrace_error **err)
{
	PT_AUTOFREE char *mount = NULL;
	struct statfs system;
	struct stat status;

	if (!*name)
		return pt_fail(err, PMUTRACE_E_INVALID, "the cgroup's name is empty");
	if (*name == '/' && in_cgroup_mount(name)) {
		target->cgroup_path = strdup(name);
	} else {
		PT_TRY(pt_cgroup_mount(&mount, err));
		target->cgroup_path = pt_format("%s/%s", mount, name + strspn(name, "/"));
	}
	if (!target->cgroup_path)
		return pt_no_memory(err);
	target->cgroup_fd = PT_RETRY(open(target->cgroup_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	if (target->cgroup_fd < 0 || fstat(target->cgroup_fd, &status) ||
	    fstatfs(target->cgroup_fd, &system))
		return pt_fail_errno(err, errno, "cannot open cgroup '%s' at %s", name,
				     target->cgroup_path);
	if (system.f_type == CGROUP2_SUPER_MAGIC)
		target->cgroup_id = status.st_ino;
	else if (system.f_type != CGROUP_SUPER_MAGIC)
		return pt_fail(err, PMUTRACE_E_INVALID, "%s is not a cgroup", target->cgroup_path);
	return 0;
}
