/* SPDX-License-Identifier: MIT */
/* Listings: the event names that a machine has. */
#ifndef PMUTRACE_LISTING_H
#define PMUTRACE_LISTING_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_context;
struct pmutrace_error;

/**
 * struct pmutrace_listing - event names with their descriptions and sources
 *
 * It is sorted by kind and then by name. It never changes, so any thread may use it.
 */
struct pmutrace_listing;

/**
 * struct pmutrace_listing_options - options for pmutrace_listing_new()
 * @size: the size of this struct
 * @flags: none are defined; 0
 * @pattern: list only the events whose name or alias holds this text, in any case, or whose kind,
 *           topic or PMU it is. With *, ? or [sets], it must match the whole name. NULL for all.
 */
struct pmutrace_listing_options {
	uint32_t size;
	uint32_t flags;
	const char *pattern;
};

/**
 * enum pmutrace_listing_flag - more about a listed event
 * @PMUTRACE_LISTING_DEPRECATED: its vendor advises against it; it still resolves
 * @PMUTRACE_LISTING_FAULTY: its source's entry cannot be used; resolve the name to learn why
 */
enum pmutrace_listing_flag {
	PMUTRACE_LISTING_DEPRECATED = 1 << 0,
	PMUTRACE_LISTING_FAULTY = 1 << 1
};

/**
 * struct pmutrace_listing_info - one listed event
 * @name: what to give pmutrace_events_resolve()
 * @alias: another name for the same event
 * @kind: "hardware", "software", "tool", "cache", "pmu", "vendor" or "tracepoint", in that order
 * @pmu: its PMU, without the number if there are several boxes; a vendor's name is listed once for
 *       each core type that has it
 * @topic: the vendor's heading for it, such as "cache"
 * @description: what it counts
 * @terms: its encoding on the PMU, such as "event=0xd1,umask=0x20"
 * @source: where it came from: "builtin", "sysfs", "tracefs" or a catalog's source
 * @flags: PMUTRACE_LISTING_* bits
 * @reserved: 0
 *
 * A string is empty if it does not apply, and lasts as long as the listing.
 */
struct pmutrace_listing_info {
	const char *name;
	const char *alias;
	const char *kind;
	const char *pmu;
	const char *topic;
	const char *description;
	const char *terms;
	const char *source;
	uint32_t flags;
	uint32_t reserved;
};

/**
 * pmutrace_listing_new() - list the events of a context's machine
 * @context: the context, or NULL for a default one
 * @options: the options, or NULL for the defaults
 * @listing: gets the listing
 * @error: gets the details of a failure; may be NULL
 *
 * Events whose PMU the machine lacks are left out. Nothing is opened, so the hardware may still
 * refuse a generic event. If the machine has a core PMU that no catalog covers, a context with
 * PMUTRACE_CONTEXT_RUN_PERF asks perf. The log is told when vendor events or tracepoints cannot be
 * listed, which is not a failure.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_listing_new(struct pmutrace_context *context,
			 const struct pmutrace_listing_options *options,
			 struct pmutrace_listing **listing, struct pmutrace_error **error);

/**
 * pmutrace_listing_count() - get the number of listed events
 * @listing: the listing, or NULL
 *
 * Return: the number of events.
 */
size_t pmutrace_listing_count(const struct pmutrace_listing *listing);

/**
 * pmutrace_listing_info() - describe one listed event
 * @listing: the listing
 * @index: which one, from 0
 * @info: gets the description
 * @info_size: the size of @info
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_listing_info(const struct pmutrace_listing *listing, size_t index,
			  struct pmutrace_listing_info *info, size_t info_size,
			  struct pmutrace_error **error);

/**
 * pmutrace_listing_free() - release a listing
 * @listing: the listing, or NULL
 */
void pmutrace_listing_free(struct pmutrace_listing *listing);

#ifdef __cplusplus
}
#endif

#endif
