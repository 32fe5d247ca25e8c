lib_sources += files(
  'cfi.c', 'code.c', 'expression.c', 'frame.c', 'step.c', 'unwind.c', 'walk.c',
)
