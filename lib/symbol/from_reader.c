// SPDX-License-Identifier: MIT
/* A symbolizer for the records of a reader. */
#include "record/reader.h"
#include "symbol/symbolizer.h"

int pt_symbolizer_open(struct pmutrace_reader *reader, uint32_t flags, const char *symfs,
		       struct pt_symbolizer **symbolizer, struct pmutrace_error **err)
{
	const struct pmutrace_source_info *info = &reader->info;
	bool live = info->flags & PMUTRACE_SOURCE_LIVE;
	struct pt_span kallsyms = { 0 };

	if (reader->tracing && !live)
		PT_TRY(pt_tracing_text(reader->tracing, PT_TEXT_KALLSYMS, &kallsyms, err));

	struct pt_symbolizer_options options = {
		.live = live,
		.no_lines = flags & PMUTRACE_SYMBOLIZER_NO_LINES,
		.no_parameters = flags & PMUTRACE_SYMBOLIZER_NO_PARAMETERS,
		.symfs = symfs,
		.arch = *info->arch ? info->arch : NULL,
		.kallsyms = kallsyms.size ? kallsyms.data : NULL,
		.kallsyms_size = kallsyms.size,
		.monotonic = !strcmp(reader->buffers.items[0].clock, "mono"),
		.ended_ns = reader->modified_ns,
		.to_date_ns =
			info->clock_time ? (int64_t)(info->wall_time_ns - info->clock_time) : 0,
	};

	pt_vec_for_each (event, &reader->events)
		options.preload_kernel |= live && !event->attr.exclude_kernel;
	return pt_symbolizer_new(reader->ctx, &options, symbolizer, err);
}
