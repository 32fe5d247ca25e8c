// SPDX-License-Identifier: MIT
#include "record/perf/sample.h"

struct field {
	uint64_t bit;
	size_t member; /* of struct pt_places */
};
#define FIELD(name, member)                                            \
	{                                                              \
		PERF_SAMPLE_##name, offsetof(struct pt_places, member) \
	}

/* Every field takes 8 bytes. One that we do not use names the size, which is written last. */
static const struct field sample_fields[] = {
	FIELD(IDENTIFIER, id),	FIELD(IP, ip),	      FIELD(TID, task),
	FIELD(TIME, time),	FIELD(ADDR, address), FIELD(ID, id),
	FIELD(STREAM_ID, size), FIELD(CPU, cpu),      FIELD(PERIOD, period),
};
static const struct field trailer_fields_backwards[] = {
	FIELD(IDENTIFIER, id), FIELD(CPU, cpu),	  FIELD(STREAM_ID, size),
	FIELD(ID, id),	       FIELD(TIME, time), FIELD(TID, task),
};

/* Returns the place that a further field would have. */
static uint8_t place_fields(const struct field *fields, size_t count, uint64_t sample_type,
			    struct pt_places *places)
{
	uint8_t at = 8;

	for (size_t i = 0; i < count; i++) {
		uint8_t *place = (uint8_t *)places + fields[i].member;

		if (!(sample_type & fields[i].bit))
			continue;
		if (!*place)
			*place = at;
		at += 8;
	}
	return at;
}

static bool same_shape(const struct pt_layout *a, const struct pt_layout *b)
{
	return a->sample.id == b->sample.id && a->trailer.id == b->trailer.id;
}

int pt_decoder_add(struct pt_decoder *decoder, const struct pt_attr *attr, uint32_t event,
		   struct pmutrace_error **err)
{
	uint64_t type = attr->sample_type;
	struct pt_layout layout = {
		.tracepoint = attr->type == PERF_TYPE_TRACEPOINT,
		.plain = !(type & (PT_DETAIL_FIELDS | PERF_SAMPLE_READ | PERF_SAMPLE_RAW)),
		.only_raw = attr->type == PERF_TYPE_TRACEPOINT &&
			    (type & (PT_DETAIL_FIELDS | PERF_SAMPLE_RAW)) == PERF_SAMPLE_RAW,
		.event = event,
		.period = attr->freq || !attr->sample_period ? 1 : attr->sample_period,
		.attr = *attr,
	};

	layout.sample.size =
		place_fields(sample_fields, PT_COUNT(sample_fields), type, &layout.sample);
	layout.trailer.size =
		place_fields(trailer_fields_backwards, PT_COUNT(trailer_fields_backwards),
			     attr->sample_id_all ? type : 0, &layout.trailer) -
		8;
	if (decoder->layouts.count && !same_shape(&layout, decoder->layouts.items))
		return pt_fail(err, PMUTRACE_E_CORRUPT,
			       "event %zu keeps its id in another place than the first event",
			       decoder->layouts.count + 1);
	return pt_vec_push(&decoder->layouts, layout) ? 0 : pt_no_memory(err);
}

int pt_decoder_add_id(struct pt_decoder *decoder, uint64_t id, uint32_t layout,
		      struct pmutrace_error **err)
{
	return pt_map_set(&decoder->ids, id, layout) ? 0 : pt_no_memory(err);
}

void pt_decoder_rewind(struct pt_decoder *decoder)
{
	pt_map_free(&decoder->reading_index);
	pt_vec_free(&decoder->readings);
	*decoder = (struct pt_decoder){ .swap = decoder->swap,
					.copy = decoder->copy,
					.cpu = decoder->cpu,
					.layouts = decoder->layouts,
					.ids = decoder->ids,
					.stored = decoder->stored,
					.scratch = decoder->scratch };
}

void pt_decoder_free(struct pt_decoder *decoder)
{
	pt_vec_free(&decoder->layouts);
	pt_map_free(&decoder->ids);
	pt_map_free(&decoder->reading_index);
	pt_vec_free(&decoder->readings);
	free(decoder->scratch);
}

int pt_decoder_begin(struct pt_decoder *decoder, struct pmutrace_error **err)
{
	if (!decoder->scratch)
		decoder->scratch = malloc(PT_DECODER_SCRATCH);
	decoder->scratch_used = 0;
	return decoder->scratch ? 0 : pt_no_memory(err);
}

/* The counter values in a sample. */
struct readings {
	const uint8_t *first;
	uint64_t count;
	size_t stride;
	size_t id_at;
};

static struct readings take_readings(struct pt_cursor *in, uint64_t format)
{
	size_t times = 8 * (size_t)__builtin_popcountll(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
								  PERF_FORMAT_TOTAL_TIME_RUNNING));
	size_t extras =
		8 * (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | PT_FORMAT_LOST));
	struct readings readings = { .count = 1, .stride = 8 + times + extras, .id_at = 8 + times };

	if (format & PERF_FORMAT_GROUP) {
		readings = (struct readings){ .stride = 8 + extras, .id_at = 8 };
		readings.count = pt_cursor_u64(in);
		pt_cursor_bytes(in, times);
	}
	readings.first = pt_cursor_array(in, readings.count, readings.stride);
	return readings;
}

