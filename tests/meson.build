# Tests are found, not listed, so that none can be left out by mistake.
sources_in = [find_program('sh', native: true), '-c', 'ls -d $0 2>/dev/null; true']

# One archive, so that a suite links only the helpers that it calls.
support_include = include_directories('support')
support = static_library('support',
  run_command(sources_in, 'support/*.c', check: true).stdout().split(),
  c_args: ['-DTEST_SOURCE_DIR="@0@"'.format(meson.project_source_root()),
           '-DTEST_BUILD_DIR="@0@"'.format(meson.project_build_root())],
  dependencies: [check, internal_dep.partial_dependency(compile_args: true, includes: true)])
support_dep = declare_dependency(link_with: support, include_directories: support_include,
  compile_args: feature_args, dependencies: [check, lib_system])
test_needs = []
foreach name, program : programs
  test_needs += program
endforeach

# Each entry has a name, a kind, a program, its arguments and the files that hold its tests.
suites = []

# A folder is one program. Unit and guest suites may reach inside the library; API suites may not.
kinds = {'unit': internal_dep, 'guest': internal_dep, 'api': pmutrace_dep}
foreach folder : run_command(sources_in, 'unit/*/ api/*/ guest/*/', check: true).stdout().split()
  kind = folder.split('/')[0]
  name = kind + '-' + folder.split('/')[1]
  sources = run_command(sources_in, folder + '*.c', check: true).stdout().split()
  if sources.length() > 0
    suite = executable(name, sources, dependencies: [support_dep, kinds[kind]])
    if kind != 'guest'
      suites += [[name, kind, suite, [], sources]]
    endif
  endif
endforeach

foreach file : run_command(sources_in, 'programs/test_*.py', check: true).stdout().split()
  suites += [[fs.stem(file).replace('test_', 'programs-'), 'programs', python,
    [files('support/harness.py'), meson.project_build_root(), files(file)], [file]]]
endforeach

# A suite with tests that must run alone is run in two parts, of which one may be empty.
foreach suite : suites
  shared = {'args': suite[3], 'protocol': 'tap', 'timeout': 900, 'depends': test_needs}
  if run_command('grep', '-qE', '^ *(RUN_ALONE|@(harness.)?run_alone)', suite[4],
                 check: false).returncode() == 0
    test(suite[0], suite[2], suite: suite[1], env: ['PMUTRACE_TEST_ALONE=0'], kwargs: shared)
    test(suite[0] + '-alone', suite[2], suite: 'alone', env: ['PMUTRACE_TEST_ALONE=1'],
      is_parallel: false, priority: -1, kwargs: shared)
  else
    test(suite[0], suite[2], suite: suite[1], kwargs: shared)
  endif
endforeach

if get_option('fuzz')
  foreach file : run_command(sources_in, 'fuzz/*.c', check: true).stdout().split()
    executable('fuzz-' + fs.stem(file), file, dependencies: internal_dep,
      link_args: '-fsanitize=fuzzer')
  endforeach
endif

# Workloads, and benchmarks with their peers, each need flags of their own.
foreach kind : ['workloads', 'benchmark']
  foreach file : run_command(sources_in, kind + '/*/meson.build', check: true).stdout().split()
    subdir(fs.parent(file))
  endforeach
endforeach

subdir('host')

# tests/guest/suite builds no more than it runs.
alias_target('test-needs', test_needs)
