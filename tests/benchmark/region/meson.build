papi = dependency('papi', required: false)
benchmark('regions', executable('bench-regions', 'regions.c', dependencies: [pmutrace_dep, papi],
  c_args: '-DHAVE_PAPI=@0@'.format(papi.found().to_int())), timeout: 120)
