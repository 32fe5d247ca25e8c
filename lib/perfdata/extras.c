// SPDX-License-Identifier: MIT
#include "perfdata/extras.h"

#include <inttypes.h>

#include "base/file.h"

#define MOST_MEMORY ((size_t)1 << 30)
/* Numbers are defined in order, so one further ahead than this cannot follow a small damage. */
#define MOST_SKIPPED 4096

static void *allocate(struct pt_perf_extras *extras, size_t size)
{
	extras->memory += size;
	return pt_arena_alloc(&extras->arena, size);
}

static const char *take_string(struct pt_perf_extras *extras, struct pt_cursor *in)
{
	const char *string = pt_cursor_string(in);

	extras->memory += strlen(string) + 1;
	return pt_arena_strdup(&extras->arena, string);
}

/* Whether a number is yet to be defined, and is one that can be. */
#define is_free(table, number)                                 \
	((number) < (table)->count ? !(table)->items[number] : \
				     (number) - (table)->count < MOST_SKIPPED)

/* Give a number for which is_free() holds its meaning. False if memory ran out. */
#define define(extras, table, number, value)                                     \
	({                                                                       \
		while ((table)->count <= (number) && pt_vec_push(table, NULL))   \
			(extras)->memory += sizeof(void *);                      \
		(number) < (table)->count && ((table)->items[number] = (value)); \
	})

#define meaning(table, number) ((number) < (table)->count ? (table)->items[number] : NULL)

static int read_start(struct pt_perf_extras *extras, struct pt_cursor *in,
		      struct pmutrace_error **err)
{
	if (extras->present)
		return 0;
	extras->start.flags = pt_cursor_u32(in);
	extras->start.scope = pt_cursor_u32(in);
	extras->start.wall_time_ns = pt_cursor_u64(in);
	extras->start.clock_time = pt_cursor_u64(in);
	extras->start.modified_ns = pt_cursor_u64(in);
	extras->clock = take_string(extras, in);
	extras->present = extras->clock && !in->failed;
	return extras->clock ? 0 : pt_no_memory(err);
}

static int read_event(struct pt_perf_extras *extras, struct pt_cursor *in,
		      struct pmutrace_error **err)
{
	uint32_t index = pt_cursor_u32(in);
	struct pt_event_extras event = { .traced = pt_cursor_u32(in) };
	uint64_t scale = pt_cursor_u64(in);

	if (index != extras->events.count || index >= PT_PERF_MAX_EVENTS)
		return 0;
	memcpy(&event.scale, &scale, sizeof(scale));
	event.unit = take_string(extras, in);
	return event.unit && pt_vec_push(&extras->events, event) ? 0 : pt_no_memory(err);
}

static int read_state(struct pt_perf_extras *extras, struct pt_cursor *in,
		      struct pmutrace_error **err)
{
	uint64_t words[sizeof(extras->state) / sizeof(uint64_t)];

	for (size_t i = 0; i < PT_COUNT(words); i++)
		words[i] = pt_cursor_u64(in);
	if (!in->failed && words[0] >= extras->state.offset)
		memcpy(&extras->state, words, sizeof(words));
	extras->described = true;
	return 0;
}

static int read_text(struct pt_perf_extras *extras, struct pt_cursor *in,
		     struct pmutrace_error **err)
{
	uint32_t number = pt_cursor_u32(in);

	if (!number || !is_free(&extras->texts, number))
		return 0;

	const char *text = take_string(extras, in);

	return in->failed || define(extras, &extras->texts, number, text) ? 0 : pt_no_memory(err);
}

/* False if it names a text that salvage has passed over. */
static bool take_text(const struct pt_perf_extras *extras, struct pt_cursor *in, const char **text)
{
	uint32_t number = pt_cursor_u32(in);

	*text = meaning(&extras->texts, number);
	return *text || !number;
}

static int read_library(struct pt_perf_extras *extras, struct pt_cursor *in,
			struct pmutrace_error **err)
{
	uint32_t number = pt_cursor_u32(in);
	struct pt_stored_library library;

	take_text(extras, in, &library.path);
	take_text(extras, in, &library.name);
	library.build_id_size = pt_cursor_u32(in);

	const void *id = pt_cursor_bytes(in, sizeof(library.build_id));

	in->failed |= library.build_id_size > sizeof(library.build_id);
	if (in->failed || !library.path || !library.name || !number ||
	    !is_free(&extras->libraries, number))
		return 0;
	memcpy(library.build_id, id, sizeof(library.build_id));

