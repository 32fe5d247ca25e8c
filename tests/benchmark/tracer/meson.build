benchmark('marks', executable('bench-marks', 'marks.c', dependencies: pmutrace_dep))
benchmark('record', python, args: [files('compare.py')], timeout: 3600)
