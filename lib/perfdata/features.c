// SPDX-License-Identifier: MIT
/* The optional sections of a perf.data header. */
#include "perfdata/header.h"

/* The rest of the cursor, up to any NUL. */
static int keep_text(struct pt_perf_header *header, struct pt_cursor *in, const char **text,
		     struct pmutrace_error **err)
{
	size_t left = pt_cursor_left(in);
	const char *bytes = pt_cursor_bytes(in, left);

	if (!left || !*bytes)
		return 0;
	*text = pt_arena_copy(&header->arena, bytes, strnlen(bytes, left));
	return *text ? 0 : pt_no_memory(err);
}

static int read_string(struct pt_perf_header *header, struct pt_cursor *in, const char **text,
		       struct pmutrace_error **err)
{
	struct pt_cursor string = pt_cursor_part(in, pt_cursor_u32(in));

	return keep_text(header, &string, text, err);
}

int pt_perf_name_event(struct pt_perf_header *header, size_t event, struct pt_cursor *in,
		       struct pmutrace_error **err)
{
	while (header->names.count <= event)
		if (!pt_vec_push(&header->names, NULL))
			return pt_no_memory(err);
	return keep_text(header, in, &header->names.items[event], err);
}

static int read_tracing(struct pt_perf_header *header, struct pt_cursor *in,
			struct pmutrace_error **err)
{
	size_t size = pt_cursor_left(in);

	if (!header->tracing.size)
		pt_text_add(&header->tracing, pt_cursor_bytes(in, size), size);
	return header->tracing.failed ? pt_no_memory(err) : 0;
}

static int read_build_ids(struct pt_perf_header *header, struct pt_cursor *in,
			  struct pmutrace_error **err)
{
	while (pt_cursor_left(in))
		PT_TRY(pt_perf_build_id_read(header, in, err));
	return 0;
}

static int read_cpu_count(struct pt_perf_header *header, struct pt_cursor *in,
			  struct pmutrace_error **err)
{
	/* Those online and those available, in an order that has changed between releases. */
	uint32_t one = pt_cursor_u32(in), other = pt_cursor_u32(in);

	header->cpu_count = PT_MAX(one, other);
	return 0;
}

static int read_event_names(struct pt_perf_header *header, struct pt_cursor *in,
			    struct pmutrace_error **err)
{
	uint32_t count = pt_cursor_u32(in), attr_size = pt_cursor_u32(in);

	for (uint32_t i = 0; i < PT_MIN(count, PT_PERF_MAX_EVENTS) && !in->failed; i++) {
		pt_cursor_bytes(in, attr_size);

		uint32_t id_count = pt_cursor_u32(in);
		struct pt_cursor name = pt_cursor_part(in, pt_cursor_u32(in));

		pt_cursor_array(in, id_count, 8);
		PT_TRY(pt_perf_name_event(header, i, &name, err));
	}
	return 0;
}

static int refuse_directory(struct pt_perf_header *header, struct pt_cursor *in,
			    struct pmutrace_error **err)
{
	pt_fail(err, PMUTRACE_E_UNSUPPORTED,
		"the samples of this recording are in the other files of its directory");
	pt_error_hint(err, "record without --threads, or join the files with 'perf inject'");
	return PMUTRACE_E_UNSUPPORTED;
}

static int note_compression(struct pt_perf_header *header, struct pt_cursor *in,
			    struct pmutrace_error **err)
{
	header->compressed = true;
	return 0;
}

static int read_clock_data(struct pt_perf_header *header, struct pt_cursor *in,
			   struct pmutrace_error **err)
{
	if (pt_cursor_u32(in) != 1)
		return 0;
	pt_cursor_u32(in);
	header->wall_ns = pt_cursor_u64(in);
	header->wall_time = pt_cursor_u64(in);
	return 0;
}

/* Sections that can hold private data, such as the command line and BPF programs, stay unread. */
static const struct feature {
	const char *name;
	int (*read)(struct pt_perf_header *header, struct pt_cursor *in,
		    struct pmutrace_error **err);
	size_t string; /* or else the member that it fills */
} features[] = {
	[1] = { "tracing data", read_tracing },
	[2] = { "build ids", read_build_ids },
	[3] = { "host name", .string = offsetof(struct pt_perf_header, hostname) },
	[4] = { "kernel release", .string = offsetof(struct pt_perf_header, release) },
	[6] = { "architecture", .string = offsetof(struct pt_perf_header, arch) },
	[7] = { "number of CPUs", read_cpu_count },
	[12] = { "event names", read_event_names },
	[24] = { "directory format", refuse_directory },
	[27] = { "compression", note_compression },
	[29] = { "clock data", read_clock_data },
};

bool pt_perf_feature_wanted(uint64_t feature)
{
	return feature < PT_COUNT(features) && features[feature].name;
}

int pt_perf_feature_read(struct pt_perf_header *header, uint64_t feature, struct pt_cursor *in,
			 struct pmutrace_error **err)
{
	if (!pt_perf_feature_wanted(feature) || !pt_cursor_left(in))
		return 0;

	const struct feature *known = &features[feature];

	if (known->read)
		PT_TRY(known->read(header, in, err));
	else
		PT_TRY(read_string(header, in, (const char **)((char *)header + known->string),
				   err));
	if (in->failed)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "the section with the %s is cut short",
			       known->name);
	return 0;
}
