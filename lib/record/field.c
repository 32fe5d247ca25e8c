// SPDX-License-Identifier: MIT
#include "base/sized.h"
#include "record/reader.h"

struct pmutrace_field {
	struct pt_field field;
	uint32_t event;
};

/* The format is NULL for a known event that is no tracepoint. */
static int find_format(struct pmutrace_reader *reader, uint32_t event,
		       struct pmutrace_source_event *info, const struct pt_event_format **format,
		       struct pmutrace_error **err)
{
	PT_TRY(pmutrace_reader_event(reader, event, info, sizeof(*info), err));
	return pt_reader_format(reader, event, format, err);
}

PT_EXPORT int pmutrace_reader_fields(struct pmutrace_reader *reader, uint32_t event,
				     struct pmutrace_field_info *fields, size_t field_size,
				     size_t capacity, size_t *count, struct pmutrace_error **error)
{
	const struct pt_event_format *format;
	struct pmutrace_source_event info;

	PT_REQUIRE(error, reader && (fields || !capacity) && count);
	PT_TRY(pt_row_check(field_size, error));
	PT_TRY(find_format(reader, event, &info, &format, error));
	PT_TRY(pt_rows_fit(format ? format->field_count : 0, capacity, count, error));
	for (size_t i = 0; format && i < format->field_count; i++)
		pt_row_copy(fields, field_size, i, &format->fields[i].info, sizeof(*fields));
	return 0;
}

static int no_such_field(const char *event, const struct pt_event_format *format, const char *name,
			 struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text names = { 0 };
	int rc = pt_fail(err, PMUTRACE_E_NOT_FOUND, "%s has no field '%s'", event, name);

	for (size_t i = 0; format && i < format->field_count; i++)
		pt_text_printf(&names, " %s", format->fields[i].info.name);
	if (names.data)
		pt_error_hint(err, "its fields are:%s", names.data);
	return rc;
}

PT_EXPORT int pmutrace_reader_find_field(struct pmutrace_reader *reader, uint32_t event,
					 const char *name, const struct pmutrace_field **field,
					 struct pmutrace_error **error)
{
	const struct pt_event_format *format;
	struct pmutrace_source_event info;

	PT_REQUIRE(error, reader && name && field);
	PT_TRY(find_format(reader, event, &info, &format, error));

	const struct pt_field *found = format ? pt_event_format_field(format, name) : NULL;

	if (!found)
		return no_such_field(info.name, format, name, error);

	uint64_t key = (uint64_t)event << 32 | (found - format->fields);

	if (pt_map_get(&reader->field_index, key) == PT_NONE) {
		struct pmutrace_field *made = pt_arena_alloc(&reader->arena, sizeof(*made));

		if (!made || !pt_vec_push(&reader->fields, made) ||
		    !pt_map_set(&reader->field_index, key, reader->fields.count - 1))
			return pt_no_memory(error);
		*made = (struct pmutrace_field){ *found, event };
	}
	*field = reader->fields.items[pt_map_get(&reader->field_index, key)];
	return 0;
}

static inline bool is_of(const struct pmutrace_field *field, const struct pmutrace_record *record)
{
	return record->event == field->event &&
	       (record->type == PMUTRACE_RECORD_TRACE || record->type == PMUTRACE_RECORD_SAMPLE);
}

static inline int locate(const struct pmutrace_field *field, const struct pmutrace_record *record,
			 struct pt_span *bytes, struct pmutrace_error **err)
{
	if (pt_unlikely(!is_of(field, record)))
		return pt_fail(err, PMUTRACE_E_INVALID, "the field '%s' belongs to another event",
			       field->field.info.name);
	if (pt_unlikely(!record->data ||
			!pt_field_locate(&field->field, record->data, record->data_size, bytes)))
		return pt_fail(err, PMUTRACE_E_CORRUPT,
			       "the field '%s' lies outside its record of %u bytes",
			       field->field.info.name, record->data_size);
	return 0;
}

