benchmark('timeline', python, timeout: 1800,
  args: [files('compare.py'), programs['pmutrace-analyze'], programs['pmutrace-convert'], workload_known])
