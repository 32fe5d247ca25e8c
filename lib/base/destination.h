/* SPDX-License-Identifier: MIT */
/* A name in a directory that a new file will take, and the names that the file has until then. */
#pragma once

#include <limits.h>

#include "base/error.h"

struct pt_destination {
	int dir; /* -1 until it is found */
	pid_t owner; /* the process that may remove the file */
	char path[PATH_MAX]; /* with the links followed */
	char name[NAME_MAX + 1];
	char interim[NAME_MAX + 1]; /* the new file's name for now; empty while it has none */
	char *partial_path; /* set if that name is NAME.partial */
};

/* These give 0 or an errno. */
/* Follow the path's links, to the directory and name of the file to replace. */
int pt_destination_find(struct pt_destination *to, const char *path);
/* Create the new file, with no name if the file system allows. */
int pt_destination_create(struct pt_destination *to, mode_t mode, int *fd);
/* Give a file that has no name a temporary one, as renaming needs. */
int pt_destination_link(struct pt_destination *to, int fd);
int pt_destination_rename(struct pt_destination *to);

/* Create the new file as NAME.partial, for its owner alone, and lock it while it is open. */
int pt_destination_create_partial(struct pt_destination *to, bool overwrite, int *fd,
				  struct pmutrace_error **err);
/* Remove the new file, if it has an interim name and this is not a forked child. */
void pt_destination_discard(struct pt_destination *to);
