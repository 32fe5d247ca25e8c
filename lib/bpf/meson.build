lib_sources += files(
  'layout.c', 'load.c', 'sums.c',
)
