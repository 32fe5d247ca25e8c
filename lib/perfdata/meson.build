lib_sources += files(
  'buildid.c', 'features.c', 'header.c', 'names.c', 'perfdata.c', 'queue.c', 'scan.c',
)
