benchmark('report', python, args: [files('compare.py'), programs['pmutrace-report']], timeout: 1800)
