lib_sources += files(
  'buildid.c', 'deferred.c', 'describe.c', 'directory.c', 'extras.c', 'features.c', 'header.c',
  'names.c', 'perfdata.c', 'queue.c', 'scan.c',
  'write/events.c', 'write/header.c', 'write/kernel.c', 'write/names.c', 'write/sample.c',
  'write/side_band.c', 'write/stream.c', 'write/writer.c',
)
