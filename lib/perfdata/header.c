// SPDX-License-Identifier: MIT
#include "perfdata/header.h"

#include <inttypes.h>

#include "base/file.h"

#define OLD_HEADER_SIZE 72 /* from before there were optional sections */
/* Of the flags of an attr that are newer than struct pt_attr. */
#define ATTR_DEFER_CALLCHAIN 1

static struct pt_perf_section take_section(struct pt_cursor *in)
{
	struct pt_perf_section section;

	section.offset = pt_cursor_u64(in);
	section.size = pt_cursor_u64(in);
	return section;
}

static int cut_short(const struct pt_perf_input *input, const char *what,
		     struct pt_perf_section section, struct pmutrace_error **err)
{
	return pt_fail_at(err, PMUTRACE_E_CORRUPT, (int64_t)input->size,
			  "the file ends at offset %" PRIu64 ", but its %s should take %" PRIu64
			  " bytes from offset %" PRIu64,
			  input->size, what, section.size, section.offset);
}

static bool fits(const struct pt_perf_input *input, struct pt_perf_section section)
{
	return section.offset <= input->size && section.size <= input->size - section.offset;
}

static int load(const struct pt_perf_input *input, const char *what, struct pt_perf_section section,
		struct pt_text *bytes, struct pmutrace_error **err)
{
	pt_text_clear(bytes);
	if (!section.size)
		return 0;
	if (!fits(input, section))
		return cut_short(input, what, section, err);
	if (section.size > PT_PERF_MAX_SECTION)
		return pt_fail_at(err, PMUTRACE_E_LIMIT, (int64_t)section.offset,
				  "the %s at offset %" PRIu64 " is over the limit of %zu MiB", what,
				  section.offset, PT_PERF_MAX_SECTION >> 20);
	if (!pt_text_reserve(bytes, section.size))
		return pt_no_memory(err);

	ssize_t got = pt_pread(input->fd, bytes->data, section.size, section.offset);

	if (got < 0)
		return pt_fail_errno(err, errno, "cannot read the %s", what);
	bytes->size = got;
	return bytes->size < section.size ? cut_short(input, what, section, err) : 0;
}

/* Say where the fault of a part lies. */
static int locate(int rc, uint64_t offset, struct pmutrace_error **err)
{
	if (rc == PMUTRACE_E_CORRUPT) {
		pt_error_prefix(err, "at offset %" PRIu64, offset);
		pt_error_position(err, (int64_t)offset);
	}
	return rc;
}

/* A compiler of the other byte order lays bit-fields out from the other end of each byte. */
static void mirror_bits(uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint8_t mirrored = 0;

		for (unsigned int bit = 0; bit < 8; bit++)
			mirrored |= (bytes[i] >> bit & 1) << (7 - bit);
		bytes[i] = mirrored;
	}
}

static void swap_attr(struct pt_attr *attr)
{
	/* The size of each member in turn; 0 stands for the eight bytes of bit-fields. */
	static const uint8_t sizes[] = { 4, 4, 8, 8, 8, 8, 0, 4, 4, 8, 8, 8,
					 8, 4, 4, 8, 4, 2, 2, 4, 4, 8, 8, 8 };
	uint8_t *at = (uint8_t *)attr;

	for (size_t i = 0; i < PT_COUNT(sizes); at += sizes[i++] ?: 8) {
		if (sizes[i] == 8)
			pt_store64(at, pt_load64(at, true), false);
		else if (sizes[i] == 4)
			pt_store32(at, pt_load32(at, true), false);
		else if (sizes[i] == 2)
			pt_store16(at, pt_load16(at, true), false);
		else
			mirror_bits(at, 8);
	}
	/* Mirroring also turned this two-bit number round. */
	attr->precise_ip = attr->precise_ip >> 1 | (attr->precise_ip & 1) << 1;
}

static int add_event(struct pt_perf_header *header, struct pt_cursor bytes, struct pt_cursor ids,
		     struct pmutrace_error **err)
{
	uint32_t event = header->decoder.layouts.count;
	struct pt_attr attr = { 0 };

	if (bytes.size < PERF_ATTR_SIZE_VER0)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "an event's attr is cut short");
	if (event == PT_PERF_MAX_EVENTS)
		return pt_fail(err, PMUTRACE_E_LIMIT, "more than %d events", PT_PERF_MAX_EVENTS);
	memcpy(&attr, bytes.data, PT_MIN(bytes.size, sizeof(attr)));
	if (bytes.swap)
		swap_attr(&attr);
	header->defers_chains |= attr.unused_flags & ATTR_DEFER_CALLCHAIN;
	PT_TRY(pt_decoder_add(&header->decoder, &attr, event, err));

	size_t count = pt_cursor_left(&ids) / 8;

	if (count && (attr.type == PERF_TYPE_TRACEPOINT || attr.context_switch))
		header->fewest_ids = PT_MIN(header->fewest_ids ?: count, count);
	while (pt_cursor_left(&ids) >= 8)
		PT_TRY(pt_decoder_add_id(&header->decoder, pt_cursor_u64(&ids), event, err));
	return 0;
}

