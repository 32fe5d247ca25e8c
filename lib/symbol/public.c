// SPDX-License-Identifier: MIT
/* The symbolizer as programs see it. */
#include "record/reader.h"
#include "symbol/state.h"
#include "symbol/subject.h"
#include "symbol/traced.h"

#define KNOWN_FLAGS (PMUTRACE_SYMBOLIZER_NO_LINES | PMUTRACE_SYMBOLIZER_NO_PARAMETERS)

struct pmutrace_symbolizer {
	struct pt_symbolizer *inner;
	struct pmutrace_reader *reader; /* if this is NULL, it has a subject */
	struct pt_subject subject;
	struct pt_traced traced;
};

/* The caller's array. count goes on past the capacity. */
struct frames {
	void *rows;
	size_t size, capacity, count;
};

static void free_at(struct pmutrace_symbolizer **symbolizer)
{
	pmutrace_symbolizer_free(*symbolizer);
}

/* *made is the caller's to free, also after a failure. */
static int make(struct pmutrace_context *ctx, struct pmutrace_reader *reader, bool live,
		const struct pmutrace_symbolizer_options *options,
		struct pmutrace_symbolizer **made, struct pmutrace_error **err)
{
	struct pmutrace_symbolizer_options ours;

	PT_TRY(pt_options(&ours, options, KNOWN_FLAGS, err));
	*made = calloc(1, sizeof(**made));
	if (!*made)
		return pt_no_memory(err);
	if (reader) {
		(*made)->reader = pt_reader_ref(reader);
		PT_TRY(pt_symbolizer_open(reader, ours.flags, ours.symfs, &(*made)->inner, err));
		(*made)->inner->keeps_strays = true;
		return 0;
	}

	struct pt_symbolizer_options inner = {
		.live = live,
		.no_lines = ours.flags & PMUTRACE_SYMBOLIZER_NO_LINES,
		.no_parameters = ours.flags & PMUTRACE_SYMBOLIZER_NO_PARAMETERS,
		.symfs = ours.symfs,
	};

	PT_TRY(pt_symbolizer_new(ctx, &inner, &(*made)->inner, err));
	(*made)->subject.symbolizer = (*made)->inner;
	return 0;
}

PT_EXPORT int pmutrace_symbolizer_open_process(struct pmutrace_context *ctx, int32_t pid,
					       const struct pmutrace_symbolizer_options *options,
					       struct pmutrace_symbolizer **symbolizer,
					       struct pmutrace_error **err)
{
	PT_CLEANUP(free_at) struct pmutrace_symbolizer *made = NULL;

	PT_REQUIRE(err, symbolizer && pid >= 0);
	PT_TRY(make(ctx, NULL, true, options, &made, err));
	PT_TRY(pt_subject_open_process(&made->subject, pid ?: getpid(), err));
	*symbolizer = pt_take(made);
	return 0;
}

PT_EXPORT int pmutrace_symbolizer_open_file(struct pmutrace_context *ctx, const char *path,
					    const struct pmutrace_symbolizer_options *options,
					    struct pmutrace_symbolizer **symbolizer,
					    struct pmutrace_error **err)
{
	PT_CLEANUP(free_at) struct pmutrace_symbolizer *made = NULL;

	PT_REQUIRE(err, symbolizer && path);
	PT_TRY(make(ctx, NULL, false, options, &made, err));
	PT_TRY(pt_subject_open_file(&made->subject, path, err));
	*symbolizer = pt_take(made);
	return 0;
}

PT_EXPORT int pmutrace_symbolizer_open_reader(struct pmutrace_reader *reader,
					      const struct pmutrace_symbolizer_options *options,
					      struct pmutrace_symbolizer **symbolizer,
					      struct pmutrace_error **err)
{
	PT_CLEANUP(free_at) struct pmutrace_symbolizer *made = NULL;

	PT_REQUIRE(err, symbolizer && reader);
	PT_TRY(make(NULL, reader, false, options, &made, err));
	*symbolizer = pt_take(made);
	return 0;
}

