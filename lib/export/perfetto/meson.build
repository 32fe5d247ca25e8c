lib_sources += files('ftrace.c', 'packets.c', 'perfetto.c', 'samples.c', 'tracks.c')
