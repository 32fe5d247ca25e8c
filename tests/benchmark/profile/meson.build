benchmark('profile', python, args: [files('compare.py'), programs['pmutrace-convert']],
  timeout: 900)
if libdw.found()
  benchmark('lines', executable('benchmark-lines', 'lines.c',
    dependencies: [pmutrace_dep, libdw, dependency('libelf')]))
endif
