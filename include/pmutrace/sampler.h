/* SPDX-License-Identifier: MIT */
/* Samplers: live samples of events, delivered as records. */
#ifndef PMUTRACE_SAMPLER_H
#define PMUTRACE_SAMPLER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_error;
struct pmutrace_events;
struct pmutrace_filter;
struct pmutrace_reader;
struct pmutrace_target;

/**
 * struct pmutrace_sampler - events that are sampled on a target, into a ring for each CPU
 *
 * Use a sampler and its reader on one thread at a time. Only pmutrace_sampler_stop() may be called
 * while another thread reads.
 */
struct pmutrace_sampler;

/**
 * enum pmutrace_sampler_flag - choices for a sampler
 * @PMUTRACE_SAMPLER_SIDE_BAND: also deliver MAP, NAME, FORK and EXIT records, beginning with the
 *                              names and executable mappings that exist when sampling starts. With
 *                              a clock event, a target of processes and no filter, CPU_TIME too.
 * @PMUTRACE_SAMPLER_SWITCHES: also deliver SWITCH_IN and SWITCH_OUT records, beginning with the
 *                             threads that are already blocked, and a STOP at the end. Neither a
 *                             filter nor the user of a target limits these, or those above.
 * @PMUTRACE_SAMPLER_ADDRESS: give samples their data address, where the event has one
 * @PMUTRACE_SAMPLER_PER_THREAD: use a ring for each thread rather than each CPU. The target must
 *                               name tasks, and those that they create later are not sampled.
 * @PMUTRACE_SAMPLER_PERF_CLOCK: stamp records with the kernel's perf clock, not CLOCK_MONOTONIC
 * @PMUTRACE_SAMPLER_DRAIN_THREAD: start a thread that only empties the rings into memory, so that a
 *                                 slow reader loses nothing until 256 MiB are waiting for it
 * @PMUTRACE_SAMPLER_BY_TASK: give each task a clock of its own. Otherwise, where BPF is allowed, a
 *                            command or processes are sampled by each CPU's clock, so that tasks
 *                            shorter than the period get their share.
 * @PMUTRACE_SAMPLER_WEIGHT: give samples the cost of their instruction, where the PMU measures it
 * @PMUTRACE_SAMPLER_DATA_SOURCE: give samples the source of their data, where the PMU knows it
 * @PMUTRACE_SAMPLER_PAGE_SIZES: give samples their data address, and the sizes of the pages that
 *                               hold it and their instruction
 */
enum pmutrace_sampler_flag {
	PMUTRACE_SAMPLER_SIDE_BAND = 1 << 0,
	PMUTRACE_SAMPLER_SWITCHES = 1 << 1,
	PMUTRACE_SAMPLER_ADDRESS = 1 << 2,
	PMUTRACE_SAMPLER_PER_THREAD = 1 << 3,
	PMUTRACE_SAMPLER_PERF_CLOCK = 1 << 4,
	PMUTRACE_SAMPLER_DRAIN_THREAD = 1 << 5,
	PMUTRACE_SAMPLER_BY_TASK = 1 << 6,
	PMUTRACE_SAMPLER_WEIGHT = 1 << 7,
	PMUTRACE_SAMPLER_DATA_SOURCE = 1 << 8,
	PMUTRACE_SAMPLER_PAGE_SIZES = 1 << 9
};

/**
 * enum pmutrace_sampler_stack - what a sample records of the stack
 * @PMUTRACE_SAMPLER_STACK_NONE: only the instruction address
 * @PMUTRACE_SAMPLER_STACK_FP: the call chain that the kernel finds by frame pointers
 * @PMUTRACE_SAMPLER_STACK_DWARF: the kernel's own call chain, with the user registers and a copy
 *                                of the user stack to unwind later; on x86-64 and arm64
 * @PMUTRACE_SAMPLER_STACK_AUTO: all that helps to get a whole stack: the call chain, the user
 *                               registers and a copy. Where BPF is allowed, the copy is of the live
 *                               part, up to 1 MiB; otherwise it has up to 64 KiB. On other machines
 *                               than x86-64 and arm64, it is PMUTRACE_SAMPLER_STACK_FP.
 */
enum pmutrace_sampler_stack {
	PMUTRACE_SAMPLER_STACK_NONE = 0,
	PMUTRACE_SAMPLER_STACK_FP = 1,
	PMUTRACE_SAMPLER_STACK_DWARF = 2,
	PMUTRACE_SAMPLER_STACK_AUTO = 3
};

/**
 * struct pmutrace_sampler_options - options for pmutrace_sampler_open()
 * @size: the size of this struct
 * @flags: PMUTRACE_SAMPLER_* bits
 * @target: what to sample; by default, the calling thread
 * @filter: keep only the samples that pass it; by default, all
 * @period: take a sample every so many occurrences
 * @frequency_hz: take about so many samples a second, in place of a period. A period= or freq=
 *                term in an event's name overrides both. With neither, tracepoints, probes and
 *                breakpoints are sampled at every hit, a vendor's event at the vendor's period,
 *                and other events 4000 times a second or as often as the kernel allows.
 * @ring_size: the bytes in each ring, rounded up to a power of two pages, up to 1 GiB. The default
 *             is 512 KiB, or 4 to 32 MiB with copies of the stack, halved until the locked-memory
 *             limits allow it.
 * @stack: a PMUTRACE_SAMPLER_STACK_* value
 * @user_stack_size: the bytes of stack to copy for DWARF, up to 65528; by default, 16384. For AUTO,
 *                   a limit on the copy.
 * @branches: PERF_SAMPLE_BRANCH_* bits that choose the branches to record for hardware events
 * @registers: a bit for each PERF_REG_* to record as it was at the sample, in the kernel or not
 * @user_registers: a bit for each PERF_REG_* to record as it last was in user space
 * @field_filter: keep only the hits of tracepoints and probes whose fields pass this, in ftrace's
 *                language, such as "fd == 1 && count > 4096"; or NULL
 * @field_filters: a further such filter, or NULL, for each of the events; or NULL
 * @wakeup_samples: wake the reader whenever a ring has got so many more samples, and hold none back
 *                  for the sake of their order; by default, when a ring is a quarter full
 * @reserved: 0
 */
