benchmark('top', python, args: [files('top.py'), programs['pmutrace-analyze']], timeout: 900)
benchmark('diff', python, timeout: 3600,
  args: [files('diff.py'), programs['pmutrace-analyze'], programs['pmutrace-profile'],
         programs['pmutrace-stat'], analysis_job])
