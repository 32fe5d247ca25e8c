/* SPDX-License-Identifier: MIT */
/* Readable names for C++ and Rust symbols. */
#pragma once

#include "base/text.h"

/* A longer symbol stays as it is. */
#define PT_MAX_MANGLED (256U << 10)
/* Substitutions let a short symbol expand without bound. Past this many bytes, it is given up. */
#define PT_MAX_DEMANGLED (1U << 20)

/*
 * Replace the text with the symbol's readable name, less any "@VERSION". A C++ name that is too
 * long with its parameters is given without. A symbol that is not mangled, or not understood, stays
 * as it is.
 */
void pt_demangle(const char *symbol, bool parameters, struct pt_text *text);
