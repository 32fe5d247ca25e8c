/* SPDX-License-Identifier: MIT */
/* Finding tracefs. The library never mounts it. */
#pragma once

#include "base/context.h"

/*
 * Where tracefs is mounted, as a new string. It looks under the context's sysfs root and, if that
 * is the real one, in the mount table. The error's hint says how to mount it or get access.
 */
int pt_tracefs_find(const struct pmutrace_context *ctx, char **path, struct pmutrace_error **err);
