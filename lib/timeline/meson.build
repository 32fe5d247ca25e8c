lib_sources += files(
  'choice.c', 'clock.c', 'events.c', 'lift.c', 'lives.c', 'losses.c', 'marks.c', 'requests.c', 'sched.c', 'slices.c',
  'stacks.c', 'stretches.c', 'survey.c', 'syscall_names.c', 'tasks.c', 'timeline.c', 'walk.c',
)
