lib_sources += files(
  'cells.c', 'counters.c', 'descriptors.c', 'group.c', 'groups.c', 'mirror.c', 'reasons.c',
  'roaming.c', 'rows.c', 'shares.c', 'shares_names.c', 'tool.c', 'user_read.c',
)
