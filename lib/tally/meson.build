lib_sources += files(
  'latency.c', 'latency_probes.c', 'latency_table.c', 'open.c', 'scope.c',
  'programs.c', 'read.c', 'table.c',
)
