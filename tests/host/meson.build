# The linker sends the library's own calls, and not its dependencies', through inject.c.
wraps = []
foreach line : fs.read('calls.h').split('\n')
  if line.startswith('CALL(')
    wraps += '-Wl,--wrap=' + line.split('(')[1].split(',')[0]
  endif
endforeach
sources = run_command(sources_in, '*.c', check: true).stdout().split()
flows = run_command('sed', '-n', 's/^const struct flow \\([a-z_]*\\) =.*/FLOW(\\1)/p', sources,
  check: true).stdout().split()
host = executable('host', sources, c_args: '-DEVERY_FLOW=' + ''.join(flows),
  dependencies: [support_dep, internal_dep], link_args: wraps)
test('host', host, protocol: 'tap', suite: 'host', timeout: 1800, priority: 10,
  depends: [libpmutrace, test_needs])
