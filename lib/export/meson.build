lib_sources += files(
  'calltree.c', 'export.c', 'firefox.c', 'folded.c', 'formats.c', 'gecko.c', 'lanes.c', 'pprof.c', 'secrets.c',
  'stream.c', 'subset.c', 'svg.c', 'viewer.c', 'viewer_markers.c',
)
subdir('perfetto')
