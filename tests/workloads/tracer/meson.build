test_needs += executable('calls', 'calls.c', dependencies: dependency('threads'),
  override_options: ['b_sanitize=none'])
