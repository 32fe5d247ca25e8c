# Sanitizers and the dynamic loader would add page faults that vary from run to run.
test_needs += executable('faults', 'faults.c', dependencies: dependency('threads'),
  c_args: '-fno-sanitize=all', link_args: ['-fno-sanitize=all', '-static'],
  override_options: ['b_sanitize=none'])
