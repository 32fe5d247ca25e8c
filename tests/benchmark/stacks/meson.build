benchmark('stacks', python, args: [files('measure.py'), programs['pmutrace-profile']],
  timeout: 1800)
