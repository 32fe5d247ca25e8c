// SPDX-License-Identifier: MIT
#include "catalog/dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/ascii.h"
#include "base/text.h"
#include "catalog/mapfile.h"

void pt_tree_dir_free(struct pt_tree_dir *listing)
{
	pt_vec_free(&listing->files);
	pt_vec_free(&listing->dirs);
	pt_arena_free(&listing->arena);
}

static void close_dir(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

bool pt_is_json_name(const char *name)
{
	size_t length = strlen(name);

	return length > 5 && !pt_casecmp(name + length - 5, ".json");
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int list_entry(DIR *dir, const struct dirent *entry, struct pt_tree_dir *listing,
		      struct pmutrace_error **err)
{
	struct stat status = { .st_mode = DTTOIF(entry->d_type) };
	const char *name = entry->d_name;
	bool json = pt_is_json_name(name);

	listing->has_map |= !strcmp(name, PT_MAP_FILE);
	/* A link to a directory is not followed, as it could lead round in a circle. */
	if ((entry->d_type == DT_UNKNOWN || (json && entry->d_type == DT_LNK)) &&
	    fstatat(dirfd(dir), name, &status, json ? 0 : AT_SYMLINK_NOFOLLOW))
		return pt_fail_errno(err, errno, "cannot read %s", name);
	if (json ? !S_ISREG(status.st_mode) : !S_ISDIR(status.st_mode))
		return 0;
	if (!(name = pt_arena_strdup(&listing->arena, name)) ||
	    !(json ? pt_vec_push(&listing->files, name) : pt_vec_push(&listing->dirs, name)))
		return pt_no_memory(err);
	return 0;
}

int pt_tree_dir_read(const char *root, const char *within, struct pt_tree_dir *listing,
		     struct pmutrace_error **err)
{
	PT_AUTOFREE char *path = pt_format("%s/%s", root, within);

	if (!path)
		return pt_no_memory(err);

	PT_CLEANUP(close_dir) DIR *dir = opendir(path);
	const struct dirent *entry;

	while (dir && (errno = 0, entry = readdir(dir)))
		if (entry->d_name[0] != '.')
			PT_TRY(list_entry(dir, entry, listing, err));
	if (!dir || errno)
		return pt_fail_errno(err, errno, "cannot read %s", path);
	pt_vec_sort(&listing->files, compare_strings);
	pt_vec_sort(&listing->dirs, compare_strings);
	return 0;
}
