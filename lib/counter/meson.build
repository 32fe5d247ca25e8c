lib_sources += files(
  'cells.c', 'cgroups.c', 'counters.c', 'descriptors.c', 'group.c', 'groups.c', 'mirror.c',
  'owners.c', 'reasons.c', 'roaming.c', 'rows.c', 'shares.c', 'tool.c', 'user_read.c',
)
