lib_sources += files(
  'command.c', 'cpuid.c', 'cpuset.c', 'diagnose.c', 'diagnose_limits.c', 'directory.c', 'kernel.c',
  'pmu.c', 'pmu_terms.c', 'procfs.c', 'target.c', 'target_names.c', 'target_places.c', 'tracefs.c',
  'users.c',
  'topology.c', 'target_threads.c',
)
