/* SPDX-License-Identifier: MIT */
/* The static probes that a file declares in its notes, as <sys/sdt.h> writes them. */
#pragma once

#include "base/cursor.h"

#define PT_USDT_ARGUMENTS 12

/* One place of a probe. The strings lie in the notes. */
struct pt_usdt {
	uint64_t address, semaphore; /* the second may be 0 */
	uint64_t base; /* of the section .stapsdt.base, when those two were written */
	const char *provider, *name, *arguments;
};

/* Take the next from the section .note.stapsdt of a 64-bit file. False at its end or at damage. */
bool pt_usdt_next(struct pt_cursor *notes, struct pt_usdt *usdt);

struct pt_usdt_argument {
	int size; /* in bytes, and negative if it is signed; 0 if tracefs cannot fetch it */
	char fetch[40]; /* where it is, in tracefs's words */
};

/* Translate an assembler's operands, such as "-4@%eax 8@16(%rbp)". Returns their number. */
size_t pt_usdt_arguments(unsigned int machine, const char *text,
			 struct pt_usdt_argument arguments[PT_USDT_ARGUMENTS]);
