tracecmd = dependency('libtracecmd', required: false)
if tracecmd.found()
  timer = executable('bench-tracedat', 'timer.c', dependencies: [pmutrace_dep,
    tracecmd.as_system(), dependency('libtracefs').as_system()])
  benchmark('tracedat', python, args: [files('compare.py'), timer, programs['pmutrace-convert']],
    timeout: 900)
endif
