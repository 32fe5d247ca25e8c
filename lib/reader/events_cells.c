// SPDX-License-Identifier: MIT
#include "reader/events_cells.h"

#include "base/printable.h"

#define EACH_BYTE 0x0101010101010101ULL
#define NAME_SIZE 16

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

/* The length of a string in an array of whole words, or SIZE_MAX if it is not ASCII. */
static inline size_t ascii_length(const char *string, size_t size)
{
	for (size_t at = 0; at < size; at += 8) {
		uint64_t word = pt_load64(string + at, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
		/* The top bit of the first byte that is a NUL or is not ASCII, and of none before.
		 */
		uint64_t stops = ((word - EACH_BYTE) | word) & EACH_BYTE << 7;

		if (stops)
			return word & stops & -stops ? SIZE_MAX : at + __builtin_ctzll(stops) / 8;
	}
	return size;
}

/*
 * The commonest string field is a task's name, in 16 bytes. Copy those whole, each over the padding
 * of the last. Returns how many records were done before one that needs more care.
 */
static size_t fill_task_names(struct pt_cells *cells, size_t offset,
			      const struct pmutrace_record *records, size_t count, size_t row)
{
	if (!pt_text_reserve(&cells->bytes, count * NAME_SIZE))
		return 0;

	char *bytes = cells->bytes.data;
	int32_t *ends = cells->offsets + row + 1;
	size_t used = cells->bytes.size, done = 0;

	for (; done < count && records[done].data && offset + NAME_SIZE <= records[done].data_size;
	     done++) {
		const char *name = (const char *)records[done].data + offset;
		size_t length = ascii_length(name, NAME_SIZE);

		if (pt_unlikely(length == SIZE_MAX))
			break;
		memcpy(bytes + used, name, NAME_SIZE);
		used += length;
		ends[done] = (int32_t)used;
	}
	cells->bytes.size = used;
	return done;
}

/* Inlined for each common shape of field, so that the loop has no choice left to make. */
static inline __attribute__((always_inline)) void load_integers(struct pt_cells *cells,
								const struct pt_field *field,
								uint32_t size, uint32_t flags,
								bool swap,
								const struct pt_event_run *run)
{
	const struct pt_field shape = { { .element_size = size, .flags = flags }, .swap = swap };
	const struct pmutrace_record *records = run->records;
	uint64_t *words = cells->words + run->row;
	size_t offset = field->info.offset;

	for (size_t i = 0, count = run->count; i < count; i++) {
		if (pt_likely(records[i].data && offset + size <= records[i].data_size))
			words[i] = pt_field_load(&shape, (const char *)records[i].data + offset);
		else
			pt_cells_set_null(cells, run->row + i);
	}
}

static void fill_integers(struct pt_cells *cells, const struct pt_field *field,
			  const struct pt_event_run *run)
{
	const struct pmutrace_field_info *info = &field->info;

	if (!field->swap && info->element_size == 8)
		load_integers(cells, field, 8, 0, false, run);
	else if (!field->swap && info->element_size == 4 && info->flags & PMUTRACE_FIELD_SIGNED)
		load_integers(cells, field, 4, PMUTRACE_FIELD_SIGNED, false, run);
	else
		load_integers(cells, field, info->element_size, info->flags, field->swap, run);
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
static void set_field(struct pt_cells *cells, size_t row, const struct pt_field *field,
		      const struct pmutrace_record *record)
{
	struct pt_span bytes;

	if (!field || !record->data ||
	    !pt_field_locate(field, record->data, record->data_size, &bytes))
		pt_cells_set_null(cells, row);
	else if (cells->type == PMUTRACE_CELL_TEXT)
		set_text(cells, row, bytes.data, strnlen(bytes.data, bytes.size));
	else
		set_array(cells, row, field, bytes);
}

static void fill_field(struct pt_cells *cells, const struct pt_field *field,
		       const struct pt_event_run *run)
{
	bool names = field && cells->type == PMUTRACE_CELL_TEXT && field->place == PT_FIELD_FIXED &&
		     field->info.size == NAME_SIZE;

	if (field && field->info.type == PMUTRACE_FIELD_INTEGER) {
		fill_integers(cells, field, run);
		return;
	}
	for (size_t i = 0; i < run->count; i++) {
		if (names)
			i += fill_task_names(cells, field->info.offset, run->records + i,
					     run->count - i, run->row + i);
		if (i < run->count)
			set_field(cells, run->row + i, field, &run->records[i]);
	}
}

/* A run has few distinct names, so each is measured and checked once. */
struct known_name {
	const char *name;
	size_t size;
	char bytes[NAME_SIZE]; /* a copy, if it is ASCII and fits */
	bool copied;
};

#define KNOWN_NAMES 32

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

/* Whether a thread keeps its name from that record to the end of the run. */
static bool keeps_name(const struct pt_event_run *run, const struct pmutrace_record *record)
{
	const struct pmutrace_reader *reader = run->reader;

	return reader->buffers.count == 1 && !reader->former_names.count &&
	       pt_task_history_at(&reader->history, record->tid, record->time) ==
		       pt_task_history_at(&reader->history, record->tid,
					  run->records[run->count - 1].time);
}

/* Finding a name takes several lookups, so remember those that hold for the rest of the run. */
static int fill_comms(struct pt_cells *cells, const struct pt_event_run *run,
		      struct pmutrace_error **err)
{
	struct {
		int32_t tid;
		bool holds;
		struct known_name known;
	} threads[KNOWN_NAMES] = { 0 };

	for (size_t i = 0; i < run->count; i++) {
		const struct pmutrace_record *record = &run->records[i];
		__auto_type thread = &threads[(uint32_t)record->tid % KNOWN_NAMES];
		const char *name = thread->known.name;

		if (pt_unlikely(thread->tid != record->tid || !thread->holds)) {
			name = NULL;
			if (record->tid >= 0)
				PT_TRY(pt_reader_task_name_at(run->reader, record->buffer,
							      record->tid, record->time, &name,
							      err));
			name = name || record->tid ? name : "<idle>";
			/* Only for a thread that comes again, or many threads would each pay twice.
			 */
			thread->holds =
				name && thread->tid == record->tid && keeps_name(run, record);
			thread->tid = record->tid;
		}
		set_name(cells, run->row + i, name, &thread->known);
	}
	return 0;
}

/* In nanoseconds, or else in ticks. The time of a buffer that counts the other is null. */
static void fill_times(struct pt_cells *cells, bool in_ns, const struct pt_event_run *run)
{
	const struct pmutrace_source_buffer *buffers = run->reader->buffers.items;
	const struct pmutrace_record *records = run->records;
	uint64_t *words = cells->words + run->row;

	for (size_t i = 0, count = run->count; i < count; i++) {
		words[i] = records[i].time;
		if (pt_unlikely(!(buffers[records[i].buffer].flags & PMUTRACE_BUFFER_NANOSECONDS) ==
				in_ns))
			pt_cells_set_null(cells, run->row + i);
	}
}

/* With their clocks, or else with their names. */
static void fill_buffers(struct pt_cells *cells, bool clocks, const struct pt_event_run *run)
{
	const struct pmutrace_source_buffer *buffers = run->reader->buffers.items;
	struct known_name known = { 0 };

	if (!clocks && run->reader->buffers.count == 1 && !*buffers->name) {
		int32_t end = (int32_t)cells->bytes.size, *ends = cells->offsets + run->row + 1;

		for (size_t i = 0, count = run->count; i < count; i++)
			ends[i] = end;
		return;
	}
	for (size_t i = 0; i < run->count; i++) {
		const struct pmutrace_source_buffer *buffer = &buffers[run->records[i].buffer];

		set_name(cells, run->row + i, clocks ? buffer->clock : buffer->name, &known);
	}
}

/* offset is that of a member of the record, in which a negative number means unknown. */
static void fill_ids(struct pt_cells *cells, size_t offset, const struct pt_event_run *run)
{
	const char *at = (const char *)run->records + offset;
	uint64_t *words = cells->words + run->row;

	for (size_t i = 0, count = run->count; i < count; i++, at += sizeof(*run->records)) {
		int32_t id = *(const int32_t *)at;

		words[i] = id;
		if (pt_unlikely(id < 0))
			pt_cells_set_null(cells, run->row + i);
	}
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
	case PT_EVENT_TIME:
	case PT_EVENT_TICKS:
		fill_times(cells, cell == PT_EVENT_TIME, run);
		break;
	default:
		fill_buffers(cells, cell == PT_EVENT_CLOCK, run);
	}
	return 0;
}
