common_sources = files(
  'cli.c', 'context.c', 'export.c', 'metric.c', 'stat_metrics.c',
  'table.c', 'target.c',
)
common = static_library('common', common_sources, dependencies: pmutrace_dep)
