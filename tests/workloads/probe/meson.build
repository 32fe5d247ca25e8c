# No sanitizer: it would replace the allocator, and change the functions' first instructions.
probed_options = {
  'override_options': ['b_sanitize=none', 'optimization=2', 'debug=true', 'b_lto=false'],
  'c_args': cc.get_supported_arguments('-fno-sanitize=all'),
  'link_args': cc.get_supported_arguments('-fno-sanitize=all'),
}
probed = executable('probed', 'probed.c', dependencies: dependency('threads'), kwargs: probed_options)
test_needs += [probed, shared_module('step', 'step.c', kwargs: probed_options)]
