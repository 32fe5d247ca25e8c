/* SPDX-License-Identifier: MIT */
/* A tracefs instance that this process owns. */
#pragma once

#include "base/context.h"
#include "base/text.h"
#include "tracer/descriptors.h"

struct pt_instance {
	char *path; /* NULL until it is made */
	/* Its free_buffer file. While it is open, nobody can remove the instance. */
	int claim;
};

/* Remove the instances of owners that have died, and those that this process could not. */
int pt_instance_sweep(const struct pmutrace_context *ctx, const char *tracefs,
		      struct pmutrace_error **err);
/* Make a stopped one. Whatever this returns, the instance is later given to pt_instance_free(). */
int pt_instance_make(const char *tracefs, struct pt_instance *instance,
		     struct pmutrace_error **err);
/* Close every other file of the instance first. Only its owner, not a forked child, removes it. */
void pt_instance_free(const struct pmutrace_context *ctx, struct pt_instance *instance, bool owner);

/* Each of these takes the name of a file in the instance. */
/* A descriptor for pt_unshared_close(), or -errno. */
int pt_instance_open(const struct pt_instance *instance, const char *file, int flags);
/* Likewise, a CPU's pages, to be read without blocking. */
int pt_instance_open_cpu(const struct pt_instance *instance, int cpu, int *fd,
			 struct pmutrace_error **err);
/* Adds to a list such as set_event_pid. 0 or -errno. */
int pt_instance_try(const struct pt_instance *instance, const char *file, const char *text);
int pt_instance_write(const struct pt_instance *instance, const char *file, const char *text,
		      struct pmutrace_error **err);
/* Replaces the text. */
int pt_instance_read(const struct pt_instance *instance, const char *file, struct pt_text *text,
		     struct pmutrace_error **err);
/* The same for a file in any directory. */
int pt_tracer_read_file(const char *directory, const char *file, struct pt_text *text,
			struct pmutrace_error **err);

/* Whether our task ids are those that ftrace uses. */
bool pt_in_first_pid_namespace(void);
