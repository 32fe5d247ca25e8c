/* SPDX-License-Identifier: MIT */
/* One ELF file: its identity, its segments and its symbols. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/cursor.h"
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

/* What changes when a file is written. */
struct pt_stamp {
	uint64_t modified_ns, size;
};

static inline uint64_t pt_timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * PT_NS_PER_S + time.tv_nsec;
}

static inline struct pt_stamp pt_stamp_of(const struct stat *status)
{
	return (struct pt_stamp){ pt_timespec_ns(status->st_mtim), status->st_size };
}

static inline bool pt_stamp_equal(struct pt_stamp a, struct pt_stamp b)
{
	return a.modified_ns == b.modified_ns && a.size == b.size;
}

struct pt_binary {
	Elf *elf; /* NULL only from pt_binary_open_any() */
	int fd; /* -1 if it is in memory, and once pt_binary_detach() has run */
	void *memory; /* all of it, for the vdso and for a file that lay inside another */
	uint64_t size;
	char *path;
	uint64_t inode, modified_ns;
	GElf_Ehdr header;
	bool swap;
	struct pt_build_id build_id;
	uint64_t build_id_notes; /* the offset of the notes that hold it */
	PT_VEC(struct pt_segment) segments;
	Elf_Data *frame_index; /* .eh_frame_hdr, once read */
	uint64_t frame_index_address;
};

/*
 * *binary is NULL if there is no readable ELF file there. These fail only when the process has
 * run out of memory or descriptors.
 */
int pt_binary_open(const char *path, struct pt_binary **binary, struct pmutrace_error **err);
/* Any regular file, such as an archive. */
int pt_binary_open_any(const char *path, struct pt_binary **binary, struct pmutrace_error **err);
/* Takes the memory over, which came from malloc(). NULL there means that memory ran out. */
int pt_binary_open_memory(const char *name, void *memory, size_t size, struct pt_binary **binary,
			  struct pmutrace_error **err);
/* The vdso of this process. */
int pt_binary_open_vdso(struct pt_binary **binary, struct pmutrace_error **err);
/* False if the file was overwritten since it was opened, so that nothing more may be read of it. */
bool pt_binary_intact(const struct pt_binary *binary);
/* As pt_pread(). It fails if the file is no longer intact. */
ssize_t pt_binary_read(const struct pt_binary *binary, void *buffer, size_t size, uint64_t offset);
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

/* A section that has bytes in the file, or NULL. ".debug_X" also finds ".zdebug_X". */
Elf_Scn *pt_binary_section(const struct pt_binary *binary, const char *name, GElf_Shdr *header);
/* All its bytes as they are stored, which last as long as the binary; none if it is missing. */
struct pt_cursor pt_binary_bytes(const struct pt_binary *binary, const char *section);
/* binary may be NULL. */
bool pt_binary_has(const struct pt_binary *binary, const char *section);
/* The address of a file offset, or the offset itself if no segment holds it. */
uint64_t pt_binary_address(const struct pt_binary *binary, uint64_t offset);
/* The start of the last function that .eh_frame lists at or before the address, or the address. */
uint64_t pt_binary_function_start(struct pt_binary *binary, uint64_t address);

/* Push the functions of a symbol table. Their names last as long as the binary. False: no memory.
 */
bool pt_binary_symbols(struct pt_binary *binary, const char *section, struct pt_symbols *symbols);
