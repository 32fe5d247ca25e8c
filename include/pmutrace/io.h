/* SPDX-License-Identifier: MIT */
/* Inputs and outputs: a path, a descriptor or memory. */
#ifndef PMUTRACE_IO_H
#define PMUTRACE_IO_H

#include <stddef.h>
#include <stdint.h>

#endif
