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
 * thread. Its text is English and is meant for people: test the code and the
 * reason, not the words.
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
 * enum pmutrace_reason - the cause of a failure, where a program could act on it
 * @PMUTRACE_REASON_NONE: the failure is of another kind, or its cause is not known
 * @PMUTRACE_REASON_NO_PMU: the machine has no hardware PMU
 * @PMUTRACE_REASON_NO_EVENT: the PMU does not have the event
 * @PMUTRACE_REASON_NO_FEATURE: the PMU or the kernel lacks a modifier or a way of sampling
 * @PMUTRACE_REASON_KERNEL_FORBIDDEN: kernel.perf_event_paranoid allows only user space
 * @PMUTRACE_REASON_CPUS_FORBIDDEN: it allows only the caller's own tasks
 * @PMUTRACE_REASON_ALL_FORBIDDEN: it allows nothing
 * @PMUTRACE_REASON_OTHER_USER: a task of the target is another user's
 * @PMUTRACE_REASON_SANDBOX: seccomp, lockdown or a security module refused
 * @PMUTRACE_REASON_BPF_FORBIDDEN: the caller lacks CAP_BPF or CAP_PERFMON, which BPF needs
 * @PMUTRACE_REASON_NEEDS_CPUS: the event counts for whole CPUs, and the target is not one
 * @PMUTRACE_REASON_NEEDS_LEADER: the event opens only in a group behind another
 * @PMUTRACE_REASON_KERNEL_ONLY: the event happens only in the kernel, which was left out
 * @PMUTRACE_REASON_NO_COUNTER: a group does not fit, or others hold the counters
 * @PMUTRACE_REASON_DESCRIPTORS: the limit on open files is reached
 * @PMUTRACE_REASON_LOCKED_MEMORY: the rings are past the limits on locked memory
 * @PMUTRACE_REASON_SAMPLE_RATE: a frequency is over kernel.perf_event_max_sample_rate
 * @PMUTRACE_REASON_GONE: a task has exited, a CPU is offline or a cgroup was removed
 * @PMUTRACE_REASON_CLOCK_RATE: a trace's clock counts ticks, and their rate was not given
 *
 * Later releases may add reasons.
 */
enum pmutrace_reason {
	PMUTRACE_REASON_NONE = 0,
	PMUTRACE_REASON_NO_PMU = 1,
	PMUTRACE_REASON_NO_EVENT = 2,
	PMUTRACE_REASON_NO_FEATURE = 3,
	PMUTRACE_REASON_KERNEL_FORBIDDEN = 4,
	PMUTRACE_REASON_CPUS_FORBIDDEN = 5,
	PMUTRACE_REASON_ALL_FORBIDDEN = 6,
	PMUTRACE_REASON_OTHER_USER = 7,
	PMUTRACE_REASON_SANDBOX = 8,
	PMUTRACE_REASON_BPF_FORBIDDEN = 9,
	PMUTRACE_REASON_NEEDS_CPUS = 10,
	PMUTRACE_REASON_NEEDS_LEADER = 11,
	PMUTRACE_REASON_KERNEL_ONLY = 12,
	PMUTRACE_REASON_NO_COUNTER = 13,
	PMUTRACE_REASON_DESCRIPTORS = 14,
	PMUTRACE_REASON_LOCKED_MEMORY = 15,
	PMUTRACE_REASON_SAMPLE_RATE = 16,
	PMUTRACE_REASON_GONE = 17,
	PMUTRACE_REASON_CLOCK_RATE = 18
};

/**
 * pmutrace_error_code() - get the kind of failure
 * @error: the error, or NULL
 *
 * Return: the PMUTRACE_E_* code that the failed call returned, or 0 for NULL.
 */
int pmutrace_error_code(const struct pmutrace_error *error);

/**
 * pmutrace_error_reason() - get the cause of a failure, as a value that a program can act on
 * @error: the error, or NULL
 *
 * Return: the PMUTRACE_REASON_* value of @error, or of the first of its causes that has one.
 */
uint32_t pmutrace_error_reason(const struct pmutrace_error *error);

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
 * Return: the message, then a line for each cause and each hint, with no final newline. Control
 * characters in names are escaped. It lasts as long as @error and is never NULL.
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
