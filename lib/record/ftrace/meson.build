lib_sources += files(
  'format.c', 'page.c', 'tables.c', 'tracing.c',
)
