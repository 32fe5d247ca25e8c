// SPDX-License-Identifier: MIT
#include "sys/tracefs.h"

#include <limits.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/file.h"

#define MOUNT_TABLE_LIMIT (64 << 20)

struct search {
	char found[PATH_MAX];
	char refused[PATH_MAX];
};

static bool try_place(struct search *search, const char *directory, const char *below)
{
	char events[PATH_MAX + 8];
	int length = snprintf(search->found, sizeof(search->found), "%s%s", directory, below);

	if (length < 0 || length >= (int)sizeof(search->found))
		return false;
	/* An unused mount point is there too, but is empty. */
	snprintf(events, sizeof(events), "%s/events", search->found);

	PT_AUTOCLOSE int fd = PT_RETRY(open(events, O_PATH | O_DIRECTORY | O_CLOEXEC));

	if (fd < 0 && errno == EACCES && !search->refused[0])
		memcpy(search->refused, search->found, length + 1);
	return fd >= 0;
}

/* The mount table writes a space in a path as \040. */
static void unescape(char *path)
{
	char *to = path;

	for (const char *at = path; *at; at++) {
		if (*at == '\\' && pt_is_digit(at[1]) && pt_is_digit(at[2]) && pt_is_digit(at[3])) {
			*to++ = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
			at += 3;
		} else {
			*to++ = *at;
		}
	}
	*to = '\0';
}

/* 1 if it is found, 0 if not. */
static int try_mount_table(struct search *search, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text table = { 0 };
	int rc = pt_file_read(AT_FDCWD, "/proc/self/mounts", MOUNT_TABLE_LIMIT, &table, NULL);

	if (rc < 0)
		return rc == PMUTRACE_E_NO_MEMORY ? pt_no_memory(err) : 0;
	for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, " ");

		char *place = strsep(&line, " ");

		if (!line || !pt_skip_prefix(line, "tracefs "))
			continue;
		unescape(place);
		if (try_place(search, place, ""))
			return 1;
	}
	return 0;
}

static int missing(const struct pmutrace_context *ctx, const struct search *search,
		   struct pmutrace_error **err)
{
	if (search->refused[0]) {
		pt_error_set_errno(err, EACCES, "cannot read tracefs at %s", search->refused);
		pt_error_hint(err,
			      "run as root, or have root mount tracefs for your group: "
			      "mount -t tracefs -o gid=GROUP,mode=750 nodev /sys/kernel/tracing");
		return PMUTRACE_E_PERMISSION;
	}
	pt_error_set(err, PMUTRACE_E_NOT_FOUND, ENOENT, -1,
		     "tracefs is not mounted at %s/kernel/tracing", ctx->sysfs_root);
	pt_error_hint(err, "as root: mount -t tracefs nodev /sys/kernel/tracing");
	return PMUTRACE_E_NOT_FOUND;
}

int pt_tracefs_find(const struct pmutrace_context *ctx, char **path, struct pmutrace_error **err)
{
	struct search search = { 0 };
	int found = try_place(&search, ctx->sysfs_root, "/kernel/tracing");

	if (!found && !strcmp(ctx->sysfs_root, "/sys"))
		found = try_mount_table(&search, err);
	PT_TRY(found);
	/* Last, because looking here makes the kernel mount it. */
	if (!found && !try_place(&search, ctx->sysfs_root, "/kernel/debug/tracing"))
		return missing(ctx, &search, err);

	char *copy = strdup(search.found);

	if (!copy)
		return pt_no_memory(err);
	*path = copy;
	return 0;
}
