/* SPDX-License-Identifier: MIT */
/* What a reader knows about its source: the machine, events, buffers, names and losses. */
#ifndef PMUTRACE_SOURCE_H
#define PMUTRACE_SOURCE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_error;
struct pmutrace_reader;

/**
 * enum pmutrace_source_flag - facts about a source
 * @PMUTRACE_SOURCE_BIG_ENDIAN: the data of its records is big-endian
 * @PMUTRACE_SOURCE_LIVE: it is a sampler or a tracer, not a file
 */
enum pmutrace_source_flag {
	PMUTRACE_SOURCE_BIG_ENDIAN = 1 << 0,
	PMUTRACE_SOURCE_LIVE = 1 << 1
};

/**
 * struct pmutrace_source_info - a source, and the machine that recorded it
 * @format: "trace.dat", "perf.data", "sampler" or "tracer"
 * @compression: "none", "zstd" or "zlib"
 * @arch: the machine, as uname() names it
 * @host: the host's name
 * @release: the kernel's release
 * @command_line: the command that made the recording
 * @wall_time_ns: a time of day near the start, in nanoseconds since 1970; 0 if unknown
 * @clock_time: what the first buffer's clock showed at @wall_time_ns; 0 if unknown
 * @flags: PMUTRACE_SOURCE_* bits
 * @version: the version of the file format, or 0
 * @long_size: the bytes in a long of the recording program
 * @cpu_count: the CPUs of the machine, or 0 if unknown
 * @buffer_count: the buffers, for pmutrace_reader_buffer()
 * @option_count: the options, for pmutrace_reader_option()
 * @damage_count: the faults that salvage has passed so far, for pmutrace_reader_damage()
 * @reserved: 0
 *
 * A string is empty if it is unknown, and lasts as long as the reader.
 */
struct pmutrace_source_info {
	const char *format;
	const char *compression;
	const char *arch;
	const char *host;
	const char *release;
	const char *command_line;
	uint64_t wall_time_ns;
	uint64_t clock_time;
	uint32_t flags;
	uint32_t version;
	uint32_t long_size;
	uint32_t cpu_count;
	uint32_t buffer_count;
	uint32_t option_count;
	uint32_t damage_count;
	uint32_t reserved;
};

/**
 * enum pmutrace_buffer_flag - facts about a buffer
 * @PMUTRACE_BUFFER_NANOSECONDS: the times of its records are in nanoseconds
 * @PMUTRACE_BUFFER_TEXT: it holds a latency tracer's text instead of events
 */
enum pmutrace_buffer_flag {
	PMUTRACE_BUFFER_NANOSECONDS = 1 << 0,
	PMUTRACE_BUFFER_TEXT = 1 << 1
};

/**
 * struct pmutrace_source_buffer - the top buffer or a named instance; a perf source has one
 * @name: the instance's name; empty for the top buffer
 * @clock: the clock's name, such as "local", "mono" or "perf"; empty if unknown
 * @cpus: the CPUs that have data, ascending; NULL if there are none or they are unknown
 * @cpu_count: the entries in @cpus
 * @flags: PMUTRACE_BUFFER_* bits
 * @page_size: the bytes in a ring-buffer page, or 0
 * @reserved: 0
 */
struct pmutrace_source_buffer {
	const char *name;
	const char *clock;
	const uint32_t *cpus;
	uint32_t cpu_count;
	uint32_t flags;
	uint32_t page_size;
	uint32_t reserved;
};

/**
 * struct pmutrace_source_event - a kind of record
 * @name: such as "sched_switch" in trace.dat, or "sched:sched_switch" and "cycles:u" from perf
 * @system: a tracepoint's system, such as "sched"; otherwise empty
 * @format: a tracepoint's format text, as tracefs gives it; otherwise empty
 * @unit: the unit of a period once it is multiplied by @scale; may be empty
 * @scale: 1 unless the event says otherwise
 * @period: the sampling period, or 0
 * @frequency_hz: the samples asked for each second, or 0
 * @event: the number by which records name it: the tracepoint's id from trace.dat or a tracer,
 *         and an index from 0 from perf.data or a sampler
 * @reserved: 0
 */
struct pmutrace_source_event {
	const char *name;
	const char *system;
	const char *format;
	const char *unit;
	double scale;
	uint64_t period;
	uint64_t frequency_hz;
	uint32_t event;
	uint32_t reserved;
};

/**
 * struct pmutrace_source_option - an option of a trace.dat file
 * @data: its bytes as stored, followed by a NUL
 * @id: its number in the file format
 * @size: the bytes in @data
 */
struct pmutrace_source_option {
	const void *data;
	uint32_t id;
	uint32_t size;
};

/**
 * struct pmutrace_source_symbol - a kernel symbol that the source recorded
 * @name: its name
 * @module: its module; empty for the kernel itself
 * @address: where it starts
 */
struct pmutrace_source_symbol {
	const char *name;
	const char *module;
	uint64_t address;
};

