lib_sources += files(
  'diff.c', 'diff_counts.c', 'diff_files.c', 'diff_graph.c', 'diff_profiles.c', 'diff_table.c',
  'events.c', 'neighbours.c', 'quality.c', 'question.c', 'samples.c', 'significance.c',
  'top.c', 'weights.c',
)
subdir('timeline')
