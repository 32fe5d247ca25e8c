/* SPDX-License-Identifier: MIT */
/* Turning addresses into functions, lines and inlined frames. */
#ifndef PMUTRACE_SYMBOLIZER_H
#define PMUTRACE_SYMBOLIZER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;
struct pmutrace_reader;
struct pmutrace_record;

/**
 * struct pmutrace_symbolizer - the names of the code in a process, a file or a recording
 *
 * It reads each file only as far as it needs to, remembers what it found, and never uses the
 * network. One thread at a time may use it.
 */
struct pmutrace_symbolizer;

/**
 * enum pmutrace_symbolizer_flag - what to leave out of frames
 * @PMUTRACE_SYMBOLIZER_NO_LINES: source lines and inlined functions, which saves time and memory
 * @PMUTRACE_SYMBOLIZER_NO_PARAMETERS: the parameters and return types of C++ functions
 */
enum pmutrace_symbolizer_flag {
	PMUTRACE_SYMBOLIZER_NO_LINES = 1 << 0,
	PMUTRACE_SYMBOLIZER_NO_PARAMETERS = 1 << 1
};

/**
 * struct pmutrace_symbolizer_options - how to find names
 * @size: the size of this struct
 * @flags: PMUTRACE_SYMBOLIZER_* bits
 * @symfs: a directory to look in first, or NULL. It may be a copy of the recording machine's
 *         root, or hold programs and debug files under any names, which are matched by build id.
 */
struct pmutrace_symbolizer_options {
	uint32_t size;
	uint32_t flags;
	const char *symfs;
};

/**
 * enum pmutrace_unnamed - why an address has no name
 * @PMUTRACE_UNNAMED_NOT: it has one
 * @PMUTRACE_UNNAMED_NO_MAPPING: no known mapping of code holds it
 * @PMUTRACE_UNNAMED_FILE_MISSING: its file was not found
 * @PMUTRACE_UNNAMED_FILE_DENIED: its file may not be read by this user
 * @PMUTRACE_UNNAMED_FILE_CHANGED: the file that was found is not the one that was mapped
 * @PMUTRACE_UNNAMED_STRIPPED: its file is stripped, and no debug file was found
 * @PMUTRACE_UNNAMED_NO_SYMBOL: the symbols were read, and none covers it
 * @PMUTRACE_UNNAMED_KERNEL_HIDDEN: the kernel hides its addresses from this user
 * @PMUTRACE_UNNAMED_KERNEL_OTHER: the running kernel is not known to be the recorded one
 * @PMUTRACE_UNNAMED_JIT_NO_MAP: it is generated code, for which no map or jitdump file was found
 * @PMUTRACE_UNNAMED_JIT_STALE: the map file is older than the process
 * @PMUTRACE_UNNAMED_JIT_FOREIGN: the map file belongs to neither the process's user nor root
 * @PMUTRACE_UNNAMED_JIT_UNLISTED: the map or jitdump file does not list it
 * @PMUTRACE_UNNAMED_JIT_REPLACED: its code was replaced at about the time of the sample
 * @PMUTRACE_UNNAMED_GUEST: it is in a virtual machine
 *
 * Later releases may add causes.
 */
enum pmutrace_unnamed {
	PMUTRACE_UNNAMED_NOT = 0,
	PMUTRACE_UNNAMED_NO_MAPPING = 1,
	PMUTRACE_UNNAMED_FILE_MISSING = 2,
	PMUTRACE_UNNAMED_FILE_DENIED = 3,
	PMUTRACE_UNNAMED_FILE_CHANGED = 4,
	PMUTRACE_UNNAMED_STRIPPED = 5,
	PMUTRACE_UNNAMED_NO_SYMBOL = 6,
	PMUTRACE_UNNAMED_KERNEL_HIDDEN = 7,
	PMUTRACE_UNNAMED_KERNEL_OTHER = 8,
	PMUTRACE_UNNAMED_JIT_NO_MAP = 9,
	PMUTRACE_UNNAMED_JIT_STALE = 10,
	PMUTRACE_UNNAMED_JIT_FOREIGN = 11,
	PMUTRACE_UNNAMED_JIT_UNLISTED = 12,
	PMUTRACE_UNNAMED_JIT_REPLACED = 13,
	PMUTRACE_UNNAMED_GUEST = 14
};

