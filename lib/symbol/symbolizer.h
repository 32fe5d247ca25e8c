/* SPDX-License-Identifier: MIT */
/* Turning the addresses in samples into functions, libraries and lines. */
#pragma once

#include <pmutrace/record.h>

#include "base/context.h"
#include "symbol/unnamed.h"

/* Follows the address space of each process through the records that it is shown. */
struct pt_symbolizer;
struct pmutrace_reader;

struct pt_symbolizer_options {
	/* The records come from this machine, now: its /proc, kallsyms and vdso apply. */
	bool live;
	/* Do not read DWARF for lines and inlined functions. */
	bool no_lines;
	/* Leave out the parameters and return types of C++ functions. */
	bool no_parameters;
	/* Do not demangle at all. */
	bool mangled;
	/* A directory that stands for the root of the recording machine, or NULL. */
	const char *symfs;
	/* Kernel addresses will come, and a live source cannot wait while their symbols load. */
	bool preload_kernel;
	/* The recording machine's, as uname -m gives it. NULL means the same as this one's. */
	const char *arch;
	/* Symbols of the recording kernel in the form of /proc/kallsyms, or NULL. Not copied. */
	const char *kallsyms;
	size_t kallsyms_size;
	/* The records' times are on CLOCK_MONOTONIC, as those of a jitdump file are. */
	bool monotonic;
	/* A date, in ns since 1970, by which the recording had ended; or 0. */
	uint64_t ended_ns;
	/* What to add to a record's time to get its date, or a later one; 0 if unknown. */
	int64_t to_date_ns;
};

enum pt_origin {
	PT_ORIGIN_USER,
	PT_ORIGIN_KERNEL,
	PT_ORIGIN_JIT, /* executable memory with no file behind it */
	PT_ORIGIN_UNKNOWN, /* no mapping holds the address, or it is a guest's */
};

struct pt_library {
	const char *path;
	const char *name; /* the last part of the path; "[kernel.kallsyms]"; "[module]" */
	uint8_t build_id[20];
	uint32_t build_id_size;
	uint32_t index; /* small, and unique until pt_symbolizer_forget() */
};

struct pt_function {
	const char *name; /* demangled; NULL if there is no symbol */
	const char *file; /* or NULL */
	uint32_t line; /* or 0 */
	const char *symbol; /* the name before it was demangled */
};

/* One code address. It and all it points to last until pt_symbolizer_forget(). */
struct pt_location {
	const struct pt_library *library; /* NULL only for PT_ORIGIN_UNKNOWN */
	uint64_t address; /* within the library, as its ELF file numbers it */
	uint64_t function_start; /* likewise; with no symbol, from .eh_frame or else the address */
	enum pt_origin origin;
	uint32_t function_count; /* at least 1 */
	const struct pt_function *functions; /* the outermost, then each one inlined in it */
	enum pmutrace_unnamed unnamed; /* why the outermost has no name */
	bool provisional; /* it is a stored one that a later reader may improve on */
};

/* Why a stack does not reach the thread's first function. */
enum pt_stack_end {
	PT_STACK_WHOLE, /* it does, or no stack was recorded */
	PT_STACK_NO_FRAME_POINTER,
	PT_STACK_COPY_TOO_SHORT, /* unwinding ran off the end of the copy of the user stack */
	PT_STACK_NO_UNWIND_INFO,
	PT_STACK_TOO_DEEP, /* the kernel's limit on call chains */
	PT_STACK_NO_FILE, /* the file of the code is missing, or is not the one that ran */
	PT_STACK_JIT, /* JIT code that keeps no frame pointer */
	PT_STACK_NO_USER_STATE, /* the task was in exec or exit, or is 32-bit */
	PT_STACK_END_COUNT
};

struct pt_stack {
	const uint32_t *locations; /* leaf first; lasts until the next call */
	uint32_t depth; /* at least 1 */
	enum pt_stack_end end;
	/* If it was unwound, the stack as the kernel's call chain would give it; else NULL. */
	const uint64_t *chain;
	uint32_t chain_depth;
};

int pt_symbolizer_new(struct pmutrace_context *ctx, const struct pt_symbolizer_options *options,
		      struct pt_symbolizer **symbolizer, struct pmutrace_error **err);
/* A flag beside the public ones: leave names mangled. */
#define PT_SYMBOLIZER_MANGLED (1U << 31)

/* The same, with all else taken from a source, which must outlast it. flags: PMUTRACE_SYMBOLIZER_*.
 */
int pt_symbolizer_open(struct pmutrace_reader *reader, uint32_t flags, const char *symfs,
		       struct pt_symbolizer **symbolizer, struct pmutrace_error **err);
void pt_symbolizer_free(struct pt_symbolizer *symbolizer);

/*
 * Drop the processes that have ended, the files that no process maps, and every location. The
 * numbers of locations and libraries start again, so the caller drops what it keeps by them.
 */
int pt_symbolizer_forget(struct pt_symbolizer *symbolizer, struct pmutrace_error **err);

/*
 * A JIT compiler may name its code long after it ran, even at exit. This reads what was written
 * since, and lists the locations that had no name and now have one: each is listed once, has one
 * function, and has changed in place. The list lasts until the next call on the symbolizer.
 */
int pt_symbolizer_late_names(struct pt_symbolizer *symbolizer, const uint32_t **locations,
			     size_t *count, struct pmutrace_error **err);

/*
 * Take note of a MAP, FORK, EXIT or NAME record, in time order; others are ignored. The source
 * supplies MAP records for what was mapped before it began, with build ids where it knows them.
 */
int pt_symbolizer_observe(struct pt_symbolizer *symbolizer, const struct pmutrace_record *record,
			  struct pmutrace_error **err);

/*
 * The first mapping of a process's code that ends after that address, as far as it is still there.
 * False if there is none. Its path lasts until the next record is observed.
 */
bool pt_symbolizer_mapping(const struct pt_symbolizer *symbolizer, int32_t pid, uint64_t address,
			   struct pmutrace_record_map *map);

/* A sample's stack, from its call chain, its copy of the user stack, or only its ip. */
int pt_symbolizer_stack(struct pt_symbolizer *symbolizer, const struct pmutrace_record *sample,
			struct pt_stack *stack, struct pmutrace_error **err);

/* One address of a process now, or of the kernel if pid is -1. A return address needs 1 taken off.
 */
int pt_symbolizer_locate(struct pt_symbolizer *symbolizer, int32_t pid, uint64_t address,
			 uint32_t *location, struct pmutrace_error **err);

/* Locations count from 0. One address of one library keeps its number while it keeps its name. */
const struct pt_location *pt_symbolizer_location(const struct pt_symbolizer *symbolizer,
						 uint32_t location);
