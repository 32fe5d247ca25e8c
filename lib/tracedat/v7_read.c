// SPDX-License-Identifier: MIT
/* Reading version 7, where a chain of option sections says where everything else is. */
#include "tracedat/file.h"

struct parser {
	struct pt_trace_file *file;
	struct pt_trace_scan *scan;
	struct pt_map known; /* the offsets of the sections that an option led to */
	uint64_t furthest; /* the end of the last of them */
	uint64_t option_bytes;
};

static void free_parser(struct parser *parser)
{
	pt_map_free(&parser->known);
}

/*
 * The size is as the header claims, and may be more than the file holds. A header that is refused
 * leaves *section as it was, since a salvage goes on after the failure.
 */
static int read_header(struct parser *parser, uint64_t offset, struct pt_trace_section *section,
		       struct pmutrace_error **err)
{
	struct pt_trace_scan *scan = parser->scan;
	struct pt_trace_section found = { 0 };

	scan->at = offset;
	found.id = pt_trace_scan_number(scan, 2);
	found.data.packed = pt_trace_scan_number(scan, 2) & PT_SECTION_PACKED;
	pt_trace_scan_skip(scan, 4);
	found.data.size = pt_trace_scan_number(scan, 8);
	found.data.offset = scan->at;
	PT_TRY(pt_trace_scan_check(scan, "a section's header", err));
	if (found.data.packed && scan->input->compression == PMUTRACE_COMPRESSION_NONE)
		return pt_corrupt(scan->input, offset, err,
				  "a section is packed, but the file names no compression");
	*section = found;
	return 0;
}

static int find_section(struct parser *parser, uint64_t offset, uint16_t id,
			struct pt_trace_section *section, struct pmutrace_error **err)
{
	const struct pt_input *input = &parser->file->input;

	PT_TRY(read_header(parser, offset, section, err));
	if (section->id != id)
		return pt_corrupt(input, offset, err, "section %u is missing", id);
	if (pt_input_holds(input, section->data.offset, section->data.size))
		parser->furthest =
			PT_MAX(parser->furthest, section->data.offset + section->data.size);
	else if (id != PT_OPTION_BUFFER && id != PT_OPTION_BUFFER_TEXT)
		return pt_corrupt(input, offset, err, "the file is cut short in section %u", id);
	else
		parser->furthest = UINT64_MAX;
	return pt_map_set(&parser->known, offset, 0) ? 0 : pt_no_memory(err);
}

static int read_cpus(struct parser *parser, struct pt_trace_buffer *buffer, bool packed,
		     struct pt_cursor *cursor, uint64_t at, struct pmutrace_error **err)
{
	for (uint32_t left = pt_cursor_u32(cursor); left || cursor->failed; left--) {
		uint32_t id = pt_cursor_u32(cursor);
		struct pt_extent data = { .offset = pt_cursor_u64(cursor), .packed = packed };

		data.size = pt_cursor_u64(cursor);
		if (cursor->failed || id >= PT_MAX_TRACE_CPUS)
			return pt_corrupt(&parser->file->input, at, err,
					  "the CPUs of buffer '%.64s' are damaged", buffer->name);
		PT_TRY(pt_file_add_cpu(parser->file, buffer, id, data, err));
	}
	return 0;
}

static int read_buffer(struct parser *parser, uint16_t id, struct pt_cursor *cursor, uint64_t at,
		       struct pmutrace_error **err)
{
	struct pt_trace_file *file = parser->file;
	bool text = id == PT_OPTION_BUFFER_TEXT;
	uint64_t offset = pt_cursor_u64(cursor);
	const char *name = pt_cursor_string(cursor), *clock = pt_cursor_string(cursor);
	uint32_t page_size = text ? file->trace.page_size : pt_cursor_u32(cursor);
	struct pt_trace_section section = { 0 };
	struct pt_trace_buffer *buffer;

	if (cursor->failed || !pt_is_page_size(page_size) ||
	    (!*name && file->trace.buffers.items[0].cpus.count))
		return pt_corrupt(&file->input, at, err, "the description of a buffer is damaged");
	PT_TRY(pt_trace_add_buffer(&file->trace, name, clock, page_size, &buffer, err));
	buffer->text = text;
	if (text) {
		PT_TRY(find_section(parser, offset, id, &section, err));
		return pt_file_add_cpu(file, buffer, 0, section.data, err);
	}
	PT_TRY(pt_tolerate(file, err, find_section(parser, offset, id, &section, &fault)));
	if (section.id != id)
		section.data.packed = file->trace.compression != PMUTRACE_COMPRESSION_NONE;
	return read_cpus(parser, buffer, section.data.packed, cursor, at, err);
}

static int keep_section(struct pt_trace *trace, const struct pt_trace_section *section,
			struct pmutrace_error **err)
{
	if (section->id >= PT_OPTION_BUFFER_TEXT)
		return pt_vec_push(&trace->sections, *section) ? 0 : pt_no_memory(err);
	trace->sections.items[section->id - PT_OPTION_FIRST_SECTION] = *section;
	return 0;
}

static int read_option(struct parser *parser, uint16_t id, struct pt_cursor *cursor, uint64_t at,
		       struct pmutrace_error **err)
{
	struct pt_trace *trace = &parser->file->trace;
	struct pt_trace_section section;