static inline int get_integer(const struct pmutrace_field *field,
			      const struct pmutrace_record *record, size_t index, int64_t *value,
			      struct pmutrace_error **err)
{
	size_t each = field->field.info.element_size;
	struct pt_span bytes;

	PT_TRY(locate(field, record, &bytes, err));
	if (pt_unlikely(index >= bytes.size || (index + 1) * each > bytes.size))
		return pt_fail(err, PMUTRACE_E_NOT_FOUND, "the field '%s' has no element %zu",
			       field->field.info.name, index);
	*value = (int64_t)pt_field_load(&field->field, bytes.data + index * each);
	return 0;
}

static int get_bytes(const struct pmutrace_field *field, const struct pmutrace_record *record,
		     struct pt_span *bytes, struct pmutrace_error **err)
{
	PT_TRY(locate(field, record, bytes, err));
	if (field->field.info.type == PMUTRACE_FIELD_STRING)
		bytes->size = strnlen(bytes->data, bytes->size);
	return 0;
}

PT_EXPORT int pmutrace_field_integer(const struct pmutrace_field *field,
				     const struct pmutrace_record *record, size_t record_size,
				     size_t index, int64_t *value, struct pmutrace_error **error)
{
	PT_REQUIRE(error, field && record && value);
	PT_TRY(pt_record_size_check(record_size, error));
	return get_integer(field, record, index, value, error);
}

PT_EXPORT int pmutrace_field_bytes(const struct pmutrace_field *field,
				   const struct pmutrace_record *record, size_t record_size,
				   const void **bytes, size_t *size, struct pmutrace_error **error)
{
	struct pt_span found;

	PT_REQUIRE(error, field && record && bytes && size);
	PT_TRY(pt_record_size_check(record_size, error));
	PT_TRY(get_bytes(field, record, &found, error));
	*bytes = found.data;
	*size = found.size;
	return 0;
}

static const struct pmutrace_record *nth(const struct pmutrace_record *records, size_t size,
					 size_t index)
{
	return (const void *)((const char *)records + index * size);
}

PT_EXPORT int pmutrace_field_integer_column(const struct pmutrace_field *field,
					    const struct pmutrace_record *records,
					    size_t record_size, size_t record_count, size_t index,
					    int64_t *values, size_t *count,
					    struct pmutrace_error **error)
{
	size_t stored = 0;

	PT_REQUIRE(error, field && ((records && values) || !record_count) && count);
	PT_TRY(pt_record_size_check(record_size, error));
	for (size_t i = 0; i < record_count; i++) {
		const struct pmutrace_record *record = nth(records, record_size, i);

		if (is_of(field, record))
			PT_TRY(get_integer(field, record, index, &values[stored++], error));
	}
	*count = stored;
	return 0;
}

PT_EXPORT int pmutrace_field_bytes_column(const struct pmutrace_field *field,
					  const struct pmutrace_record *records, size_t record_size,
					  size_t record_count, void *cells, size_t *cell_size,
					  size_t *count, struct pmutrace_error **error)
{
	size_t stored = 0, longest = 0;

	PT_REQUIRE(error, field && ((records && cells) || !record_count) && cell_size && count);
	PT_TRY(pt_record_size_check(record_size, error));
	for (size_t i = 0; i < record_count; i++) {
		const struct pmutrace_record *record = nth(records, record_size, i);
		struct pt_span bytes;

		if (!is_of(field, record))
			continue;
		PT_TRY(get_bytes(field, record, &bytes, error));
		pt_row_copy(cells, *cell_size, stored++, bytes.data, bytes.size);
		longest = PT_MAX(longest, bytes.size);
	}
	if (longest > *cell_size) {
		*cell_size = longest;
		return pt_fail(error, PMUTRACE_E_SHORT_BUFFER,
			       "the field '%s' needs cells of %zu bytes", field->field.info.name,
			       longest);
	}
	*count = stored;
	return 0;
}
