lib_sources += files(
  'copy.c', 'open.c',
)
