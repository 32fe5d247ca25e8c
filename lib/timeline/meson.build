lib_sources += files(
  'abi.c', 'choice.c', 'clock.c', 'events.c', 'lift.c', 'lives.c', 'loss_survey.c', 'losses.c', 'marks.c', 'requests.c',
  'sched.c', 'slices.c', 'stacks.c', 'stretches.c', 'survey.c', 'syscall_names.c', 'tasks.c', 'timeline.c', 'walk.c',
)
