lib_sources += files(
  'answer.c', 'ask.c', 'causes.c', 'io.c', 'sched.c', 'spans.c', 'states.c', 'syscalls.c',
)
