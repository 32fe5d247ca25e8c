# No sanitizer: its own faults and calls would be in the answers.
foreach name : ['calls', 'job']
  set_variable('analysis_' + name, executable('analysis-' + name, name + '.c',
    override_options: ['b_sanitize=none', 'optimization=2', 'debug=true', 'b_lto=false'],
    c_args: ['-fno-omit-frame-pointer'] + cc.get_supported_arguments('-fno-sanitize=all')))
endforeach
test_needs += analysis_calls
