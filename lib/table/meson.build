lib_sources += files(
  'arrow.c', 'batch.c', 'csv.c', 'cursor.c', 'json.c', 'number.c', 'prometheus.c',
  'prometheus_name.c', 'rows.c', 'table.c', 'text.c', 'write.c',
)
