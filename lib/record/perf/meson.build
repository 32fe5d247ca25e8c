lib_sources += files(
  'sample.c', 'side_band.c',
)
