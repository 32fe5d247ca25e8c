# No sanitizer: its code is copied, and must refer to nothing outside itself.
test_needs += executable('generator', 'generator.c', c_args: cc.get_supported_arguments('-fno-sanitize=all'),
  override_options: ['b_sanitize=none', 'optimization=2', 'b_lto=false'])
