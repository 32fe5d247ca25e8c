lib_sources += files(
  'application.c', 'clock.c', 'copy.c', 'deliver.c', 'file.c', 'growing.c', 'input.c', 'model.c',
  'own_options.c', 'pager.c', 'pool.c', 'recording.c', 'recover.c', 'region.c', 'schema.c',
  'sink.c', 'stream.c', 'v6_read.c', 'v6_write.c', 'v7_layout.c', 'v7_read.c', 'v7_write.c',
  'writer.c',
)
