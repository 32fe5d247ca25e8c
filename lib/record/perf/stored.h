/* SPDX-License-Identifier: MIT */
/*
 * What a recording of ours adds to perf's records. Most of it is the names of its samples' stacks:
 * what the recorder's symbolizer made of each frame. The perf.data reader fills those in, and they
 * last as long as it does.
 */
#pragma once

#include <pmutrace/record.h>

#include "base/cursor.h"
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
	uint16_t record_flags;
	uint8_t chain_flags, end;
	uint16_t data_size; /* of the RAW part, without its padding */
	uint16_t depth;
};

/*
 * All else is in "extra" records. They have the type that once named events, since that is the one
 * which every release of perf skips without a word. The magic follows the header, in place of an
 * event's config, and the header's misc is the kind. A reader skips the kinds that it does not
 * know.
 */
#define PT_EXTRA_TYPE 65
#define PT_EXTRA_MAGIC "pmutrace"
#define PT_EXTRA_HEADER_SIZE 16

/* All but the last are described in perfdata/format.h. */
enum pt_extra {
	PT_EXTRA_ROOM = 1, /* zeros, where the file form's header will go */
	PT_EXTRA_START = 2,
	PT_EXTRA_EVENT = 3,
	PT_EXTRA_STATE = 4,
	PT_EXTRA_TEXT = 5, /* a number of 32 bits, and a string */
	PT_EXTRA_LIBRARY = 6,
	PT_EXTRA_LOCATION = 7,
	PT_EXTRA_LATE_NAMES = 8,
	PT_EXTRA_RECORD = 9,
	/* A piece of a trace's list of mappings: its offset in 64 bits, its size in 32, its bytes.
	 */
	PT_EXTRA_MAPPINGS = 10,
};

/* A record that the kernel has no form for. Its data follows, and then the kernel's trailer. */
struct pt_extra_record {
	uint16_t type, flags;
	uint32_t data_size;
	uint64_t period, ip;
};

/* The kind of an extra record, or 0 for any other record. */
static inline unsigned int pt_extra_kind(const uint8_t *bytes, size_t size, bool swap)
{
	bool extra = size >= PT_EXTRA_HEADER_SIZE && pt_load32(bytes, swap) == PT_EXTRA_TYPE &&
		     !memcmp(bytes + 8, PT_EXTRA_MAGIC, 8);

	return extra ? pt_load16(bytes + 4, swap) : 0;
}
