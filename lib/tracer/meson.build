lib_sources += files(
  'buffer.c', 'events.c', 'file.c', 'follow.c', 'headers.c', 'instance.c', 'live.c', 'marks.c',
  'record.c', 'snapshot.c', 'stream.c', 'tracer.c',
)
