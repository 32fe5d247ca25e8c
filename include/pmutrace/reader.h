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
struct pmutrace_record;

/**
 * struct pmutrace_reader - a stream of records, and what is known about them
 *
 * A file gives a reader, and so do a sampler and a tracer. Use one on one thread at a time.
 */
struct pmutrace_reader;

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
 * pmutrace_reader_at_end() - ask whether every record has been read
 * @reader: the reader
 *
 * Return: 1 once a read has found that no more will come, otherwise 0.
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
