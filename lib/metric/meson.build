lib_sources += files(
  'choose.c', 'definitions.c', 'evaluate.c', 'formula.c', 'link.c', 'literals.c', 'metrics.c',
  'plan.c', 'probe.c', 'saved.c', 'share.c', 'table.c', 'stat_lines.c',
)
