lib_sources += files(
  'calltree.c', 'export.c', 'firefox.c', 'folded.c', 'gecko.c', 'lanes.c', 'pprof.c', 'subset.c',
  'svg.c', 'viewer.c', 'viewer_markers.c',
)
