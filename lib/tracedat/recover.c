// SPDX-License-Identifier: MIT
/*
 * trace-cmd puts a buffer's name and table of CPUs after its data, so a cut loses them. The data
 * itself still shows where one CPU ends and the next begins, though not which CPUs they were.
 */
#include <inttypes.h>
#include <stdio.h>

#include "tracedat/file.h"

/* Packed data says how many chunks it has. */
static int measure_chunks(const struct pt_input *input, struct pt_extent *data, uint32_t page_size,
			  struct pmutrace_error **err)
{
	struct pt_trace_scan scan = { .input = input, .at = data->offset };

	for (uint32_t left = pt_trace_scan_number(&scan, 4); left && !scan.failed; left--) {
		uint64_t stored = pt_trace_scan_number(&scan, 4);

		scan.failed |= !stored;
		pt_trace_scan_skip(&scan, 4 + stored);
	}
	if (!scan.failed)
		data->size = PT_MIN(data->size, scan.at - data->offset);
	return scan.errnum ? pt_trace_scan_check(&scan, "its data", err) : 0;
}

/* Plain pages belong to one CPU until their time goes back. */
static int measure_pages(const struct pt_input *input, struct pt_extent *data, uint32_t page_size,
			 struct pmutrace_error **err)
{
	uint64_t before = 0;
	uint8_t time[8];

	for (uint64_t at = 0; at + sizeof(time) <= data->size; at += page_size) {
		PT_TRY(pt_input_read(input, data->offset + at, time, sizeof(time), err));
		if (pt_load64(time, input->swap) < before)
			data->size = at;
		before = pt_load64(time, input->swap);
	}
	return 0;
}

int pt_file_recover(struct pt_trace_file *file, const struct pt_trace_section *section,
		    struct pmutrace_error **err)
{
	struct pt_trace *trace = &file->trace;
	const struct pt_trace_buffer *top = trace->buffers.items;
	uint64_t at = section->data.offset, end = at + section->data.size;
	struct pt_trace_buffer *buffer;
	char name[32] = "";

	if (!section->data.size)
		return 0;
	if (top->cpus.count || *top->clock)
		snprintf(name, sizeof(name), "salvaged-%" PRIu64, at);
	PT_TRY(pt_trace_add_buffer(trace, name, "", trace->page_size, &buffer, err));
	buffer->text = section->id == PT_OPTION_BUFFER_TEXT;
	if (buffer->text)
		return pt_file_add_cpu(file, buffer, 0, section->data, err);
	PT_TRY(pt_tolerate(file, err,
			   pt_corrupt(&file->input, at, &fault,
				      "the table of buffer '%s' is lost, so its CPUs are numbered "
				      "from 0 in their order in the file",
				      name)));
	for (uint32_t id = 0;
	     (at = PT_ROUND_UP(at, trace->page_size)) < end && id < PT_MAX_TRACE_CPUS;) {
		struct pt_extent data = { at, end - at, section->data.packed };

		PT_TRY((data.packed ? measure_chunks : measure_pages)(&file->input, &data,
								      trace->page_size, err));
		if (data.size > 4)
			PT_TRY(pt_file_add_cpu(file, buffer, id++, data, err));
		at += data.size;
	}
	return 0;
}
