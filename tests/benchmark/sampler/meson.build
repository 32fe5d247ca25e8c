benchmark('sampler-rings', executable('bench-sampler-rings', 'rings.c', dependencies: internal_dep),
  timeout: 300)
benchmark('sampler-openclose', python, timeout: 300,
  args: [files('openclose.py'), programs['pmutrace-openclose']])
