lib_sources += files(
  'build.c', 'builtin.c', 'catalog.c', 'dir.c', 'image.c', 'json.c', 'list.c', 'mapfile.c',
  'match.c', 'perf.c', 'source.c', 'tree.c', 'vendor.c',
)
