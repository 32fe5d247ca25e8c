# Debian's interpreter, which is the one that has Debian's NumPy.
benchmark('python', find_program('/usr/bin/python3', 'python3', native: true), timeout: 600,
  args: [files('columns.py'), libpmutrace], depends: libpmutrace)
