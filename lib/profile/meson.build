lib_sources += files(
  'annotations.c', 'application.c', 'choice.c', 'heap.c', 'import.c', 'import_clock.c', 'import_samples.c',
  'import_tasks.c', 'problems.c', 'profile.c', 'reset.c', 'summary.c', 'threads.c', 'tracks.c',
  'unsampled.c', 'view.c',
)
subdir('timeline')
