lib_sources += files(
  'field.c', 'reader.c', 'selection.c', 'source.c',
)
subdir('perf')
subdir('ftrace')
