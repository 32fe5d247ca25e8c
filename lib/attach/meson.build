lib_sources += files(
  'gate.c', 'tracepoint.c', 'user.c',
)
