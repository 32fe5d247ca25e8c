/* SPDX-License-Identifier: MIT */
/* Catalogs: where the names of vendor events and metrics come from. */
#ifndef PMUTRACE_CATALOG_H
#define PMUTRACE_CATALOG_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;
struct pmutrace_job;

/**
 * enum pmutrace_catalog_kind - the kinds of source
 * @PMUTRACE_CATALOG_COMPILED: a file that pmutrace_catalog_compile() wrote
 * @PMUTRACE_CATALOG_KERNEL_TREE: Linux's tools/perf/pmu-events directory, or one architecture of it
 * @PMUTRACE_CATALOG_PERFMON_TREE: Intel's perfmon repository
 * @PMUTRACE_CATALOG_EVENTS_FILE: one JSON file of either tree, which is taken to fit any CPU
 * @PMUTRACE_CATALOG_PERF_LIST: the output of `perf list -j`, which is taken to fit any CPU
 */
enum pmutrace_catalog_kind {
	PMUTRACE_CATALOG_COMPILED = 1,
	PMUTRACE_CATALOG_KERNEL_TREE = 2,
	PMUTRACE_CATALOG_PERFMON_TREE = 3,
	PMUTRACE_CATALOG_EVENTS_FILE = 4,
	PMUTRACE_CATALOG_PERF_LIST = 5
};

/**
 * struct pmutrace_catalog_info - one source of a context
 * @source: its path, or the name of its buffer
 * @table: the table chosen for the context's CPU, such as "x86/skylakex"; empty if it has none
 * @cpu_pattern: the key in the map file that chose the table; empty if there is none
 * @kind: a PMUTRACE_CATALOG_* kind
 * @reserved: 0
 *
 * The strings last as long as the context.
 */
struct pmutrace_catalog_info {
	const char *source;
	const char *table;
	const char *cpu_pattern;
	uint32_t kind;
	uint32_t reserved;
};

/**
 * struct pmutrace_catalog_options - options for pmutrace_catalog_compile()
 * @size: the size of this struct
 * @flags: none are defined; 0
 * @job: reports progress and allows cancelling; may be NULL
 */
struct pmutrace_catalog_options {
	uint32_t size;
	uint32_t flags;
	struct pmutrace_job *job;
};

/**
 * struct pmutrace_catalog_summary - what became of the entries of a compilation
 * @tables: the tables written
 * @entries: the JSON entries read
 * @events: the entries that became events
 * @metrics: the entries that became metrics; a few entries are both
 * @faulty: the events and metrics among those that give an error when they are asked for
 * @nameless: the entries left out because they name neither an event nor a metric
 * @repeated: the events and metrics left out because their table already has that name and unit
 * @missing: the rows of map files whose directory or file does not exist
 * @unmapped: the directories that were not read because no map file names them
 */
struct pmutrace_catalog_summary {
	uint64_t tables;
	uint64_t entries;
	uint64_t events;
	uint64_t metrics;
	uint64_t faulty;
	uint64_t nameless;
	uint64_t repeated;
	uint64_t missing;
	uint64_t unmapped;
};

/**
 * pmutrace_context_cpuid() - get the CPU that a context chooses tables for
 * @context: the context
 * @cpuid: gets the id, such as "GenuineIntel-6-55-4" or "0x00000000410fd400", or "unknown"; it
 *         lasts as long as @context
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_context_cpuid(struct pmutrace_context *context, const char **cpuid,
			   struct pmutrace_error **error);

/**
 * pmutrace_context_add_catalog() - add a source of names to a context
 * @context: the context
 * @path: a file or directory of any PMUTRACE_CATALOG_* kind, which is detected
 * @error: gets the details of a failure; may be NULL
 *
 * The first source to know a name wins. Sources are asked in the order in which they were added,
 * and then the installed catalog, unless the context has PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG. A
 * source with no table for this CPU is not a failure. A compiled catalog stays open until the
 * context is freed. Any thread may call this; handles that were made earlier do not change.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_context_add_catalog(struct pmutrace_context *context, const char *path,
				 struct pmutrace_error **error);

/**
 * pmutrace_context_add_catalog_buffer() - add a source of names that is in memory
 * @context: the context
 * @name: what messages and listings call the source
 * @data: a compiled catalog, one events file or the output of `perf list -j`; it is copied
 * @size: the bytes in @data
 * @error: gets the details of a failure; may be NULL
 *
 * Otherwise as pmutrace_context_add_catalog().
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_context_add_catalog_buffer(struct pmutrace_context *context, const char *name,
					const void *data, size_t size,
					struct pmutrace_error **error);

/**
 * pmutrace_context_catalogs() - list a context's sources, and the table chosen from each
 * @context: the context
 * @rows: gets a row for each source, in the order in which they are asked
 * @row_size: the size of one of @rows
 * @capacity: how many @rows holds; may be 0
 * @count: gets the number of rows, also when the call fails with PMUTRACE_E_SHORT_BUFFER
 * @error: gets the details of a failure; may be NULL
 *
 * This looks for the installed catalog if that has not been done, but never runs perf. A compiled
 * catalog gives a row for each of the sources that it was made from.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_context_catalogs(struct pmutrace_context *context, struct pmutrace_catalog_info *rows,
			      size_t row_size, size_t capacity, size_t *count,
			      struct pmutrace_error **error);

/**
 * pmutrace_catalog_compile() - write one file that holds every CPU of some sources
 * @context: the context, whose log is told of each entry that is faulty or left out; may be NULL
 * @sources: the paths of the sources, of any kind but compiled; the first to know a name wins
 * @source_count: how many @sources holds
 * @path: the file to write, which appears whole or not at all
 * @options: the options, or NULL for the defaults
 * @summary: gets the totals; may be NULL
 * @summary_size: the size of @summary
 * @error: gets the details of a failure; may be NULL
 *
 * The same sources give the same bytes on any host. A bad entry does not fail the call: it is kept
 * with its error, which whoever asks for it gets.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_catalog_compile(struct pmutrace_context *context, const char *const *sources,
			     size_t source_count, const char *path,
			     const struct pmutrace_catalog_options *options,
			     struct pmutrace_catalog_summary *summary, size_t summary_size,
			     struct pmutrace_error **error);

#ifdef __cplusplus
}
#endif

#endif
