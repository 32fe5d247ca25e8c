/* SPDX-License-Identifier: MIT */
/* Writing trace.dat files: copies of other sources, and an application's own events. */
#ifndef PMUTRACE_WRITER_H
#define PMUTRACE_WRITER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;
struct pmutrace_io;
struct pmutrace_job;
struct pmutrace_reader;
struct pmutrace_record;

/**
 * struct pmutrace_writer - a trace.dat file that is being written
 *
 * Use one on one thread at a time. Its memory does not grow with the number of records.
 */
struct pmutrace_writer;

/**
 * enum pmutrace_compression - how a version 7 file is packed
 * @PMUTRACE_COMPRESSION_DEFAULT: the best that this build has; none for version 6
 * @PMUTRACE_COMPRESSION_NONE: not at all
 * @PMUTRACE_COMPRESSION_ZSTD: with zstd
 * @PMUTRACE_COMPRESSION_ZLIB: with zlib
 */
enum pmutrace_compression {
	PMUTRACE_COMPRESSION_DEFAULT = 0,
	PMUTRACE_COMPRESSION_NONE = 1,
	PMUTRACE_COMPRESSION_ZSTD = 2,
	PMUTRACE_COMPRESSION_ZLIB = 3
};

/**
 * enum pmutrace_writer_flag - choices for writing a file
 * @PMUTRACE_WRITER_OVERWRITE_PARTIAL: a recording may replace the PATH.partial that an earlier one
 *                                     left behind, instead of failing
 * @PMUTRACE_WRITER_UNCHECKED: a copy may pass packed chunks on without unpacking them, which is
 *                             faster, but passes on any damage in them too
 */
enum pmutrace_writer_flag {
	PMUTRACE_WRITER_OVERWRITE_PARTIAL = 1 << 0,
	PMUTRACE_WRITER_UNCHECKED = 1 << 1
};

/**
 * struct pmutrace_writer_options - options for pmutrace_writer_open() and pmutrace_reader_copy()
 * @size: the size of this struct
 * @flags: PMUTRACE_WRITER_* bits
 * @version: the version of the file format, 6 or 7; 0 means 7
 * @compression: a PMUTRACE_COMPRESSION_* value
 * @threads: how many threads may pack and unpack, the caller's included; 0 means 1
 * @reserved: 0
 * @job: for progress, in bytes, and cancellation; may be NULL
 * @io: a descriptor or memory to write in place of the path, which may then be NULL
 */
struct pmutrace_writer_options {
	uint32_t size;
	uint32_t flags;
	uint32_t version;
	uint32_t compression;
	uint32_t threads;
	uint32_t reserved;
	struct pmutrace_job *job;
	struct pmutrace_io *io;
};

/**
 * struct pmutrace_writer_value - the value of one field of a new record
 * @integer: an integer field's value; cast an unsigned one to int64_t
 * @data: a string's characters, or an array's elements in this machine's byte order
 * @size: the bytes in @data; 0 for a string means up to its NUL
 */
struct pmutrace_writer_value {
	int64_t integer;
	const void *data;
	size_t size;
};

/**
 * pmutrace_reader_copy() - write what a reader selects as a trace.dat file
 * @reader: the reader
 * @path: the new file, which appears whole or not at all; it may be the reader's own
 * @options: the options, or NULL for the defaults
 * @error: gets the details of a failure; may be NULL
 *
 * From trace.dat, every selected record is copied wherever the reader stands, with the losses,
 * buffers, clocks, options, formats, symbols, byte order and long size. Any other reader is read
 * to its end, and its tracepoint records and losses are written. The copy is for its owner alone
 * unless every user can read the original. It does not replace the original if it would be empty,
 * of another format, or without records that were selected.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_UNSUPPORTED names what the chosen version
 * cannot hold.
 */
int pmutrace_reader_copy(struct pmutrace_reader *reader, const char *path,
			 const struct pmutrace_writer_options *options,
			 struct pmutrace_error **error);

/**
 * pmutrace_writer_open() - start a trace.dat file for an application's own events
 * @context: the context, or NULL
 * @path: the file, which is not touched before pmutrace_writer_finish()
 * @options: the options, or NULL for the defaults
 * @writer: gets the writer
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_writer_open(struct pmutrace_context *context, const char *path,
			 const struct pmutrace_writer_options *options,
			 struct pmutrace_writer **writer, struct pmutrace_error **error);

/**
 * pmutrace_writer_add_buffer() - add a named buffer, or set the top buffer's clock
 * @writer: the writer
 * @name: the buffer's name; "" is the top buffer, which always exists and has index 0
 * @clock: the name of its clock, such as "mono"; NULL means "local"
 * @buffer: gets its index
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_writer_add_buffer(struct pmutrace_writer *writer, const char *name, const char *clock,
			       uint32_t *buffer, struct pmutrace_error **error);

/**
 * pmutrace_writer_add_event() - declare an event
 * @writer: the writer
 * @name: "SYSTEM:NAME", of letters, digits and underscores
 * @fields: its fields, such as "u32 id; s64 delta; string path; u16 ports[4]; u8 key[]"; the types
 *          are u8 to u64, s8 to s64 and string, and [] is an array of any length
 * @event: gets the number by which records name it
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SYNTAX comes with the place in @fields.
 */
int pmutrace_writer_add_event(struct pmutrace_writer *writer, const char *name, const char *fields,
			      uint32_t *event, struct pmutrace_error **error);

/**
 * pmutrace_writer_name_task() - give a thread its name
 * @writer: the writer
 * @tid: the thread
 * @name: its name, which replaces any earlier one
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_writer_name_task(struct pmutrace_writer *writer, int32_t tid, const char *name,
			      struct pmutrace_error **error);

/**
 * pmutrace_writer_append() - add a record
 * @writer: the writer
 * @record: its time, event, buffer, cpu and tid, with the type 0 or PMUTRACE_RECORD_TRACE; or the
 *          type PMUTRACE_RECORD_LOST with a period, which marks a loss before the CPU's next record
 * @record_size: the size of @record
 * @values: one value for each declared field, in order
 * @value_size: the size of one of @values
 * @value_count: the entries in @values
 * @error: gets the details of a failure; may be NULL
 *
 * Time must not go backwards within one CPU of one buffer. A record takes at most 4072 bytes. A
 * record that is refused changes nothing; after a failed write, only freeing the writer is left.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_writer_append(struct pmutrace_writer *writer, const struct pmutrace_record *record,
			   size_t record_size, const struct pmutrace_writer_value *values,
			   size_t value_size, size_t value_count, struct pmutrace_error **error);

/**
 * pmutrace_writer_finish() - complete the file and put it in place
 * @writer: the writer
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; after a failure an older file is as it was.
 */
int pmutrace_writer_finish(struct pmutrace_writer *writer, struct pmutrace_error **error);

/**
 * pmutrace_writer_free() - release a writer, and discard its file unless it was finished
 * @writer: the writer, or NULL
 */
void pmutrace_writer_free(struct pmutrace_writer *writer);

#ifdef __cplusplus
}
#endif

#endif
