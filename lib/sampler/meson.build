lib_sources += files(
  'census.c', 'connect.c', 'describe.c', 'plan.c', 'read.c', 'sampler.c',
)
