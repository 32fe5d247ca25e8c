/* SPDX-License-Identifier: MIT */
/* libpfm4, in a file of its own because it brings a copy of the kernel's header. */
#pragma once

#include <stdbool.h>

bool start_peer(void);
bool encode_peer(const char *name);
