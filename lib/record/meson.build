lib_sources += files(
  'field.c', 'reader.c', 'selection.c', 'source.c', 'task_history.c',
)
subdir('perf')
subdir('ftrace')