	struct pt_stored_library *kept = allocate(extras, sizeof(*kept));

	if (kept)
		*kept = library;
	return define(extras, &extras->libraries, number, kept) ? 0 : pt_no_memory(err);
}

/* Define a location, or define it again, with its late name if it has one. */
static int keep_location(struct pt_perf_extras *extras, uint32_t number,
			 const struct pt_stored_location *location, struct pmutrace_error **err)
{
	struct pt_stored_location *kept = allocate(extras, sizeof(*kept));
	uint32_t late = pt_map_get(&extras->late_by_location, number);

	if (!kept)
		return pt_no_memory(err);
	*kept = *location;
	if (late != PT_NONE) {
		kept->function_start = extras->late_names.items[late].function_start;
		kept->functions = extras->late_names.items[late].function;
		kept->function_count = 1;
		kept->unnamed = kept->provisional = 0;
	}
	return define(extras, &extras->locations, number, kept) ? 0 : pt_no_memory(err);
}

static int read_location(struct pt_perf_extras *extras, struct pt_cursor *in,
			 struct pmutrace_error **err)
{
	struct pt_stored_location location;

	location.address = pt_cursor_u64(in);
	location.function_start = pt_cursor_u64(in);

	uint32_t number = pt_cursor_u32(in), library = pt_cursor_u32(in);

	location.library = meaning(&extras->libraries, library);
	location.origin = pt_cursor_u8(in);
	location.unnamed = pt_cursor_u8(in);
	location.provisional = pt_cursor_u8(in);
	pt_cursor_u8(in);
	location.function_count = pt_cursor_u32(in);
	in->failed |=
		!location.function_count ||
		location.function_count > pt_cursor_left(in) / sizeof(struct pt_extra_function);
	if (in->failed || (library && !location.library) || !is_free(&extras->locations, number))
		return 0;

	struct pt_stored_function *functions =
		allocate(extras, location.function_count * sizeof(*functions));

	if (!functions)
		return pt_no_memory(err);
	for (uint32_t i = 0; i < location.function_count; i++) {
		if (!take_text(extras, in, &functions[i].symbol) ||
		    !take_text(extras, in, &functions[i].file))
			return 0;
		functions[i].line = pt_cursor_u32(in);
	}
	location.functions = functions;
	return keep_location(extras, number, &location, err);
}

static int read_late_name(struct pt_perf_extras *extras, struct pt_cursor *in,
			  struct pmutrace_error **err)
{
	struct pt_late_name late = { .function_start = pt_cursor_u64(in) };
	uint32_t number = pt_cursor_u32(in), line = pt_cursor_u32(in);
	struct pt_cursor strings = *in;

	pt_cursor_string(in);
	pt_cursor_string(in);
	if (in->failed || pt_map_get(&extras->late_by_location, number) != PT_NONE)
		return 0;

	struct pt_stored_function *function = allocate(extras, sizeof(*function));
	const char *symbol = take_string(extras, &strings), *file = take_string(extras, &strings);
	const struct pt_stored_location *known = meaning(&extras->locations, number);

	late.function = function;
	if (!function || !symbol || !file || !pt_vec_push(&extras->late_names, late) ||
	    !pt_map_set(&extras->late_by_location, number, extras->late_names.count - 1))
		return pt_no_memory(err);
	*function = (struct pt_stored_function){ symbol, *file ? file : NULL, line };
	return known ? keep_location(extras, number, known, err) : 0;
}

static int read_late_names(struct pt_perf_extras *extras, struct pt_cursor *in,
			   struct pmutrace_error **err)
{
	pt_cursor_u64(in);
	for (uint64_t count = pt_cursor_u64(in); count && !in->failed; count--)
		PT_TRY(read_late_name(extras, in, err));
	return 0;
}

static int read_mappings(struct pt_perf_extras *extras, struct pt_cursor *in,
			 struct pmutrace_error **err)
{
	uint64_t offset = pt_cursor_u64(in);
	struct pt_cursor piece = pt_cursor_part(in, pt_cursor_u32(in));

	/* Once the events are described, the reader points to the list. */
	if (in->failed || extras->described || offset != extras->mappings.size)
		return 0;
	extras->memory += piece.size;
	pt_text_add(&extras->mappings, piece.data, piece.size);
	return extras->mappings.failed ? pt_no_memory(err) : 0;
}

