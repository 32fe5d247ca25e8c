/* SPDX-License-Identifier: MIT */
/* Events: from names in perf's syntax to what the kernel opens. */
#ifndef PMUTRACE_EVENTS_H
#define PMUTRACE_EVENTS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;

/**
 * struct pmutrace_events - a resolved event string
 *
 * It has two levels. Its events are what the caller asked for, in the order written, and each
 * gives one row of counts. Its attrs are what the kernel opens, in the order of opening: an event
 * has one for each uncore box or core type. It never changes, so any thread may use it.
 */
struct pmutrace_events;

/**
 * struct pmutrace_events_options - options for pmutrace_events_resolve()
 * @size: the size of this struct
 * @flags: none are defined; 0
 */
struct pmutrace_events_options {
	uint32_t size;
	uint32_t flags;
};

/**
 * pmutrace_events_resolve() - resolve a string in perf's event syntax
 * @context: the context, or NULL for a default one
 * @text: events and groups with commas between them, such as "{cycles,instructions}:u,faults"
 * @options: the options, or NULL for the defaults
 * @events: gets the result
 * @error: gets the details of a failure, with the position in @text; may be NULL
 *
 * Nothing is opened, so a generic name such as "cycles" resolves even where the machine cannot
 * count it. The text may have 1 MiB and expand to 65536 attrs.
 *
 * Return: 0 or a negative PMUTRACE_E_* code: PMUTRACE_E_SYNTAX if the text does not parse,
 * PMUTRACE_E_NOT_FOUND for an unknown event, PMU or term.
 */
int pmutrace_events_resolve(struct pmutrace_context *context, const char *text,
			    const struct pmutrace_events_options *options,
			    struct pmutrace_events **events, struct pmutrace_error **error);

/**
 * struct pmutrace_own_attr - an event that a program has encoded itself
 * @attr: its struct perf_event_attr, whose size field is believed
 * @name: what to call it in rows and messages
 * @joins_group: 1 to put it in the group of the one before it; 0 to start a group
 * @reserved: 0
 */
struct pmutrace_own_attr {
	const void *attr;
	const char *name;
	uint32_t joins_group;
	uint32_t reserved;
};

/**
 * pmutrace_events_from_attrs() - make events from a program's own perf_event_attr structs
 * @context: the context, or NULL for a default one
 * @attrs: the events, in order; nothing in them is kept
 * @attr_size: the size of one of @attrs
 * @count: how many there are, from 1 to 65536
 * @events: gets the result, which counters, a sampler or a tally can open
 * @error: gets the details of a failure; may be NULL
 *
 * Whatever opens them sets disabled, inherit, enable_on_exec, read_format, the clock and the
 * wake-ups, from its target and options. Counters also clear the fields for sampling. A path or a
 * name that config1 points to must last as long as the events.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_UNSUPPORTED if an attr sets write_backward,
 * or a field that is newer than this library.
 */
int pmutrace_events_from_attrs(struct pmutrace_context *context,
			       const struct pmutrace_own_attr *attrs, size_t attr_size,
			       size_t count, struct pmutrace_events **events,
			       struct pmutrace_error **error);

/**
 * pmutrace_events_free() - release resolved events
 * @events: the events, or NULL
 *
 * What was opened from them stays valid.
 */
void pmutrace_events_free(struct pmutrace_events *events);

/**
 * struct pmutrace_event_info - one event as it was asked for
 * @name: as written, or as given by name=; a tracepoint wildcard gives an event for each match
 * @unit: the unit of a count times @scale; may be empty
 * @scale: what to multiply a count by
 *
 * The strings last as long as the events.
 */
struct pmutrace_event_info {
	const char *name;
	const char *unit;
	double scale;
};

/**
 * pmutrace_events_count() - get the number of events
 * @events: the events, or NULL
 *
 * Return: the number of events, which is the number of rows in a read of totals.
 */
size_t pmutrace_events_count(const struct pmutrace_events *events);

