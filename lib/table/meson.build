lib_sources += files(
  'arrow.c', 'batch.c', 'csv.c', 'cursor.c', 'json.c', 'number.c', 'rows.c', 'table.c', 'text.c',
  'write.c', '../base/printable.c', '../reader/events_cells.c',
  '../reader/events_columns.c', '../reader/events_table.c', '../render/describe.c',
)
