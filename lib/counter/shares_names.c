// SPDX-License-Identifier: MIT
/* From cgroup ids to directories, by a walk, since opening one by its id needs a privilege. */
#include <dirent.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "counter/shares.h"

struct walk {
	struct pt_map wanted; /* from an id to the first site that has it */
	struct pt_site *sites;
	char path[PATH_MAX];
};

/* These return 0 or an errno. A cgroup that is gone or closed to us is no failure. */
static int visit(struct walk *walk, size_t length, uint64_t id)
{
	uint32_t site = pt_map_get(&walk->wanted, id);

	if (site != PT_NONE) {
		pt_map_remove(&walk->wanted, id);
		walk->sites[site].path = strdup(walk->path);
		if (!walk->sites[site].path)
			return ENOMEM;
	}

	DIR *directory = opendir(walk->path);
	size_t room = sizeof(walk->path) - length;
	int errnum = 0;

	if (!directory)
		return errno == ENOENT || errno == ENODEV || errno == EACCES ? 0 : errno;
	for (const struct dirent *entry;
	     !errnum && walk->wanted.count && (entry = readdir(directory));) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;

		size_t added = snprintf(walk->path + length, room, "/%s", entry->d_name);

		if (added < room)
			errnum = visit(walk, length + added, entry->d_ino);
	}
	closedir(directory);
	return errnum;
}

static int visit_mount(struct walk *walk)
{
	PT_AUTO_ERROR struct pmutrace_error *why = NULL;
	PT_AUTOFREE char *mount = NULL;
	struct statfs system;
	struct stat root;
	int rc = pt_cgroup_mount(&mount, &why);

	if (rc < 0)
		return rc == PMUTRACE_E_NOT_FOUND ? 0 : pmutrace_error_errno(why) ?: ENOMEM;
	if (statfs(mount, &system) || stat(mount, &root) || system.f_type != CGROUP2_SUPER_MAGIC)
		return 0;
	return visit(walk, snprintf(walk->path, sizeof(walk->path), "%s", mount), root.st_ino);
}

int pt_name_cgroups(struct pt_cells *table, size_t from, struct pmutrace_error **err)
{
	PT_AUTO_MAP struct pt_map first = { 0 };
	struct walk walk = { .sites = table->sites.items };
	int errnum = 0;

	/* Most new processes are in a cgroup that already has its name. */
	for (uint32_t i = 0; !errnum && i < table->sites.count; i++) {
		uint64_t id = walk.sites[i].cgroup_id;

		if (pt_map_get(&first, id) == PT_NONE &&
		    (!pt_map_set(&first, id, i) ||
		     (id && !walk.sites[i].path && !pt_map_set(&walk.wanted, id, i))))
			errnum = ENOMEM;
	}
	if (!errnum && walk.wanted.count)
		errnum = visit_mount(&walk);
	pt_map_free(&walk.wanted);
	for (size_t i = from; !errnum && i < table->sites.count; i++) {
		struct pt_site *site = &walk.sites[i];

		if (!site->path)
			site->path =
				strdup(walk.sites[pt_map_get(&first, site->cgroup_id)].path ?: "");
		errnum = site->path ? 0 : ENOMEM;
	}
	return errnum ? pt_fail_errno(err, errnum, "cannot name the cgroups") : 0;
}
