lib_sources += files(
  'application.c', 'clock.c', 'copy.c', 'deliver.c', 'file.c', 'input.c', 'model.c', 'pager.c',
  'pool.c', 'recover.c', 'schema.c', 'sink.c', 'stream.c', 'v6_read.c', 'v6_write.c', 'v7_read.c',
  'v7_write.c', 'writer.c',
)
