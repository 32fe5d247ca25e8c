lib_sources += files(
  '../../capture/timeline/recording.c', '../../capture/timeline/mappings.c',
  'answer.c', 'ask.c', 'causes.c', 'io.c', 'sched.c', 'spans.c', 'states.c', 'syscalls.c',
)
