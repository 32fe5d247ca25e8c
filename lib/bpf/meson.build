lib_sources += files(
  'btf.c', 'layout.c', 'load.c', 'sums.c',
)
