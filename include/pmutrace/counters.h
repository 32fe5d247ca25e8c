/* SPDX-License-Identifier: MIT */
/* Counters: events opened on a target, and their counts. */
#ifndef PMUTRACE_COUNTERS_H
#define PMUTRACE_COUNTERS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_error;
struct pmutrace_events;
struct pmutrace_target;

/**
 * struct pmutrace_counters - events that are open for counting
 *
 * Use a handle on one thread at a time; that need not be the thread that it counts. A forked child
 * may only free it, which leaves the parent's counting alone.
 */
struct pmutrace_counters;

/**
 * enum pmutrace_counters_flag - choices for counters
 * @PMUTRACE_COUNTERS_PARTIAL: if an event cannot be opened, open the rest. Its count is then
 *                             PMUTRACE_COUNT_UNSUPPORTED; see pmutrace_counters_reason(). If
 *                             permission is lacking and nothing opens, the call still fails.
 * @PMUTRACE_COUNTERS_SPLIT: split a group that does not fit the hardware, as the modifier W does
 * @PMUTRACE_COUNTERS_PER_CPU: count tasks on each CPU apart, which rows by CPU need
 * @PMUTRACE_COUNTERS_USER_READ: read with no system call where the hardware allows it. That needs
 *                               the target to be one thread, with no children, which itself opens
 *                               and reads. Any other read makes the system call.
 * @PMUTRACE_COUNTERS_PER_PROCESS: keep apart each process of CPUs, a user or a cgroup. It is
 *                                 refused for tasks with their later children.
 * @PMUTRACE_COUNTERS_PER_CGROUP: likewise each cgroup of version 2, without those below it
 * @PMUTRACE_COUNTERS_SUBTREES: with PMUTRACE_COUNTERS_PER_CGROUP alone, a cgroup's row also holds
 *                              those below it, living or gone, and every cgroup above one that
 *                              has run has a row
 *
 * The last three use BPF, as a user target does, and need CAP_BPF and CAP_PERFMON. They keep 16384
 * keys between two resets. The first key, with pid -1 and cgroup id 0, has the counts of any more.
 */
enum pmutrace_counters_flag {
	PMUTRACE_COUNTERS_PARTIAL = 1 << 0,
	PMUTRACE_COUNTERS_SPLIT = 1 << 1,
	PMUTRACE_COUNTERS_PER_CPU = 1 << 2,
	PMUTRACE_COUNTERS_USER_READ = 1 << 3,
	PMUTRACE_COUNTERS_PER_PROCESS = 1 << 4,
	PMUTRACE_COUNTERS_PER_CGROUP = 1 << 5,
	PMUTRACE_COUNTERS_SUBTREES = 1 << 6
};

/**
 * struct pmutrace_counters_options - options for pmutrace_counters_open()
 * @size: the size of this struct
 * @flags: PMUTRACE_COUNTERS_* bits
 * @target: what to count; by default, the calling thread
 */
struct pmutrace_counters_options {
	uint32_t size;
	uint32_t flags;
	const struct pmutrace_target *target;
};

/**
 * enum pmutrace_count_status - how far a count can be trusted
 * @PMUTRACE_COUNT_EXACT: it was counted for all of the time
 * @PMUTRACE_COUNT_ESTIMATED: it was counted for part of the time, and scaled up if the rest is
 *                            known; see PMUTRACE_COUNT_GAP
 * @PMUTRACE_COUNT_NOT_COUNTED: it was never counted, which is not the same as zero
 * @PMUTRACE_COUNT_UNSUPPORTED: it could not be opened
 */
enum pmutrace_count_status {
	PMUTRACE_COUNT_EXACT = 1,
	PMUTRACE_COUNT_ESTIMATED = 2,
	PMUTRACE_COUNT_NOT_COUNTED = 3,
	PMUTRACE_COUNT_UNSUPPORTED = 4
};

/**
 * enum pmutrace_count_flag - more about a count
 * @PMUTRACE_COUNT_STARVED: somewhere it was enabled but never got a counter
 * @PMUTRACE_COUNT_GAP: a CPU went offline or came online, or a pinned event lost its counter, so
 *                      some time is missing that the estimate does not make up for; or, counting
 *                      through BPF, a context switch went untraced and mixed in another task; or
 *                      threads started too fast during the open to tell which had the events
 * @PMUTRACE_COUNT_SPLIT: its group was split, so it did not always run with the other members
 * @PMUTRACE_COUNT_USER_READ: it was read with no system call
 * @PMUTRACE_COUNT_USER_ONLY: it fell back to user space; see PMUTRACE_TARGET_USER_FALLBACK
 * @PMUTRACE_COUNT_WITH_CHILDREN: the row of a thread or a process also holds whatever threads and
 *                                processes it has started since the open
 * @PMUTRACE_COUNT_GONE: the row's cgroup, or the target's, has been removed
 */