int pt_perf_extra_read(struct pt_perf_extras *extras, struct pt_cursor record,
		       struct pmutrace_error **err)
{
	static int (*const readers[])(struct pt_perf_extras *, struct pt_cursor *,
				      struct pmutrace_error **) = {
		[PT_EXTRA_START] = read_start,		 [PT_EXTRA_EVENT] = read_event,
		[PT_EXTRA_STATE] = read_state,		 [PT_EXTRA_TEXT] = read_text,
		[PT_EXTRA_LIBRARY] = read_library,	 [PT_EXTRA_LOCATION] = read_location,
		[PT_EXTRA_LATE_NAMES] = read_late_names, [PT_EXTRA_MAPPINGS] = read_mappings,
	};
	unsigned int kind = pt_extra_kind(record.data, record.size, record.swap);

	if (kind >= PT_COUNT(readers) || !readers[kind] ||
	    (!extras->present && kind != PT_EXTRA_START))
		return 0;
	if (extras->memory > MOST_MEMORY)
		return pt_fail(err, PMUTRACE_E_LIMIT,
			       "the stored names are over the limit of %zu MiB", MOST_MEMORY >> 20);
	pt_cursor_bytes(&record, PT_EXTRA_HEADER_SIZE);
	PT_TRY(readers[kind](extras, &record, err));
	if (record.failed)
		return pt_fail(err, PMUTRACE_E_CORRUPT,
			       "an extra record of kind %u and %zu bytes is malformed", kind,
			       record.size);
	return 0;
}

static int read_at(int fd, uint8_t *bytes, size_t size, uint64_t offset,
		   struct pmutrace_error **err)
{
	ssize_t got = pt_pread(fd, bytes, size, offset);

	if (got < 0)
		return pt_fail_errno(err, errno, "cannot read at offset %" PRIu64, offset);
	memset(bytes + got, 0, size - got);
	return 0;
}

/* A finished file ends with one. In a partial file, a fraction of a second's records may follow. */
static int find_last_state(struct pt_perf_extras *extras, int fd, uint64_t end, bool swap,
			   uint8_t *bytes, struct pmutrace_error **err)
{
	const size_t whole = PT_EXTRA_HEADER_SIZE + sizeof(extras->state);

	while (end >= whole) {
		size_t size = PT_MIN(end, PT_PERF_RECORD_MAX);
		uint64_t start = end - size;

		PT_TRY(read_at(fd, bytes, size, start, err));
		for (size_t at = size - whole + 1; at--;)
			if (pt_extra_kind(bytes + at, whole, swap) == PT_EXTRA_STATE &&
			    pt_load64(bytes + at + PT_EXTRA_HEADER_SIZE, swap) == start + at)
				return pt_perf_extra_read(extras,
							  pt_cursor(bytes + at, whole, swap), err);
		end = start + whole - 1;
	}
	return 0;
}

int pt_perf_extras_look_ahead(struct pt_perf_extras *extras, int fd, uint64_t end, bool swap,
			      struct pmutrace_error **err)
{
	PT_AUTOFREE uint8_t *bytes = malloc(PT_PERF_RECORD_MAX);

	if (!bytes)
		return pt_no_memory(err);
	PT_TRY(find_last_state(extras, fd, end, swap, bytes, err));
	/* Damage just ends this walk: the scan of the file comes to it later, and says so. */
	for (uint64_t at = extras->state.late_names; at && at < end;) {
		PT_AUTO_ERROR struct pmutrace_error *fault = NULL;

		PT_TRY(read_at(fd, bytes, PT_PERF_HEADER_SIZE, at, err));

		size_t size = PT_MIN(pt_load16(bytes + 6, swap), end - at);

		PT_TRY(read_at(fd, bytes, size, at, err));
		if (pt_extra_kind(bytes, size, swap) != PT_EXTRA_LATE_NAMES)
			break;

		int rc = pt_perf_extra_read(extras, pt_cursor(bytes, size, swap), &fault);

		if (rc)
			return rc == PMUTRACE_E_CORRUPT ? 0 : pt_error_move(err, &fault);
		end = at;
		at = pt_load64(bytes + PT_EXTRA_HEADER_SIZE, swap);
	}
	return 0;
}

void pt_perf_extras_free(struct pt_perf_extras *extras)
{
	pt_vec_free(&extras->events);
	pt_text_free(&extras->mappings);
	pt_vec_free(&extras->texts);
	pt_vec_free(&extras->libraries);
	pt_vec_free(&extras->locations);
	pt_vec_free(&extras->late_names);
	pt_map_free(&extras->late_by_location);
	pt_arena_free(&extras->arena);
}
