/* SPDX-License-Identifier: MIT */
/* Errors: what went wrong, where, and what to do about it. */
#ifndef PMUTRACE_ERROR_H
#define PMUTRACE_ERROR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * struct pmutrace_error - the details of a failed call
 *
 * A call that can fail returns 0 or a negative PMUTRACE_E_* code. Its last argument may be NULL;
 * otherwise a failure stores a new error there, which the caller frees. The pointer is only
 * written, never read, and success leaves it alone. An error never changes and belongs to no
 * thread. Its text is English and is meant for people: test the code, not the words.
 */
struct pmutrace_error;

/**
 * enum pmutrace_error_code - the kinds of failure
 * @PMUTRACE_E_INVALID: an argument or option is wrong, or the call is made in the wrong state
 * @PMUTRACE_E_NO_MEMORY: an allocation failed
 * @PMUTRACE_E_SYNTAX: an event string or an expression does not parse
 * @PMUTRACE_E_NOT_FOUND: no such event, field, file, task, user or other named thing
 * @PMUTRACE_E_PERMISSION: the kernel refused the caller
 * @PMUTRACE_E_UNSUPPORTED: this hardware, kernel, file format or build cannot do it
 * @PMUTRACE_E_LIMIT: past a stated limit of the library, or a resource limit of the system
 * @PMUTRACE_E_SHORT_BUFFER: the caller's buffer is too small; the call gives the size needed
 * @PMUTRACE_E_CORRUPT: a file is cut short, damaged or not of the expected format
 * @PMUTRACE_E_SYSTEM: a system call failed for another reason; see pmutrace_error_errno()
 * @PMUTRACE_E_BUSY: someone else holds the resource
 * @PMUTRACE_E_CANCELLED: the job was cancelled
 *
 * Later releases may add codes.
 */
enum pmutrace_error_code {
	PMUTRACE_E_INVALID = -1,
	PMUTRACE_E_NO_MEMORY = -2,
	PMUTRACE_E_SYNTAX = -3,
	PMUTRACE_E_NOT_FOUND = -4,
	PMUTRACE_E_PERMISSION = -5,
	PMUTRACE_E_UNSUPPORTED = -6,
	PMUTRACE_E_LIMIT = -7,
	PMUTRACE_E_SHORT_BUFFER = -8,
	PMUTRACE_E_CORRUPT = -9,
	PMUTRACE_E_SYSTEM = -10,
	PMUTRACE_E_BUSY = -11,
	PMUTRACE_E_CANCELLED = -12
};

/**
 * pmutrace_error_code() - get the kind of failure
 * @error: the error, or NULL
 *
 * Return: the PMUTRACE_E_* code that the failed call returned, or 0 for NULL.
 */
int pmutrace_error_code(const struct pmutrace_error *error);

/**
 * pmutrace_error_message() - get what went wrong
 * @error: the error, or NULL
 *
 * Return: text that lasts as long as @error, never NULL.
 */
const char *pmutrace_error_message(const struct pmutrace_error *error);

/**
 * pmutrace_error_hint() - get the remedy
 * @error: the error, or NULL
 *
 * Return: text that lasts as long as @error; empty if no remedy is known.
 */
const char *pmutrace_error_hint(const struct pmutrace_error *error);

/**
 * pmutrace_error_errno() - get the system's error number
 * @error: the error, or NULL
 *
 * Return: the errno of the system call that failed, or 0 if none did.
 */
int pmutrace_error_errno(const struct pmutrace_error *error);

/**
 * pmutrace_error_position() - get where in the input the fault lies
 * @error: the error, or NULL
 *
 * Return: the offset in bytes, from 0, into the string or file at fault; -1 if there is none.
 */
int64_t pmutrace_error_position(const struct pmutrace_error *error);

/**
 * pmutrace_error_cause() - get the failure that led to this one
 * @error: the error, or NULL
 *
 * Return: an error that @error owns, or NULL.
 */
const struct pmutrace_error *pmutrace_error_cause(const struct pmutrace_error *error);

/**
 * pmutrace_error_describe() - get the whole error, ready to print
 * @error: the error, or NULL
 *
 * Return: the message, then a line for each cause and each hint, with no final newline. It lasts
 * as long as @error and is never NULL.
 */
const char *pmutrace_error_describe(const struct pmutrace_error *error);

/**
 * pmutrace_error_free() - free an error and its causes
 * @error: the error, or NULL
 */
void pmutrace_error_free(struct pmutrace_error *error);

#ifdef __cplusplus
}
#endif

#endif
