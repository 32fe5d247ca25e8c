// SPDX-License-Identifier: MIT
#include "counter/cgroups.h"

#include <dirent.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "bpf/layout.h"
#include "sys/target.h"

/* A cgroup can be removed while its last task is still on a CPU, to be counted a little later. */
#define LINGER_NS PT_NS_PER_S

/* The cgroup with that id, which is added if it is new. NULL if memory ran out. */
static struct pt_cgroup *note(struct pt_cgroups *cgroups, uint64_t id, uint64_t parent)
{
	struct pt_cgroup *known = pt_cgroups_find(cgroups, id);

	if (known)
		return known;
	if (!pt_vec_reserve(&cgroups->all, 1) ||
	    !pt_map_set(&cgroups->index, id, cgroups->all.count))
		return NULL;
	cgroups->all.items[cgroups->all.count] = (struct pt_cgroup){ id, parent };
	return &cgroups->all.items[cgroups->all.count++];
}

static void mark_gone(struct pt_cgroups *cgroups, struct pt_cgroup *cgroup)
{
	if (cgroup->gone_ns)
		return;
	cgroup->gone_ns = pt_monotonic_ns();
	cgroups->next_sweep_ns = cgroups->next_sweep_ns ?: cgroup->gone_ns + LINGER_NS;
	cgroups->removals++;
}

/* Returns 0 or an errno. A cgroup that is gone or closed to us is no failure. */
static int visit(struct pt_cgroups *cgroups, char path[PATH_MAX], size_t length, uint64_t id,
		 uint64_t parent)
{
	struct pt_cgroup *cgroup = note(cgroups, id, parent);

	if (!cgroup || !(cgroup->path = cgroup->path ?: strdup(path)))
		return ENOMEM;
	cgroup->seen = cgroups->walks;

	DIR *directory = opendir(path);
	size_t room = PATH_MAX - length;
	int errnum = 0;

	if (!directory)
		return errno == ENOENT || errno == ENODEV || errno == EACCES ? 0 : errno;
	for (const struct dirent *entry; !errnum && (entry = readdir(directory));) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;

		size_t added = snprintf(path + length, room, "/%s", entry->d_name);

		if (added < room)
			errnum = visit(cgroups, path, length + added, entry->d_ino, id);
	}
	closedir(directory);
	return errnum;
}

/* A directory's inode number is its cgroup's id. Opening one by its id would need a privilege. */
static int walk(struct pt_cgroups *cgroups, struct pmutrace_error **err)
{
	PT_AUTO_ERROR struct pmutrace_error *why = NULL;
	PT_AUTOFREE char *mount = NULL;
	char path[PATH_MAX];
	struct statfs system;
	struct stat root;
	int rc = pt_cgroup_mount(&mount, &why);

	if (rc < 0)
		return rc == PMUTRACE_E_NOT_FOUND ? 0 : pt_error_move(err, &why);
	if (statfs(mount, &system) || stat(mount, &root) || system.f_type != CGROUP2_SUPER_MAGIC)
		return 0;
	cgroups->walks++;

	int errnum =
		visit(cgroups, path, snprintf(path, sizeof(path), "%s", mount), root.st_ino, 0);

	if (errnum)
		return pt_fail_errno(err, errnum, "cannot name the cgroups");
	pt_vec_for_each (cgroup, &cgroups->all)
		if (cgroup->path && cgroup->seen != cgroups->walks)
			mark_gone(cgroups, cgroup);
	return 0;
}

static int keep_log(struct pt_cgroups *cgroups, struct pmutrace_context *ctx, struct pt_bpf *bpf,
		    struct pmutrace_error **err)
{
	struct pt_bpf_params params = { 0 };
	const struct pt_layout *layout;
	struct pt_bpf_cgroup_log *log;
	int fd;

