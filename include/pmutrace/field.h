/* SPDX-License-Identifier: MIT */
/* Fields: the typed values in a tracepoint's records. */
#ifndef PMUTRACE_FIELD_H
#define PMUTRACE_FIELD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_error;
struct pmutrace_reader;
struct pmutrace_record;

/**
 * struct pmutrace_field - one field of one event
 *
 * Find it once by name, then use it on each record. It belongs to its reader, lasts as long, and
 * never changes, so any thread may use it.
 */
struct pmutrace_field;

/**
 * enum pmutrace_field_type - what a field holds
 * @PMUTRACE_FIELD_INTEGER: one integer or address
 * @PMUTRACE_FIELD_STRING: characters, up to a NUL if there is one
 * @PMUTRACE_FIELD_ARRAY: integers of one size; anything else is an array of bytes
 */
enum pmutrace_field_type {
	PMUTRACE_FIELD_INTEGER = 1,
	PMUTRACE_FIELD_STRING = 2,
	PMUTRACE_FIELD_ARRAY = 3
};

/**
 * enum pmutrace_field_flag - more about a field
 * @PMUTRACE_FIELD_SIGNED: its integers are signed
 * @PMUTRACE_FIELD_POINTER: its integers are addresses
 * @PMUTRACE_FIELD_DYNAMIC: its length varies: it is __data_loc or __rel_loc, or ends the record
 * @PMUTRACE_FIELD_COMMON: every event has it, like common_pid
 */
enum pmutrace_field_flag {
	PMUTRACE_FIELD_SIGNED = 1 << 0,
	PMUTRACE_FIELD_POINTER = 1 << 1,
	PMUTRACE_FIELD_DYNAMIC = 1 << 2,
	PMUTRACE_FIELD_COMMON = 1 << 3
};

/**
 * struct pmutrace_field_info - the description of a field
 * @name: its name
 * @declaration: its type in C, such as "char[16]" or "__data_loc char[]"
 * @type: a PMUTRACE_FIELD_* type
 * @flags: PMUTRACE_FIELD_* bits
 * @offset: where it lies in a record's data
 * @size: the bytes that it takes there
 * @element_size: the bytes in one of its integers: 1, 2, 4 or 8
 * @reserved: 0
 */
struct pmutrace_field_info {
	const char *name;
	const char *declaration;
	uint32_t type;
	uint32_t flags;
	uint32_t offset;
	uint32_t size;
	uint32_t element_size;
	uint32_t reserved;
};

/**
 * pmutrace_reader_fields() - list the fields of an event
 * @reader: the reader
 * @event: a record's event
 * @fields: gets the fields, whose strings last as long as the reader; may be NULL if @capacity is 0
 * @field_size: the size of one of @fields
 * @capacity: how many @fields holds
 * @count: gets the number of fields, also when they do not fit; 0 unless it is a tracepoint
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SHORT_BUFFER if they do not fit.
 */
int pmutrace_reader_fields(struct pmutrace_reader *reader, uint32_t event,
			   struct pmutrace_field_info *fields, size_t field_size, size_t capacity,
			   size_t *count, struct pmutrace_error **error);

/**
 * pmutrace_reader_find_field() - find a field by name
 * @reader: the reader
 * @event: a record's event
 * @name: the field's name
 * @field: gets the field, which the reader owns
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_reader_find_field(struct pmutrace_reader *reader, uint32_t event, const char *name,
			       const struct pmutrace_field **field, struct pmutrace_error **error);

/**
 * pmutrace_field_integer() - get an integer from a record
 * @field: the field
 * @record: a record of the field's event
 * @record_size: the size of @record
 * @index: which element of an array; otherwise 0
 * @value: gets the value; cast it to uint64_t unless the field is signed
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_NOT_FOUND past the last element, and
 * PMUTRACE_E_CORRUPT if the record is too short for the field.
 */
int pmutrace_field_integer(const struct pmutrace_field *field, const struct pmutrace_record *record,
			   size_t record_size, size_t index, int64_t *value,
			   struct pmutrace_error **error);

/**
 * pmutrace_field_bytes() - get a string, or the bytes of any other field, from a record
 * @field: the field
 * @record: a record of the field's event
 * @record_size: the size of @record
 * @bytes: gets a pointer into the record's data; a string there need not end with a NUL
 * @size: gets the number of bytes; for a string, those before any NUL
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_CORRUPT if the record is too short.
 */
int pmutrace_field_bytes(const struct pmutrace_field *field, const struct pmutrace_record *record,
			 size_t record_size, const void **bytes, size_t *size,
			 struct pmutrace_error **error);

/**
 * pmutrace_field_integer_column() - get an integer from each of many records
 * @field: the field
 * @records: the records; those that are not of the field's event are passed over
 * @record_size: the size of one of @records
 * @record_count: the entries in @records
 * @index: which element of an array; otherwise 0
 * @values: gets one value for each record of the field's event; room for @record_count is enough
 * @count: gets the number of values
 * @error: gets the details of a failure, after which @values is undefined; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code, as pmutrace_field_integer() does.
 */
int pmutrace_field_integer_column(const struct pmutrace_field *field,
				  const struct pmutrace_record *records, size_t record_size,
				  size_t record_count, size_t index, int64_t *values, size_t *count,
				  struct pmutrace_error **error);

/**
 * pmutrace_field_bytes_column() - get a string or bytes from each of many records
 * @field: the field
 * @records: the records; those that are not of the field's event are passed over
 * @record_size: the size of one of @records
 * @record_count: the entries in @records
 * @cells: gets one cell for each record of the field's event, padded with zeros; a full cell has
 *         no NUL. Room for @record_count cells is enough.
 * @cell_size: gives the bytes in one cell; if a value does not fit, gets the size needed
 * @count: gets the number of cells
 * @error: gets the details of a failure, after which @cells is undefined; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SHORT_BUFFER if a value does not fit.
 */
int pmutrace_field_bytes_column(const struct pmutrace_field *field,
				const struct pmutrace_record *records, size_t record_size,
				size_t record_count, void *cells, size_t *cell_size, size_t *count,
				struct pmutrace_error **error);

#ifdef __cplusplus
}
#endif

#endif
