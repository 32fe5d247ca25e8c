lib_sources += files(
  'open.c', 'programs.c', 'read.c', 'table.c',
)
