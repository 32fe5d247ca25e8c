lib_sources += files(
  'arena.c', 'ascii.c', 'context.c', 'error.c', 'file.c', 'intern.c', 'job.c', 'map.c', 'output.c',
  'sized.c', 'text.c', 'vec.c', 'version.c',
)
