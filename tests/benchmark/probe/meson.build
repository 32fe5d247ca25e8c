benchmark('probe-latency', python, timeout: 600,
  args: [files('compare.py'), programs['pmutrace-latency'], programs['pmutrace-profile'], probed])
