/* SPDX-License-Identifier: MIT */
/* Tables: every answer, read by cell, streamed through Arrow or written as text. */
#ifndef PMUTRACE_TABLE_H
#define PMUTRACE_TABLE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ArrowArrayStream;
struct pmutrace_context;
struct pmutrace_error;
struct pmutrace_io;
struct pmutrace_job;
struct pmutrace_listing;
struct pmutrace_reader;
struct pmutrace_tally;

/**
 * struct pmutrace_table - rows under named, typed columns
 *
 * A table never changes, so any number of threads may read it, each as often as it likes. A table
 * over a file holds no rows: each reading goes through the file again, in memory that does not grow
 * with it. A value that is unknown is null, never 0.
 */
struct pmutrace_table;

/**
 * struct pmutrace_cursor - a place in the rows of a table
 *
 * It keeps its table alive. Use one on one thread at a time.
 */
struct pmutrace_cursor;

/**
 * enum pmutrace_cell_type - what a cell holds
 * @PMUTRACE_CELL_NULL: nothing, as the value is unknown; no column has this type
 * @PMUTRACE_CELL_INTEGER: an int64_t
 * @PMUTRACE_CELL_UNSIGNED: a uint64_t
 * @PMUTRACE_CELL_REAL: a finite double
 * @PMUTRACE_CELL_BOOLEAN: 0 or 1
 * @PMUTRACE_CELL_TEXT: UTF-8, with U+FFFD for each byte of the original that was not
 * @PMUTRACE_CELL_BYTES: bytes that are not text
 * @PMUTRACE_CELL_TEXT_LIST: a list of texts, such as a stack
 * @PMUTRACE_CELL_INTEGER_LIST: a list of int64_t
 * @PMUTRACE_CELL_UNSIGNED_LIST: a list of uint64_t
 *
 * Later releases may add types, for new columns.
 */
enum pmutrace_cell_type {
	PMUTRACE_CELL_NULL = 0,
	PMUTRACE_CELL_INTEGER = 1,
	PMUTRACE_CELL_UNSIGNED = 2,
	PMUTRACE_CELL_REAL = 3,
	PMUTRACE_CELL_BOOLEAN = 4,
	PMUTRACE_CELL_TEXT = 5,
	PMUTRACE_CELL_BYTES = 6,
	PMUTRACE_CELL_TEXT_LIST = 7,
	PMUTRACE_CELL_INTEGER_LIST = 8,
	PMUTRACE_CELL_UNSIGNED_LIST = 9
};

/**
 * enum pmutrace_column_flag - more about a column
 * @PMUTRACE_COLUMN_KEY: it says what its row is about, as a thread's id does, and is no amount
 * @PMUTRACE_COLUMN_TIMESTAMP: it is a time on the source's clock, and not a duration
 * @PMUTRACE_COLUMN_ADDRESS: text shows it in hexadecimal
 * @PMUTRACE_COLUMN_CHANGE: it is a difference, which text shows with its sign
 * @PMUTRACE_COLUMN_WIDE: its cells may be long, so text puts it after the other columns
 * @PMUTRACE_COLUMN_DETAIL: it is for programs, and text leaves it out
 */
enum pmutrace_column_flag {
	PMUTRACE_COLUMN_KEY = 1 << 0,
	PMUTRACE_COLUMN_TIMESTAMP = 1 << 1,
	PMUTRACE_COLUMN_ADDRESS = 1 << 2,
	PMUTRACE_COLUMN_CHANGE = 1 << 3,
	PMUTRACE_COLUMN_WIDE = 1 << 4,
	PMUTRACE_COLUMN_DETAIL = 1 << 5
};

/**
 * struct pmutrace_column - the description of a column
 * @name: its name, which no other column of the table has
 * @type: a PMUTRACE_CELL_* type
 * @flags: PMUTRACE_COLUMN_* bits
 * @unit: such as "ns", "bytes", or "ratio" for a fraction of 1; empty if it has none
 */
struct pmutrace_column {
	const char *name;
	uint32_t type;
	uint32_t flags;
	const char *unit;
};

