lib_sources += files(
  '../../capture/timeline/recording.c',
  'answer.c', 'ask.c', 'causes.c', 'io.c', 'sched.c', 'spans.c', 'states.c', 'syscalls.c',
)