static int read_events(struct pt_perf_header *header, const struct pt_perf_input *input,
		       struct pt_perf_section table, uint64_t each, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text bytes = { 0 };
	PT_AUTO_TEXT struct pt_text ids = { 0 };
	uint64_t id_bytes = 0;

	if (each < PERF_ATTR_SIZE_VER0 + sizeof(table) || !table.size || table.size % each)
		return pt_fail_at(err, PMUTRACE_E_CORRUPT, 16,
				  "at offset 16: %" PRIu64
				  " bytes of events cannot hold attrs of %" PRIu64 " bytes",
				  table.size, each);
	PT_TRY(load(input, "table of events", table, &bytes, err));

	struct pt_cursor in = pt_cursor(bytes.data, bytes.size, header->decoder.swap);

	while (pt_cursor_left(&in)) {
		uint64_t offset = table.offset + in.at;
		struct pt_cursor attr = pt_cursor_part(&in, each - sizeof(table));

		PT_TRY(load(input, "list of event ids", take_section(&in), &ids, err));
		id_bytes += ids.size;
		if (id_bytes > input->size)
			return locate(pt_fail(err, PMUTRACE_E_CORRUPT, "lists of ids overlap"),
				      offset, err);
		PT_TRY(locate(add_event(header, attr, pt_cursor(ids.data, ids.size, in.swap), err),
			      offset, err));
	}
	return 0;
}

/* The bitmap is made of the writer's longs, whose size matters if it was big-endian. */
static uint64_t take_feature_bits(const struct pt_perf_header *header, struct pt_cursor *in)
{
	uint64_t bits = pt_cursor_u64(in), exchanged = bits << 32 | bits >> 32;

	if (header->big_endian && !(bits >> PT_FEATURE_HOSTNAME & 1) &&
	    exchanged >> PT_FEATURE_HOSTNAME & 1)
		return exchanged;
	return bits;
}

static int read_feature(struct pt_perf_header *header, const struct pt_perf_input *input,
			unsigned int feature, uint64_t entry, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text bytes = { 0 };

	PT_TRY(load(input, "table of sections", (struct pt_perf_section){ entry, 16 }, &bytes,
		    err));

	struct pt_cursor in = pt_cursor(bytes.data, bytes.size, header->decoder.swap);
	struct pt_perf_section section = take_section(&in);

	header->unread_features |= !pt_perf_feature_wanted(feature) && section.size;
	if (!pt_perf_feature_wanted(feature))
		return !section.size || fits(input, section) ?
			       0 :
			       cut_short(input, "header section", section, err);
	PT_TRY(load(input, "header section", section, &bytes, err));
	in = pt_cursor(bytes.data, bytes.size, in.swap);
	if (!header->has_tracing)
		header->tracing_offset = section.offset;
	/* `perf inject -b` can write over this section. The samples are whole without it. */
	if (feature == PT_FEATURE_BUILD_IDS && !pt_perf_build_ids_whole(in)) {
		pt_log(input->reader->ctx, PMUTRACE_LOG_WARNING,
		       "the list of build ids at offset %" PRIu64 " is damaged, and is not used",
		       section.offset);
		return 0;
	}
	return locate(pt_perf_feature_read(header, feature, &in, err), section.offset, err);
}

static int read_features(struct pt_perf_header *header, const struct pt_perf_input *input,
			 uint64_t bits, struct pmutrace_error **err)
{
	for (uint64_t entry = header->data_end; bits; bits &= bits - 1, entry += 16) {
		PT_AUTO_ERROR struct pmutrace_error *fault = NULL;

		if (read_feature(header, input, __builtin_ctzll(bits), entry, &fault))
			PT_TRY(pt_reader_damaged(input->reader, &fault, err));
	}
	return 0;
}

/* perf writes the size of the records, and the sections after them, only as it ends. */
static int accept_unfinished(struct pt_perf_header *header, const struct pt_perf_input *input,
			     struct pt_perf_section data, struct pmutrace_error **err)
{
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;

	header->data_end = input->size;
	if (data.offset > input->size)
		return cut_short(input, "records", data, err);
	if (data.size)
		cut_short(input, "records", data, &fault);
	else
		pt_fail_at(
			&fault, PMUTRACE_E_CORRUPT, 48,
			"at offset 48: the records have no size, so perf did not finish the file");
	return pt_reader_damaged(input->reader, &fault, err);
}

