// SPDX-License-Identifier: MIT
#include "reader/events_cells.h"

#include "base/printable.h"

#define EACH_BYTE 0x0101010101010101

static inline void set_word(struct pt_cells *cells, size_t row, bool known, uint64_t value)
{
	if (pt_likely(known))
		cells->words[row] = value;
	else
		pt_cells_set_null(cells, row);
}

static inline void set_text(struct pt_cells *cells, size_t row, const char *text, size_t size)
{
	pt_utf8_add(&cells->bytes, text, size);
	cells->offsets[row + 1] = (int32_t)cells->bytes.size;
}

/*
 * Most string fields are ASCII in an array of whole words, such as comm[16]. Copy such a one a word
 * at a time, up to its NUL. False, with nothing added, for any other.
 */
static inline bool set_ascii(struct pt_cells *cells, size_t row, struct pt_span string)
{
	if (string.size % 8 || !pt_text_reserve(&cells->bytes, string.size))
		return false;

	char *to = cells->bytes.data + cells->bytes.size;
	size_t length = 0;

	while (length < string.size) {
		uint64_t word =
			pt_load64(string.data + length, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
		/* The top bit of the first byte that is a NUL or is not ASCII, and of none before.
		 */
		uint64_t stops = ((word - EACH_BYTE) | word) & EACH_BYTE << 7;

		memcpy(to + length, string.data + length, 8);
		length += stops ? __builtin_ctzll(stops) / 8 : 8;
		if (stops && string.data[length])
			return false;
		if (stops)
			break;
	}
	cells->bytes.size += length;
	cells->offsets[row + 1] = (int32_t)cells->bytes.size;
	return true;
}

static void fill_integers(struct pt_cells *cells, const struct pt_field *wanted,
			  const struct pt_event_run *run)
{
	const struct pt_field field = *wanted; /* which no store to the cells can change */
	size_t end = (size_t)field.info.offset + field.info.element_size, row = run->row;

	for (const struct pmutrace_record *record = run->records, *stop = record + run->count;
	     record < stop; record++, row++) {
		if (pt_likely(record->data && end <= record->data_size))
			cells->words[row] = pt_field_load(&field, (const char *)record->data +
									  field.info.offset);
		else
			pt_cells_set_null(cells, row);
	}
}

static void set_array(struct pt_cells *cells, size_t row, const struct pt_field *field,
		      struct pt_span bytes)
{
	size_t each = field->info.element_size;

	if (cells->type == PMUTRACE_CELL_BYTES)
		pt_text_add(&cells->bytes, bytes.data, bytes.size);
	for (size_t at = 0; cells->type != PMUTRACE_CELL_BYTES && at + each <= bytes.size;
	     at += each)
		pt_text_add(&cells->bytes, &(uint64_t){ pt_field_load(field, bytes.data + at) }, 8);
	pt_cells_end(cells, row);
}

/* A field that lies outside its record is null. */
static void fill_field(struct pt_cells *cells, const struct pt_field *field,
		       const struct pt_event_run *run)
{
	if (field && field->info.type == PMUTRACE_FIELD_INTEGER) {
		fill_integers(cells, field, run);
		return;
	}
	for (size_t i = 0, row = run->row; i < run->count; i++, row++) {
		const struct pmutrace_record *record = &run->records[i];
		struct pt_span bytes;

		if (!field || !record->data ||
		    !pt_field_locate(field, record->data, record->data_size, &bytes))
			pt_cells_set_null(cells, row);
		else if (cells->type != PMUTRACE_CELL_TEXT)
			set_array(cells, row, field, bytes);
		else if (!set_ascii(cells, row, bytes))
			set_text(cells, row, bytes.data, strnlen(bytes.data, bytes.size));
	}
}

/* A run has few distinct names, so each is measured and checked once. */
struct known_name {
	const char *name;
	size_t size;
	char bytes[16]; /* a copy, if it is ASCII and fits */
	bool copied;
};

#define KNOWN_NAMES 16

static inline void set_name(struct pt_cells *cells, size_t row, const char *name,
			    struct known_name *known)
{
	if (pt_unlikely(!name)) {
		pt_cells_set_null(cells, row);
		return;
	}
	if (pt_unlikely(known->name != name)) {
		*known = (struct known_name){ name, strlen(name) };
		known->copied = known->size <= sizeof(known->bytes) &&
				pt_printable_span(name, known->size) == known->size;
		memcpy(known->bytes, name, known->copied ? known->size : 0);
	}
	if (pt_unlikely(!known->copied || !pt_text_reserve(&cells->bytes, sizeof(known->bytes)))) {
		set_text(cells, row, name, known->size);
		return;
	}
	memcpy(cells->bytes.data + cells->bytes.size, known->bytes, sizeof(known->bytes));
	cells->bytes.size += known->size;
	cells->offsets[row + 1] = (int32_t)cells->bytes.size;
}

static int fill_comms(struct pt_cells *cells, const struct pt_event_run *run,
		      struct pmutrace_error **err)
{
	struct known_name known[KNOWN_NAMES] = { 0 };

	for (size_t i = 0; i < run->count; i++) {
		const struct pmutrace_record *record = &run->records[i];
		int32_t tid = record->tid;
		const char *name = NULL;

		if (tid >= 0)
			PT_TRY(pt_reader_task_name_at(run->reader, record->buffer, tid,
						      record->time, &name, err));
		set_name(cells, run->row + i, name || tid ? name : "<idle>",
			 &known[(uint32_t)tid % KNOWN_NAMES]);
	}
	return 0;
}

static void fill_from_buffers(struct pt_cells *cells, enum pt_event_cell cell,
			      const struct pt_event_run *run)
{
	const struct pmutrace_source_buffer *buffers = run->reader->buffers.items;
	struct known_name known = { 0 };

	for (size_t i = 0, row = run->row, count = run->count; i < count; i++, row++) {
		const struct pmutrace_source_buffer *buffer = &buffers[run->records[i].buffer];
		bool in_ns = buffer->flags & PMUTRACE_BUFFER_NANOSECONDS;

		if (cell == PT_EVENT_TIME || cell == PT_EVENT_TICKS)
			set_word(cells, row, in_ns == (cell == PT_EVENT_TIME),
				 run->records[i].time);
		else
			set_name(cells, row, cell == PT_EVENT_CLOCK ? buffer->clock : buffer->name,
				 &known);
	}
}

/* offset is that of a member of the record, in which a negative number means unknown. */
static void fill_ids(struct pt_cells *cells, size_t offset, const struct pt_event_run *run)
{
	const char *at = (const char *)run->records + offset;

	for (size_t row = run->row, end = row + run->count; row < end;
	     row++, at += sizeof(*run->records))
		set_word(cells, row, *(const int32_t *)at >= 0, *(const int32_t *)at);
}

/* ftrace knows neither the process nor the address. */
static void fill_from_samples(struct pt_cells *cells, enum pt_event_cell cell,
			      const struct pt_event_run *run)
{
	for (size_t i = 0, row = run->row; i < run->count; i++, row++) {
		const struct pmutrace_record *record = &run->records[i];
		bool sampled = record->type == PMUTRACE_RECORD_SAMPLE;

		if (cell == PT_EVENT_TGID)
			set_word(cells, row, sampled && record->pid >= 0, record->pid);
		else if (cell == PT_EVENT_IP)
			set_word(cells, row, record->ip, record->ip);
		else
			cells->words[row] = record->period;
	}
}

int pt_event_column_fill(struct pt_cells *cells, enum pt_event_cell cell,
			 const struct pt_field *field, const struct pt_event_run *run,
			 struct pmutrace_error **err)
{
	switch (cell) {
	case PT_EVENT_COMM:
		return fill_comms(cells, run, err);
	case PT_EVENT_FIELD:
		fill_field(cells, field, run);
		break;
	case PT_EVENT_CPU:
		fill_ids(cells, offsetof(struct pmutrace_record, cpu), run);
		break;
	case PT_EVENT_TID:
		fill_ids(cells, offsetof(struct pmutrace_record, tid), run);
		break;
	case PT_EVENT_TGID:
	case PT_EVENT_PERIOD:
	case PT_EVENT_IP:
		fill_from_samples(cells, cell, run);
		break;
	default:
		fill_from_buffers(cells, cell, run);
	}
	return 0;
}
