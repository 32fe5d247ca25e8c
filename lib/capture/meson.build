lib_sources += files(
  'capture.c', 'sampling.c', 'timeline/mappings.c', 'timeline/recording.c', 'tracks.c',
)
