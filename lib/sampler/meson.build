lib_sources += files(
  'blocked.c', 'census.c', 'describe.c', 'drain.c', 'family.c', 'ledger.c', 'notes.c', 'period.c',
  'plan.c', 'read.c', 'rings.c', 'runs.c', 'sampler.c', 'totals.c', 'wait.c',
)
