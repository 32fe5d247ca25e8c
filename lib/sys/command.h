/* SPDX-License-Identifier: MIT */
/* A child process that is held just before its exec. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct pt_command {
	char *name;
	pid_t pid; /* 0 before the fork */
	pid_t parent;
	int channel; /* a socket to the child; -1 once it is released */
	int pidfd; /* or -1 */
	int status; /* -1 until it is reaped */
	uint64_t released_ns, reaped_ns; /* by CLOCK_MONOTONIC; 0 until then */
	uint64_t user_ns, system_ns; /* once it is reaped; with those of its reaped children */
	uint64_t switches; /* likewise, how often they left a CPU */
};

#define PT_NO_COMMAND ((struct pt_command){ .channel = -1, .pidfd = -1, .status = -1 })

/* Whatever these return, the command is later given to pt_command_free(). */
int pt_command_spawn(struct pt_command *command, const char *const *argv,
		     struct pmutrace_error **err);
int pt_command_release(struct pt_command *command, struct pmutrace_error **err);
/* Set the status if it has ended. Does not wait. */
int pt_command_poll(struct pt_command *command, struct pmutrace_error **err);
void pt_command_free(struct pt_command *command);