/**
 * struct pmutrace_cell - one value
 * @type: its column's type, or PMUTRACE_CELL_NULL
 * @size: the bytes in a text or in bytes, or the items in a list
 * @integer: an integer or a boolean; cast it to uint64_t if it is unsigned
 * @real: any number, as a double
 * @text: a text, with a NUL after it; otherwise NULL
 * @items: the bytes, or a list's array of `const char *`, int64_t or uint64_t; otherwise NULL
 *
 * What a cell points to lasts until the next read from the same cursor.
 */
struct pmutrace_cell {
	uint32_t type;
	uint32_t size;
	int64_t integer;
	double real;
	const char *text;
	const void *items;
};

/**
 * enum pmutrace_table_format - how a table is written
 * @PMUTRACE_TABLE_TEXT: for people: aligned, rounded and with units. Its layout may change.
 * @PMUTRACE_TABLE_CSV: a line of names, then a line for each row. Null is an empty cell, and ";"
 *                      joins a list. A text that a spreadsheet would run gets a "'" before it.
 * @PMUTRACE_TABLE_JSON: a line with an object for each row
 * @PMUTRACE_TABLE_PROMETHEUS: Prometheus's text format, for tables of counts, metrics, regions,
 *                             tallies and latencies. The keys become labels, and it takes no limit.
 */
enum pmutrace_table_format {
	PMUTRACE_TABLE_TEXT = 0,
	PMUTRACE_TABLE_CSV = 1,
	PMUTRACE_TABLE_JSON = 2,
	PMUTRACE_TABLE_PROMETHEUS = 3
};

/**
 * struct pmutrace_table_write_options - options for pmutrace_table_write()
 * @size: the size of this struct
 * @flags: none are defined; 0
 * @format: a PMUTRACE_TABLE_* format
 * @reserved: 0
 * @limit: the most rows to write, or UINT64_MAX for all; 0 means 25 in text, and otherwise all.
 *         Text says how many were left out.
 * @job: to cancel the call, or NULL
 * @io: a descriptor or memory to write to in place of the path, or NULL
 */
struct pmutrace_table_write_options {
	uint32_t size;
	uint32_t flags;
	uint32_t format;
	uint32_t reserved;
	uint64_t limit;
	struct pmutrace_job *job;
	struct pmutrace_io *io;
};

/**
 * struct pmutrace_reader_table_options - options for pmutrace_reader_table()
 * @size: the size of this struct
 * @flags: none are defined; 0
 * @fields: the columns wanted after the five common ones. Besides the event's own fields, they may
 *          be others such as "common_flags", and "common_tgid", "common_period" and "common_ip".
 * @field_count: the entries in @fields; with NULL there, 0 means all of the event's own
 * @job: to cancel any reading of the table, or NULL
 */
struct pmutrace_reader_table_options {
	uint32_t size;
	uint32_t flags;
	const char *const *fields;
	size_t field_count;
	struct pmutrace_job *job;
};

