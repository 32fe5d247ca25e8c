/* SPDX-License-Identifier: MIT */
/* Tables: every answer, read by cell, streamed through Arrow or written as text. */
#ifndef PMUTRACE_TABLE_H
#define PMUTRACE_TABLE_H

#include <stddef.h>
#include <stdint.h>

#endif
