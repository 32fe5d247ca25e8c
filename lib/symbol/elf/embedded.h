/* SPDX-License-Identifier: MIT */
/* ELF files that lie inside other files. What is damaged reads as absent. */
#pragma once

#include "symbol/elf/binary.h"

/* Such a file is held in memory, so a larger one is not read. */
#define PT_MAX_EMBEDDED (1U << 30)

/* The packed file of symbols in .gnu_debugdata, or NULL. */
int pt_embedded_symbols(const struct pt_binary *binary, struct pt_binary **symbols,
			struct pmutrace_error **err);
/*
 * The ELF file that a zip archive stores, not compressed, around an offset; or NULL. Its path is
 * the member's name, and *start gets its offset in the archive.
 */
int pt_embedded_member(const struct pt_binary *archive, uint64_t offset, struct pt_binary **member,
		       uint64_t *start, struct pmutrace_error **err);