/**
 * pmutrace_events_info() - describe one event
 * @events: the events
 * @index: which one, from 0
 * @info: gets the description
 * @info_size: the size of @info
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_events_info(const struct pmutrace_events *events, size_t index,
			 struct pmutrace_event_info *info, size_t info_size,
			 struct pmutrace_error **error);

/**
 * enum pmutrace_attr_flag - what is known about an attr but has no bit in perf_event_attr
 * @PMUTRACE_ATTR_PRECISE_MAX: the P modifier: sample as precisely as the hardware can
 * @PMUTRACE_ATTR_SAMPLE_READ: the S modifier: samples carry counts
 * @PMUTRACE_ATTR_WEAK_GROUP: the W modifier: the group may be split if it does not fit
 * @PMUTRACE_ATTR_BPF_COUNTER: the b modifier
 * @PMUTRACE_ATTR_PERCORE: the percore term: sum over the threads of a core
 * @PMUTRACE_ATTR_PER_PKG: count once in each package
 * @PMUTRACE_ATTR_SNAPSHOT: the value is a level, not a running total
 * @PMUTRACE_ATTR_CORE: it is on a core PMU
 * @PMUTRACE_ATTR_HYBRID: it counts only on one of several core types
 * @PMUTRACE_ATTR_UNCORE: it has no task, and opens only on its own CPUs
 * @PMUTRACE_ATTR_IMPLIED: nobody asked for it, but the kernel needs it to lead its group
 * @PMUTRACE_ATTR_TOOL: it is a time that the library measures; there is nothing to open
 */
enum pmutrace_attr_flag {
	PMUTRACE_ATTR_PRECISE_MAX = 1 << 0,
	PMUTRACE_ATTR_SAMPLE_READ = 1 << 1,
	PMUTRACE_ATTR_WEAK_GROUP = 1 << 2,
	PMUTRACE_ATTR_BPF_COUNTER = 1 << 3,
	PMUTRACE_ATTR_PERCORE = 1 << 4,
	PMUTRACE_ATTR_PER_PKG = 1 << 5,
	PMUTRACE_ATTR_SNAPSHOT = 1 << 6,
	PMUTRACE_ATTR_CORE = 1 << 7,
	PMUTRACE_ATTR_HYBRID = 1 << 8,
	PMUTRACE_ATTR_UNCORE = 1 << 9,
	PMUTRACE_ATTR_IMPLIED = 1 << 10,
	PMUTRACE_ATTR_TOOL = 1 << 11
};

/**
 * struct pmutrace_attr_info - what goes with one perf_event_attr
 * @pmu: the PMU's name in sysfs; empty if no PMU has the attr's type
 * @cpus: the CPUs to open it on, as a list such as "0-3,8"; empty if any will do
 * @unit: the unit of a count times @scale; may be empty
 * @source: where the name came from: "builtin", "sysfs", "tracefs", "program" or a catalog's
 *          source
 * @scale: what to multiply a count by
 * @event: the index of the event that it adds to; UINT32_MAX with PMUTRACE_ATTR_IMPLIED
 * @leader: the index of its group's leader, or its own; a group's attrs are adjacent
 * @flags: PMUTRACE_ATTR_* bits
 * @reserved: 0
 *
 * The strings last as long as the events.
 */
struct pmutrace_attr_info {
	const char *pmu;
	const char *cpus;
	const char *unit;
	const char *source;
	double scale;
	uint32_t event;
	uint32_t leader;
	uint32_t flags;
	uint32_t reserved;
};

/**
 * pmutrace_events_attr_count() - get the number of attrs
 * @events: the events, or NULL
 *
 * Return: the number of attrs.
 */
size_t pmutrace_events_attr_count(const struct pmutrace_events *events);

/**
 * pmutrace_events_attr_info() - describe one attr
 * @events: the events
 * @index: which attr, from 0
 * @info: gets the description
 * @info_size: the size of @info
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_events_attr_info(const struct pmutrace_events *events, size_t index,
			      struct pmutrace_attr_info *info, size_t info_size,
			      struct pmutrace_error **error);

/**
 * pmutrace_events_attr() - copy out one raw perf_event_attr
 * @events: the events
 * @index: which attr, from 0
 * @attr: gets the struct perf_event_attr, ready for perf_event_open()
 * @attr_size: the size of the caller's struct perf_event_attr, which goes into its size field
 * @error: gets the details of a failure; may be NULL
 *
 * Only what the event string and the event's definition say is set. A vendor's default sampling
 * period is in sample_period; clear it to count without sampling.
 *
 * Return: 0 or a negative PMUTRACE_E_* code: PMUTRACE_E_SHORT_BUFFER if the event uses a field
 * that the caller's struct lacks.
 */
int pmutrace_events_attr(const struct pmutrace_events *events, size_t index, void *attr,
			 size_t attr_size, struct pmutrace_error **error);

#ifdef __cplusplus
}
#endif

#endif
