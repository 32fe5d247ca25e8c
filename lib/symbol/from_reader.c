// SPDX-License-Identifier: MIT
/* A symbolizer for the records of a reader. */
#include "record/reader.h"
#include "symbol/symbolizer.h"

/* A file is dated by the kernel's last tick, which is up to this long before the write. */
#define TICK_NS ((uint64_t)10 * PT_NS_PER_MS)

static int64_t to_date(const struct pmutrace_reader *reader)
{
	if (reader->info.clock_time && reader->info.wall_time_ns)
		return (int64_t)(reader->info.wall_time_ns - reader->info.clock_time);
	/* The file was written after its last record. */
	if (reader->modified_ns && reader->last_time)
		return (int64_t)(reader->modified_ns + TICK_NS - reader->last_time);
	return 0;
}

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
		.mangled = flags & PT_SYMBOLIZER_MANGLED,
		.symfs = symfs,
		.arch = *info->arch ? info->arch : NULL,
		.kallsyms = kallsyms.size ? kallsyms.data : NULL,
		.kallsyms_size = kallsyms.size,
		.monotonic = !strcmp(reader->buffers.items[0].clock, "mono"),
		.ended_ns = reader->modified_ns,
		.to_date_ns = to_date(reader),
	};

	pt_vec_for_each (event, &reader->events)
		options.preload_kernel |= live && !event->attr.exclude_kernel;
	return pt_symbolizer_new(reader->ctx, &options, symbolizer, err);
}
