lib_sources += files(
  'census.c', 'describe.c', 'plan.c', 'read.c', 'rings.c', 'sampler.c',
)
