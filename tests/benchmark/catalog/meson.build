pfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib_perf_event.h', required: false)
timer = executable('bench-catalog', 'timer.c', 'peer.c', dependencies: [pmutrace_dep, pfm],
  c_args: '-DHAVE_PFM=@0@'.format(pfm.found().to_int()))
metric_timer = executable('bench-metric', 'metric.c', dependencies: pmutrace_dep)
benchmark('catalog', python, timeout: 300,
  args: [files('compare.py'), timer, metric_timer, programs['pmutrace-catalog']])