enum pmutrace_count_flag {
	PMUTRACE_COUNT_STARVED = 1 << 0,
	PMUTRACE_COUNT_GAP = 1 << 1,
	PMUTRACE_COUNT_SPLIT = 1 << 2,
	PMUTRACE_COUNT_USER_READ = 1 << 3,
	PMUTRACE_COUNT_USER_ONLY = 1 << 4,
	PMUTRACE_COUNT_WITH_CHILDREN = 1 << 5,
	PMUTRACE_COUNT_GONE = 1 << 6
};

/**
 * struct pmutrace_count - one event's count
 * @raw: what the counters counted
 * @estimate: @raw, scaled up for the time that they were not running; it stops at UINT64_MAX
 * @value: @estimate times the event's scale, in @unit; 0 if it was not counted
 * @enabled_ns: how long it was meant to count, summed over CPUs, threads and boxes
 * @running_ns: how much of that time it counted; never above @enabled_ns
 * @status: a PMUTRACE_COUNT_* status
 * @flags: PMUTRACE_COUNT_* bits
 * @event: the index of its event
 * @cpu: the CPU in rows by CPU; the lowest of its CPUs in rows by core or socket; otherwise -1
 * @pid: the process in rows by thread or process, otherwise -1
 * @tid: the thread in rows by thread, otherwise -1
 * @socket: the socket in rows by core or socket, otherwise -1
 * @die: the die's id in rows by core, otherwise -1
 * @core: the core's id in rows by core, otherwise -1. A percore event has all three in rows by CPU
 * @sources: how many counters were summed
 * @cgroup_id: the cgroup in rows by cgroup, otherwise 0
 * @name: the event's name, which lasts as long as the counters
 * @unit: the unit of @value, which may be empty, and lasts as long as the counters
 * @owner: the name of the row's thread or process, or its cgroup's directory; otherwise empty.
 *         It lasts until the next read or reset.
 */
struct pmutrace_count {
	uint64_t raw;
	uint64_t estimate;
	double value;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint32_t status;
	uint32_t flags;
	uint32_t event;
	int32_t cpu;
	int32_t pid;
	int32_t tid;
	int32_t socket;
	int32_t die;
	int32_t core;
	uint32_t sources;
	uint64_t cgroup_id;
	const char *name;
	const char *unit;
	const char *owner;
};

/**
 * enum pmutrace_read_mode - which rows pmutrace_counters_read_by() gives
 * @PMUTRACE_BY_EVENT: one row for each event
 * @PMUTRACE_BY_CPU: one for each CPU and event; tasks need PMUTRACE_COUNTERS_PER_CPU
 * @PMUTRACE_BY_CORE: likewise for each core
 * @PMUTRACE_BY_SOCKET: likewise for each socket
 * @PMUTRACE_BY_THREAD: one for each thread and event; children count towards the thread that they
 *                      descend from
 * @PMUTRACE_BY_PROCESS: likewise for each process
 * @PMUTRACE_BY_CGROUP: one for each cgroup and event
 * @PMUTRACE_BY_ATTR: one for each of the events' attrs, in order: each box or core type apart
 * @PMUTRACE_READ_INTERVAL: a bit to add to any of those: count only since the last read that had it
 * @PMUTRACE_READ_RESET: another such bit: reset after the read, so that no count falls between the
 *                       two. Unlike an interval, this makes room for new processes and cgroups.
 * @PMUTRACE_READ_PRUNE: another: after the read, free the keys of the cgroups that are gone. What
 *                       they counted moves to the first key, so no total falls.
 */
enum pmutrace_read_mode {
	PMUTRACE_BY_EVENT = 0,
	PMUTRACE_BY_CPU = 1,
	PMUTRACE_BY_CORE = 2,
	PMUTRACE_BY_SOCKET = 3,
	PMUTRACE_BY_THREAD = 4,
	PMUTRACE_BY_PROCESS = 5,
	PMUTRACE_BY_CGROUP = 6,
	PMUTRACE_BY_ATTR = 7,
	PMUTRACE_READ_INTERVAL = 1 << 8,
	PMUTRACE_READ_RESET = 1 << 9,
	PMUTRACE_READ_PRUNE = 1 << 10
};

