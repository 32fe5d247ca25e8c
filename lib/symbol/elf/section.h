/* SPDX-License-Identifier: MIT */
/* A section of an ELF file that is read, and unpacked, only as far as it is used. */
#pragma once

#include "base/cursor.h"
#include "symbol/elf/binary.h"

#define PT_SECTION_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

/* Starts zeroed, which is an empty section. */
struct pt_section {
	const struct pt_binary *binary;
	uint64_t offset, stored; /* in the file, of what is still to be read */
	uint64_t size;
	uint32_t method; /* an ELFCOMPRESS_* value, or 0 */
	uint8_t *bytes; /* room for all of it; untouched pages cost nothing */
	uint8_t *present; /* by block, unless it is packed */
	uint64_t unpacked;
	void *stream;
	bool no_memory;
};

void pt_section_open(struct pt_section *section, const struct pt_binary *binary, const char *name);
/* A part of the file that no section header describes. */
void pt_section_open_range(struct pt_section *section, const struct pt_binary *binary,
			   uint64_t offset, uint64_t size);
/*
 * A cursor that stands at the offset and ends size bytes later, or with the section. Its positions
 * are offsets in the section. It has failed if those bytes cannot be had.
 */
struct pt_cursor pt_section_read(struct pt_section *section, uint64_t offset, uint64_t size);
/* NULL if there is none, or it is longer than 1 MiB. */
const char *pt_section_string(struct pt_section *section, uint64_t offset);
void pt_section_free(struct pt_section *section);
