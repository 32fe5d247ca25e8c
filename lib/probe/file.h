/* SPDX-License-Identifier: MIT */
/* A program or library that is to be probed, and its functions. */
#pragma once

#include "probe/instruction.h"
#include "symbol/elf/binary.h"

#if defined(__x86_64__)
#define PT_PROBE_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define PT_PROBE_MACHINE EM_AARCH64
#else
#define PT_PROBE_MACHINE EM_NONE
#endif

struct pt_probe_function {
	uint64_t address, size;
	const char *symbol; /* lasts as long as the file */
	bool indirect; /* this code only chooses the real function, when the file is loaded */
};

struct pt_probe_file {
	struct pt_binary *binary;
	struct pt_binary *debug; /* or NULL */
	char *path; /* as the target sees it */
	int32_t pid; /* a process whose root the path starts from, or 0 */
	dev_t device;
	bool is_go;
	bool is_plain; /* a program in which nothing can unwind or switch a stack */
	bool searched; /* for its debug file */
	PT_VEC(struct pt_probe_function) functions; /* by address, with every alias */
};

/* Take an open file, which stays the caller's. *file is NULL if it is no ELF file. */
int pt_probe_file_open(int fd, const char *path, int32_t pid, struct pt_probe_file **file,
		       struct pmutrace_error **err);
void pt_probe_file_free(struct pt_probe_file *file);

static inline void pt_probe_file_free_at(struct pt_probe_file **file)
{
	pt_probe_file_free(*file);
}
#define PT_AUTO_PROBE_FILE PT_CLEANUP(pt_probe_file_free_at)

/* Whether its code is of the kind that this library was built for. */
bool pt_probe_file_is_native(const struct pt_probe_file *file);
/* Read the functions that the file itself names, and with debug those of its debug file too. */
int pt_probe_file_load(struct pt_probe_file *file, bool debug, struct pmutrace_error **err);
/* The string of its nth dynamic entry with that tag, such as DT_NEEDED; or NULL. */
const char *pt_probe_file_dynamic(const struct pt_probe_file *file, int64_t tag, size_t nth);
/* Whether it takes that symbol from a library. */
bool pt_probe_file_imports(const struct pt_probe_file *file, const char *symbol);
/* False if no segment, or with code no executable one, has the address in the file. */
bool pt_probe_file_offset(const struct pt_probe_file *file, uint64_t address, bool code,
			  uint64_t *offset);
/* The function around an address, from the symbols or else, with no name, from .eh_frame. */
bool pt_probe_file_function_at(struct pt_probe_file *file, uint64_t address,
			       struct pt_probe_function *function);
/* Decode the instruction at an address. */
bool pt_probe_file_decode(const struct pt_probe_file *file, uint64_t address,
			  struct pt_instruction *step);
