lib_sources += files(
  'cells.c', 'counters.c', 'group.c', 'groups.c', 'groups_open.c', 'hotplug.c', 'roaming.c',
  'rows.c', 'shares.c', 'shares_names.c', 'tool.c', 'user_read.c',
)