	PT_TRY(pt_layout_get(ctx, &params, &layout, err));
	for (int i = PT_P_CGROUP_NODE; i <= PT_P_NODE_NAME; i++)
		if (layout->params[i] < 0)
			return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
				       "this kernel lays its cgroups out in an unknown way");
	PT_TRY(fd = pt_bpf_array(bpf, sizeof(*log), 1, &log, err));
	pt_bpf_param_data(&params, PT_P_CGROUP_LOG, fd);
	PT_TRY(fd = pt_bpf_array(bpf, sizeof(*cgroups->changes), PT_BPF_CGROUP_CHANGES,
				 &cgroups->changes, err));
	pt_bpf_param_map(&params, PT_P_CGROUP_CHANGES, fd);
	PT_TRY(pt_bpf_load_hook(bpf, "cgroup_rmdir", &pt_bpf_cgroup_removed, &params, err));
	PT_TRY(pt_bpf_load_hook(bpf, "cgroup_mkdir", &pt_bpf_cgroup_made, &params, err));
	cgroups->log = log;
	return 0;
}

int pt_cgroups_open(struct pt_cgroups *cgroups, struct pmutrace_context *ctx, struct pt_bpf *bpf,
		    struct pmutrace_error **err)
{
	PT_AUTO_ERROR struct pmutrace_error *why = NULL;
	int rc = keep_log(cgroups, ctx, bpf, &why);

	if (rc && rc != PMUTRACE_E_UNSUPPORTED)
		return pt_error_move(err, &why);
	return walk(cgroups, err);
}

static bool apply(struct pt_cgroups *cgroups, const struct pt_bpf_cgroup_change *change)
{
	struct pt_cgroup *cgroup = note(cgroups, change->id, change->parent);
	const struct pt_cgroup *parent = pt_cgroups_find(cgroups, change->parent);

	if (!cgroup)
		return false;
	if (!cgroup->path && parent && parent->path &&
	    !(cgroup->path = pt_format("%s/%s", parent->path, change->name)))
		return false;
	if (change->removed)
		mark_gone(cgroups, cgroup);
	return true;
}

int pt_cgroups_update(struct pt_cgroups *cgroups, struct pmutrace_error **err)
{
	struct pt_bpf_cgroup_log *log = cgroups->log;

	if (!log)
		return walk(cgroups, err);

	uint64_t dropped = __atomic_load_n(&log->dropped, __ATOMIC_ACQUIRE);
	uint64_t written = __atomic_load_n(&log->written, __ATOMIC_ACQUIRE);

	for (uint64_t at = log->read; at < written; at++) {
		if (!apply(cgroups, &cgroups->changes[at % PT_BPF_CGROUP_CHANGES]))
			return pt_no_memory(err);
		__atomic_store_n(&log->read, at + 1, __ATOMIC_RELEASE);
	}
	if (dropped != cgroups->dropped)
		PT_TRY(walk(cgroups, err));
	cgroups->dropped = dropped;
	return 0;
}

void pt_cgroups_sweep(struct pt_cgroups *cgroups)
{
	uint64_t now_ns = cgroups->next_sweep_ns ? pt_monotonic_ns() : 0;
	size_t kept = 0;

	if (!now_ns || now_ns < cgroups->next_sweep_ns)
		return;
	cgroups->next_sweep_ns = 0;
	pt_vec_for_each (cgroup, &cgroups->all) {
		if (cgroup->gone_ns && cgroup->gone_ns + LINGER_NS <= now_ns) {
			pt_map_remove(&cgroups->index, cgroup->id);
			free(cgroup->path);
			continue;
		}
		if (cgroup->gone_ns)
			cgroups->next_sweep_ns = now_ns + LINGER_NS;
		pt_map_probe(&cgroups->index, cgroup->id)->value = kept;
		cgroups->all.items[kept++] = *cgroup;
	}
	cgroups->all.count = kept;
}

void pt_cgroups_close(struct pt_cgroups *cgroups)
{
	pt_vec_for_each (cgroup, &cgroups->all)
		free(cgroup->path);
	pt_vec_free(&cgroups->all);
	pt_map_free(&cgroups->index);
}
