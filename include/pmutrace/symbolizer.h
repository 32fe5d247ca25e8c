/* SPDX-License-Identifier: MIT */
/* Turning addresses into functions, lines and inlined frames. */
#ifndef PMUTRACE_SYMBOLIZER_H
#define PMUTRACE_SYMBOLIZER_H

#include <stddef.h>
#include <stdint.h>

#endif
