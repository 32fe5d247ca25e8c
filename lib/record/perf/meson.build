lib_sources += files(
  'parts.c', 'sample.c', 'side_band.c',
)
