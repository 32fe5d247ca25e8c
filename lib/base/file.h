/* SPDX-License-Identifier: MIT */
/* Reading and writing files, through interrupted and short system calls. */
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
/* As read(), but it waits for a descriptor that does not block. */
ssize_t pt_read(int fd, void *buffer, size_t size);
/*
 * Write it all, at the offset or, if that is negative, at the position. It raises no signal, and
 * waits for a descriptor that does not block. 0 or an errno.
 */
int pt_write(int fd, const void *bytes, size_t size, int64_t offset);
/* Copy from one descriptor's position to its end, to the other's position. 0 or an errno. */
int pt_pour(int from, int to);
/* A private file with no name, in a directory or, for -1, in $TMPDIR. -1 and errno on failure. */
int pt_file_scratch(int dir);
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