	if (!pt_option_is_structural(id))
		return pt_trace_add_option(trace, id, cursor->data, cursor->size, err);
	if (id == PT_OPTION_BUFFER || id == PT_OPTION_BUFFER_TEXT)
		return read_buffer(parser, id, cursor, at, err);

	uint64_t offset = pt_cursor_u64(cursor);

	if (cursor->failed)
		return pt_corrupt(&parser->file->input, at, err, "option %u is too short", id);
	if (id == PT_OPTION_STRINGS || pt_map_get(&parser->known, offset) != PT_NONE)
		return 0;
	PT_TRY(find_section(parser, offset, id, &section, err));
	return keep_section(trace, &section, err);
}

/* Read the section of options at *offset, which becomes that of the next, or 0. */
static int read_options(struct parser *parser, uint64_t *offset, struct pmutrace_error **err)
{
	struct pt_trace_file *file = parser->file;
	PT_AUTO_TEXT struct pt_text bytes = { 0 };
	struct pt_trace_section section;
	uint64_t start = *offset;

	*offset = 0;
	if (pt_map_get(&parser->known, start) != PT_NONE)
		return pt_corrupt(&file->input, start, err, "the options form a loop");
	PT_TRY(find_section(parser, start, PT_OPTION_DONE, &section, err));
	PT_TRY(pt_input_section(&file->input, &section.data, &bytes, err));
	parser->option_bytes += bytes.size;
	if (parser->option_bytes > PT_MAX_SECTION)
		return pt_fail(err, PMUTRACE_E_LIMIT, "%s has more than %u MiB of options",
			       file->input.path, PT_MAX_SECTION >> 20);
	for (struct pt_cursor cursor = pt_cursor(bytes.data, bytes.size, file->trace.swap);;) {
		uint64_t at = section.data.offset + (section.data.packed ? 0 : cursor.at);
		uint16_t id = pt_cursor_u16(&cursor);
		struct pt_cursor data = pt_cursor_part(&cursor, pt_cursor_u32(&cursor));

		if (id == PT_OPTION_DONE)
			*offset = pt_cursor_u64(&data);
		if (data.failed)
			return pt_corrupt(&file->input, at, err, "an option is damaged");
		if (id == PT_OPTION_DONE)
			return 0;
		PT_TRY(pt_tolerate(file, err, read_option(parser, id, &data, at, &fault)));
	}
}

/* No option leads to the descriptions that end the file, but a cut there is still a cut. */
static int check_end(struct parser *parser, struct pmutrace_error **err)
{
	const struct pt_input *input = &parser->file->input;
	struct pt_trace_section last;

	if (parser->furthest > input->size)
		return pt_corrupt(input, input->size, err, "the file is cut short in its data");
	if (parser->furthest == input->size)
		return 0;
	PT_TRY(read_header(parser, parser->furthest, &last, err));
	if (last.id == PT_OPTION_STRINGS &&
	    !pt_input_holds(input, last.data.offset, last.data.size))
		return pt_corrupt(input, input->size, err,
				  "the file is cut short in its last section");
	return 0;
}

/* Step over the sections in their order, and take those that no option led to. */
static int adopt_strays(struct parser *parser, uint64_t offset, struct pmutrace_error **err)
{
	struct pt_trace_file *file = parser->file;
	struct pt_trace_section section;

	for (; offset < file->input.size; offset = section.data.offset + section.data.size) {
		PT_TRY(read_header(parser, offset, &section, err));
		if (!pt_option_is_structural(section.id) || (!section.id && !section.data.size))
			break;

		uint64_t left = file->input.size - section.data.offset;
		bool whole = section.data.size <= left;

		section.data.size = PT_MIN(section.data.size, left);
		if (pt_map_get(&parser->known, offset) != PT_NONE)
			continue;
		if (section.id == PT_OPTION_BUFFER || section.id == PT_OPTION_BUFFER_TEXT)
			PT_TRY(pt_file_recover(file, &section, err));
		else if (section.id >= PT_OPTION_FIRST_SECTION && whole)
			PT_TRY(keep_section(&file->trace, &section, err));
	}
	return 0;
}

int pt_v7_read(struct pt_trace_file *file, struct pt_trace_scan *scan, struct pmutrace_error **err)
{
	PT_CLEANUP(free_parser) struct parser parser = { file, scan };
	struct pt_trace *trace = &file->trace;
	const char *method = pt_trace_scan_string(scan);

	PT_TRY(pt_trace_scan_check(scan, "its header", err));

	int rc = pt_compression_find(method, &trace->compression, err);

	if (rc) {
		pt_error_prefix(err, "cannot read %s", file->input.path);
		return rc;
	}
	file->input.compression = trace->compression;
	pt_trace_scan_string(scan);

	uint64_t next = pt_trace_scan_number(scan, 8), first_section = scan->at;

	PT_TRY(pt_trace_scan_check(scan, "its header", err));
	/* A writer that was stopped has left 0 here, which leads to no section. */
	do
		PT_TRY(pt_tolerate(file, err, read_options(&parser, &next, &fault)));
	while (next);
	file->input.unfinished = pt_trace_option(trace, PT_OPTION_UNFINISHED);
	if (!file->reader.damage.count && !file->input.unfinished)
		PT_TRY(pt_tolerate(file, err, check_end(&parser, &fault)));
	if (file->reader.damage.count)
		PT_TRY(pt_tolerate(file, err, adopt_strays(&parser, first_section, &fault)));
	trace->cpu_count = pt_trace_stated_cpus(trace);
	return 0;
}
