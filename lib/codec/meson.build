lib_sources += files(
  'compress.c', 'gzip.c', 'json.c',
)