/**
 * enum pmutrace_code_flag - more about a frame
 * @PMUTRACE_CODE_INLINED: the function was inlined into that of the next frame
 * @PMUTRACE_CODE_KERNEL: it is the kernel's code
 * @PMUTRACE_CODE_JIT: it is generated code, with no file behind it
 */
enum pmutrace_code_flag {
	PMUTRACE_CODE_INLINED = 1 << 0,
	PMUTRACE_CODE_KERNEL = 1 << 1,
	PMUTRACE_CODE_JIT = 1 << 2
};

/**
 * struct pmutrace_symbolizer_frame - one function that holds an address
 * @function: its demangled name, or NULL
 * @file: the source file, or NULL
 * @library: the path of the program or library, "[kernel.kallsyms]" or "[MODULE]"; NULL if no
 *           mapping holds the address
 * @address: the address as the library's ELF file numbers it. In the kernel it is an offset, and
 *           never the real address.
 * @offset: how far @address is from the start of the function that is not inlined; 0 if unknown
 * @index: which address of the batch this is, or how many calls from the leaf of the stack
 * @line: the line in @file, or 0. Where the frame before is inlined, it is the line of that call.
 * @flags: PMUTRACE_CODE_* bits
 * @unnamed: the PMUTRACE_UNNAMED_* cause if @function is NULL, and otherwise 0
 *
 * An address gives one frame for each inlined function, innermost first, and then one for the
 * function that holds them. The strings last until pmutrace_symbolizer_trim() or
 * pmutrace_symbolizer_free(). They come from the files, so escape them before showing them.
 */
struct pmutrace_symbolizer_frame {
	const char *function;
	const char *file;
	const char *library;
	uint64_t address;
	uint64_t offset;
	uint32_t index;
	uint32_t line;
	uint32_t flags;
	uint32_t unnamed;
};

/**
 * pmutrace_symbolizer_open_process() - prepare to name the addresses of a running process
 * @ctx: a context, or NULL
 * @pid: the process, or 0 for the caller's own
 * @options: may be NULL
 * @symbolizer: gets the symbolizer
 * @error: gets the details of a failure; may be NULL
 *
 * The process is never stopped. Its mappings are read again for each batch of addresses, so
 * libraries may come and go. After it has exited, the last ones read still serve. Addresses of the
 * running kernel are named too.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_symbolizer_open_process(struct pmutrace_context *ctx, int32_t pid,
				     const struct pmutrace_symbolizer_options *options,
				     struct pmutrace_symbolizer **symbolizer,
				     struct pmutrace_error **error);

/**
 * pmutrace_symbolizer_open_file() - prepare to name the addresses of an ELF file
 * @ctx: a context, or NULL
 * @path: a program, a library or a debug file
 * @options: may be NULL
 * @symbolizer: gets the symbolizer
 * @error: gets the details of a failure; may be NULL
 *
 * Addresses are those that the file itself uses, as nm prints them and addr2line takes them.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_CORRUPT if it is not an ELF file.
 */
int pmutrace_symbolizer_open_file(struct pmutrace_context *ctx, const char *path,
				  const struct pmutrace_symbolizer_options *options,
				  struct pmutrace_symbolizer **symbolizer,
				  struct pmutrace_error **error);

