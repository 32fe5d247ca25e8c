benchmark('perfdata', python, args: [files('compare.py'), programs['pmutrace-profile']],
  timeout: 900)