/**
 * pmutrace_counters_open() - open events for counting
 * @events: the events, which the counters keep alive
 * @options: the options, or NULL to count the calling thread
 * @counters: gets the counters, stopped and at zero
 * @error: gets the details of a failure; may be NULL
 *
 * Each group is opened once on each CPU or thread of the target. A failure leaves nothing open.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_counters_open(const struct pmutrace_events *events,
			   const struct pmutrace_counters_options *options,
			   struct pmutrace_counters **counters, struct pmutrace_error **error);

/**
 * pmutrace_counters_start() - start counting, or go on after a stop
 * @counters: the counters
 * @error: gets the details of a failure; may be NULL
 *
 * Counters on a command that is still held count from its exec, whether or not this is called.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_counters_start(struct pmutrace_counters *counters, struct pmutrace_error **error);

/**
 * pmutrace_counters_stop() - stop counting, and keep the counts
 * @counters: the counters
 * @error: gets the details of a failure; may be NULL
 *
 * While a command is still held, this does nothing.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_counters_stop(struct pmutrace_counters *counters, struct pmutrace_error **error);

/**
 * pmutrace_counters_reset() - set the counts and their times to zero
 * @counters: the counters, running or stopped
 * @error: gets the details of a failure; may be NULL
 *
 * This covers children that have exited, and starts a new interval.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_counters_reset(struct pmutrace_counters *counters, struct pmutrace_error **error);

/**
 * pmutrace_counters_read() - get each event's total since the open or the last reset
 * @counters: the counters, running or stopped
 * @counts: gets one row for each event, in the order asked for
 * @count_size: the size of one of @counts
 * @capacity: how many @counts holds
 * @count: gets the number of rows, or the number needed if @capacity is too small; may be NULL
 * @error: gets the details of a failure; may be NULL
 *
 * It makes one system call for each open group, and allocates nothing unless a CPU has come online.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SHORT_BUFFER if @capacity is too small.
 */
int pmutrace_counters_read(struct pmutrace_counters *counters, struct pmutrace_count *counts,
			   size_t count_size, size_t capacity, size_t *count,
			   struct pmutrace_error **error);

/**
 * pmutrace_counters_read_by() - get counts for an interval, or by CPU, thread or another key
 * @counters: the counters, running or stopped
 * @mode: a PMUTRACE_BY_* key, and any PMUTRACE_READ_* bits
 * @counts: gets the rows, ordered by key and then by event; may be NULL if @capacity is 0
 * @count_size: the size of one of @counts
 * @capacity: how many @counts holds
 * @count: gets the number of rows, or the number needed if @capacity is too small; may be NULL
 * @error: gets the details of a failure; may be NULL
 *
 * Every key has a row for every event, with no sources where the event is not open. The elapsed
 * time, duration_time, is the same in all of them. A call that fails neither ends the interval nor
 * resets. While counters run, the next call may need more rows than this one asked for.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SHORT_BUFFER if @capacity is too small.
 */
int pmutrace_counters_read_by(struct pmutrace_counters *counters, uint32_t mode,
			      struct pmutrace_count *counts, size_t count_size, size_t capacity,
			      size_t *count, struct pmutrace_error **error);

/**
 * pmutrace_counters_reason() - ask why an event is unsupported, or was never given a counter
 * @counters: the counters
 * @event: the index of the event
 *
 * Return: the cause and its remedy, which last as long as the counters; NULL if there is none.
 */
const struct pmutrace_error *pmutrace_counters_reason(struct pmutrace_counters *counters,
						      size_t event);

/**
 * struct pmutrace_descriptor - one open event in the kernel
 * @fd: its descriptor, which the counters own
 * @leader_fd: that of its group's leader, or its own
 * @attr: the index of its attr among the events' attrs
 * @event: the index of the event that it adds to; UINT32_MAX for a leader that was not asked for
 * @cpu: the CPU that it is open on, or -1 for any
 * @tid: the thread that it is open on, or -1
 * @read_format: the PERF_FORMAT_* bits that a read() of @fd follows
 */
struct pmutrace_descriptor {
	int32_t fd;
	int32_t leader_fd;
	uint32_t attr;
	uint32_t event;
	int32_t cpu;
	int32_t tid;
	uint64_t read_format;
};

/**
 * pmutrace_counters_descriptors() - get the descriptors of the open events
 * @counters: the counters
 * @descriptors: gets a row for each, with a group's members after its leader; may be NULL if
 *               @capacity is 0
 * @descriptor_size: the size of one of @descriptors
 * @capacity: how many @descriptors holds
 * @count: gets the number of rows, or the number needed if @capacity is too small; may be NULL
 * @error: gets the details of a failure; may be NULL
 *
 * A program may read or map them, or put them in a BPF map, but must not close, reset, enable or
 * disable them. Those of a CPU are replaced by the first read after it has been offline. Where BPF
 * shares the counts out, they count for every task on their CPU.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SHORT_BUFFER if @capacity is too small.
 */
int pmutrace_counters_descriptors(const struct pmutrace_counters *counters,
				  struct pmutrace_descriptor *descriptors, size_t descriptor_size,
				  size_t capacity, size_t *count, struct pmutrace_error **error);

/**
 * pmutrace_counters_free() - close counters
 * @counters: the counters, or NULL
 */
void pmutrace_counters_free(struct pmutrace_counters *counters);

#ifdef __cplusplus
}
#endif

#endif
