// SPDX-License-Identifier: MIT
#include "perfdata/write/names.h"

#include <limits.h>

/* After forgetting, the locations still in use are stored again, so it should be seldom. */
#define MOST_EXITS 1024
#define MOST_LOCATIONS ((size_t)1 << 18)

/* A longer name is cut, to fit in a record. */
#define MOST_TEXT 60000
#define MOST_FUNCTIONS 4096

int pt_name_store_observe(struct pt_name_store *names, const struct pmutrace_record *record,
			  struct pmutrace_error **err)
{
	names->exits += record->type == PMUTRACE_RECORD_EXIT && record->pid == record->tid;
	return pt_symbolizer_observe(names->symbolizer, record, err);
}

/* These two give the stored number. If memory runs out, they fail the text. */
static uint32_t store_text(struct pt_name_store *names, struct pt_text *out, const char *text)
{
	if (!text)
		return 0;

	size_t known = names->texts.all.count;
	uint32_t index = pt_intern_add(&names->texts, text, strlen(text));
	uint32_t number = names->earlier_texts + index + 1;

	out->failed |= index == PT_NONE;
	if (index == known) {
		size_t start = pt_perf_begin_extra(out, PT_EXTRA_TEXT);

		pt_put32(out, number, false);
		pt_perf_put_string(out, text, MOST_TEXT);
		pt_perf_end(out, start);
	}
	return number;
}

static uint32_t store_library(struct pt_name_store *names, struct pt_text *out,
			      const struct pt_library *library)
{
	uint32_t number = library ? pt_map_get(&names->libraries, library->index) : 0;

	if (number != PT_NONE)
		return number;

	struct pt_extra_library extra = { .number = ++names->library_count,
					  .build_id_size = library->build_id_size };

	extra.path = store_text(names, out, library->path);
	extra.name = store_text(names, out, library->name);
	memcpy(extra.build_id, library->build_id, library->build_id_size);

	size_t start = pt_perf_begin_extra(out, PT_EXTRA_LIBRARY);

	pt_text_add(out, &extra, sizeof(extra));
	pt_perf_end(out, start);
	out->failed |= !pt_map_set(&names->libraries, library->index, extra.number);
	return extra.number;
}

/* Whether a later reader may do better. It must not mistake a rebuilt file for this one. */
static bool is_provisional(const struct pt_name_store *names, const struct pt_location *location)
{
	bool identified = location->library && location->library->build_id_size;

	if (location->provisional || !location->library)
		return location->provisional;
	if (location->functions[0].symbol)
		return names->no_lines && identified && location->origin == PT_ORIGIN_USER;
	return identified || !names->live || location->origin != PT_ORIGIN_USER;
}

static void store_location(struct pt_name_store *names, struct pt_text *out,
			   const struct pt_location *location)
{
	struct pt_text *record = &names->location;
	struct pt_extra_location extra = {
		.address = location->address,
		.function_start = location->function_start,
		.number = names->location_count++,
		.library = store_library(names, out, location->library),
		.origin = location->origin,
		.unnamed = location->unnamed,
		.provisional = is_provisional(names, location),
		.function_count = PT_MIN(location->function_count, MOST_FUNCTIONS),
	};

	pt_text_clear(record);
	pt_perf_begin_extra(record, PT_EXTRA_LOCATION);
	pt_text_add(record, &extra, sizeof(extra));
	for (uint32_t i = 0; i < extra.function_count; i++) {
		struct pt_extra_function function = { .line = location->functions[i].line };

		function.symbol = store_text(names, out, location->functions[i].symbol);
		function.file = store_text(names, out, location->functions[i].file);
		pt_text_add(record, &function, sizeof(function));
	}
	pt_perf_end(record, 0);
	out->failed |= record->failed;
	pt_text_add(out, record->data, record->size);
}

/*
 * A walk by frame pointers through code that has none gives any word of memory as a caller. Those
 * in no mapping share one location, and so do not fill the file with as many.
 */
static uint32_t store_nowhere(struct pt_name_store *names, struct pt_text *out)
{
	static const struct pt_function nameless;
	static const struct pt_location nowhere = { .origin = PT_ORIGIN_UNKNOWN,
						    .function_count = 1,
						    .functions = &nameless,
						    .unnamed = PMUTRACE_UNNAMED_NO_MAPPING };

	if (!names->nowhere) {
		store_location(names, out, &nowhere);
		names->nowhere = names->location_count;
	}
	return names->nowhere;
}