/**
 * pmutrace_reader_table() - get the records of one event as a table
 * @reader: the reader; its selection of times, CPUs and buffers holds, and that of events does not
 * @event: "NAME" or "SYSTEM:NAME"
 * @options: the options, or NULL for the defaults
 * @table: gets a row for each record, in time order
 * @error: gets the details of a failure; may be NULL
 *
 * The columns are common_time_ns, common_buffer, common_cpu, common_pid and common_comm, then the
 * event's fields. As in the kernel, common_pid is the thread that was running. An event that is no
 * tracepoint has common_tgid, common_period and common_ip for its fields. If the buffers are on
 * different clocks, or on one that does not count nanoseconds, common_clock follows. In the second
 * case so does common_ticks, and common_time_ns is null.
 *
 * A file is read whenever the table is, from its start, and @reader is left as it was. A pipe is
 * read to its end now, and so is what a live source has ready: stop that first.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_reader_table(struct pmutrace_reader *reader, const char *event,
			  const struct pmutrace_reader_table_options *options,
			  struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * pmutrace_reader_describe() - write what a source is, and how much each of its buffers holds
 * @reader: the reader, which is read to its end
 * @path: the file, as for pmutrace_table_write()
 * @options: the options, with a format of text or JSON and no limit; or NULL for text
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_reader_describe(struct pmutrace_reader *reader, const char *path,
			     const struct pmutrace_table_write_options *options,
			     struct pmutrace_error **error);

/**
 * pmutrace_tally_table() - read a tally into a table
 * @tally: the tally, running or stopped
 * @flags: as for pmutrace_tally_read()
 * @table: gets a row for each event and key, with each event's largest sum first
 * @error: gets the details of a failure; may be NULL
 *
 * The columns are "event", "pid", "tid", "comm", "start_ns", "cpu", "uid" and "cgroup_id", which
 * are null unless they belong to the key; "sum"; and "incomplete", which is true if the event's
 * totals show that some of it is in no sum. What a full tally had no room for is in a row with no
 * key.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_tally_table(struct pmutrace_tally *tally, uint32_t flags,
			 struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * pmutrace_listing_table() - get a listing of events as a table
 * @listing: the listing
 * @table: gets a row for each event: the texts of struct pmutrace_listing_info under their names,
 *         then "deprecated" and "faulty"
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_listing_table(const struct pmutrace_listing *listing, struct pmutrace_table **table,
			   struct pmutrace_error **error);

/**
 * pmutrace_context_metrics_table() - list the definitions of metrics as a table
 * @context: the context
 * @pattern: part of a name, a whole name with wildcards, a PMU, a group, or "metric"; NULL for all
 * @table: gets a row for each metric, with the columns "name", "kind", "pmu", "groups",
 *         "description", "expression", "threshold", "unit", "source" and "scale"
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_context_metrics_table(struct pmutrace_context *context, const char *pattern,
				   struct pmutrace_table **table, struct pmutrace_error **error);

/**
 * pmutrace_table_columns() - list the columns of a table
 * @table: the table
 * @columns: gets the columns, whose strings last as long as the table; may be NULL if @capacity is
 * 0
 * @column_size: the size of one of @columns
 * @capacity: how many @columns holds
 * @count: gets the number of columns, also when they do not fit
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SHORT_BUFFER if they do not fit.
 */
int pmutrace_table_columns(const struct pmutrace_table *table, struct pmutrace_column *columns,
			   size_t column_size, size_t capacity, size_t *count,
			   struct pmutrace_error **error);

/**
 * pmutrace_table_find_column() - find a column by name
 * @table: the table
 * @name: the column's name
 * @column: gets its index; later releases may add columns, so do not assume it
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_table_find_column(const struct pmutrace_table *table, const char *name, size_t *column,
			       struct pmutrace_error **error);

/**
 * pmutrace_table_notes() - get what a reader of the whole table should know
 * @table: the table
 *
 * Text shows the notes under the rows, and an Arrow schema has them as the metadata "notes". A
 * table over a file knows some, such as that records were lost, only once it has been read to its
 * end.
 *
 * Return: lines for people, each with its newline, that last as long as the table; often empty.
 */
const char *pmutrace_table_notes(const struct pmutrace_table *table);

/**
 * pmutrace_table_count() - count the rows of a table
 * @table: the table; one over a file is read through
 * @rows: gets the number of rows
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_table_count(struct pmutrace_table *table, uint64_t *rows,
			 struct pmutrace_error **error);

/**
 * pmutrace_table_arrow() - stream a table through the Arrow C stream interface
 * @table: the table, which the stream keeps alive
 * @stream: gets a stream from the first row, with a cursor of its own; call its release()
 * @error: gets the details of a failure; may be NULL
 *
 * No row is read until the stream is asked for one. The arrays are the table's own memory and may
 * outlive the stream, so release them before the library is unloaded. A column's unit is its
 * field's metadata "unit". The types are int64, uint64, float64, bool, utf8, binary and lists of
 * them.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_table_arrow(struct pmutrace_table *table, struct ArrowArrayStream *stream,
			 struct pmutrace_error **error);

/**
 * pmutrace_table_format_for() - choose a format by its name, or by the name of a file
 * @name: "text", "csv", "json" or "prometheus", in any case; or NULL to go by @path
 * @path: a file; one that ends in .csv, .json, .jsonl or .prom chooses. May be NULL with a @name.
 * @format: gets one of enum pmutrace_table_format; it is left alone if @path suggests none
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_NOT_FOUND if @name is no format's.
 */
