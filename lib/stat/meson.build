lib_sources += files(
  'layout.c', 'layout_counts.c', 'layout_metrics.c', 'stat.c', 'tables.c', 'write.c',
  '../event/listing_table.c', '../metric/table.c', '../tally/table.c',
)
