/* SPDX-License-Identifier: MIT */
/* One ELF file: its identity, its segments and its symbols. */
#pragma once

#include <gelf.h>

#include "base/arena.h"
#include "base/error.h"
#include "symbol/table.h"

struct pt_build_id {
	uint32_t size; /* 0 if unknown */
	uint8_t bytes[20];
};

/* Old recordings pad an id with zeros to 20 bytes, so padding does not count. */
bool pt_build_id_equal(const struct pt_build_id *a, const struct pt_build_id *b);
/* Find the id among ELF notes. */
void pt_build_id_from_notes(const void *notes, size_t size, bool swap, struct pt_build_id *id);

struct pt_segment {
	uint64_t offset, address, size;
	bool code;
};

struct pt_binary {
	Elf *elf;
	int fd; /* -1 for the vdso, and once pt_binary_detach() has run */
	void *memory; /* the copy of the vdso */
	char *path;
	uint64_t inode;
	GElf_Ehdr header;
	bool swap;
	struct pt_build_id build_id;
	PT_VEC(struct pt_segment) segments;
	Elf_Data *frame_index; /* .eh_frame_hdr, once read */
	uint64_t frame_index_address;
};

/*
 * *binary is NULL if there is no readable ELF file there. These fail only when the process has
 * run out of memory or descriptors.
 */
int pt_binary_open(const char *path, struct pt_binary **binary, struct pmutrace_error **err);
/* The vdso of this process. */
int pt_binary_open_vdso(struct pt_binary **binary, struct pmutrace_error **err);
/* Close the descriptor. What has been read stays; nothing more can be. */
void pt_binary_detach(struct pt_binary *binary);
void pt_binary_free(struct pt_binary *binary);

static inline void pt_binary_free_at(struct pt_binary **binary)
{
	pt_binary_free(*binary);
}
#define PT_AUTO_BINARY PT_CLEANUP(pt_binary_free_at)

/* Open a regular file without waiting on anything else; *fd is -1 if there is none. */
int pt_open_regular(const char *path, int *fd, struct pmutrace_error **err);

/* A section that has bytes in the file, or NULL. */
Elf_Scn *pt_binary_section(const struct pt_binary *binary, const char *name, GElf_Shdr *header);
/* The address of a file offset, or the offset itself if no segment holds it. */
uint64_t pt_binary_address(const struct pt_binary *binary, uint64_t offset);
/* The start of the last function that .eh_frame lists at or before the address, or the address. */
uint64_t pt_binary_function_start(struct pt_binary *binary, uint64_t address);

/* These push symbols whose names last as long as the binary, or the arena. False: no memory. */
bool pt_binary_symbols(struct pt_binary *binary, const char *section, struct pt_symbols *symbols);
/* NAME@plt for each stub. known is sorted, and names the stubs of indirect functions. */
bool pt_binary_stubs(struct pt_binary *binary, const struct pt_symbols *known,
		     struct pt_symbols *stubs, struct pt_arena *names);
