/* SPDX-License-Identifier: MIT */
/* Inputs and outputs: a descriptor or memory in place of a path. */
#ifndef PMUTRACE_IO_H
#define PMUTRACE_IO_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_error;

/**
 * struct pmutrace_io - a descriptor or memory, to read or write in place of a file
 *
 * Every call that reads or writes a recording, an export or a table has an option @io. With it,
 * the call's path is only a name for messages, and may be NULL. Whatever uses an io keeps it alive,
 * so it may be freed at once. Use one on one thread at a time.
 */
struct pmutrace_io;

/**
 * pmutrace_io_from_fd() - read from, or write to, a descriptor
 * @fd: a file, pipe or socket; it is duplicated, and stays the caller's to close
 * @io: gets the io
 * @error: gets the details of a failure; may be NULL
 *
 * A file is read from its start, and its position is left alone. Writing begins at the position,
 * and a failure may leave a part behind. A descriptor that does not block is waited for. A format
 * that cannot stream, such as trace.dat, goes to or from a pipe through a nameless file in $TMPDIR.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_io_from_fd(int fd, struct pmutrace_io **io, struct pmutrace_error **error);

/**
 * pmutrace_io_from_memory() - read from, or write to, memory
 * @data: the bytes to read, which are copied; NULL to start empty, for an output
 * @size: the bytes in @data
 * @io: gets the io
 * @error: gets the details of a failure; may be NULL
 *
 * An output that succeeds replaces the bytes, and one that fails leaves them alone. They can then
 * be taken with pmutrace_io_bytes(), or read as an input. The io holds one descriptor.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_io_from_memory(const void *data, size_t size, struct pmutrace_io **io,
			    struct pmutrace_error **error);

/**
 * pmutrace_io_bytes() - get what an io holds in memory
 * @io: an io from pmutrace_io_from_memory()
 * @data: gets the bytes, followed by a NUL; they last until the io is written again or freed
 * @size: gets their number, without the NUL
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_INVALID for a descriptor.
 */
int pmutrace_io_bytes(struct pmutrace_io *io, const void **data, size_t *size,
		      struct pmutrace_error **error);

/**
 * pmutrace_io_free() - release an io
 * @io: the io, or NULL
 */
void pmutrace_io_free(struct pmutrace_io *io);

#ifdef __cplusplus
}
#endif

#endif
