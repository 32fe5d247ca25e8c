lib_sources += files(
  'allocations.c', 'capture.c',
  'sampling.c', 'timeline/mappings.c', 'timeline/recording.c', 'tracks.c',
)
