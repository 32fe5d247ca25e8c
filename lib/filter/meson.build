lib_sources += files(
  'compile.c', 'ftrace.c', 'parse.c', 'terms.c', 'values.c',
)
