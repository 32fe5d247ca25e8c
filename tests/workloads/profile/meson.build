# No sanitizer: its frames and its start-up would be in the profiles.
plain = ['b_sanitize=none', 'optimization=2', 'debug=true', 'b_lto=false']
foreach name, flag : {'fp': '-fno-omit-frame-pointer', 'nofp': '-fomit-frame-pointer'}
  test_needs += executable('workload-' + name, 'workload.c', override_options: plain,
    c_args: [flag, '-fno-optimize-sibling-calls'] + cc.get_supported_arguments(
      name == 'fp' ? '-mno-omit-leaf-frame-pointer' : [], '-fno-sanitize=all'),
    dependencies: dependency('threads'))
endforeach
test_needs += executable('workload-debug-frame', 'workload.c', override_options: plain,
  c_args: ['-fomit-frame-pointer', '-fno-asynchronous-unwind-tables', '-fno-unwind-tables',
    '-fno-exceptions'] + cc.get_supported_arguments('-fno-sanitize=all'),
  dependencies: dependency('threads'))
test_needs += executable('workload-waits', 'waits.c', override_options: ['debug=true', 'b_lto=false'],
  c_args: ['-fno-omit-frame-pointer', '-fno-optimize-sibling-calls'],
  dependencies: [pmutrace_dep, dependency('threads')])