int pmutrace_table_format_for(const char *name, const char *path, uint32_t *format,
			      struct pmutrace_error **error);

/**
 * pmutrace_table_write() - write a table as text, CSV, JSON lines or Prometheus's format
 * @table: the table
 * @path: the file, which appears whole or not at all; may be NULL with an io
 * @options: the options; or NULL for the format that @path suggests, which for any other name is
 *           the first 25 rows as text
 * @error: gets the details of a failure; may be NULL
 *
 * Text and JSON escape every character that would control a terminal, and so does CSV when it is
 * written to one: see pmutrace_printable().
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_table_write(struct pmutrace_table *table, const char *path,
			 const struct pmutrace_table_write_options *options,
			 struct pmutrace_error **error);

/**
 * pmutrace_table_free() - release a table
 * @table: the table, or NULL
 */
void pmutrace_table_free(struct pmutrace_table *table);

/**
 * pmutrace_cursor_open() - start to read a table cell by cell
 * @table: the table
 * @cursor: gets a cursor that stands before the first row
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_cursor_open(struct pmutrace_table *table, struct pmutrace_cursor **cursor,
			 struct pmutrace_error **error);

/**
 * pmutrace_cursor_read() - get the cells of the next row
 * @cursor: the cursor
 * @cells: gets a cell for each column
 * @cell_size: the size of one of @cells
 * @capacity: how many @cells holds
 * @count: gets the number of cells, also when they do not fit; 0 after the last row
 * @error: gets the details of a failure; may be NULL
 *
 * The rows before a fault in a file are delivered first, and every later call fails.
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_SHORT_BUFFER if the cells do not fit, and
 * the cursor then stays where it is.
 */
int pmutrace_cursor_read(struct pmutrace_cursor *cursor, struct pmutrace_cell *cells,
			 size_t cell_size, size_t capacity, size_t *count,
			 struct pmutrace_error **error);

/**
 * pmutrace_cursor_free() - release a cursor
 * @cursor: the cursor, or NULL
 */
void pmutrace_cursor_free(struct pmutrace_cursor *cursor);

/**
 * pmutrace_printable() - make a name safe to show on a terminal
 * @bytes: the name, such as that of a task, a file or a function
 * @size: the bytes in it
 * @buffer: gets as many whole characters as fit, and a NUL; may be NULL if @capacity is 0
 * @capacity: the bytes in @buffer; four times @size, and one more, are always enough
 *
 * A newline, a return and a tab become `\n`, `\r` and `\t`. Each byte of another control character,
 * of one that breaks or reorders a line, or of what is not UTF-8, becomes `\xHH`.
 *
 * Return: the length of the whole result, without its NUL.
 */
size_t pmutrace_printable(const char *bytes, size_t size, char *buffer, size_t capacity);

/*
 * The structs of the Arrow C data and stream interfaces. Their specification fixes the layouts and
 * these guards, so that any number of libraries can declare them in one program.
 */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
	const char *format;
	const char *name;
	const char *metadata;
	int64_t flags;
	int64_t n_children;
	struct ArrowSchema **children;
	struct ArrowSchema *dictionary;
	void (*release)(struct ArrowSchema *);
	void *private_data;
};

struct ArrowArray {
	int64_t length;
	int64_t null_count;
	int64_t offset;
	int64_t n_buffers;
	int64_t n_children;
	const void **buffers;
	struct ArrowArray **children;
	struct ArrowArray *dictionary;
	void (*release)(struct ArrowArray *);
	void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
	int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
	int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
	const char *(*get_last_error)(struct ArrowArrayStream *);
	void (*release)(struct ArrowArrayStream *);
	void *private_data;
};

#endif

#ifdef __cplusplus
}
#endif

#endif
