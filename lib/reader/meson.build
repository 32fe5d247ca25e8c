lib_sources += files(
  'copy.c', 'events_cells.c', 'events_columns.c', 'events_table.c', 'open.c',
)
