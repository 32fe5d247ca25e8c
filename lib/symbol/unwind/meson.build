lib_sources += files(
  'stack.c', 'unwind.c',
)
