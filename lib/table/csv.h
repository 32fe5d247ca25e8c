/* SPDX-License-Identifier: MIT */
/* A text as one cell of CSV. */
#pragma once

#include "base/text.h"

/*
 * Append a cell that no reader takes for several, for a comment or for a formula. Control
 * characters stay, in quotes, unless the output is a terminal.
 */
void pt_csv_add(struct pt_text *out, const char *bytes, size_t size, const char *separator,
		bool terminal);
