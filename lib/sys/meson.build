lib_sources += files(
  'accounts.c', 'command.c', 'cpuid.c', 'cpuset.c', 'diagnose.c', 'diagnose_limits.c',
  'directory.c', 'kernel.c', 'pmu.c', 'pmu_terms.c', 'procfs.c', 'target.c', 'target_names.c',
  'target_threads.c', 'topology.c', 'tracefs.c', 'tracepoints.c', 'users.c',
)
