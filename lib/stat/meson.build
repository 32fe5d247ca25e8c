lib_sources += files(
  'layout.c', 'layout_counts.c', 'layout_metrics.c', 'stat.c', 'tables.c', 'write.c',
)
