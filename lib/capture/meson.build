lib_sources += files('capture.c', 'sampling.c', 'tracks.c')
