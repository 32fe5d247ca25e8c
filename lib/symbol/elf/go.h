/* SPDX-License-Identifier: MIT */
/* The table of functions that Go's runtime needs for its tracebacks, and so keeps when stripped. */
#pragma once

#include "symbol/elf/binary.h"

/* Push its functions, whose names last as long as the binary. False if memory ran out. */
bool pt_go_symbols(const struct pt_binary *binary, struct pt_symbols *symbols);
