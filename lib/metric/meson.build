lib_sources += files(
  'choose.c', 'definitions.c', 'evaluate.c', 'formula.c', 'latency.c', 'link.c', 'literals.c',
  'lookup.c', 'metrics.c', 'plan.c', 'saved.c', 'share.c', 'table.c', 'stat_lines.c',
)
