lib_sources += files(
  'attach.c', 'cpus.c', 'fallback.c', 'fit.c', 'fork_watch.c', 'gate.c', 'group.c', 'hotplug.c',
  'lineage.c', 'placement.c', 'probes.c', 'refusal.c', 'subject.c', 'switch.c', 'tasks.c', 'tracepoint.c',
  'user.c',
)
