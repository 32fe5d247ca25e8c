pfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib_perf_event.h', required: false)
timer = executable('bench-catalog', 'timer.c', 'peer.c', dependencies: [pmutrace_dep, pfm],
  c_args: '-DHAVE_PFM=@0@'.format(pfm.found().to_int()))
benchmark('catalog', python, args: [files('compare.py'), timer, programs['pmutrace-catalog']],
  timeout: 300)
