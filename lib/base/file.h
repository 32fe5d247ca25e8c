/* SPDX-License-Identifier: MIT */
/* Reading files, through interrupted and short system calls. */
#pragma once

#include <fcntl.h>

#include "base/error.h"
#include "base/text.h"

/* Repeat a system call that a signal interrupted. */
#define PT_RETRY(call)                                   \
	({                                               \
		__typeof__(call) result_;                \
		do                                       \
			result_ = (call);                \
		while (result_ == -1 && errno == EINTR); \
		result_;                                 \
	})

/* Open for reading, close-on-exec. dir is a descriptor or AT_FDCWD. */
int pt_file_open(int dir, const char *path, int *fd, struct pmutrace_error **err);
/* As pread(), but short only at the end of the file. */
ssize_t pt_pread(int fd, void *buffer, size_t size, uint64_t offset);
/* Append all that is left to read, refusing more than limit bytes. name is for messages. */
int pt_file_slurp(int fd, const char *name, size_t limit, struct pt_text *text,
		  struct pmutrace_error **err);
/* Open, slurp and close. On success text->data is not NULL. */
int pt_file_read(int dir, const char *path, size_t limit, struct pt_text *text,
		 struct pmutrace_error **err);
/*
 * Read a one-value file of sysfs or procfs into a string, without trailing white space and
 * without allocating. Returns its length, or -errno: -EOVERFLOW if it does not fit.
 */
ssize_t pt_file_value(int dir, const char *path, char *buffer, size_t size);
