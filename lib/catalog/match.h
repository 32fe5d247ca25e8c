/* SPDX-License-Identifier: MIT */
/* The patterns of map files and of Compat. */
#pragma once

#include "base/util.h"

/*
 * Whether a POSIX extended regular expression matches the whole text: 1 or 0, or -1 if the pattern
 * is malformed or too costly. A text of more than 127 bytes never matches. Nothing is compiled or
 * allocated: with regcomp(), a program's first name takes over twice as long
 * (docs/benchmarks/catalogs.md).
 */
int pt_pattern_match(const char *pattern, const char *text, size_t length);
