/* SPDX-License-Identifier: MIT */
/* Turning the addresses in samples into functions, libraries and lines. */
#pragma once

#include <pmutrace/record.h>

#include "base/context.h"

/* Follows the address space of each process through the records that it is shown. */
struct pt_symbolizer;

struct pt_symbolizer_options {
	/* The records come from this machine, now: its /proc, kallsyms and vdso apply. */
	bool live;
	/* Do not read DWARF for lines and inlined functions. */
	bool no_lines;
	/* A directory that stands for the root of the recording machine, or NULL. */
	const char *symfs;
	/* Kernel addresses will come, and a live source cannot wait while their symbols load. */
	bool preload_kernel;
	/* The recording machine's, as uname -m gives it. NULL means the same as this one's. */
	const char *arch;
	/* Symbols of the recording kernel in the form of /proc/kallsyms, or NULL. Not copied. */
	const char *kallsyms;
	size_t kallsyms_size;
};

enum pt_origin {
	PT_ORIGIN_USER,
	PT_ORIGIN_KERNEL,
	PT_ORIGIN_JIT, /* executable memory with no file behind it */
	PT_ORIGIN_UNKNOWN, /* no mapping holds the address, or it is a guest's */
};

/* Why a library's addresses may have no names. */
enum pt_library_state {
	PT_LIBRARY_OK,
	PT_LIBRARY_STRIPPED, /* no symbol table beyond the dynamic one, and no debug file */
	PT_LIBRARY_MISSING, /* the file, or a JIT's map file, was not found or is not readable */
	PT_LIBRARY_MISMATCH, /* the file here is not the one that was recorded */
	PT_LIBRARY_HIDDEN, /* the kernel shows this user zeros for its addresses */
};

struct pt_library {
	const char *path;
	const char *name; /* the last part of the path; "[kernel.kallsyms]"; "[module]" */
	uint8_t build_id[20];
	uint32_t build_id_size;
	enum pt_library_state state;
	uint32_t index; /* counts from 0 in order of appearance */
};

struct pt_function {
	const char *name; /* demangled; NULL if there is no symbol */
	const char *file; /* or NULL */
	uint32_t line; /* or 0 */
};

/* One code address. It and all it points to last as long as the symbolizer. */
struct pt_location {
	const struct pt_library *library; /* NULL only for PT_ORIGIN_UNKNOWN */
	uint64_t address; /* within the library, as its ELF file numbers it */
	uint64_t function_start; /* likewise; with no symbol, from .eh_frame or else the address */
	enum pt_origin origin;
	uint32_t function_count; /* at least 1 */
	const struct pt_function *functions; /* the outermost, then each one inlined in it */
};

/* Why a stack does not reach the thread's first function. */
enum pt_stack_end {
	PT_STACK_WHOLE, /* it does, or no stack was recorded */
	PT_STACK_NO_FRAME_POINTER,
	PT_STACK_COPY_TOO_SHORT, /* unwinding ran off the end of the copy of the user stack */
	PT_STACK_NO_UNWIND_INFO,
	PT_STACK_TOO_DEEP, /* the kernel's limit on call chains */
};

struct pt_stack {
	const uint32_t *locations; /* leaf first; lasts until the next call */
	uint32_t depth; /* at least 1 */
	enum pt_stack_end end;
};

int pt_symbolizer_new(struct pmutrace_context *ctx, const struct pt_symbolizer_options *options,
		      struct pt_symbolizer **symbolizer, struct pmutrace_error **err);
void pt_symbolizer_free(struct pt_symbolizer *symbolizer);

/*
 * Take note of a MAP, FORK, EXIT or NAME record, in time order; others are ignored. The source
 * supplies MAP records for what was mapped before it began, with build ids where it knows them.
 */
int pt_symbolizer_observe(struct pt_symbolizer *symbolizer, const struct pmutrace_record *record,
			  struct pmutrace_error **err);

/* A sample's stack, from its call chain, its copy of the user stack, or only its ip. */
int pt_symbolizer_stack(struct pt_symbolizer *symbolizer, const struct pmutrace_record *sample,
			struct pt_stack *stack, struct pmutrace_error **err);

/* One address of a process, or of the kernel if pid is -1. A return address needs 1 taken off. */
int pt_symbolizer_locate(struct pt_symbolizer *symbolizer, int32_t pid, uint64_t address,
			 uint32_t *location, struct pmutrace_error **err);

/* Locations count from 0, and one address of one library always has the same number. */
const struct pt_location *pt_symbolizer_location(const struct pt_symbolizer *symbolizer,
						 uint32_t location);