struct pmutrace_sampler_options {
	uint32_t size;
	uint32_t flags;
	const struct pmutrace_target *target;
	const struct pmutrace_filter *filter;
	uint64_t period;
	uint64_t frequency_hz;
	uint64_t ring_size;
	uint32_t stack;
	uint32_t user_stack_size;
	uint64_t branches;
	uint64_t registers;
	uint64_t user_registers;
	const char *field_filter;
	const char *const *field_filters;
	uint32_t wakeup_samples;
	uint32_t reserved;
};

/**
 * struct pmutrace_sampler_totals - what became of the samples since the sampler was opened
 * @samples: the samples that have been read
 * @filtered: the samples that the filter dropped, or that were not the target user's
 * @lost: the records that found their ring full
 * @throttled: how often the kernel paused an event for sampling too fast, in what has been read
 * @late: the records that reached their ring after a later one had been read from another
 * @ring_size: the bytes in each ring
 * @gaps: how often part of the target went unmeasured, by an unknown amount: a CPU came online and
 *        was taken in only at a later read, or threads started too fast during the open to tell
 *        which had the events
 * @dropped: the samples that were due, but that the kernel did not show to the sampler's BPF
 *           program, since its CPU was in a BPF map system call. It is told from leaps in the
 * events' counts, so a few may be of a timer that was held up.
 * @stack_size: the most bytes of user stack that a sample can have
 */
struct pmutrace_sampler_totals {
	uint64_t samples;
	uint64_t filtered;
	uint64_t lost;
	uint64_t throttled;
	uint64_t late;
	uint64_t ring_size;
	uint64_t gaps;
	uint64_t dropped;
	uint64_t stack_size;
};

/**
 * pmutrace_sampler_open() - open events for sampling
 * @events: the events; a sample's event is its index among them
 * @options: the options, or NULL for the defaults
 * @sampler: gets the sampler
 * @error: gets the details of a failure; may be NULL
 *
 * Nothing is sampled before pmutrace_sampler_start(). The events, the target and the filter may be
 * freed once this returns.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_sampler_open(const struct pmutrace_events *events,
			  const struct pmutrace_sampler_options *options,
			  struct pmutrace_sampler **sampler, struct pmutrace_error **error);

/**
 * pmutrace_sampler_start() - start or resume sampling
 * @sampler: the sampler
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_sampler_start(struct pmutrace_sampler *sampler, struct pmutrace_error **error);

/**
 * pmutrace_sampler_stop() - stop sampling
 * @sampler: the sampler
 * @error: gets the details of a failure; may be NULL
 *
 * Reads then deliver what is left and reach the end, as they also do once every task of the target
 * has exited. A read that is waiting on another thread wakes up.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_sampler_stop(struct pmutrace_sampler *sampler, struct pmutrace_error **error);

/**
 * pmutrace_sampler_set_period() - change how often an event is sampled
 * @sampler: the sampler
 * @event: the index of the event
 * @period: the new period, or 0
 * @frequency_hz: the new frequency, or 0
 * @error: gets the details of a failure; may be NULL
 *
 * A clock takes either; another event takes the kind that it was opened with. Samples that are
 * still in the rings keep their own period. The kernel cannot change the copies of an event that
 * tasks have inherited, so a command or processes that are sampled by task are refused, unless the
 * target has PMUTRACE_TARGET_NO_CHILDREN or is a command that is still held.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_sampler_set_period(struct pmutrace_sampler *sampler, uint32_t event, uint64_t period,
				uint64_t frequency_hz, struct pmutrace_error **error);

/**
 * pmutrace_sampler_reader() - get the stream of a sampler's records
 * @sampler: the sampler
 *
 * The reader's descriptor polls readable when a ring is a quarter full and when the stream ends.
 * Fewer records wake nobody, so set wakeup_samples, or poll with a timeout of the delay that you
 * can accept.
 *
 * Return: a reader that lasts as long as @sampler; do not free it. NULL for NULL.
 */
struct pmutrace_reader *pmutrace_sampler_reader(struct pmutrace_sampler *sampler);

/**
 * pmutrace_sampler_totals() - get how many samples were read, filtered, lost and throttled
 * @sampler: the sampler
 * @totals: gets the totals
 * @totals_size: the size of @totals
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_sampler_totals(struct pmutrace_sampler *sampler,
			    struct pmutrace_sampler_totals *totals, size_t totals_size,
			    struct pmutrace_error **error);

/**
 * pmutrace_sampler_free() - close a sampler
 * @sampler: the sampler, or NULL
 *
 * In a forked child this leaves the parent's sampling alone.
 */
void pmutrace_sampler_free(struct pmutrace_sampler *sampler);

#ifdef __cplusplus
}
#endif

#endif