/* Store a frame's location. Returns 1 more than its number, or 0 if memory ran out. */
static uint32_t meet_location(struct pt_name_store *names, struct pt_text *out, uint32_t index,
			      bool leaf)
{
	const struct pt_location *location = pt_symbolizer_location(names->symbolizer, index);

	while (names->locations.count <= index)
		if (!pt_vec_add(&names->locations))
			return 0;
	if (!leaf && location->unnamed == PMUTRACE_UNNAMED_NO_MAPPING && !location->library)
		return store_nowhere(names, out);
	store_location(names, out, location);
	names->locations.items[index].number = names->location_count;
	names->locations.items[index].unnamed = !location->functions[0].symbol;
	return names->location_count;
}

int pt_name_store_stack(struct pt_name_store *names, const struct pmutrace_record *sample,
			struct pt_text *out, struct pt_written_stack *stack,
			struct pmutrace_error **err)
{
	struct pt_stack found;

	PT_TRY(pt_symbolizer_stack(names->symbolizer, sample, &found, err));
	if (!pt_vec_reserve(&names->numbers, found.depth))
		return pt_no_memory(err);
	for (uint32_t i = 0; i < found.depth; i++) {
		uint32_t index = found.locations[i];
		uint32_t number =
			index < names->locations.count ? names->locations.items[index].number : 0;

		if (pt_unlikely(!number))
			number = meet_location(names, out, index, !i);
		if (!number)
			return pt_no_memory(err);
		names->numbers.items[i] = number - 1;
	}

	struct pt_written_location *leaf = &names->locations.items[found.locations[0]];

	leaf->unnamed_samples += leaf->unnamed;
	names->unnamed += leaf->unnamed;
	names->cut_short += found.end != PT_STACK_WHOLE;
	*stack = (struct pt_written_stack){ found.chain, found.chain_depth, names->numbers.items,
					    found.depth, found.end };
	return 0;
}

static void put_late_name(struct pt_name_store *names, struct pt_text *out, uint32_t index)
{
	const struct pt_location *location = pt_symbolizer_location(names->symbolizer, index);
	struct pt_written_location *written = &names->locations.items[index];
	struct pt_extra_late_name late = { location->function_start, written->number - 1,
					   location->functions[0].line };

	pt_text_add(out, &late, sizeof(late));
	pt_perf_put_string(out, location->functions[0].symbol, MOST_TEXT / 4);
	pt_perf_put_string(out, location->functions[0].file, PATH_MAX);
	names->unnamed -= written->unnamed_samples;
	*written = (struct pt_written_location){ written->number };
}

int pt_name_store_late_names(struct pt_name_store *names, struct pt_text *out, uint64_t offset,
			     uint64_t *latest, struct pmutrace_error **err)
{
	const uint32_t *named;
	size_t count;

	PT_TRY(pt_symbolizer_late_names(names->symbolizer, &named, &count, err));
	for (size_t i = 0; i < count;) {
		size_t start = pt_perf_begin_extra(out, PT_EXTRA_LATE_NAMES);
		uint64_t entries = 0;

		pt_perf_put(out, *latest);
		pt_perf_put(out, 0);
		for (; i < count && out->size - start < MOST_TEXT / 2; i++) {
			if (named[i] >= names->locations.count ||
			    !names->locations.items[named[i]].number)
				continue;
			put_late_name(names, out, named[i]);
			entries++;
		}
		pt_perf_end(out, start);
		if (out->failed)
			return pt_no_memory(err);
		pt_store64(out->data + start + PT_EXTRA_HEADER_SIZE + 8, entries, false);
		*latest = offset + start;
	}
	return 0;
}

static void start_again(struct pt_name_store *names)
{
	names->earlier_texts += names->texts.all.count;
	names->exits = 0;
	pt_vec_free(&names->locations);
	pt_map_free(&names->libraries);
	pt_intern_free(&names->texts);
}

bool pt_name_store_crowded(const struct pt_name_store *names)
{
	return names->exits >= MOST_EXITS || names->locations.count >= MOST_LOCATIONS;
}

int pt_name_store_forget(struct pt_name_store *names, struct pmutrace_error **err)
{
	start_again(names);
	return pt_symbolizer_forget(names->symbolizer, err);
}

void pt_name_store_free(struct pt_name_store *names)
{
	start_again(names);
	pt_vec_free(&names->numbers);
	pt_text_free(&names->location);
	pt_symbolizer_free(names->symbolizer);
}
