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

	if (!header->has_tracing)
		pt_text_add(&header->tracing, pt_cursor_bytes(in, size), size);
	header->has_tracing = true;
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
	header->online_cpus = PT_MIN(one, other);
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

static int read_sample_times(struct pt_perf_header *header, struct pt_cursor *in,
			     struct pmutrace_error **err)
{
	pt_cursor_u64(in);

	uint64_t last = pt_cursor_u64(in);

	header->last_sample_time = last < PT_PERF_NO_TIME ? last : 0;
	return 0;
}

static int note_directory(struct pt_perf_header *header, struct pt_cursor *in,
			  struct pmutrace_error **err)
{
	header->in_directory = true;
	return 0;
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
	[PT_FEATURE_TRACING] = { "tracing data", read_tracing },
	[PT_FEATURE_BUILD_IDS] = { "build ids", read_build_ids },
	[PT_FEATURE_HOSTNAME] = { "host name",
				  .string = offsetof(struct pt_perf_header, hostname) },
	[PT_FEATURE_RELEASE] = { "kernel release",
				 .string = offsetof(struct pt_perf_header, release) },
	[PT_FEATURE_ARCH] = { "architecture", .string = offsetof(struct pt_perf_header, arch) },
	[PT_FEATURE_CPU_COUNT] = { "number of CPUs", read_cpu_count },
	[PT_FEATURE_EVENT_NAMES] = { "event names", read_event_names },
	[PT_FEATURE_SAMPLE_TIMES] = { "times of the samples", read_sample_times },
	[PT_FEATURE_DIRECTORY] = { "directory format", note_directory },
	[PT_FEATURE_COMPRESSION] = { "compression", note_compression },
	[PT_FEATURE_CLOCK] = { "clock data", read_clock_data },
};

bool pt_perf_feature_wanted(uint64_t feature)
{
	return feature < PT_COUNT(features) && features[feature].name;
}

int pt_perf_feature_read(struct pt_perf_header *header, uint64_t feature, struct pt_cursor *in,
			 struct pmutrace_error **err)
{
	header->unread_features |= !pt_perf_feature_wanted(feature) && pt_cursor_left(in);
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
