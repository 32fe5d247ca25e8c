# The linker sends the library's own calls, and not its dependencies', through inject.c.
wraps = []
foreach line : fs.read('calls.h').split('\n')
  if line.startswith('CALL(')
    wraps += '-Wl,--wrap=' + line.split('(')[1].split(',')[0]
  endif
endforeach
host = executable('host', 'disturb.c', 'files.c', 'flow.c', 'inject.c', 'live.c', 'names.c',
  dependencies: [support_dep, internal_dep], link_args: wraps)
test('host', host, protocol: 'tap', suite: 'host', timeout: 1800, priority: 10, depends: libpmutrace)
