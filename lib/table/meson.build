lib_sources += files(
  'arrow.c', 'batch.c', 'csv.c', 'cursor.c', 'json.c', 'number.c', 'rows.c', 'table.c', 'text.c',
  'write.c',
)