bool pt_peek_cookie(const struct pt_decoder *decoder, const uint8_t *bytes, size_t size,
		    int32_t *tid, uint64_t *cookie)
{
	const struct pt_layout *layout = pt_layout_of(decoder, bytes, size, true);
	struct pt_cursor in = pt_cursor(bytes, size, decoder->swap);

	if (pt_load32(bytes, in.swap) != PERF_RECORD_SAMPLE || !layout ||
	    !(layout->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		return false;
	pt_cursor_bytes(&in, layout->sample.size);
	if (layout->attr.sample_type & PERF_SAMPLE_READ)
		take_readings(&in, layout->attr.read_format);

	uint64_t depth = pt_cursor_u64(&in);

	pt_cursor_array(&in, depth - 2, 8);

	uint64_t mark = pt_cursor_u64(&in);

	*cookie = pt_cursor_u64(&in);
	if (in.failed || mark != PT_CONTEXT_USER_DEFERRED)
		return false;
	*tid = layout->sample.task ? (int32_t)pt_load32(bytes + layout->sample.task + 4, in.swap) :
				     -1;
	return true;
}

/* Replace a counter's value by its growth since it was last seen. False if memory ran out. */
static bool take_growth(struct pt_decoder *decoder, uint64_t key, uint64_t *value)
{
	uint32_t index = pt_map_get(&decoder->reading_index, key);

	if (index == PT_NONE) {
		index = decoder->readings.count;
		if (!pt_vec_push(&decoder->readings, 0) ||
		    !pt_map_set(&decoder->reading_index, key, index))
			return false;
	}

	uint64_t before = decoder->readings.items[index];

	decoder->readings.items[index] = *value;
	/* A count that fell belongs to a new thread with an old number. */
	if (*value >= before)
		*value -= before;
	return true;
}

/* One record for each counter of a group that has grown. */
static int spread_readings(struct pt_decoder *decoder, const struct pt_layout *layout,
			   const struct readings *readings, struct pmutrace_record *records,
			   size_t capacity, struct pmutrace_error **err)
{
	const struct pmutrace_record sample = *records;
	/* Threads that inherit a counter each have their own value under its id. */
	uint64_t thread = layout->attr.inherit ? (uint64_t)(uint32_t)sample.tid << 40 : 0;
	size_t made = 0, i = decoder->resume;

	for (; i < readings->count && made < capacity; i++) {
		const uint8_t *reading = readings->first + i * readings->stride;
		uint64_t id = pt_load64(reading + readings->id_at, decoder->swap);
		uint64_t value = pt_load64(reading, decoder->swap);
		uint32_t index = pt_map_get(&decoder->ids, id);
		const struct pt_layout *member =
			index == PT_NONE ? layout : &decoder->layouts.items[index];

		if (index == PT_NONE && readings->count > 1)
			continue;
		if (!take_growth(decoder, id ^ thread, &value))
			return pt_no_memory(err);
		if (!value)
			continue;

		struct pmutrace_record *record = &records[made++];

		*record = sample;
		record->event = member->event;
		record->period = value;
		if (member != layout) {
			record->data = NULL;
			record->data_size = 0;
		}
	}
	decoder->resume = i < readings->count ? i : 0;
	return (int)made;
}

/* Most samples of tracepoints have nothing more, and need no detail to be cleared for them. */
static void take_only_raw(struct pt_cursor *in, struct pmutrace_record *record)
{
	uint32_t size = pt_cursor_u32(in);

	record->data = size ? pt_cursor_bytes(in, size) : NULL;
	record->data_size = record->data ? size : 0;
}

static int decode_sample(struct pt_decoder *decoder, const uint8_t *bytes, size_t size,
			 struct pmutrace_record *records, size_t capacity,
			 struct pmutrace_error **err)
{
	const struct pt_layout *layout = pt_layout_of(decoder, bytes, size, true);
	struct pt_cursor in = pt_cursor(bytes, size, decoder->swap);
	struct readings readings = { 0 };

	if (!layout)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "a sample belongs to no known event");
	if (decoder->layouts.count > 1 && !layout->sample.id)
		return pt_fail(err, PMUTRACE_E_CORRUPT,
			       "a sample does not say which of several events it belongs to");
	if (pt_cursor_bytes(&in, layout->sample.size))
		pt_decode_fixed(layout, bytes, decoder->swap, decoder->cpu, records);
	if (layout->attr.sample_type & PERF_SAMPLE_READ)
		readings = take_readings(&in, layout->attr.read_format);
	if (layout->only_raw && !layout->traced && !decoder->copy)
		take_only_raw(&in, records);
	else if (!layout->plain && !in.failed)
		pt_decode_parts(decoder, &in, layout, records);
	if (in.failed)
		return pt_fail(err, PMUTRACE_E_CORRUPT,
			       "a sample of %zu bytes is too short for its fields", size);
	if (readings.count && layout->attr.read_format & PERF_FORMAT_ID)
		return spread_readings(decoder, layout, &readings, records, capacity, err);
	return 1;
}

int pt_decode(struct pt_decoder *decoder, const uint8_t *bytes, size_t size,
	      struct pmutrace_record *records, size_t capacity, struct pmutrace_error **err)
{
	if (pt_load32(bytes, decoder->swap) == PERF_RECORD_SAMPLE)
		return decode_sample(decoder, bytes, size, records, capacity, err);
	return pt_decode_side_band(decoder, bytes, size, records, err);
}
