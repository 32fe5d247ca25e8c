/* SPDX-License-Identifier: MIT */
/* Tallies: sample periods summed in the kernel by process, thread, CPU, user or cgroup. */
#ifndef PMUTRACE_TALLY_H
#define PMUTRACE_TALLY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_error;
struct pmutrace_events;
struct pmutrace_filter;
struct pmutrace_target;

/**
 * struct pmutrace_tally - events whose samples are summed by key, and never leave the kernel
 *
 * It needs CAP_BPF and CAP_PERFMON. Use a tally on one thread at a time. A forked child may only
 * free it, which leaves the parent's tally alone.
 */
struct pmutrace_tally;

/**
 * enum pmutrace_tally_key - what tells a tally's rows apart; any may be combined
 * @PMUTRACE_TALLY_BY_PROCESS: the process
 * @PMUTRACE_TALLY_BY_THREAD: the thread, and with it the process
 * @PMUTRACE_TALLY_BY_CPU: the CPU
 * @PMUTRACE_TALLY_BY_USER: the real uid
 * @PMUTRACE_TALLY_BY_CGROUP: the task's own cgroup, in version 2
 */
enum pmutrace_tally_key {
	PMUTRACE_TALLY_BY_PROCESS = 1 << 0,
	PMUTRACE_TALLY_BY_THREAD = 1 << 1,
	PMUTRACE_TALLY_BY_CPU = 1 << 2,
	PMUTRACE_TALLY_BY_USER = 1 << 3,
	PMUTRACE_TALLY_BY_CGROUP = 1 << 4
};

/**
 * struct pmutrace_tally_options - options for pmutrace_tally_open()
 * @size: the size of this struct
 * @flags: none are defined; 0
 * @target: what to sample; by default, the calling thread
 * @filter: sum only the samples that pass it; by default, all
 * @period: take a sample every so many occurrences, unless the event's name has a period= term. The
 *          default is 1 for software events and breakpoints, a millisecond for the clocks and
 *          100003 for hardware. Every hit of a tracepoint is summed, whatever the period.
 * @keys: PMUTRACE_TALLY_BY_* bits; by default, the process
 * @max_keys: how many keys can have rows between two resets; by default 16384, at most 4194304
 */
struct pmutrace_tally_options {
	uint32_t size;
	uint32_t flags;
	const struct pmutrace_target *target;
	const struct pmutrace_filter *filter;
	uint64_t period;
	uint32_t keys;
	uint32_t max_keys;
};

/**
 * struct pmutrace_tally_row - one event's sum for one key
 * @sum: the periods of its samples, which is an estimate of the count unless the period is 1
 * @start_ns: when the process or thread began, on CLOCK_MONOTONIC, which tells apart tasks that
 *            have had the same pid; 0 if neither is a key
 * @cgroup_id: the cgroup's id, which is its directory's inode number; 0 if it is not a key
 * @event: the index of the event
 * @pid: the process; 0 if it is an idle task or outside the caller's pid namespace, -1 if not a key
 * @tid: likewise the thread
 * @cpu: the CPU, or -1 if it is not a key
 * @uid: the user, or UINT32_MAX if it is not a key
 * @reserved: 0
 * @name: the latest name of the thread or process; for other keys, that of one of their tasks
 */
struct pmutrace_tally_row {
	uint64_t sum;
	uint64_t start_ns;
	uint64_t cgroup_id;
	uint32_t event;
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	uint32_t uid;
	uint32_t reserved;
	char name[16];
};

/**
 * struct pmutrace_tally_totals - what became of one event's occurrences
 * @sum: the sums of its rows, plus @overflow
 * @overflow: the part of @sum that has no row, because the tally was full
 * @filtered: what the filter dropped, or was not the target user's
 * @lost: what the event counted but no sample brought, beyond one unfinished period on each CPU or
 *        thread: the kernel dropped samples, or tasks ended within a period
 * @throttled: how often the kernel paused the event for sampling too fast. What happened during a
 *             pause is in no figure, so unless this is 0 the sums are too low.
 * @period: the period in use
 * @enabled_ns: how long it was meant to count, summed over CPUs or threads
 * @running_ns: how much of that time it had a counter; sums are not scaled up for the rest
 * @gaps: how often part of the target went unmeasured, by an unknown amount: a CPU came online and
 *        was taken in only at a later read, or threads started too fast during the open to tell
 *        which had the events
 * @name: the event's name, which has :u after a fall-back and lasts as long as the tally
 */
struct pmutrace_tally_totals {
	uint64_t sum;
	uint64_t overflow;
	uint64_t filtered;
	uint64_t lost;
	uint64_t throttled;
	uint64_t period;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t gaps;
	const char *name;
};

/**
 * enum pmutrace_tally_read_flag - choices for pmutrace_tally_read()
 * @PMUTRACE_TALLY_RESET: start afresh after this read; no sample falls between the two
 */
enum pmutrace_tally_read_flag {
	PMUTRACE_TALLY_RESET = 1 << 0
};

/**
 * pmutrace_tally_open() - open events for a tally
 * @events: the events
 * @options: the options, or NULL for the defaults
 * @tally: gets the tally, stopped and empty
 * @error: gets the details of a failure; may be NULL
 *
 * The events, the target and the filter may be freed once this returns. Offline CPUs are passed
 * over, and each read takes in those that have come online.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_tally_open(const struct pmutrace_events *events,
			const struct pmutrace_tally_options *options, struct pmutrace_tally **tally,
			struct pmutrace_error **error);

/**
 * pmutrace_tally_start() - start summing, or go on after a stop
 * @tally: the tally
 * @error: gets the details of a failure; may be NULL
 *
 * A command that is still held is summed from its exec, whether or not this is called.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_tally_start(struct pmutrace_tally *tally, struct pmutrace_error **error);

/**
 * pmutrace_tally_stop() - stop summing, and keep the sums
 * @tally: the tally
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_tally_stop(struct pmutrace_tally *tally, struct pmutrace_error **error);

/**
 * pmutrace_tally_read() - get the sums since the open or the last reset
 * @tally: the tally, running or stopped
 * @flags: PMUTRACE_TALLY_RESET or 0
 * @rows: gets, for each key, one row for each event in order; may be NULL if @capacity is 0
 * @row_size: the size of one of @rows
 * @capacity: how many @rows holds
 * @count: gets the number of rows, or the number needed if @capacity is too small
 * @error: gets the details of a failure; may be NULL
 *
 * Reading does not disturb the sampling. A call that fails resets nothing. A running tally may need
 * more rows by the next call, but never more than its most keys times its events.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SHORT_BUFFER if @capacity is too small.
 */
int pmutrace_tally_read(struct pmutrace_tally *tally, uint32_t flags,
			struct pmutrace_tally_row *rows, size_t row_size, size_t capacity,
			size_t *count, struct pmutrace_error **error);

/**
 * pmutrace_tally_totals() - get the totals that go with the rows of the last read
 * @tally: the tally
 * @event: the index of an event
 * @totals: gets its totals, for the same span of time as those rows; zeros before the first read
 * @totals_size: the size of @totals
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_tally_totals(const struct pmutrace_tally *tally, size_t event,
			  struct pmutrace_tally_totals *totals, size_t totals_size,
			  struct pmutrace_error **error);

/**
 * pmutrace_tally_free() - close a tally
 * @tally: the tally, or NULL
 */
void pmutrace_tally_free(struct pmutrace_tally *tally);

#ifdef __cplusplus
}
#endif

#endif
