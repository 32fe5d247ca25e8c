lib_sources += files(
  'buffer.c', 'descriptors.c', 'events.c', 'file.c', 'follow.c', 'headers.c', 'instance.c',
  'live.c', 'marks.c', 'names.c', 'partial.c', 'record.c', 'snapshot.c', 'stream.c', 'tracer.c',
)
