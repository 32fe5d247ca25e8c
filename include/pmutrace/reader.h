/* SPDX-License-Identifier: MIT */
/* Readers: streams of records, from a file or from a live source. */
#ifndef PMUTRACE_READER_H
#define PMUTRACE_READER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;
struct pmutrace_io;
struct pmutrace_record;

/**
 * struct pmutrace_reader - a stream of records, and what is known about them
 *
 * A file gives a reader, and so do a sampler and a tracer. Use one on one thread at a time.
 */
struct pmutrace_reader;

/**
 * enum pmutrace_reader_flag - choices for reading a file
 * @PMUTRACE_READER_SALVAGE: deliver all that can be read from a cut or damaged file, and list the
 *                           rest for pmutrace_reader_damage(), instead of failing
 * @PMUTRACE_READER_RAW_TIME: give the ring buffer's own timestamps, without the offsets and
 *                            conversions that a trace.dat file asks for
 */
enum pmutrace_reader_flag {
	PMUTRACE_READER_SALVAGE = 1 << 0,
	PMUTRACE_READER_RAW_TIME = 1 << 1
};

/**
 * struct pmutrace_reader_options - options for pmutrace_reader_open()
 * @size: the size of this struct
 * @flags: PMUTRACE_READER_* bits
 * @threads: how many threads may unpack the file, the caller's included; 0 means 1
 * @reserved: 0
 * @io: a descriptor or memory to read in place of the path; may be NULL
 */
struct pmutrace_reader_options {
	uint32_t size;
	uint32_t flags;
	uint32_t threads;
	uint32_t reserved;
	struct pmutrace_io *io;
};

/**
 * struct pmutrace_selection - the records wanted from a reader
 * @size: the size of this struct
 * @flags: none are defined; 0
 * @start: the earliest time wanted, as records give it
 * @end: the latest time wanted; 0 for no limit
 * @cpus: the CPUs wanted
 * @cpu_count: the entries in @cpus; 0 for all
 * @buffers: the names of the buffers wanted; the top buffer is ""
 * @buffer_count: the entries in @buffers; 0 for all
 * @events: the events wanted, each as "NAME", "SYSTEM:NAME" or "SYSTEM", with *, ? and [sets]
 * @event_count: the entries in @events; 0 for all
 */
struct pmutrace_selection {
	uint32_t size;
	uint32_t flags;
	uint64_t start;
	uint64_t end;
	const uint32_t *cpus;
	size_t cpu_count;
	const char *const *buffers;
	size_t buffer_count;
	const char *const *events;
	size_t event_count;
};

/**
 * pmutrace_reader_open() - open a trace.dat or perf.data file
 * @context: the context, or NULL
 * @path: the file, whose format is found from its contents; may be NULL with the option @io
 * @options: the options, or NULL for the defaults
 * @reader: gets the reader
 * @error: gets the details of a failure; may be NULL
 *
 * The reader holds one descriptor, or one for each file of a directory that perf record --threads
 * made. Formats, symbols and task names are read when first wanted.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_CORRUPT comes with the file offset.
 */
int pmutrace_reader_open(struct pmutrace_context *context, const char *path,
			 const struct pmutrace_reader_options *options,
			 struct pmutrace_reader **reader, struct pmutrace_error **error);

/**
 * pmutrace_reader_clone() - open a second reader of the same file
 * @reader: a reader of a file or of memory, even if the file has since been renamed or removed
 * @clone: gets a reader with the same options and selection, which stands at the first record
 * @error: gets the details of a failure; may be NULL
 *
 * The two are independent: selecting or reading in one leaves the other as it was.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_UNSUPPORTED for a live source, and for
 * perf.data from a pipe.
 */
int pmutrace_reader_clone(const struct pmutrace_reader *reader, struct pmutrace_reader **clone,
			  struct pmutrace_error **error);

/**
 * pmutrace_reader_select() - choose which records are delivered
 * @reader: the reader
 * @selection: the records wanted, or NULL for all; it replaces any earlier selection
 * @error: gets the details of a failure; may be NULL
 *
 * A trace.dat reader starts again from the first record selected; other readers go on from where
 * they are. Losses are delivered whichever events are selected. Mappings, names, forks and exits
 * are always delivered, because later records depend on them.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_NOT_FOUND if a buffer or an event pattern
 * matches nothing.
 */
int pmutrace_reader_select(struct pmutrace_reader *reader,
			   const struct pmutrace_selection *selection,
			   struct pmutrace_error **error);

/**
 * pmutrace_reader_rewind() - start again from the first selected record
 * @reader: the reader
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_UNSUPPORTED for a live source, and for
 * perf.data from a pipe.
 */
int pmutrace_reader_rewind(struct pmutrace_reader *reader, struct pmutrace_error **error);

/**
 * pmutrace_reader_seek() - move to a time, forwards or backwards
 * @reader: the reader
 * @time: the next read starts with the first selected record at or after this time
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_UNSUPPORTED unless it reads trace.dat.
 */
int pmutrace_reader_seek(struct pmutrace_reader *reader, uint64_t time,
			 struct pmutrace_error **error);

/**
 * pmutrace_reader_read() - get the next records, in time order
 * @reader: the reader
 * @records: gets the records
 * @record_size: the size of one of @records
 * @capacity: how many @records holds
 * @timeout_ms: how long a live source may wait for a record: 0 not at all, -1 without limit.
 *              A file ignores it.
 * @count: gets the number of records, which may be below @capacity even when more will follow
 * @error: gets the details of a failure; may be NULL
 *
 * A count of 0 means the end of a file. From a live source it also means "none yet", after the
 * timeout or a signal; pmutrace_reader_at_end() tells the two apart. The records before a fault
 * are delivered first, and the next call fails.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_reader_read(struct pmutrace_reader *reader, struct pmutrace_record *records,
			 size_t record_size, size_t capacity, int32_t timeout_ms, size_t *count,
			 struct pmutrace_error **error);

/**
 * pmutrace_reader_record_task_name() - get what a record's thread was called at the record's time
 * @reader: the reader
 * @record: a record from its latest read
 * @record_size: the size of @record
 * @name: gets the name, which lasts as that of pmutrace_reader_task_name(); NULL if there is none
 * @error: gets the details of a failure; may be NULL
 *
 * This follows renames, and the reuse of a thread's id. Only trace-cmd's files know of neither,
 * and give the last name.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_reader_record_task_name(struct pmutrace_reader *reader,
				     const struct pmutrace_record *record, size_t record_size,
				     const char **name, struct pmutrace_error **error);

/**
 * pmutrace_reader_at_end() - ask whether every record has been read
 * @reader: the reader
 *
 * Return: 1 once a read has found that no more will come, otherwise 0. A reader that has met a
 * fault is not at its end: its next read fails.
 */
int pmutrace_reader_at_end(const struct pmutrace_reader *reader);

/**
 * pmutrace_reader_fd() - get a descriptor that polls readable when a read is worth making
 * @reader: the reader
 *
 * Return: a descriptor that the reader owns, or -1 for a file.
 */
int pmutrace_reader_fd(const struct pmutrace_reader *reader);

/**
 * pmutrace_reader_free() - release a reader
 * @reader: the reader, or NULL
 */
void pmutrace_reader_free(struct pmutrace_reader *reader);

#ifdef __cplusplus
}
#endif

#endif
