# No sanitizer: it would replace the allocator, and change the functions' first instructions.
probed = executable('probed', 'probed.c', dependencies: dependency('threads'),
  override_options: ['b_sanitize=none', 'optimization=2', 'debug=true', 'b_lto=false'],
  c_args: cc.get_supported_arguments('-fno-sanitize=all'))
test_needs += probed