/**
 * struct pmutrace_source_totals - what has gone missing, as far as the reader has read
 * @lost: records that the kernel lost and counted
 * @uncounted_losses: places where it lost an unknown number more
 * @filtered: samples that a filter dropped on purpose
 * @throttled: times that the kernel paused an event
 * @dropped: samples that were due, but that the kernel never showed to a sampler's BPF program
 * @gaps: times that a sampler missed a CPU or a thread for a while, as pmutrace_sampler_totals says
 */
struct pmutrace_source_totals {
	uint64_t lost;
	uint64_t uncounted_losses;
	uint64_t filtered;
	uint64_t throttled;
	uint64_t dropped;
	uint64_t gaps;
};

/**
 * pmutrace_reader_info() - describe the source
 * @reader: the reader
 * @info: gets the description
 * @info_size: the size of @info
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_reader_info(struct pmutrace_reader *reader, struct pmutrace_source_info *info,
			 size_t info_size, struct pmutrace_error **error);

/**
 * pmutrace_reader_buffer() - describe a buffer
 * @reader: the reader
 * @index: a record's buffer, from 0 to below the source's buffer_count
 * @buffer: gets the description, whose pointers last as long as the reader
 * @buffer_size: the size of @buffer
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_reader_buffer(struct pmutrace_reader *reader, size_t index,
			   struct pmutrace_source_buffer *buffer, size_t buffer_size,
			   struct pmutrace_error **error);

/**
 * pmutrace_reader_events() - list the events that the source describes
 * @reader: the reader
 * @events: gets the events, whose strings last as long as the reader; may be NULL if @capacity is 0
 * @event_size: the size of one of @events
 * @capacity: how many @events holds
 * @count: gets the number of events, also when they do not fit
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SHORT_BUFFER if they do not fit.
 */
int pmutrace_reader_events(struct pmutrace_reader *reader, struct pmutrace_source_event *events,
			   size_t event_size, size_t capacity, size_t *count,
			   struct pmutrace_error **error);

/**
 * pmutrace_reader_event() - describe a record's event
 * @reader: the reader
 * @event: a record's event
 * @info: gets the description, whose strings last as long as the reader
 * @info_size: the size of @info
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_NOT_FOUND if the source has no format for
 * it, which does not stop its records from being read and copied.
 */
int pmutrace_reader_event(struct pmutrace_reader *reader, uint32_t event,
			  struct pmutrace_source_event *info, size_t info_size,
			  struct pmutrace_error **error);

/**
 * pmutrace_reader_find_event() - find an event by name
 * @reader: the reader
 * @name: "NAME" or "SYSTEM:NAME"; the first event that matches is taken
 * @event: gets the number by which records name it
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_reader_find_event(struct pmutrace_reader *reader, const char *name, uint32_t *event,
			       struct pmutrace_error **error);

/**
 * pmutrace_reader_task_name() - get the name of a thread
 * @reader: the reader
 * @tid: the thread
 * @name: gets the last name known, or NULL if there is none. It lasts as long as the reader, or for
 *        a sampler until a profile that imports it is reset.
 * @error: gets the details of a failure; may be NULL
 *
 * pmutrace_reader_record_task_name() gives the name at a record's time.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_reader_task_name(struct pmutrace_reader *reader, int32_t tid, const char **name,
			      struct pmutrace_error **error);

/**
 * pmutrace_reader_symbol() - find the kernel symbol at or below an address
 * @reader: the reader
 * @address: the address
 * @symbol: gets the symbol, whose strings last as long as the reader
 * @symbol_size: the size of @symbol
 * @error: gets the details of a failure; may be NULL
 *
 * Only the symbols that the source holds are used, never this machine's.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_NOT_FOUND if there is none.
 */
int pmutrace_reader_symbol(struct pmutrace_reader *reader, uint64_t address,
			   struct pmutrace_source_symbol *symbol, size_t symbol_size,
			   struct pmutrace_error **error);

/**
 * pmutrace_reader_option() - get an option of a trace.dat file
 * @reader: the reader
 * @index: from 0 to below the source's option_count
 * @option: gets the option, whose data lasts as long as the reader
 * @option_size: the size of @option
 * @error: gets the details of a failure; may be NULL
 *
 * Options that only say where the parts of the file lie are not listed.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_reader_option(struct pmutrace_reader *reader, size_t index,
			   struct pmutrace_source_option *option, size_t option_size,
			   struct pmutrace_error **error);

/**
 * pmutrace_reader_totals() - count what has gone missing so far
 * @reader: the reader
 * @totals: gets the totals since the reader was opened or last moved
 * @totals_size: the size of @totals
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_reader_totals(struct pmutrace_reader *reader, struct pmutrace_source_totals *totals,
			   size_t totals_size, struct pmutrace_error **error);

/**
 * pmutrace_reader_damage() - learn what salvage could not read
 * @reader: the reader
 * @index: from 0 to below the source's damage_count
 *
 * The list grows as the file is read. It keeps the first 1000 faults, and then one entry that
 * says that there were more.
 *
 * Return: the fault with its file offset, which the reader owns; NULL past the last.
 */
const struct pmutrace_error *pmutrace_reader_damage(const struct pmutrace_reader *reader,
						    size_t index);

#ifdef __cplusplus
}
#endif

#endif
