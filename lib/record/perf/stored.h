/* SPDX-License-Identifier: MIT */
/*
 * The names that a recording of ours stores with its samples: what the recorder's symbolizer made
 * of each frame. The perf.data reader fills these in, and they last as long as it does.
 */
#pragma once

#include <pmutrace/record.h>

#include "base/vec.h"

/* Files hold the values of the symbolizer's enums, so those enums only grow at their end. */
struct pt_stored_library {
	const char *path;
	const char *name;
	uint8_t build_id[20];
	uint32_t build_id_size;
};

struct pt_stored_function {
	const char *symbol; /* not demangled; NULL if there was none */
	const char *file; /* or NULL */
	uint32_t line;
};

/* As struct pt_location. */
struct pt_stored_location {
	const struct pt_stored_library *library; /* NULL for an address in no mapping */
	uint64_t address;
	uint64_t function_start;
	uint32_t origin; /* an enum pt_origin; perhaps one of a later release */
	uint32_t unnamed; /* an enum pmutrace_unnamed; likewise */
	/*
	 * The recorder found no name, or did not look for lines, and the file can be recognised
	 * again. A name that the reading machine finds for the frame is then the better one.
	 */
	bool provisional;
	uint32_t function_count; /* at least 1 */
	const struct pt_stored_function *functions;
};

/* By number. A number keeps its meaning throughout a file, and may be NULL if it is not used. */
typedef PT_VEC(const struct pt_stored_location *) pt_stored_locations;

/* A sample's whole stack, as the recorder's symbolizer gave it. */
struct pmutrace_record_names {
	const pt_stored_locations *locations; /* the same for every sample of a reader */
	const uint32_t *numbers; /* leaf first; each is that of a location */
	uint32_t depth; /* at least 1 */
	uint32_t end; /* an enum pt_stack_end; perhaps one of a later release */
};

/*
 * How that is stored: in the sample's AUX part, which perf reads only to decode a hardware trace.
 * The numbers follow, of 32 bits each.
 */
struct pt_stored_sample {
	uint16_t record_flags, chain_flags;
	uint16_t end, depth;
};
