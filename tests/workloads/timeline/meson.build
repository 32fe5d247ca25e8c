test_needs += executable('workload-server', 'server.c',
  override_options: ['optimization=2', 'debug=true', 'b_lto=false'],
  c_args: ['-fno-optimize-sibling-calls'], dependencies: [pmutrace_dep, dependency('threads')])
# No sanitizer: its own system calls and threads would be counted.
workload_known = executable('workload-known', 'known.c',
  override_options: ['b_sanitize=none', 'optimization=1', 'debug=true', 'b_lto=false'],
  c_args: ['-fno-omit-frame-pointer', '-fno-optimize-sibling-calls']
    + cc.get_supported_arguments('-fno-sanitize=all'))
test_needs += workload_known