static void add_frames(struct frames *frames, const struct pt_location *location, uint32_t index)
{
	uint32_t flags = location->origin == PT_ORIGIN_KERNEL ? PMUTRACE_CODE_KERNEL :
			 location->origin == PT_ORIGIN_JIT    ? PMUTRACE_CODE_JIT :
								0;

	for (uint32_t depth = location->function_count; depth--; frames->count++) {
		const struct pt_function *function = &location->functions[depth];
		struct pmutrace_symbolizer_frame frame = {
			.function = function->name,
			.file = function->file,
			.library = location->library ? location->library->path : NULL,
			.address = location->address,
			.offset = location->address - location->function_start,
			.index = index,
			.line = function->line,
			.flags = flags | (depth ? PMUTRACE_CODE_INLINED : 0),
			.unnamed = function->name ? 0 : location->unnamed,
		};

		if (frames->count < frames->capacity)
			pt_row_store(frames->rows, frames->size, frames->count, &frame);
	}
}

PT_EXPORT int pmutrace_symbolizer_resolve(struct pmutrace_symbolizer *symbolizer,
					  const uint64_t *addresses, size_t address_count,
					  struct pmutrace_symbolizer_frame *frames,
					  size_t frame_size, size_t capacity, size_t *count,
					  struct pmutrace_error **err)
{
	struct frames out = { frames, frame_size, capacity };
	uint32_t location;

	PT_REQUIRE(err, symbolizer && (addresses || !address_count) && (frames || !capacity));
	PT_REQUIRE(err, address_count <= UINT32_MAX);
	if (symbolizer->reader)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "a reader's symbolizer names the stacks of records, not addresses");
	PT_TRY(pt_row_check(frame_size, err));
	PT_TRY(pt_subject_refresh(&symbolizer->subject, err));
	for (size_t i = 0; i < address_count; i++) {
		PT_TRY(pt_subject_locate(&symbolizer->subject, addresses[i], &location, err));
		add_frames(&out, pt_symbolizer_location(symbolizer->inner, location), i);
	}
	return pt_rows_fit(out.count, capacity, count, err);
}

static int load_record(const struct pmutrace_symbolizer *symbolizer,
		       const struct pmutrace_record *record, size_t record_size,
		       struct pmutrace_record *ours, struct pmutrace_error **err)
{
	if (!symbolizer->reader)
		return pt_fail(err, PMUTRACE_E_INVALID, "only a reader's symbolizer takes records");
	PT_TRY(pt_record_size_check(record_size, err));
	return pt_row_load(ours, record, record_size, 0, err);
}

PT_EXPORT int pmutrace_symbolizer_observe(struct pmutrace_symbolizer *symbolizer,
					  const struct pmutrace_record *record, size_t record_size,
					  struct pmutrace_error **err)
{
	struct pmutrace_record ours;

	PT_REQUIRE(err, symbolizer && record);
	PT_TRY(load_record(symbolizer, record, record_size, &ours, err));
	return pt_symbolizer_observe(symbolizer->inner, &ours, err);
}

PT_EXPORT int pmutrace_symbolizer_stack(struct pmutrace_symbolizer *symbolizer,
					const struct pmutrace_record *record, size_t record_size,
					struct pmutrace_symbolizer_frame *frames, size_t frame_size,
					size_t capacity, size_t *count, struct pmutrace_error **err)
{
	struct frames out = { frames, frame_size, capacity };
	struct pt_stack stack = { 0 };
	struct pmutrace_record ours;

	PT_REQUIRE(err, symbolizer && record && (frames || !capacity));
	PT_TRY(pt_row_check(frame_size, err));
	PT_TRY(load_record(symbolizer, record, record_size, &ours, err));
	if (ours.type == PMUTRACE_RECORD_SAMPLE)
		PT_TRY(pt_symbolizer_stack(symbolizer->inner, &ours, &stack, err));
	else if (ours.type == PMUTRACE_RECORD_TRACE)
		PT_TRY(pt_traced_stack(&symbolizer->traced, symbolizer->inner, symbolizer->reader,
				       &ours, &stack, err));
	for (uint32_t i = 0; i < stack.depth; i++)
		add_frames(&out, pt_symbolizer_location(symbolizer->inner, stack.locations[i]), i);
	return pt_rows_fit(out.count, capacity, count, err);
}

PT_EXPORT int pmutrace_symbolizer_trim(struct pmutrace_symbolizer *symbolizer,
				       struct pmutrace_error **err)
{
	PT_REQUIRE(err, symbolizer);
	return pt_symbolizer_forget(symbolizer->inner, err);
}

PT_EXPORT void pmutrace_symbolizer_free(struct pmutrace_symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	pt_maps_free(&symbolizer->subject.maps);
	pt_symbolizer_free(symbolizer->inner);
	pmutrace_reader_free(symbolizer->reader);
	free(symbolizer);
}
