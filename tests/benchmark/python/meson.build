# Debian's interpreter, which is the one that has Debian's NumPy.
benchmark('python', find_program('/usr/bin/python3', 'python3', native: true), timeout: 600,
  args: [files('columns.py'), libpmutrace], depends: libpmutrace)
benchmark('arrow', python, timeout: 600, args: [files('arrow.py'), meson.project_build_root()],
  depends: [libpmutrace, programs['pmutrace-record']])
