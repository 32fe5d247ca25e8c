lib_sources += files(
  'access.c', 'arena.c', 'ascii.c', 'context.c', 'destination.c', 'error.c', 'file.c',
  'histogram.c', 'intern.c', 'io.c', 'job.c', 'map.c', 'output.c', 'printable.c', 'sized.c',
  'text.c', 'vec.c', 'version.c',
)