/**
 * pmutrace_symbolizer_open_reader() - prepare to name the samples of a recording or a sampler
 * @reader: the source; a sampler needs PMUTRACE_SAMPLER_SIDE_BAND
 * @options: may be NULL
 * @symbolizer: gets the symbolizer, which keeps the reader alive
 * @error: gets the details of a failure; may be NULL
 *
 * The symbolizer reads no records itself: give it each one with pmutrace_symbolizer_observe().
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_symbolizer_open_reader(struct pmutrace_reader *reader,
				    const struct pmutrace_symbolizer_options *options,
				    struct pmutrace_symbolizer **symbolizer,
				    struct pmutrace_error **error);

/**
 * pmutrace_symbolizer_resolve() - name a batch of addresses of a process or a file
 * @symbolizer: from pmutrace_symbolizer_open_process() or pmutrace_symbolizer_open_file()
 * @addresses: the addresses. Take 1 off a return address, so that it lies in the call.
 * @address_count: the entries in @addresses
 * @frames: gets at least one frame for each address, in their order; may be NULL if @capacity is 0
 * @frame_size: the size of one of @frames
 * @capacity: how many @frames holds
 * @count: gets the number of frames, also when they do not fit
 * @error: gets the details of a failure; may be NULL
 *
 * An address that has no name is not a failure: its frame gives the cause.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SHORT_BUFFER if the frames do not fit.
 */
int pmutrace_symbolizer_resolve(struct pmutrace_symbolizer *symbolizer, const uint64_t *addresses,
				size_t address_count, struct pmutrace_symbolizer_frame *frames,
				size_t frame_size, size_t capacity, size_t *count,
				struct pmutrace_error **error);

/**
 * pmutrace_symbolizer_observe() - follow the processes of a recording through one record
 * @symbolizer: from pmutrace_symbolizer_open_reader()
 * @record: the reader's next record, of any type
 * @record_size: the size of @record
 * @error: gets the details of a failure; may be NULL
 *
 * Only records of mappings, names, forks and exits matter. They must all be given, in order, and
 * each before the stack of any later sample is asked for.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_symbolizer_observe(struct pmutrace_symbolizer *symbolizer,
				const struct pmutrace_record *record, size_t record_size,
				struct pmutrace_error **error);

/**
 * pmutrace_symbolizer_stack() - name the stack of a sample
 * @symbolizer: from pmutrace_symbolizer_open_reader()
 * @record: a sample, or an ftrace:user_stack record of a trace that has mappings; any other has no
 *          frames
 * @record_size: the size of @record
 * @frames: gets the frames, leaf first; may be NULL if @capacity is 0
 * @frame_size: the size of one of @frames
 * @capacity: how many @frames holds
 * @count: gets the number of frames, also when they do not fit
 * @error: gets the details of a failure; may be NULL
 *
 * The stack comes from the sample's call chain, from unwinding its copy of the user stack, or from
 * its instruction address alone. A caller's address is the last byte of its call instruction.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SHORT_BUFFER if the frames do not fit.
 */
int pmutrace_symbolizer_stack(struct pmutrace_symbolizer *symbolizer,
			      const struct pmutrace_record *record, size_t record_size,
			      struct pmutrace_symbolizer_frame *frames, size_t frame_size,
			      size_t capacity, size_t *count, struct pmutrace_error **error);

/**
 * pmutrace_symbolizer_trim() - give back what is no longer needed
 * @symbolizer: the symbolizer
 * @error: gets the details of a failure; may be NULL
 *
 * This forgets processes that have ended, closes the files that no process maps, and frees the
 * strings of all earlier frames. A program that runs for long calls it now and then, and its memory
 * and descriptors then stay flat.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_symbolizer_trim(struct pmutrace_symbolizer *symbolizer, struct pmutrace_error **error);

/**
 * pmutrace_symbolizer_free() - release a symbolizer and close its files
 * @symbolizer: the symbolizer, or NULL
 */
void pmutrace_symbolizer_free(struct pmutrace_symbolizer *symbolizer);

/**
 * pmutrace_unnamed_describe() - say why an address has no name, and what would give it one
 * @unnamed: a PMUTRACE_UNNAMED_* cause
 *
 * Return: a static string, which is empty for PMUTRACE_UNNAMED_NOT and for an unknown value.
 */
const char *pmutrace_unnamed_describe(uint32_t unnamed);

#ifdef __cplusplus
}
#endif

#endif