static int read_file_form(struct pt_perf_header *header, const struct pt_perf_input *input,
			  uint64_t size, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text bytes = { 0 };

	PT_TRY(load(input, "header",
		    (struct pt_perf_section){ 0, PT_MIN(size, PT_PERF_FILE_HEADER_SIZE) }, &bytes,
		    err));

	struct pt_cursor in = pt_cursor(bytes.data, bytes.size, header->decoder.swap);

	pt_cursor_bytes(&in, PT_PERF_PIPE_HEADER_SIZE);

	uint64_t attr_size = pt_cursor_u64(&in);
	struct pt_perf_section attrs = take_section(&in);
	struct pt_perf_section data = take_section(&in);

	take_section(&in);
	PT_TRY(read_events(header, input, attrs, attr_size, err));
	header->data_start = data.offset;
	if (!data.size || !fits(input, data))
		return accept_unfinished(header, input, data, err);
	header->data_end = data.offset + data.size;
	return read_features(header, input, take_feature_bits(header, &in), err);
}

int pt_perf_header_read(struct pt_perf_header *header, const struct pt_perf_input *input,
			const uint8_t *start, struct pmutrace_error **err)
{
	header->big_endian = !memcmp(start, "2ELIFREP", 8);
	header->decoder.swap = header->big_endian != PT_HOST_BIG_ENDIAN;
	header->decoder.cpu = -1;
	if (!header->big_endian && memcmp(start, "PERFILE2", 8) != 0)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "this is the perf.data format of before Linux 3.4");

	uint64_t size = pt_load64(start + 8, header->decoder.swap);

	if (size == PT_PERF_PIPE_HEADER_SIZE) {
		header->pipe_form = true;
		header->data_start = size;
		header->data_end = input->size;
		return 0;
	}
	if (size != OLD_HEADER_SIZE && size < PT_PERF_FILE_HEADER_SIZE)
		return pt_fail_at(err, PMUTRACE_E_CORRUPT, 8,
				  "at offset 8: a header cannot have %" PRIu64 " bytes", size);
	if (input->seekable)
		return read_file_form(header, input, size, err);
	pt_fail(err, PMUTRACE_E_UNSUPPORTED, "this form of perf.data cannot be read from a pipe");
	pt_error_hint(err, "name the file itself, or record with 'perf record -o -'");
	return PMUTRACE_E_UNSUPPORTED;
}

static int read_attr_record(struct pt_perf_header *header, struct pt_cursor *in,
			    struct pmutrace_error **err)
{
	struct pt_cursor ahead = *in;

	pt_cursor_u32(&ahead);

	uint32_t size = pt_cursor_u32(&ahead);
	struct pt_cursor attr = pt_cursor_part(in, size ? size : PERF_ATTR_SIZE_VER0);

	return add_event(header, attr, *in, err);
}

/* How perf named events, by their config alone, before it had sections in the pipe form. */
static int read_event_type(struct pt_perf_header *header, struct pt_cursor *in,
			   struct pmutrace_error **err)
{
	uint64_t config = pt_cursor_u64(in);

	for (size_t i = 0; i < header->decoder.layouts.count; i++)
		if (header->decoder.layouts.items[i].attr.config == config &&
		    (i >= header->names.count || !header->names.items[i]))
			return pt_perf_name_event(header, i, in, err);
	return 0;
}

static int read_event_update(struct pt_perf_header *header, struct pt_cursor *in,
			     struct pmutrace_error **err)
{
	uint64_t what = pt_cursor_u64(in);
	uint32_t event = pt_map_get(&header->decoder.ids, pt_cursor_u64(in));

	if (what != PT_PERF_UPDATE_NAME || event == PT_NONE)
		return 0;
	return pt_perf_name_event(header, event, in, err);
}

int pt_perf_header_record(struct pt_perf_header *header, const uint8_t *bytes, size_t size,
			  struct pmutrace_error **err)
{
	struct pt_cursor whole = pt_cursor(bytes, size, header->decoder.swap), in = whole;
	uint32_t type = pt_cursor_u32(&in);

	pt_cursor_u32(&in);
	switch (type) {
	case PT_PERF_ATTR:
		return read_attr_record(header, &in, err);
	case PT_PERF_EVENT_TYPE:
		return read_event_type(header, &in, err);
	case PT_PERF_EVENT_UPDATE:
		return read_event_update(header, &in, err);
	case PT_PERF_BUILD_ID:
		return pt_perf_build_id_read(header, &whole, err);
	case PT_PERF_THREAD_MAP:
		/* The number of threads, and the first one's id, which is -1 for any. */
		header->follows_tasks = pt_cursor_u64(&in) && (int32_t)pt_cursor_u64(&in) > 0;
		header->follows_cpus = !header->follows_tasks;
		return 0;
	case PT_PERF_FEATURE:
		return pt_perf_feature_read(header, pt_cursor_u64(&in), &in, err);
	default:
		return 0;
	}
}

void pt_perf_header_free(struct pt_perf_header *header)
{
	pt_decoder_free(&header->decoder);
	pt_vec_free(&header->names);
	pt_text_free(&header->tracing);
	pt_intern_free(&header->paths);
	pt_vec_free(&header->build_ids);
	pt_perf_extras_free(&header->extras);
	pt_arena_free(&header->arena);
}
