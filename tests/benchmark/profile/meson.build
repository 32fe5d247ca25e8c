benchmark('profile', python, args: [files('compare.py'), programs['pmutrace-convert']],
  timeout: 900)
