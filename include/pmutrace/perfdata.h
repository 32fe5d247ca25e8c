/* SPDX-License-Identifier: MIT */
/* Writing perf.data: recordings that perf reads, and that keep their names. */
#ifndef PMUTRACE_PERFDATA_H
#define PMUTRACE_PERFDATA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_error;
struct pmutrace_io;
struct pmutrace_job;
struct pmutrace_reader;
struct pmutrace_record;

/**
 * struct pmutrace_perfdata - a perf.data file that is being written
 *
 * Use one on one thread at a time; that counts as a use of its readers. Its memory does not grow
 * with the number of records.
 */
struct pmutrace_perfdata;

/**
 * enum pmutrace_perfdata_flag - choices for writing perf.data
 * @PMUTRACE_PERFDATA_KEEP_STACK_COPIES: store the registers and copies of the stack that samples
 *                                       have, for perf to unwind, instead of the unwound stacks
 * @PMUTRACE_PERFDATA_NO_LINES: store functions, but not source lines and inlined functions
 * @PMUTRACE_PERFDATA_OVERWRITE_PARTIAL: replace the partial file that an earlier recording left
 */
enum pmutrace_perfdata_flag {
	PMUTRACE_PERFDATA_KEEP_STACK_COPIES = 1 << 0,
	PMUTRACE_PERFDATA_NO_LINES = 1 << 1,
	PMUTRACE_PERFDATA_OVERWRITE_PARTIAL = 1 << 2
};

/**
 * struct pmutrace_perfdata_options - options for pmutrace_perfdata_open()
 * @size: the size of this struct
 * @flags: PMUTRACE_PERFDATA_* bits
 * @compression: PMUTRACE_COMPRESSION_NONE or PMUTRACE_COMPRESSION_ZSTD; 0 means zstd if this build
 *               has it
 * @reserved: 0
 * @symfs: a directory that stands for the root of the machine that recorded a file; may be NULL
 * @io: a descriptor or memory to write to in place of the path; may be NULL
 * @job: for progress, in records, and cancellation; may be NULL
 */
struct pmutrace_perfdata_options {
	uint32_t size;
	uint32_t flags;
	uint32_t compression;
	uint32_t reserved;
	const char *symfs;
	struct pmutrace_io *io;
	struct pmutrace_job *job;
};

/**
 * struct pmutrace_perfdata_totals - what has been written
 * @samples: the samples and trace events
 * @cut_short: those of them whose stack does not reach its thread's first function
 * @unnamed: those of them that were taken in a function whose name was not found
 * @left_out: the records that perf.data cannot hold, such as a latency tracer's text
 * @bytes: the size of the file so far
 * @partial_path: the partial file for as long as there is one, or NULL; it lasts until the next
 *                call on the writer
 */
struct pmutrace_perfdata_totals {
	uint64_t samples;
	uint64_t cut_short;
	uint64_t unnamed;
	uint64_t left_out;
	uint64_t bytes;
	const char *partial_path;
};

/**
 * pmutrace_perfdata_open() - start a perf.data file for the records of some readers
 * @readers: one reader of any kind; or a sampler's reader and then a tracer's, on the same clock
 * @reader_count: the entries in @readers
 * @path: the file, which is not touched before pmutrace_perfdata_finish(); it may be a reader's own
 * @options: the options, or NULL for the defaults
 * @perfdata: gets the writer
 * @error: gets the details of a failure; may be NULL
 *
 * The file declares the events that the readers describe and select now. A sampler needs
 * PMUTRACE_SAMPLER_SIDE_BAND for its samples to get names. A trace.dat reader starts again from its
 * first selected record.
 *
 * What comes from a live reader is written as it goes to @path with ".partial" added, for its owner
 * alone. That file stays if a write fails, if the writer is freed unfinished, or if the process is
 * killed, and readers open it with all but its last second. It is removed only if the writer is
 * freed before the first sample, switch or loss. A pipe gets perf's pipe form.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_BUSY if the partial file exists.
 */
int pmutrace_perfdata_open(struct pmutrace_reader *const *readers, size_t reader_count,
			   const char *path, const struct pmutrace_perfdata_options *options,
			   struct pmutrace_perfdata **perfdata, struct pmutrace_error **error);

/**
 * pmutrace_perfdata_drain() - read what the readers have, and write it
 * @perfdata: the writer
 * @timeout_ms: how long to go on taking records from live readers: 0 for just those that are there,
 *              -1 until they all end or the job is cancelled. A file is read to its end.
 * @error: gets the details of a failure; may be NULL
 *
 * While live readers run, call this or pmutrace_perfdata_append() at least twice a second.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; after any but PMUTRACE_E_CANCELLED, only freeing the
 * writer is left.
 */
int pmutrace_perfdata_drain(struct pmutrace_perfdata *perfdata, int32_t timeout_ms,
			    struct pmutrace_error **error);

/**
 * pmutrace_perfdata_append() - write records that the caller has read, and may also use otherwise
 * @perfdata: the writer
 * @reader: the one of the writer's readers that gave them, and that has not been read since
 * @records: the records in their order; leave out any samples that are not wanted, and add any
 *           labels of your own
 * @record_size: the size of one of @records
 * @count: the entries in @records; with 0, what has waited long enough is still written out
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code. PMUTRACE_E_INVALID changes nothing; after any other,
 * only freeing the writer is left.
 */
int pmutrace_perfdata_append(struct pmutrace_perfdata *perfdata, struct pmutrace_reader *reader,
			     const struct pmutrace_record *records, size_t record_size,
			     size_t count, struct pmutrace_error **error);

/**
 * pmutrace_perfdata_finish() - complete the file and put it in place
 * @perfdata: the writer
 * @error: gets the details of a failure; may be NULL
 *
 * It reads no more records. A reader's own file is not replaced by one with no samples, or by one
 * that lacks records or copies of the stack that the caller did not ask to drop.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; after a failure an older file is as it was.
 */
int pmutrace_perfdata_finish(struct pmutrace_perfdata *perfdata, struct pmutrace_error **error);

/**
 * pmutrace_perfdata_totals() - count what has been written
 * @perfdata: the writer, also one that has failed or finished
 * @totals: gets the totals
 * @totals_size: the size of @totals
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_perfdata_totals(struct pmutrace_perfdata *perfdata,
			     struct pmutrace_perfdata_totals *totals, size_t totals_size,
			     struct pmutrace_error **error);

/**
 * pmutrace_perfdata_free() - release a writer, and discard an unfinished file unless it is partial
 * @perfdata: the writer, or NULL
 */
void pmutrace_perfdata_free(struct pmutrace_perfdata *perfdata);

#ifdef __cplusplus
}
#endif

#endif
