/* SPDX-License-Identifier: MIT */
/*
 * A version 7 file that is sound at every moment while it grows, so that it outlives its writer.
 *
 * Nothing that the file points to is ever overwritten. New pages, sections and options go to free
 * space, and a commit makes them part of the file: it writes a new table of where everything is,
 * and then the eight bytes in the header that point to the table.
 */
#pragma once

#include "tracedat/region.h"
#include "tracedat/sink.h"

/* Two places for something that is rewritten: the one in use, and the one to write next. */
struct pt_alternating {
	struct pt_extent places[2];
	unsigned int current;
};

struct pt_growing {
	struct pt_region_file file;
	const char *name; /* for messages */
	struct pt_trace *trace;
	uint32_t compression;
	struct pt_compressor compressor;
	struct pt_text block; /* the one being packed */
	struct pt_map cpu_index; /* from a buffer and a CPU to its place in the buffer's list */

	uint64_t link; /* the offset of the header's pointer; 0 until the header is written */
	uint64_t data_section; /* the offset of the one section header that every buffer names */
	struct pt_alternating table, sections[PT_SECTION_COUNT];
	bool has_events; /* that have been committed */

	/* Options never change, so each commit adds the new ones as a section at the end of a
	 * chain. */
	struct pt_text new_options;
	uint64_t first_options, last_link;
	struct pt_extent options_room;
};

/*
 * Start on a zeroed struct. The descriptor, the name and the trace are borrowed. The trace has its
 * buffers, and gets their CPUs from here.
 */
void pt_growing_init(struct pt_growing *growing, int fd, const char *name, struct pt_trace *trace);
void pt_growing_free(struct pt_growing *growing);

/* Whole ring-buffer pages, in their order for that CPU. */
int pt_growing_pages(struct pt_growing *growing, uint32_t buffer, uint32_t cpu, const void *pages,
		     size_t size, struct pmutrace_error **err);
/* Replace a section with these bytes, at most once between commits. */
int pt_growing_section(struct pt_growing *growing, enum pt_tracing_section section,
		       const struct pt_text *bytes, struct pmutrace_error **err);
void pt_growing_option(struct pt_growing *growing, uint16_t id, const void *data, size_t size);

/* Write the pages that wait for a chunk to fill, and bring the trace's extents up to date. */
int pt_growing_flush(struct pt_growing *growing, struct pmutrace_error **err);
/*
 * Flush and commit, with the data of a PT_OPTION_SCOPE. After a failure such as a full disk, this
 * still commits what was written before it.
 */
int pt_growing_commit(struct pt_growing *growing, const struct pt_text *scope,
		      struct pmutrace_error **err);
